/* The arguments of an ocloc that compiles one SPIR-V file, as options that can be exchanged. */
#pragma once

#include "daemon/exec/tool_job.h"

typedef struct {
    const char *name;
    const char *values[2]; /* NULL where it takes fewer */
} OclocOption;

typedef VEC(OclocOption) OclocCommand;

/* Whether `-device` may name several. A family is only known for sure by asking ocloc. */
bool ocloc_may_list_devices(const Strings *args);

/* Returns NULL, or why the job is not known to be a plain compile, as in "it has the option -v". */
const char *ocloc_command_parse(Arena *arena, const ToolJob *job, OclocCommand *command);

/* NULL when it has none of that name. */
const OclocOption *ocloc_find(const OclocCommand *command, const char *name);
OclocCommand ocloc_without(Arena *arena, const OclocCommand *command, const char *name);
/* With -exclude_ir last, as ocloc compiles each device of a list. */
OclocCommand ocloc_without_ir(Arena *arena, const OclocCommand *command);

/* A trial like `job`, but with this command. */
ToolJob ocloc_trial(Session *session, const ToolJob *job, const OclocCommand *command);

/* What a finished compile wrote and printed. */
typedef struct {
    Bytes binary, transcript;
} OclocResult;

/* Fails with ERR_TOOL if it wrote anything but the file that `command` names. */
bool ocloc_result(Session *session, const Action *finished, const OclocCommand *command,
                  Arena *arena, OclocResult *result, Error *err);
/* Makes that the result of `action`. The transcript is copied. */
bool ocloc_set_result(Session *session, Action *action, const OclocCommand *command,
                      OclocResult result, Error *err);
