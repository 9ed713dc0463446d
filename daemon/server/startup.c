#include "daemon/server/startup.h"

#include "base/clock.h"
#include "daemon/exec/engine_pool.h"
#include "daemon/exec/tool.h"
#include "daemon/request/activity.h"
#include "daemon/request/client_paths.h"
#include "daemon/request/scratch.h"
#include "daemon/schedule/flights.h"
#include "daemon/schedule/machine.h"
#include "daemon/schedule/scheduler.h"
#include "daemon/server/remote_setup.h"

#include <libelf.h>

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
