#include "daemon/server/farm_calls.h"

#include "daemon/action/farm_calls.h"
#include "daemon/cluster/cluster.h"
#include "daemon/remote/downloads.h"
#include "daemon/remote/sharing.h"
#include "daemon/remote/uploads.h"

static const FarmCalls calls = {
    .shares = sharing_takes,
    .download = download_result,
    .upload = uploads_add,
    .upload_if_lacking = uploads_add_found,
    .count_parts = shared_parts_count,
    .save_parts = shared_parts_save,
    .run_on_node = cluster_run,
    .extra_slots = cluster_width,
};

void farm_start(Services *services)
{
    Farm *farm = must_calloc(1, sizeof *farm);
    farm->remotes = remotes_create();
    farm->uploads = uploads_create(services->store, services->locations.store);
    services->farm = farm;
    services->farm_calls = &calls;
}

void farm_stop(Services *services)
{
    Farm *farm = services->farm;
    if (!farm)
        return;
    uploads_destroy(farm->uploads);
    remotes_destroy(farm->remotes);
    free(farm);
}
