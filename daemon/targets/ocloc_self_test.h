/* Whether the installed ocloc, with a job's options, does what we would do in its place. */
#pragma once

#include "daemon/targets/ocloc_assembly.h"

/* A compile of an empty kernel, to see what this ocloc does. */
extern const ActionKind ocloc_probe_kind;

typedef struct {
    const char *objection; /* NULL when it holds; else as in "ocloc wrote no output" */
    Actions probes;        /* whatever rests on the self-test depends on what these have read */
    Assembly assembly;     /* of a list */
    Bytes model;           /* of one device: a binary with its IR, for ocloc_elf.h */
} SelfTest;

/* That the list of `command` can be put together from its devices. */
bool ocloc_self_test_list(Session *session, const ToolJob *job, const OclocCommand *command,
                          const SelfTest **self_test, Error *err);
/* That -exclude_ir does no more to the one device of `command` than leave out a section. */
bool ocloc_self_test_twins(Session *session, const ToolJob *job, const OclocCommand *command,
                           const SelfTest **self_test, Error *err);
