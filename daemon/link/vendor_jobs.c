/* A pipeline is found from its sycl-post-link job. Going back, it takes the llvm-link jobs up to
 * the first that links everything. Going forward, it takes each job that reads what the pipeline
 * has written. It must end in the wrapper's object, which only the host link may read. */
#include "daemon/link/vendor_jobs.h"

#include "daemon/graph/dpcpp.h"

#include <assert.h>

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

Job *pipeline_last(const TargetPipeline *pipeline)
{
    assert(pipeline->rest.items);
    return pipeline->rest.items[pipeline->rest.count - 1];
}

Job *pipeline_job(const TargetPipeline *pipeline, JobRole role)
{
    vec_each (job, &pipeline->rest)
        if ((*job)->row->role == role)
            return *job;
    return NULL;
}

bool pipeline_writes(const TargetPipeline *pipeline, const char *arg)
{
    LOCAL_ARENA(arena);
    vec_each (job, &pipeline->rest)
        vec_each (name, &(*job)->outputs)
            if (text_equal(arg, temp_argument(arena, *name)))
                return true;
    return false;
}

/* For NVIDIA and AMD the driver always keeps external functions, but each image is complete. */
static bool exports_functions(const TargetPipeline *pipeline, const Job *post_link)
{
    if (job_option(post_link, "-allow-device-image-dep"))
        return true;
    return !strings_contain(&post_link->args, "-emit-only-kernels-as-entry-points")
        && !pipeline_job(pipeline, JOB_TO_GPU_CODE);
}

static const char *find_pipeline(const Graph *graph, JobRange range, Job *post_link,
                                 TargetPipeline *pipeline)
{
    static const char unknown[] = "the driver's jobs have an unknown shape";
    Arena *arena = graph->arena;
    if (!dpcpp_surely_splits(&post_link->args))
        return "device code splitting is off";
    Job *job = post_link;
    do {
        job = job->inputs.count ? range_producer(range, job->inputs.items[0]) : NULL;
        if (!has_role(job, JOB_LINK))
            return unknown;
        vec_push(arena, &pipeline->links, job);
    } while (job_links_only_needed(job));

    Strings written = { 0 };
    each_job (later, ((JobRange){ post_link, range.end }))
        if (later == post_link || reads_any(later, &written)) {
            vec_push(arena, &pipeline->rest, later);
            strings_append(arena, &written, &later->outputs);
        }
    if (exports_functions(pipeline, post_link))
        return "functions are exported between images";
    /* A wrapper that also reads host code cannot be run for each partition. */
    vec_each (later, &pipeline->rest)
        if (strings_contain(&(*later)->args, "-kind=host"))
            return unknown;
    const Job *last = pipeline_last(pipeline);
    if (!has_role(last, JOB_COMPILE_WRAPPER))
        return unknown;
    each_job (later, graph_from(graph, range.end))
        if (reads_any(later, &written) && later->row->role != JOB_HOST_LINK)
            return unknown;
    return NULL;
}

const char *pipelines_find(const Graph *graph, JobRange range, TargetPipelines *pipelines)
{
    each_job (job, range) {
        if (!has_role(job, JOB_POST_LINK))
            continue;
        TargetPipeline pipeline = { 0 };
        const char *obstacle = find_pipeline(graph, range, job, &pipeline);
        if (obstacle)
            return obstacle;
        vec_push(graph->arena, pipelines, pipeline);
    }
    return NULL;
}

bool pipeline_is_aot(const TargetPipeline *pipeline)
{
    return pipeline_job(pipeline, JOB_AOT);
}

bool pipeline_splits_by_kernel(const TargetPipeline *pipeline)
{
    assert(pipeline->rest.items);
    return strings_contain(&pipeline->rest.items[0]->args, "-split=kernel");
}

bool pipeline_has_only_known_flags(const TargetPipeline *pipeline)
{
    vec_each (job, &pipeline->rest) {
        JobRole role = (*job)->row->role;
        if ((role == JOB_POST_LINK || role == JOB_TO_SPIRV) && !job_has_only_known_flags(*job))
            return false;
    }
    return true;
}

static Job link_job(Graph *copy, const TargetPipeline *pipeline, const Row *modules)
{
    Arena *arena = copy->arena;
    const Job *original = pipeline->links.items[0];
    Job job = { .row = original->row,
                .path = original->path,
                .outputs = original->outputs,
                .prepared.tool = original->prepared.tool };
    job.args = strings_of(arena, "-only-needed", "--suppress-warnings", "-o",
                          temp_argument(arena, job.outputs.items[0]));
    for (size_t i = 0; i < modules->count; i++) {
        const char *name = text_format(arena, "module%zu", i);
        graph_set_value(copy, name, modules->items[i]);
        vec_push(arena, &job.inputs, name);
        vec_push(arena, &job.args, temp_argument(arena, name));
    }
    job.prepared.args = job.args;
    return job;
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

static void copy_rest(Graph *copy, const TargetPipeline *pipeline)
{
    Strings written = { 0 };
    vec_each (original, &pipeline->rest) {
        Job job = **original;
        job.is_done = false;
        if (has_role(&job, JOB_WRAP))
            keep_own_tables(copy->arena, &job, &written);
        strings_append(copy->arena, &written, &job.outputs);
        vec_push(copy->arena, &copy->jobs, job);
    }
}

Graph *pipeline_instantiate(const Graph *graph, const TargetPipeline *pipeline,
                            const Partition *partition)
{
    Graph *copy = arena_new(graph->arena, Graph);
    *copy = graph_create(graph->session, partition->label);
    copy->renumbers_names = partition->closure->is_piece;
    vec_push(copy->arena, &copy->jobs, link_job(copy, pipeline, &partition->modules));
    copy_rest(copy, pipeline);
    return copy;
}

Graph *pipeline_after_translation(const Graph *graph, const TargetPipeline *pipeline,
                                  const char *label, Value *table)
{
    Graph *copy = arena_new(graph->arena, Graph);
    *copy = graph_create(graph->session, label);
    copy_rest(copy, pipeline);
    Row code = { 0 };
    vec_each (row, &table->rows)
        vec_push(copy->arena, &code, row->items[0]);
    vec_each (job, &copy->jobs) {
        if (job->row->role == JOB_POST_LINK)
            graph_set_value(copy, job->outputs.items[0], table);
        else if (job->row->role == JOB_TO_SPIRV)
            graph_set_value(copy, job->outputs.items[0], value_of_list(copy->arena, &code));
        else
            continue;
        job->is_done = true;
    }
    return copy;
}
