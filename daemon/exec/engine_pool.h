/* The engine processes. A worker that holds a slot borrows one for each job. */
#pragma once

#include "daemon/exec/tool.h"
#include "proto/engine/job.h"

typedef struct EnginePool EnginePool;

EnginePool *engine_pool_create(void);
void engine_pool_destroy(EnginePool *pool);

bool engine_identify(Session *session, const Tool **engine, Error *err);
/* Starts an engine ahead of its first job. */
void engine_warm_up(Session *session);

/* Runs one job, and returns the payload of its answer in the session's arena. A refusal or a crash
 * fails with ERR_INPUT, and the caller adds the names of the files. */
bool engine_run(Session *session, const Tool *engine, EngineMessage type, Bytes job, Bytes *answer,
                Error *err);
