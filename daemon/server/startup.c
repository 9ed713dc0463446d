#include "daemon/server/startup.h"

#include "base/clock.h"
#include "cache/store_turns.h"
#include "daemon/action/remote_calls.h"
#include "daemon/cluster/cluster.h"
#include "daemon/compile/parked_compiles.h"
#include "daemon/exec/engine_pool.h"
#include "daemon/exec/tool.h"
#include "daemon/remote/downloads.h"
#include "daemon/remote/uploads.h"
#include "daemon/request/client_paths.h"
#include "daemon/request/scratch.h"
#include "daemon/request/services.h"
#include "daemon/schedule/flights.h"
#include "daemon/schedule/machine.h"
#include "daemon/schedule/scheduler.h"

#include <libelf.h>

static const RemoteCalls calls = {
    .shares = sharing_takes,
    .download = download_result,
    .upload = uploads_add,
    .upload_if_lacking = uploads_add_found,
    .count_parts = shared_parts_count,
    .save_parts = shared_parts_save,
    .run_on_node = cluster_run,
    .extra_slots = cluster_width,
};

static unsigned job_limit(const Settings *settings)
{
    uint64_t chosen = settings->of[SETTING_JOBS].number;
    unsigned wanted = chosen ? (unsigned)chosen : machine_cpus();
    unsigned possible = descriptors_job_limit();
    return wanted < possible ? wanted : possible;
}

bool services_start(Services *services, bool with_store, Arena *arena, Error *err)
{
    const Settings *settings = &services->settings;
    if (with_store) {
        if (!locations_find(settings, arena, &services->locations, err)
            || !store_open(&services->locations, settings->of[SETTING_MAX_SIZE].number,
                           &services->store, err))
            return false;
        scratch_remove_abandoned(services->locations.store);
    }
    elf_version(EV_CURRENT);
    services->memo = file_memo_create(services->store);
    uint64_t memory = settings->of[SETTING_MAX_MEMORY].number;
    services->scheduler =
        scheduler_create(arena, HERE, job_limit(settings), memory ? memory : machine_memory());
    services->cluster = scheduler_create(arena, ON_CLUSTER,
                                         (unsigned)settings->of[SETTING_EXECUTOR_JOBS].number, 0);
    services->remote_service = arena_new(arena, RemoteService);
    services->remote_service->remotes = remotes_create(arena);
    services->remote_service->uploads =
        uploads_create(arena, services->store, services->locations.store);
    services->remote_calls = &calls;
    services->flights = flights_create(arena);
    services->engines = engine_pool_create();
    services->parked = parked_compiles_create();
    services->make_room = parked_compiles_make_room;
    services->tools = tool_cache_create();
    services->engine_path = installed_path(arena, "libexec/syclink/syclink-engine");
    services->started_ns = monotonic_ns();
    return true;
}

void services_stop(Services *services)
{
    uploads_destroy(services->remote_service->uploads);
    remotes_destroy(services->remote_service->remotes);
    parked_compiles_destroy(services->parked);
    tool_cache_destroy(services->tools);
    engine_pool_destroy(services->engines);
    file_memo_destroy(services->memo);
    store_close(services->store);
}
