#include "daemon/graph/prefetch.h"

#include "base/files.h"
#include "base/magic.h"
#include "daemon/action/execute.h"
#include "daemon/exec/tool.h"
#include "daemon/graph/bundles.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/graph/job_action.h"
#include "daemon/graph/vendor_tools.h"
#include "daemon/schedule/workers.h"

/* The driver takes about 10 ms for each. */
enum { LEAST_OBJECTS = 8 };

/* Last used first, so that the request, which goes the other way, seldom waits for one. */
static Strings likely_tools(const ClientSide *client)
{
    Arena *arena = client->arena;
    const char *directory = dpcpp_tool_directory(arena, client->compiler);
    size_t count = 0;
    while (vendor_tools[count].tool)
        count++;
    Strings paths = { 0 };
    while (count--) {
        if (!vendor_tools[count].is_in_every_link)
            continue;
        const char *path = path_join(arena, directory, vendor_tools[count].tool->name);
        path = policy_listed_path(client->session->policy, path, arena);
        if (path && file_is_executable(path))
            vec_push(arena, &paths, path);
    }
    return paths;
}

/* It needs a second job beside the client's, and with a remote the whole link may be there. */
static bool is_worth_trying(const Session *session)
{
    if (*session->settings.of[SETTING_REMOTE].text || session->rechecks || session->copies_inputs)
        return false;
    if (session->request.has_jobserver || session->request.is_speculative)
        return false;
    return scheduler_load(session->services->scheduler).job_limit > 1;
}

static const char *first_target(const ClientSide *client)
{
    static const char *const flag[] = { "-fsycl-targets=*", NULL };
    const char *given = strings_find_match(&client->args, flag);
    const char *list = given ? strchr(given, '=') + 1 : "spir64";
    return text_format(client->arena, "sycl-%.*s-", (int)strcspn(list, ",-"), list);
}

/* False for anything but a link of objects. */
static bool guess_inputs(const ClientSide *client, Blobs *inputs)
{
    Strings files = { 0 };
    vec_each (arg, &client->args)
        if (text_ends_with(*arg, ".o") || text_ends_with(*arg, ".a"))
            vec_push(client->arena, &files, *arg);
    Bundles bundles = bundles_create(client->session);
    Error ignored;
    if (files.count < LEAST_OBJECTS || !bundles_load(&bundles, &files, &ignored))
        return false;
    const char *target = first_target(client);
    vec_each (path, &files) {
        const Bundle *bundle = bundles_get(&bundles, *path);
        if (!bundle->file->blob)
            continue;
        if (!client_file_starts_with(bundle->file, ELF_MAGIC))
            return false;
        Blob *blob = blob_from_bytes(client->session, bytes_of(""));
        vec_each (code, &bundle->codes)
            if (code->is_bitcode && text_starts_with(code->bundle, target))
                blob = code->code;
        vec_push(client->arena, inputs, blob);
    }
    return inputs->count >= LEAST_OBJECTS;
}

/* The job is made as the driver would list it, so it gets its key as a real one does. */
static Action *guess_action(const ClientSide *client, const Blobs *inputs)
{
    Arena *arena = client->arena;
    Graph *graph = graph_create(client->session, "a guess");
    Job job = { .row = vendor_tool_named("llvm-link"), .outputs = strings_of(arena, "linked.bc") };
    job.path = path_join(arena, dpcpp_tool_directory(arena, client->compiler), job.row->tool->name);
    Error ignored;
    if (!file_is_executable(job.path)
        || !tool_identify(client->session, job.row->tool, job.path, &job.prepared.tool, &ignored))
        return NULL;
    for (size_t i = 0; i < inputs->count; i++) {
        const char *name = text_format(arena, "%zu", i);
        graph_set_value(graph, name, value_of_blob(arena, inputs->items[i], ".o"));
        vec_push(arena, &job.inputs, name);
        vec_push(arena, &job.prepared.args, temp_argument(arena, name));
    }
    Strings rest =
        strings_of(arena, "-o", temp_argument(arena, job.outputs.items[0]), "--suppress-warnings");
    strings_append(arena, &job.prepared.args, &rest);
    Action *action = job_action_create(graph, &job);
    action->has_intermediates = job_has_intermediates(&job);
    action->is_prefetch = true;
    action->label = "llvm-link, begun early";
    return action;
}

static bool hash_tool(void *context, size_t index, Error *err)
{
    const Prefetch *prefetch = context;
    Digest ignored;
    return session_is_wanted(prefetch->session, err)
        && tool_file_digest(prefetch->session, prefetch->tools.items[index], &ignored, err);
}

static void *work(void *context)
{
    Prefetch *prefetch = context;
    Error ignored;
    if (prefetch->link)
        action_perform(prefetch->session, prefetch->link, &ignored);
    /* One core is the driver's, and then the request's own. */
    unsigned cores = scheduler_load(prefetch->session->services->scheduler).job_limit;
    workers_run(prefetch->tools.count, cores > 1 ? cores - 1 : 1, hash_tool, prefetch, &ignored);
    return NULL;
}

void prefetch_begin(Prefetch *prefetch, const ClientSide *client)
{
    prefetch->session = session_create_for_prefetch(client->session);
    prefetch->tools = likely_tools(client);
    Blobs inputs = { 0 };
    if (prefetch->guesses_link && is_worth_trying(client->session) && guess_inputs(client, &inputs))
        prefetch->link = guess_action(client, &inputs);
    if (prefetch->link)
        snapshot_add_root(prefetch->session, &prefetch->link->tool_job->tool->root);
    prefetch->has_thread = worker_thread_start(&prefetch->thread, work, prefetch);
}

void prefetch_end(Prefetch *prefetch)
{
    if (prefetch->has_thread) {
        session_cancel(prefetch->session);
        pthread_join(prefetch->thread, NULL);
    }
    session_destroy(prefetch->session);
}
