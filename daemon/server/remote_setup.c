#include "daemon/server/remote_setup.h"

#include "daemon/action/remote_calls.h"
#include "daemon/cluster/cluster.h"
#include "daemon/remote/downloads.h"
#include "daemon/remote/uploads.h"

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

void remote_setup_start(Services *services)
{
    RemoteService *remote_service = must_calloc(1, sizeof *remote_service);
    remote_service->remotes = remotes_create();
    remote_service->uploads = uploads_create(services->store, services->locations.store);
    services->remote_service = remote_service;
    services->remote_calls = &calls;
}

void remote_setup_stop(Services *services)
{
    RemoteService *remote_service = services->remote_service;
    if (!remote_service)
        return;
    uploads_destroy(remote_service->uploads);
    remotes_destroy(remote_service->remotes);
    free(remote_service);
}
