/* Jobs that the client runs for the daemon, in its own directory and with the session's
 * environment. A job that fails is a status, not an error. */
#pragma once

#include "base/process.h"
#include "daemon/request/session.h"
#include "proto/observation.h"

/* In the link report, the label of the job that asks the driver for its plan. */
#define PLAN_LABEL "the driver's job list"

/* A private directory, which the client removes when it ends. It is a job's TMPDIR, unless its
 * order has another. Any thread. */
bool client_temp_directory(Session *session, const char **path, Error *err);
/* A new directory inside that one. Any thread. */
bool client_job_directory(Session *session, const char **path, Error *err);

typedef struct {
    RunResult result;
    bool is_observed;
    Observation seen;
} ClientRun;

/* A job under way. Any number of them may be, each followed by one thread. */
typedef struct {
    Session *session;
    RunKind kind;
    int channel; /* -1 once the job is finished with */
    bool has_ended;
} ClientJob;

typedef struct {
    MessageType type; /* MSG_JOB_WROTE, MSG_JOB_CALLS or MSG_JOB_ENDED */
    Strings call;     /* the program that an intercepted job is about to run */
    ClientRun run;    /* of a job that has ended */
} JobEvent;

#define NO_CLIENT_JOB ((ClientJob){ .channel = -1 })

JobOrder client_job_order(RunKind kind, const Strings *words);
/* The order's changes to the environment come after the session's. One on the terminal starts after
 * what the session has printed so far, and is for the session's own thread. */
bool client_job_start(Session *session, JobOrder order, ClientJob *job, Error *err);
bool client_job_await(ClientJob *job, JobEvent *job_event, Error *err);
bool client_job_answer(const ClientJob *job, const CallAnswer *answer, Error *err);
/* Its end is still reported. Any thread, until the job is finished with. */
void client_job_stop(const ClientJob *job);
/* Stops it if it still runs, and waits until it cannot disturb another job. */
void client_job_finish(ClientJob *job);
#define AUTO_CLIENT_JOB __attribute__((cleanup(client_job_finish))) ClientJob

/* Has the job observed, and killed before it writes outside the temporary directory. */
bool client_add_sandbox(Session *session, ObserveMode mode, JobOrder *order, Error *err);

/* These run one job to its end. */

bool client_run_on_terminal(Session *session, const Strings *argv, int *status, Error *err);
/* Runs the client's original command with `flags` added, observed where that is possible, and
 * stopped before it writes outside the temporary directory. All that it printed is the
 * "transcript", as plain text. */
bool client_probe(Session *session, const Strings *flags, ClientRun *run, Error *err);

/* False for work that the user has not asked for yet. */
bool client_can_run_tools(const Session *session);
/* These two capture what the tool prints, and stop it at the setting `tool_timeout`. Any thread.
 * The first runs it alone, since tools may write the same files in the user's directory. */
bool client_run_tool(Session *session, const Strings *argv, bool observe, ClientRun *run,
                     Error *err);
/* Runs it beside others, with a TMPDIR of its own. It is killed before it writes outside those two
 * directories, and is not started if it cannot be observed. */
bool client_run_sandboxed_tool(Session *session, const Strings *argv, const char *directory,
                               const char *temporary, ClientRun *run, Error *err);
