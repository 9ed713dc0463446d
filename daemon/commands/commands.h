/* What a request can ask for. */
#pragma once

#include "daemon/request/session.h"

/* Runs the session's command and sends its last message. */
void command_serve(Session *session);
/* Such a command needs no store and replaces no daemon, and a client of any build may send it. */
bool command_is_about_daemon(const char *name);

/* The rows of its table. */

/* The client has already checked its settings and the socket. */
bool doctor_command(Session *session, Error *err);
bool explain_command(Session *session, Error *err);
bool inspect_command(Session *session, Error *err);
/* As for cmp, the status is 1 if the files differ, and 2 if they cannot be compared. */
bool compare_command(Session *session, Error *err);
bool stats_command(Session *session, Error *err);
bool verify_command(Session *session, Error *err);
bool clean_command(Session *session, Error *err);
/* Also for `syclink start`, which shows the same. */
bool status_command(Session *session, Error *err);
/* Waits for the uploads to the remote cache. */
bool flush_command(Session *session, Error *err);

/* `links DIRECTORY`: `syclink watch` asks for the links that were made in or below a directory. */
bool links_command(Session *session, Error *err);
/* `summary`: the last line of a build command such as `syclink make`. */
bool summary_command(Session *session, Error *err);
/* `uncached COUNTER OUTPUT REASON START_NS`: the client tells of a SYCL link that began then, and
 * went without the daemon. */
bool uncached_command(Session *session, Error *err);

/* What a command's arguments may hold. */
typedef struct {
    const char *const *flags; /* ends in NULL; NULL for none */
    const char *option;       /* one that takes a value, or NULL */
    size_t most_operands;
} Syntax;

typedef struct {
    Strings operands;
    const char *value; /* of the option, or NULL */
} Arguments;

/* Fails with ERR_INPUT on anything else. `found` starts empty, or is NULL if there are only flags.
 */
bool command_parse(Session *session, Syntax syntax, Arguments *found, Error *err);
bool command_has_flag(const Session *session, const char *flag);
