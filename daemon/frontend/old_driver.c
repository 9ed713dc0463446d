/* Each target has a pipeline of jobs in the driver's list, which is found from its sycl-post-link.
 * Going back, it takes the llvm-link jobs up to the first that links everything. Going forward, it
 * takes each job that reads what the pipeline has written. It must end in the wrapper's object,
 * which only the host link may read.
 *
 * The jobs that feed the pipelines run as in exact mode. The pipelines themselves only describe a
 * DeviceLink, whose objects then take the place of each pipeline's one. */
#include "daemon/frontend/old_driver.h"

#include "base/program_search.h"
#include "daemon/frontend/host_code.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/graph/evaluate.h"
#include "daemon/graph/graph_action.h"
#include "daemon/link/device_link.h"
#include "daemon/link/vendor_jobs.h"

#include <assert.h>

typedef struct {
    VEC(Job *) links; /* the llvm-link jobs, last first */
    VEC(Job *) rest;  /* sycl-post-link, and all that follows from it */
    LinkTarget target;
} Pipeline;

typedef VEC(Pipeline) Pipelines;

static bool has_role(const Job *job, JobRole role)
{
    return job && !job_expands(job) && job->row->role == role;
}

static bool reads_any(const Job *job, const Strings *names)
{
    vec_each (name, &job->inputs)
        if (strings_contain(names, *name))
            return true;
    return false;
}

static Job *last_job(const Pipeline *pipeline)
{
    assert(pipeline->rest.items);
    return pipeline->rest.items[pipeline->rest.count - 1];
}

static bool find_pipeline(const Graph *graph, JobRange range, Job *post_link, Pipeline *pipeline)
{
    Arena *arena = graph->arena;
    Job *job = post_link;
    do {
        job = job->inputs.count ? range_producer(range, job->inputs.items[0]) : NULL;
        if (!has_role(job, JOB_LINK))
            return false;
        vec_push(arena, &pipeline->links, job);
    } while (job_links_only_needed(job));

    Strings written = { 0 };
    each_job (later, ((JobRange){ post_link, range.end })) {
        if (later != post_link && !reads_any(later, &written))
            continue;
        /* A wrapper that also reads host code cannot be run for each partition. */
        if (strings_contain(&later->args, "-kind=host"))
            return false;
        vec_push(arena, &pipeline->rest, later);
        strings_append(arena, &written, &later->outputs);
    }
    each_job (later, graph_from(graph, range.end))
        if (reads_any(later, &written) && later->row->role != JOB_HOST_LINK)
            return false;
    return has_role(last_job(pipeline), JOB_COMPILE_WRAPPER);
}

/* Under -fsycl-link one wrapper job takes every target's table, each after options that begin with
 * -kind. A pipeline keeps only its own. */
static void keep_own_tables(Arena *arena, Job *job, const Strings *written)
{
    Strings args = { 0 }, inputs = { 0 };
    size_t run_start = 0;
    vec_each (arg, &job->prepared.args) {
        Strings names = { 0 };
        arg_temps(arena, *arg, &names);
        run_start = text_starts_with(*arg, "-kind=") ? args.count : run_start;
        if (names.count && strings_contain(&job->inputs, names.items[0])
            && !strings_contain(written, names.items[0]))
            args.count = run_start;
        else
            vec_push(arena, &args, *arg);
    }
    vec_each (name, &job->inputs)
        if (strings_contain(written, *name))
            vec_push(arena, &inputs, *name);
    job->args = job->prepared.args = args;
    job->inputs = inputs;
}

static const VendorJobs *copy_jobs(Arena *arena, const Pipeline *pipeline)
{
    VendorJobs *jobs = arena_new(arena, VendorJobs);
    jobs->link = *pipeline->links.items[0];
    Strings written = { 0 };
    vec_each (original, &pipeline->rest) {
        Job job = **original;
        if (has_role(&job, JOB_WRAP))
            keep_own_tables(arena, &job, &written);
        strings_append(arena, &written, &job.outputs);
        vec_push(arena, &jobs->rest, job);
    }
    return jobs;
}

