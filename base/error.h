/* Libraries return false and describe the failure here; only the top level prints it. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

typedef enum {
    ERR_NONE,
    ERR_INPUT,       /* the user's link is wrong: report it and exit 1 */
    ERR_TOOL,        /* a tool failed: its output and status go to the user */
    ERR_SYSTEM,      /* we failed: the link must still happen, uncached */
    ERR_STALE,       /* a file changed or vanished under us: try again */
    ERR_PASSTHROUGH, /* not understood: run the original command */
    ERR_CANCELLED,   /* nobody waits for the result */
} ErrorKind;

typedef struct {
    ErrorKind kind;
    int status;             /* for the client to exit with */
    int passthrough_reason; /* of an ERR_PASSTHROUGH: the Counter that it is counted under */
    bool was_killed;        /* a job's process got SIGKILL, as it does when memory runs out */
    bool is_transient;      /* time or memory ran out, so another try might succeed */
    char message[4096];
} Error;

/* All of these return false, so that `return fail(...)` ends a function. The arguments may
 * include err->message. */
PRINTF_LIKE(3) bool error_set(Error *err, ErrorKind kind, const char *format, ...);
/* Appends ": " and the text of errno. */
PRINTF_LIKE(3) bool error_set_errno(Error *err, ErrorKind kind, const char *format, ...);
/* Ends the request so that the client runs the original command. */
PRINTF_LIKE(3) bool error_pass_through(Error *err, int reason, const char *format, ...);
/* Replaces the message and keeps the kind and status. */
PRINTF_LIKE(2) bool error_reword(Error *err, const char *format, ...);

/* The visible `false` lets compilers and analysers follow the failure path. */
static inline bool error_failed(bool ignored)
{
    (void)ignored;
    return false;
}
#define fail(...) error_failed(error_set(__VA_ARGS__))
#define fail_errno(...) error_failed(error_set_errno(__VA_ARGS__))
#define fail_reworded(...) error_failed(error_reword(__VA_ARGS__))
#define pass_through(...) error_failed(error_pass_through(__VA_ARGS__))
