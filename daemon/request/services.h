/* What all requests share. It outlives every session. */
#pragma once

#include "cache/file_memo.h"

typedef struct Services {
    Settings settings;
    Locations locations; /* unset when there is no store */
    bool is_shared;
    gid_t group;  /* whom a shared daemon serves */
    Store *store; /* NULL under --once */
    FileMemo *memo;
    struct Scheduler *scheduler, *cluster;
    _Atomic int64_t left_cluster_queue_ns; /* when a job last did */
    struct Remotes *remotes;
    struct Uploads *uploads;
    struct Flights *flights;
    struct Activity *activity;
    struct EnginePool *engines;
    struct ToolCache *tools;
    const char *engine_path;
    int64_t started_ns;
} Services;

bool services_start(Services *services, bool with_store, Arena *arena, Error *err);
void services_stop(Services *services);