/* Fails with ERR_INPUT if these jobs cannot be run partition by partition. */
static bool find_pipelines(const ClientSide *client, JobRange range, Pipelines *pipelines,
                           Error *err)
{
    Arena *arena = client->arena;
    if (dpcpp_links_each_file_alone(&client->args))
        return fail(err, ERR_INPUT, "each file is already linked alone");
    each_job (job, range) {
        if (!has_role(job, JOB_POST_LINK))
            continue;
        Pipeline pipeline = { .target.program.arena = arena };
        if (!find_pipeline(client->graph, range, job, &pipeline))
            return fail(err, ERR_INPUT, "the driver's jobs have an unknown shape");
        if (!vendor_jobs_adopt(client->session, copy_jobs(arena, &pipeline), &pipeline.target, err))
            return false;
        vec_push(arena, pipelines, pipeline);
    }
    return true;
}

static void set_done(const Pipeline *pipeline, bool is_done)
{
    vec_each (job, &pipeline->links)
        (*job)->is_done = is_done;
    vec_each (job, &pipeline->rest)
        (*job)->is_done = is_done;
}

/* Those that no partition replaces, such as the list of symbols that archives must supply. */
static bool run_other_jobs(Graph *graph, JobRange range, Error *err)
{
    VEC(const Job *) jobs = { 0 };
    each_job (job, range)
        if (!job->is_done)
            vec_push(graph->arena, &jobs, job);
    bool ok = graph_evaluate(graph, range, err);
    Actions actions = { 0 };
    vec_each (job, &jobs)
        job_add_actions(graph->arena, *job, &actions);
    actions_print_transcripts(graph->session, &actions);
    return ok;
}

static void add_module(Program *program, Module module)
{
    if (module.blob->id.size)
        vec_push(program->arena, &program->modules,
                 (Module *)arena_copy(program->arena, &module, sizeof module));
}

static void add_value(Program *program, const Value *value, ModuleUse use)
{
    /* Only the user's code has a label. What the driver adds must be read, for its lists. */
    if (value->blob)
        add_module(program, (Module){ .name = value->label ? value->label : "the device code",
                                      .blob = value->blob,
                                      .use = use,
                                      .is_users_code = value->label != NULL });
    vec_each (row, &value->rows)
        add_value(program, row->items[0], use);
}

static bool add_input(const Graph *graph, const char *name, ModuleUse use, LinkTarget *target,
                      Error *err)
{
    Program *program = &target->program;
    const Job *producer = range_producer(graph_from(graph, graph->jobs.items), name);
    if (!producer || !job_writes_archive(producer)) {
        add_value(program, graph_value(graph, name), use);
        return true;
    }
    if (!producer->members)
        return fail(err, ERR_INPUT, "only the bundler can tell which code in %s is for this GPU",
                    job_option(producer, "-input="));
    size_t first = program->modules.count;
    add_value(program, producer->members, use);
    Modules members = { 0 };
    for (size_t i = first; i < program->modules.count; i++)
        vec_push(graph->arena, &members, program->modules.items[i]);
    vec_push(graph->arena, &target->archives, members);
    return true;
}

/* The first llvm-link takes its inputs whole; the others take only what is needed. */
static bool add_modules(const Graph *graph, Pipeline *pipeline, Error *err)
{
    for (size_t i = pipeline->links.count; i-- > 0;) {
        const Job *job = pipeline->links.items[i];
        bool is_first = i + 1 == pipeline->links.count;
        ModuleUse use = is_first ? USE_WHOLE : USE_LIBRARY;
        Strings inputs = strings_tail(&job->inputs, !is_first);
        vec_each (name, &inputs)
            if (!add_input(graph, *name, use, &pipeline->target, err))
                return false;
        vec_each (file, &job->prepared.inputs)
            add_module(&pipeline->target.program,
                       (Module){ .name = "a device library", .blob = file->blob, .use = use });
    }
    return true;
}

