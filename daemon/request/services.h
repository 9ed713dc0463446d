/* What all requests share. It outlives every session. The server fills it in, and each part whose
 * type is not given here belongs to a higher layer. */
#pragma once

#include "cache/file_memo.h"
#include "daemon/request/policy.h"
#include "daemon/schedule/flights.h"

typedef struct Services {
    Settings settings; /* the daemon's own */
    Policy policy;
    Locations locations; /* unset when there is no store */
    Store *store;        /* NULL under --once, and on a node */
    FileMemo *memo;
    Scheduler *scheduler, *cluster;
    Flights *flights;
    struct ToolCache *tools;
    struct EnginePool *engines;
    const char *engine_path;
    struct RemoteService *remote_service;
    const struct RemoteCalls *remote_calls;
    struct ParkedCompiles *parked;
    void (*make_room)(struct Services *services); /* ends those for which a job leaves no memory */
    int64_t started_ns;
} Services;
