/* One request's view of what jobs read: the client's variables and files. Each path is looked at
 * once, so all results of a link are judged by, and stored under, the same state. Any thread. */
#pragma once

#include "daemon/request/reads.h"
#include "daemon/request/session.h"
#include "proto/observation.h"

/* Looks at everything afresh from now on. No job may be under way. */
void view_forget(Session *session);

/* Where a tool is, for the reads that have it as their root. */
typedef struct {
    const char *name;   /* its identity, as text */
    const char *folder; /* of its installation */
} Root;

/* The root must live as long as the session. */
void view_add_root(Session *session, const Root *root);
/* Has all later jobs run with these changes to the client's variables. For the session's thread. */
void view_change_environment(Session *session, const Strings *changes);

/* The digest of all that stands behind the encoded reads. It also gives `explain` their names. */
bool view_state(Session *session, Bytes reads, Digest *state, Error *err);
/* A SHA-256 of only the variables behind them. False if none of those is set. */
bool view_variables_digest(Session *session, Bytes reads, Digest *digest);
/* Tells `explain` of a NAME=VALUE that is in a key. */
void view_name_variable(Session *session, const char *variable);
/* Sets *differing to a path at which the job saw something else than the client sees, or to NULL.
 */
bool view_compare(Session *session, const Sights *sights, const char **differing, Error *err);
/* Appends the content of each of the sights that is a small text file. */
bool view_read_texts(Session *session, const Sights *sights, Strings *texts, Error *err);