static bool describe(ClientSide *client, Pipelines *pipelines, DeviceLink *link, Error *err)
{
    const Jobs *jobs = &client->graph->jobs;
    Strings unbundled = { 0 };
    vec_each (job, jobs)
        if (job->row->role == JOB_UNBUNDLE && !job->inputs.count && job_option(job, "-input="))
            vec_push(client->arena, &unbundled, job_option(job, "-input="));
    if (!host_code_may_see_images(client, &jobs->items[jobs->count - 1], &unbundled,
                                  &link->why_whole, err))
        return false;
    vec_each (pipeline, pipelines) {
        if (!add_modules(client->graph, pipeline, err))
            return false;
        vec_push(client->arena, &link->targets, &pipeline->target);
    }
    return true;
}

/* The driver adds a target without kernels for an object that was compiled without the link's. Its
 * own jobs then run, unless they end in the one job that all share under -fsycl-link. */
static bool give_back_empty_targets(const Pipelines *pipelines, Error *err)
{
    bool has_kernels = false, is_shared = false;
    vec_each (pipeline, pipelines) {
        has_kernels |= pipeline->target.partitions.count > 0;
        if (pipeline->target.partitions.count)
            continue;
        is_shared |= last_job(pipeline)->destination != NULL;
        set_done(pipeline, false);
    }
    return (has_kernels && !is_shared) || fail(err, ERR_INPUT, "a target has no kernels");
}

/* -fsycl-link promises one object. */
static bool join_objects(ClientSide *client, const Job *last, Error *err)
{
    Arena *arena = client->arena;
    const char *linker = program_find(arena, "ld", session_getenv(client->session, "PATH"),
                                      client->session->request.cwd);
    Job job = { .row = &host_link_job, .path = linker ? linker : "ld", .inputs = last->outputs };
    job.args = strings_of(arena, "-r", "-o", last->destination,
                          temp_argument(arena, last->outputs.items[0]));
    return client_side_run(client, &job, err);
}

static bool hand_over_objects(ClientSide *client, const Pipelines *pipelines, Error *err)
{
    Row objects = { 0 };
    for (size_t i = 0; i < pipelines->count; i++) {
        vec_each (object, &pipelines->items[i].target.objects)
            vec_push(client->arena, &objects, *object);
        /* Under -fsycl-link, the pipelines of all targets end in the same job. */
        const Job *last = last_job(&pipelines->items[i]);
        if (!objects.count
            || (i + 1 < pipelines->count && last_job(&pipelines->items[i + 1]) == last))
            continue;
        graph_set_value(client->graph, last->outputs.items[0],
                        value_of_list(client->arena, &objects));
        objects = (Row){ 0 };
        if (last->destination && !join_objects(client, last, err))
            return false;
    }
    return true;
}

static bool link_exactly(Graph *graph, JobRange range, const Pipelines *pipelines, Error *err)
{
    if (!device_link_falls_back(graph->session, err))
        return false;
    vec_each (pipeline, pipelines)
        set_done(pipeline, false);
    return graph_run_whole(graph, range, err);
}

bool old_driver_link(ClientSide *client, JobRange range, bool uses_engine, Error *err)
{
    Session *session = client->session;
    Graph *graph = client->graph;
    Pipelines pipelines = { 0 };
    if (!find_pipelines(client, range, &pipelines, err))
        return link_exactly(graph, range, &pipelines, err);
    if (!pipelines.count)
        return graph_run_whole(graph, range, err);
    vec_each (pipeline, &pipelines)
        set_done(pipeline, true);
    if (!run_other_jobs(graph, range, err))
        return false;

    DeviceLink link = { .session = session, .form = FORM_OBJECTS, .offers_to_engine = uses_engine };
    bool is_partitioned = describe(client, &pipelines, &link, err)
                       && device_link_partition(&link, err)
                       && give_back_empty_targets(&pipelines, err);
    /* A real error in the program ends here too, and the vendor's tools report it. */
    if (!is_partitioned)
        return link_exactly(graph, range, &pipelines, err);
    bool ok = run_other_jobs(graph, range, err) && device_link_build(&link, err);
    actions_print_transcripts(session, &link.parts);
    return ok && hand_over_objects(client, &pipelines, err);
}
