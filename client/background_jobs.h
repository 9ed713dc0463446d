/* Jobs that run while the conversation goes on, as the passes of a compile do. */
#pragma once

#include "base/process.h"
#include "proto/frame.h"

/* `spawn` is an observed command, and must stay valid. `directory` is where its files are
 * watched. */
bool background_job_start(Spawn spawn, const char *directory, Error *err);
/* These two handle MSG_STOP_JOB and MSG_AWAIT_EVENT. */
bool background_job_stop(const Frame *order, Error *err);
bool background_jobs_report(int socket, const Frame *question, Error *err);
void background_jobs_stop_all(void);
