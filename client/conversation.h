/* The client's side of one request: it opens files, prints and writes as the daemon asks. */
#pragma once

#include "client/client.h"

typedef enum {
    OUTCOME_DONE,        /* finished, well or badly, and reported: exit with `status` */
    OUTCOME_PASSTHROUGH, /* the daemon wants the job done without it, and has counted that */
    OUTCOME_FAULT,       /* the same, because something is wrong: `err` says what */
    OUTCOME_TURNED_AWAY, /* the daemon is leaving: try its successor */
    OUTCOME_LOST,        /* no daemon, or it died or hung: `err` says which */
} Outcome;

typedef struct {
    Outcome outcome;
    int status;
    bool use_shims;   /* when passed through: the AOT compilers can still be cached */
    bool met_wrapper; /* it was passed through for one, beneath which an AOT compiler may run */
    VEC(Speculation) links; /* from the command "links" */
    Error err;
} Answer;

/* A compile starts each speculative link as a process that outlives it: `syclink SPECULATE_FLAG`,
 * with the Speculation on standard input. The compile's directory is soon removed, so the
 * replacement is passed as a descriptor. */
#define SPECULATE_FLAG "--speculate"
enum { REPLACEMENT_FD = 3 };

Request request_create(Client *client, const char *command, const Strings *args);
/* Staged outputs take their names only if the daemon reports success. Jobs that it has the client
 * run, such as the host link, write their own. */
void converse(Client *client, int socket, const Request *request, Answer *answer);
