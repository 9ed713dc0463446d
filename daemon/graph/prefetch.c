#include "daemon/graph/prefetch.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/magic.h"
#include "daemon/action/execute.h"
#include "daemon/exec/tool.h"
#include "daemon/graph/bundles.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/graph/job_action.h"
#include "daemon/graph/vendor_tools.h"
#include "daemon/schedule/workers.h"

static bool hash_one(void *context, size_t index, Error *err)
{
    ToolPrefetch *tools = context;
    Digest ignored;
    return !tools->is_unwanted
        && tool_file_digest(tools->session, tools->paths.items[index], &ignored, err);
}

static void *hash_all(void *context)
{
    ToolPrefetch *tools = context;
    Error ignored;
    /* One core is the driver's, and then the request's own. */
    unsigned cores = scheduler_load(tools->session->services->scheduler).job_limit;
    workers_run(tools->paths.count, cores > 1 ? cores - 1 : 1, hash_one, tools, &ignored);
    return NULL;
}

static void tool_prefetch_start(ToolPrefetch *tools, Session *session, const char *compiler)
{
    Arena *arena = session->arena;
    const char *directory = dpcpp_tool_directory(arena, compiler);
    tools->session = session;
    size_t count = 0;
    while (vendor_tools[count].tool)
        count++;
    /* Last used first, so that the request, which goes the other way, seldom waits for one. */
    while (count--) {
        if (!vendor_tools[count].is_in_every_link)
            continue;
        const char *path = path_join(arena, directory, vendor_tools[count].tool->name);
        path = policy_listed_path(session->policy, path, arena);
        if (path && file_is_executable(path))
            vec_push(arena, &tools->paths, path);
    }
    tools->is_running = worker_thread_start(&tools->thread, hash_all, tools);
}

/* Also for one that was never started. */
static void tool_prefetch_end(ToolPrefetch *tools)
{
    tools->is_unwanted = true;
    if (tools->is_running)
        pthread_join(tools->thread, NULL);
}

/* The driver takes about 10 ms for each. */
enum { LEAST_OBJECTS = 8, CANCEL_CHECK_MS = 100 };

struct JobPrefetch {
    Session *owner, *own; /* a session of its own can be cancelled alone */
    Action *action;
    pthread_t thread;
    bool is_running, succeeded;
};

/* It needs a second job beside the client's, and with a remote the whole link may be there. */
static bool is_worth_trying(const Session *session)
{
    if (*session->settings.of[SETTING_REMOTE].text || session->rechecks || session->copies_inputs)
        return false;
    if (session->request.flags & (REQUEST_JOBSERVER | REQUEST_SPECULATIVE))
        return false;
    return scheduler_load(session->services->scheduler).job_limit > 1;
}

static const char *first_target(const Invocation *invocation)
{
    static const char *const flag[] = { "-fsycl-targets=*", NULL };
    const char *given = strings_find_match(&invocation->args, flag);
    const char *list = given ? strchr(given, '=') + 1 : "spir64";
    return text_format(invocation->arena, "sycl-%.*s-", (int)strcspn(list, ",-"), list);
}

/* False for anything but a link of objects. */
static bool guess_inputs(const Invocation *invocation, Blobs *inputs)
{
    Strings files = { 0 };
    vec_each (arg, &invocation->args)
        if (text_ends_with(*arg, ".o") || text_ends_with(*arg, ".a"))
            vec_push(invocation->arena, &files, *arg);
    Bundles bundles = bundles_create(invocation->session);
    Error ignored;
    if (files.count < LEAST_OBJECTS || !bundles_load(&bundles, &files, &ignored))
        return false;
    const char *target = first_target(invocation);
    vec_each (path, &files) {
        const Bundle *bundle = bundles_get(&bundles, *path);
        if (!bundle->file->blob)
            continue;
        if (!client_file_starts_with(bundle->file, ELF_MAGIC))
            return false;
        Blob *blob = blob_from_bytes(invocation->session, bytes_of(""));
        vec_each (code, &bundle->codes)
            if (code->is_bitcode && text_starts_with(code->bundle, target))
                blob = code->code;
        vec_push(invocation->arena, inputs, blob);
    }
    return inputs->count >= LEAST_OBJECTS;
}

