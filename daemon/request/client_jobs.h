/* Work that the client does for the daemon, one job at a time, in its own directory and with the
 * session's environment. A job that fails is a status, not an error. */
#pragma once

#include "base/process.h"
#include "daemon/request/session.h"
#include "proto/observation.h"

/* In the link report, the label of the job that asks the driver for its plan. */
#define PLAN_LABEL "the driver's job list"

/* A private directory, which the client removes when it ends. It is every job's TMPDIR. Any
 * thread. */
bool client_temp_directory(Session *session, const char **path, Error *err);
/* A new directory inside that one. Any thread. */
bool client_job_directory(Session *session, const char **path, Error *err);

/* Runs a program on the client's terminal, after what the session has printed so far. For the
 * session's own thread. */
bool client_run(Session *session, const Strings *argv, int *status, Error *err);

/* Like client_run, but the job pauses at each program that it starts. It must be resumed until it
 * has ended, unless the request ends first. */
bool client_run_to_pause(Session *session, const Strings *argv, JobPause *pause, Error *err);
bool client_resume(Session *session, const CallAnswer *answer, JobPause *pause, Error *err);

typedef struct {
    RunResult result;
    bool is_observed;
    Observation seen;
} ClientRun;

/* Runs the client's original command with `flags` added, observed where that is possible, and
 * stopped before it writes outside the temporary directory. All that it printed is the
 * "transcript", as plain text. */
bool client_probe(Session *session, const Strings *flags, ClientRun *run, Error *err);

/* False for work that the user has not asked for yet. */
bool client_can_run_tools(const Session *session);
/* Captures what the tool prints, and stops it at the setting `tool_timeout`. Any thread. */
bool client_run_tool(Session *session, const Strings *argv, bool observe, ClientRun *run,
                     Error *err);

/* These are for a client with REQUEST_COMPILE, which can run several jobs in the background. They
 * are numbered from 0 as they start. Each has its effects observed, and is killed before it writes
 * outside the temporary directory. */
bool client_start_job(Session *session, const Strings *argv, Error *err);
/* It sends no event afterwards. */
bool client_stop_job(Session *session, uint32_t number, Error *err);
/* Waits until a job ends or writes a file, but for at most `timeout_ms` unless that is 0. `run` is
 * set if one has ended. */
bool client_await_event(Session *session, uint32_t timeout_ms, JobEvent *job_event, ClientRun *run,
                        Error *err);
