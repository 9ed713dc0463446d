#include "daemon/driver/preload.h"

#include "base/files.h"
#include "daemon/driver/jobs.h"
#include "daemon/request/policy.h"
#include "daemon/schedule/scheduler.h"
#include "daemon/schedule/workers.h"
#include "daemon/tools/tool.h"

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
    /* Last used first, so that the request, which goes the other way, seldom waits for one. */
    static const char *const names[] = { "clang", "clang-offload-wrapper", "llvm-spirv",
                                         "sycl-post-link", "llvm-link" };
    Arena *arena = session->arena;
    const char *folder = dpcpp_tool_folder(arena, compiler);
    preload->session = session;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = policy_listed_path(session, path_join(arena, folder, names[i]));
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