/* The job is made as the driver would list it, so it gets its key as a real one does. */
static Action *guess_action(const Invocation *invocation, const Blobs *inputs)
{
    Arena *arena = invocation->arena;
    Graph graph = graph_create(invocation->session, "a guess");
    Job job = { .row = vendor_tool_named("llvm-link"), .outputs = strings_of(arena, "linked.bc") };
    job.path =
        path_join(arena, dpcpp_tool_directory(arena, invocation->compiler), job.row->tool->name);
    Error ignored;
    if (!file_is_executable(job.path)
        || !tool_identify(invocation->session, job.row->tool, job.path, &job.prepared.tool,
                          &ignored))
        return NULL;
    for (size_t i = 0; i < inputs->count; i++) {
        const char *name = text_format(arena, "%zu", i);
        graph_set_value(&graph, name, value_of_blob(arena, inputs->items[i], ".o"));
        vec_push(arena, &job.inputs, name);
        vec_push(arena, &job.prepared.args, temp_argument(arena, name));
    }
    Strings rest =
        strings_of(arena, "-o", temp_argument(arena, job.outputs.items[0]), "--suppress-warnings");
    strings_append(arena, &job.prepared.args, &rest);
    Action *action = job_action_create(&graph, &job);
    action->has_intermediates = job_has_intermediates(&job);
    action->label = "llvm-link, begun early";
    return action;
}

static void *perform(void *context)
{
    JobPrefetch *start = context;
    Error ignored;
    start->succeeded = action_perform(start->own, start->action, &ignored);
    return NULL;
}

/* NULL when no guess is worth making. */
static JobPrefetch *job_prefetch_begin(const Invocation *invocation)
{
    Session *session = invocation->session;
    Blobs inputs = { 0 };
    if (!is_worth_trying(session) || !guess_inputs(invocation, &inputs))
        return NULL;
    Action *action = guess_action(invocation, &inputs);
    if (!action)
        return NULL;
    JobPrefetch *start = arena_new(invocation->arena, JobPrefetch);
    Session *own = session_create(session->services, session->peer);
    own->is_guess = true;
    own->request = session->request;
    own->env = session->env;
    snapshot_add_root(own, &action->tool_job->tool->root);
    own->user = session->user;
    own->settings = session->settings;
    own->algorithm = session->algorithm;
    own->report.output = session->report.output;
    own->report.started_ns = session->report.started_ns;
    *start = (JobPrefetch){ .owner = session, .own = own, .action = action };
    start->is_running = worker_thread_start(&start->thread, perform, start);
    return start;
}

static void await(JobPrefetch *start)
{
    while (start->is_running) {
        if (start->owner->cancellation.is_set)
            session_cancel(start->own);
        struct timespec until = timespec_of(wall_ns() + CANCEL_CHECK_MS * NS_PER_MS);
        start->is_running = pthread_timedjoin_np(start->thread, NULL, &until) != 0;
    }
}

/* The guess ran before anyone knew which variables a wrapper would set. */
static bool holds_for(Session *owner, const Action *guess)
{
    Digest state;
    Error ignored;
    return snapshot_state(owner, guess->discovered.reads, &state, &ignored)
        && digest_equal(&state, &guess->discovered.state);
}

bool job_prefetch_supplies(JobPrefetch *start, Action *action)
{
    if (!start || !digest_equal(&action->key, &start->action->key))
        return false;
    await(start);
    Session *owner = start->owner;
    if (!start->succeeded || !holds_for(owner, start->action))
        return false;
    *action = *start->action;
    owner->did_device_work |= !action->reused;
    report_count(&owner->report, action->kind->name, action->reused);
    vec_each (span, &start->own->report.spans)
        vec_push(owner->arena, &owner->report.spans, *span);
    return true;
}

/* Stops a guess that nobody wanted. Takes NULL too. */
static void job_prefetch_end(JobPrefetch *start)
{
    if (!start)
        return;
    session_cancel(start->own);
    await(start);
    session_destroy(start->own);
}

void prefetch_begin(Prefetch *prefetch, const Invocation *invocation)
{
    tool_prefetch_start(&prefetch->tools, invocation->session, invocation->compiler);
    if (prefetch->guesses_link)
        prefetch->job_prefetch = job_prefetch_begin(invocation);
}

void prefetch_end(Prefetch *prefetch)
{
    job_prefetch_end(prefetch->job_prefetch);
    tool_prefetch_end(&prefetch->tools);
}
