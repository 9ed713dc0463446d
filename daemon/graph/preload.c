#include "daemon/graph/preload.h"

#include "base/files.h"
#include "daemon/exec/tool.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/graph/vendor_tools.h"
#include "daemon/schedule/workers.h"

static bool hash_one(void *context, size_t index, Error *err)
{
    Preload *preload = context;
    Digest ignored;
    return !preload->is_unwanted
        && tool_file_digest(preload->session, preload->paths.items[index], &ignored, err);
}

static void *hash_all(void *context)
{
    Preload *preload = context;
    Error ignored;
    /* One core is the driver's, and then the request's own. */
    unsigned cores = scheduler_load(preload->session->services->scheduler).job_limit;
    workers_run(preload->paths.count, cores > 1 ? cores - 1 : 1, hash_one, preload, &ignored);
    return NULL;
}

void preload_start(Preload *preload, Session *session, const char *compiler)
{
    Arena *arena = session->arena;
    const char *folder = dpcpp_tool_folder(arena, compiler);
    preload->session = session;
    size_t count = 0;
    while (vendor_tools[count].tool)
        count++;
    /* Last used first, so that the request, which goes the other way, seldom waits for one. */
    while (count--) {
        if (!vendor_tools[count].is_in_every_link)
            continue;
        const char *path = path_join(arena, folder, vendor_tools[count].tool->name);
        path = policy_listed_path(session->policy, path, arena);
        if (path && file_is_executable(path))
            vec_push(arena, &preload->paths, path);
    }
    preload->is_running = worker_thread_start(&preload->thread, hash_all, preload);
}

void preload_end(Preload *preload)
{
    preload->is_unwanted = true;
    if (preload->is_running)
        pthread_join(preload->thread, NULL);
}
