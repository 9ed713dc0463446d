/* Runs the jobs that the daemon orders: a probe of the driver, a compile's passes, the host link,
 * or a tool that needs the user's surroundings. One loop follows them all. */
#pragma once

#include "client/client.h"
#include "client/progress.h"

#include <poll.h>

typedef struct {
    Client *client;
    int daemon;            /* the conversation's socket */
    Progress *progress;    /* which shares the terminal with the jobs */
    const char *directory; /* private, for the jobs' files; NULL until it is made */
    VEC(struct Job *) jobs;
    int exits, writes; /* a signalfd and an inotify instance; -1 until they are needed */
} Supervisor;

Supervisor supervisor_create(Client *client, int daemon, Progress *progress);
bool supervisor_make_directory(Supervisor *supervisor, Error *err);
/* Handles MSG_START_JOB, and takes its descriptor. */
bool supervisor_start(Supervisor *supervisor, Frame *order, Error *err);
/* Like poll() on `others`, but it also returns once it has dealt with some event of a job. */
bool supervisor_poll(Supervisor *supervisor, struct pollfd *others, size_t count, int timeout_ms,
                     Error *err);
/* Whether a job may print on the terminal at any moment. */
bool supervisor_uses_terminal(const Supervisor *supervisor);
/* Stops the jobs that are left, waits for them, and removes the directory. */
void supervisor_finish(Supervisor *supervisor);
