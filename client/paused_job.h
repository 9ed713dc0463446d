/* A job that pauses at each program that it starts, so that the daemon can do that program's work.
 * There is one at a time. The functions that take the daemon's socket answer it with MSG_PAUSED. */
#pragma once

#include "client/client.h"

/* `directory` is private, and outlives the job. */
bool paused_job_start(Spawn spawn, const char *directory, int daemon, Error *err);
/* Answers MSG_RESUME. */
bool paused_job_resume(const Frame *question, int daemon, Error *err);
/* Kills the job, if the daemon has left it paused. */
void paused_job_abandon(void);

/* What runs in the place of each such program. Returns its exit status if the daemon did the work,
 * and -1 if it must run after all. */
int paused_job_report_call(Arena *arena, const Strings *call);
