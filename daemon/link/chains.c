/* A chain is found from its sycl-post-link job. Going back, it takes the llvm-link jobs up to
 * the first that links everything. Going forward, it takes each job that reads what the chain
 * has written. It must end in the wrapper's object, which only the host link may read. */
#include "daemon/link/chains.h"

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

Job *chain_last(const Chain *chain)
{
    assert(chain->rest.items);
    return chain->rest.items[chain->rest.count - 1];
}

Job *chain_job(const Chain *chain, JobRole role)
{
    vec_each (job, &chain->rest)
        if ((*job)->row->role == role)
            return *job;
    return NULL;
}

bool chain_writes(const Chain *chain, const char *arg)
{
    LOCAL_ARENA(arena);
    vec_each (job, &chain->rest)
        vec_each (name, &(*job)->outputs)
            if (text_equal(arg, temp_argument(arena, *name)))
                return true;
    return false;
}

/* For NVIDIA and AMD the driver always keeps external functions, but each image is complete. */
static bool exports_functions(const Chain *chain, const Job *post_link)
{
    if (job_option(post_link, "-allow-device-image-dep"))
        return true;
    return !strings_contain(&post_link->args, "-emit-only-kernels-as-entry-points")
        && !chain_job(chain, JOB_TO_GPU_CODE);
}

static const char *find_chain(const Graph *graph, Segment segment, Job *post_link, Chain *chain)
{
    static const char unknown[] = "the driver's jobs have an unknown shape";
    Arena *arena = graph->arena;
    if (!dpcpp_surely_splits(&post_link->args))
        return "device code splitting is off";
    Job *job = post_link;
    do {
        job = job->inputs.count ? segment_producer(segment, job->inputs.items[0]) : NULL;
        if (!has_role(job, JOB_LINK))
            return unknown;
        vec_push(arena, &chain->links, job);
    } while (job_links_only_needed(job));

    Strings written = { 0 };
    each_job (later, ((Segment){ post_link, segment.end }))
        if (later == post_link || reads_any(later, &written)) {
            vec_push(arena, &chain->rest, later);
            strings_append(arena, &written, &later->outputs);
        }
    if (exports_functions(chain, post_link))
        return "functions are exported between images";
    /* A wrapper that also reads host code cannot be run for each group. */
    vec_each (later, &chain->rest)
        if (strings_contain(&(*later)->args, "-kind=host"))
            return unknown;
    const Job *last = chain_last(chain);
    if (!has_role(last, JOB_COMPILE_WRAPPER))
        return unknown;
    each_job (later, graph_from(graph, segment.end))
        if (reads_any(later, &written) && later->row->role != JOB_HOST_LINK)
            return unknown;
    return NULL;
}

const char *chains_find(const Graph *graph, Segment segment, Chains *chains)
{
    each_job (job, segment) {
        if (!has_role(job, JOB_POST_LINK))
            continue;
        Chain chain = { 0 };
        const char *obstacle = find_chain(graph, segment, job, &chain);
        if (obstacle)
            return obstacle;
        vec_push(graph->arena, chains, chain);
    }
    return NULL;
}

bool chain_is_aot(const Chain *chain)
{
    return chain_job(chain, JOB_AOT);
}

bool chain_splits_by_kernel(const Chain *chain)
{
    assert(chain->rest.items);
    return strings_contain(&chain->rest.items[0]->args, "-split=kernel");
}

bool chain_has_only_known_flags(const Chain *chain)
{
    vec_each (job, &chain->rest) {
        JobRole role = (*job)->row->role;
        if ((role == JOB_POST_LINK || role == JOB_TO_SPIRV) && !job_has_only_known_flags(*job))
            return false;
    }
    return true;
}

static Job link_job(Graph *copy, const Chain *chain, const Row *modules)
{
    Arena *arena = copy->arena;
    const Job *original = chain->links.items[0];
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
 * -kind. A chain keeps only its own. */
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

static void copy_rest(Graph *copy, const Chain *chain)
{
    Strings written = { 0 };
    vec_each (original, &chain->rest) {
        Job job = **original;
        job.is_done = false;
        if (has_role(&job, JOB_WRAP))
            keep_own_tables(copy->arena, &job, &written);
        strings_append(copy->arena, &written, &job.outputs);
        vec_push(copy->arena, &copy->jobs, job);
    }
}

Graph *chain_instantiate(const Graph *graph, const Chain *chain, const Group *group)
{
    Graph *copy = arena_new(graph->arena, Graph);
    *copy = graph_create(graph->session, group->label);
    copy->renumbers_names = group->closure->is_piece;
    vec_push(copy->arena, &copy->jobs, link_job(copy, chain, &group->modules));
    copy_rest(copy, chain);
    return copy;
}

Graph *chain_after_translation(const Graph *graph, const Chain *chain, const char *label,
                               Value *table)
{
    Graph *copy = arena_new(graph->arena, Graph);
    *copy = graph_create(graph->session, label);
    copy_rest(copy, chain);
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
