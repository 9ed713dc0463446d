/* The jobs that feed the pipelines run first, as in exact mode. Each pipeline's modules are then
 * divided into partitions, and each partition runs a copy of the pipeline as one cached action. The
 * partitions' objects take the place of the pipeline's one object. Native mode differs only in what
 * makes those objects. */
#include "daemon/frontend/old_driver.h"

#include "base/files.h"
#include "base/program_search.h"
#include "daemon/action/queue.h"
#include "daemon/exec/engine_pool.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/graph/evaluate.h"
#include "daemon/graph/graph_action.h"
#include "daemon/link/batches.h"
#include "daemon/link/obstacles.h"
#include "daemon/link/partitions.h"

/* The work for one pipeline. */
typedef struct {
    const TargetPipeline *pipeline;
    const ImageOptions *engine_options; /* NULL when the vendor's tools do it all */
    Partitions partitions;
    Actions actions;
} TargetWork;

typedef VEC(TargetWork) TargetWorks;

static void set_pipeline_done(const TargetPipeline *pipeline, bool is_done)
{
    vec_each (job, &pipeline->links)
        (*job)->is_done = is_done;
    vec_each (job, &pipeline->rest)
        (*job)->is_done = is_done;
}

static void set_done(const TargetPipelines *pipelines, bool is_done)
{
    vec_each (pipeline, pipelines)
        set_pipeline_done(pipeline, is_done);
}

static void print_transcripts(Session *session, const Actions *actions)
{
    vec_each (action, actions)
        session_print_transcript(session, (*action)->transcript);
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
    print_transcripts(graph->session, &actions);
    return ok;
}

static bool offer_to_engine(Session *session, TargetWork *target, Error *err)
{
    ImageOptions *options = arena_new(session->arena, ImageOptions);
    const char *obstacle = native_options_read(session->arena, target->pipeline, options);
    if (obstacle) {
        report_add_remark(&session->report,
                          text_format(session->arena,
                                      "The engine left a target to the vendor's tools: %s",
                                      obstacle));
        return true;
    }
    target->engine_options = options;
    return engine_identify(session, &options->engine, err);
}

static void add_actions(Graph *graph, TargetWork *target)
{
    if (target->engine_options) {
        native_add_actions(graph, target->pipeline, target->engine_options, &target->partitions,
                           &target->actions);
        return;
    }
    vec_each (partition, &target->partitions)
        vec_push(graph->arena, &target->actions,
                 partition_action(graph, target->pipeline, partition, &partition_kind));
}

static bool add_objects(Graph *graph, const TargetWork *target, Row *objects, Error *err)
{
    vec_each (action, &target->actions) {
        bool ok = target->engine_options ? native_results(graph, *action, objects, err)
                                         : graph_action_results(graph, *action, objects, err);
        if (!ok)
            return false;
    }
    return true;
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

static bool gather_objects(ClientSide *client, const TargetWorks *targets, Error *err)
{
    Graph *graph = client->graph;
    Row objects = { 0 };
    for (size_t i = 0; i < targets->count; i++) {
        if (!add_objects(graph, &targets->items[i], &objects, err))
            return false;
        /* Under -fsycl-link, the pipelines of all targets end in the same job. */
        const Job *last = pipeline_last(targets->items[i].pipeline);
        if (i + 1 < targets->count && pipeline_last(targets->items[i + 1].pipeline) == last)
            continue;
        graph_set_value(graph, last->outputs.items[0], value_of_list(graph->arena, &objects));
        objects = (Row){ 0 };
        if (last->destination && !join_objects(client, last, err))
            return false;
    }
    return true;
}

static bool run_partitions(ClientSide *client, TargetWorks *targets, Error *err)
{
    Actions actions = { 0 };
    vec_each (target, targets) {
        add_actions(client->graph, target);
        vec_each (action, &target->actions)
            vec_push(client->arena, &actions, *action);
    }
    bool ok = actions_perform(client->session, &actions, err);
    print_transcripts(client->session, &actions);
    return ok && gather_objects(client, targets, err);
}

static bool run_whole_instead(Graph *graph, JobRange range, const char *obstacle, Error *err)
{
    report_add_remark(&graph->session->report,
                      text_format(graph->arena, "Linked in exact mode: %s", obstacle));
    return graph_run_whole(graph, range, err);
}

static bool run_in_partitions(ClientSide *client, JobRange range, bool uses_engine, Error *err)
{
    Graph *graph = client->graph;
    if (dpcpp_links_each_file_alone(&client->invocation->args))
        return run_whole_instead(graph, range, "each file is already linked alone", err);
    TargetPipelines pipelines = { 0 };
    const char *obstacle = pipelines_find(graph, range, &pipelines);
    if (obstacle)
        return run_whole_instead(graph, range, obstacle, err);
    if (!pipelines.count)
        return graph_run_whole(graph, range, err);
    report_add_key_input(&graph->session->report, "setting", "piece_size",
                         graph->session->settings.of[SETTING_PIECE_SIZE].text);
    /* The pipelines themselves never run; each partition runs a copy. */
    set_done(&pipelines, true);
    if (!run_other_jobs(graph, range, err))
        return false;
    const char *why_whole;
    if (!host_code_may_see_images(client, &why_whole, err))
        return false;
    TargetWorks targets = { 0 }, empty = { 0 };
    for (size_t i = 0; !obstacle && i < pipelines.count; i++) {
        TargetWork target = { .pipeline = &pipelines.items[i] };
        if (uses_engine && !offer_to_engine(graph->session, &target, err))
            return false;
        if (!partitions_find(graph, target.pipeline, target.engine_options, why_whole,
                             &target.partitions, &obstacle, err))
            return false;
        vec_push(graph->arena, target.partitions.count ? &targets : &empty, target);
    }
    /* Under -fsycl-link the pipelines end in one job, so an empty one cannot run apart. */
    if (!obstacle && empty.count
        && (!targets.count || pipeline_last(empty.items[0].pipeline)->destination))
        obstacle = "a target has no kernels";
    if (!obstacle) {
        /* The driver adds such a target for an object that was compiled without the link's. */
        vec_each (target, &empty)
            set_pipeline_done(target->pipeline, false);
        return run_other_jobs(graph, range, err) && run_partitions(client, &targets, err);
    }
    set_done(&pipelines, false);
    return run_whole_instead(graph, range, obstacle, err);
}

bool incremental_run(ClientSide *client, JobRange range, Error *err)
{
    return run_in_partitions(client, range, false, err);
}

bool incremental_run_with_engine(ClientSide *client, JobRange range, Error *err)
{
    return run_in_partitions(client, range, true, err);
}
