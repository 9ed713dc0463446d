#include "daemon/server/startup.h"

#include "base/clock.h"
#include "daemon/action/remote_calls.h"
#include "daemon/cluster/cluster.h"
#include "daemon/exec/engine_pool.h"
#include "daemon/exec/tool.h"
#include "daemon/remote/downloads.h"
#include "daemon/remote/uploads.h"
#include "daemon/request/activity.h"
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

/* Sets `remote_service` and `remote_calls`. The store, if there is one, must be open. */
static void remote_setup_start(Services *services)
{
    RemoteService *remote_service = must_calloc(1, sizeof *remote_service);
    remote_service->remotes = remotes_create();
    remote_service->uploads = uploads_create(services->store, services->locations.store);
    services->remote_service = remote_service;
    services->remote_calls = &calls;
}

/* Waits for the uploads. Also takes a service that never started. */
static void remote_setup_stop(Services *services)
{
    RemoteService *remote_service = services->remote_service;
    if (!remote_service)
        return;
    uploads_destroy(remote_service->uploads);
    remotes_destroy(remote_service->remotes);
    free(remote_service);
}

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
        scheduler_create(HERE, job_limit(settings), memory ? memory : machine_memory());
    services->cluster =
        scheduler_create(ON_CLUSTER, (unsigned)settings->of[SETTING_EXECUTOR_JOBS].number, 0);
    remote_setup_start(services);
    services->activity = activity_create();
    services->flights = flights_create();
    services->engines = engine_pool_create();
    services->tools = tool_cache_create();
    services->engine_path = installed_path(arena, "libexec/syclink/syclink-engine");
    services->started_ns = monotonic_ns();
    return true;
}

void services_stop(Services *services)
{
    remote_setup_stop(services);
    tool_cache_destroy(services->tools);
    engine_pool_destroy(services->engines);
    activity_destroy(services->activity);
    flights_destroy(services->flights);
    scheduler_destroy(services->cluster);
    scheduler_destroy(services->scheduler);
    file_memo_destroy(services->memo);
    store_close(services->store);
}
