/* One request's snapshot of what jobs read: the client's variables and files. Each path is looked
 * at once, so all results of a link are judged by, and stored under, the same state. Any thread. */
#pragma once

#include "daemon/request/reads.h"
#include "daemon/request/session.h"
#include "proto/observation.h"

/* Looks at everything afresh from now on. No job may be under way. */
void snapshot_forget(Session *session);

/* Where a tool is, for the reads that have it as their root. */
typedef struct {
    const char *name;      /* its identity, as text */
    const char *directory; /* of its installation */
} Root;

/* The root must live as long as the session. */
void snapshot_add_root(Session *session, const Root *root);
/* Has all later jobs run with these changes to the client's variables. For the session's thread. */
void snapshot_change_environment(Session *session, const Strings *changes);

/* The digest of all that stands behind the encoded reads. It also gives `explain` their names. */
bool snapshot_state(Session *session, Bytes reads, Digest *state, Error *err);
/* The variables behind the reads, as NAME=VALUE. */
Strings snapshot_variables(Session *session, const Reads *reads);
/* A SHA-256 of only the variables behind them. False if none of those is set. */
bool snapshot_variables_digest(Session *session, Bytes reads, Digest *digest);
/* Tells `explain` of a NAME=VALUE that is in a key. */
void snapshot_name_variable(Session *session, const char *variable);
/* Sets *differing to a path at which the job saw something else than the client sees, or
 * to NULL. */
bool snapshot_compare(Session *session, const FileAccesses *accesses, const char **differing,
                      Error *err);
/* Appends the content of each of the file accesses that is a small text file. */
bool snapshot_read_texts(Session *session, const FileAccesses *accesses, Strings *texts,
                         Error *err);
/* For the store: ${LD_PRELOAD[0]} takes the place of the first library that this variable lists,
 * and so on. A read may be named so. */
const char *snapshot_hide_preloads(const Session *session, const char *path);
