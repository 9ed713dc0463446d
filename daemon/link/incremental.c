/* The jobs that feed the chains run first, as in exact mode. Each chain's modules are then
 * divided into groups, and each group runs a copy of the chain as one cached action. The groups'
 * objects take the place of the chain's one object. Native mode differs only in what makes those
 * objects. */
#include "daemon/link/incremental.h"

#include "base/files.h"
#include "base/program_search.h"
#include "daemon/action/queue.h"
#include "daemon/exec/engine_pool.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/graph/evaluate.h"
#include "daemon/graph/segment.h"
#include "daemon/link/groups.h"
#include "daemon/link/native.h"
#include "daemon/link/obstacles.h"

/* The work for one chain. */
typedef struct {
    const Chain *chain;
    const ImageOptions *engine_options; /* NULL when the vendor's tools do it all */
    Groups groups;
    Actions actions;
} Target;

typedef VEC(Target) Targets;

static void set_chain_done(const Chain *chain, bool is_done)
{
    vec_each (job, &chain->links)
        (*job)->is_done = is_done;
    vec_each (job, &chain->rest)
        (*job)->is_done = is_done;
}

static void set_done(const Chains *chains, bool is_done)
{
    vec_each (chain, chains)
        set_chain_done(chain, is_done);
}

static void print_transcripts(Session *session, const Actions *actions)
{
    vec_each (action, actions)
        session_print_transcript(session, (*action)->transcript);
}

/* Those that no group replaces, such as the list of symbols that archives must supply. */
static bool run_other_jobs(Graph *graph, Segment segment, Error *err)
{
    VEC(const Job *) jobs = { 0 };
    each_job (job, segment)
        if (!job->is_done)
            vec_push(graph->arena, &jobs, job);
    bool ok = graph_evaluate(graph, segment, err);
    Actions actions = { 0 };
    vec_each (job, &jobs)
        job_add_actions(graph->arena, *job, &actions);
    print_transcripts(graph->session, &actions);
    return ok;
}

static bool offer_to_engine(Session *session, Target *target, Error *err)
{
    ImageOptions *options = arena_new(session->arena, ImageOptions);
    const char *obstacle = native_options_read(session->arena, target->chain, options);
    if (obstacle) {
        journal_add_remark(&session->journal,
                           text_format(session->arena,
                                       "The engine left a target to the vendor's tools: %s",
                                       obstacle));
        return true;
    }
    target->engine_options = options;
    return engine_identify(session, &options->engine, err);
}

static void add_actions(Graph *graph, Target *target)
{
    if (target->engine_options) {
        native_add_actions(graph, target->chain, target->engine_options, &target->groups,
                           &target->actions);
        return;
    }
    vec_each (group, &target->groups)
        vec_push(graph->arena, &target->actions,
                 group_action(graph, target->chain, group, &group_kind));
}

static bool add_objects(Graph *graph, const Target *target, Row *objects, Error *err)
{
    vec_each (action, &target->actions) {
        bool ok = target->engine_options ? native_results(graph, *action, objects, err)
                                         : segment_results(graph, *action, objects, err);
        if (!ok)
            return false;
    }
    return true;
}

/* -fsycl-link promises one object. */
static bool join_objects(Host *host, const Job *last, Error *err)
{
    Arena *arena = host->arena;
    const char *linker = program_find(arena, "ld", session_getenv(host->session, "PATH"),
                                      host->session->request.cwd);
    Job job = { .row = &host_link_job, .path = linker ? linker : "ld", .inputs = last->outputs };
    job.args = strings_of(arena, "-r", "-o", last->destination,
                          temp_argument(arena, last->outputs.items[0]));
    return host_run(host, &job, err);
}

static bool gather_objects(Host *host, const Targets *targets, Error *err)
{
    Graph *graph = host->graph;
    Row objects = { 0 };
    for (size_t i = 0; i < targets->count; i++) {
        if (!add_objects(graph, &targets->items[i], &objects, err))
            return false;
        /* Under -fsycl-link, the chains of all targets end in the same job. */
        const Job *last = chain_last(targets->items[i].chain);
        if (i + 1 < targets->count && chain_last(targets->items[i + 1].chain) == last)
            continue;
        graph_set_value(graph, last->outputs.items[0], value_of_list(graph->arena, &objects));
        objects = (Row){ 0 };
        if (last->destination && !join_objects(host, last, err))
            return false;
    }
    return true;
}

static bool run_groups(Host *host, Targets *targets, Error *err)
{
    Actions actions = { 0 };
    vec_each (target, targets) {
        add_actions(host->graph, target);
        vec_each (action, &target->actions)
            vec_push(host->arena, &actions, *action);
    }
    bool ok = actions_perform(host->session, &actions, err);
    print_transcripts(host->session, &actions);
    return ok && gather_objects(host, targets, err);
}

static bool run_whole_instead(Graph *graph, Segment segment, const char *obstacle, Error *err)
{
    journal_add_remark(&graph->session->journal,
                       text_format(graph->arena, "Linked in exact mode: %s", obstacle));
    return segment_run_whole(graph, segment, err);
}

static bool run_in_groups(Host *host, Segment segment, bool uses_engine, Error *err)
{
    Graph *graph = host->graph;
    if (dpcpp_links_each_file_alone(&host->invocation->args))
        return run_whole_instead(graph, segment, "each file is already linked alone", err);
    Chains chains = { 0 };
    const char *obstacle = chains_find(graph, segment, &chains);
    if (obstacle)
        return run_whole_instead(graph, segment, obstacle, err);
    if (!chains.count)
        return segment_run_whole(graph, segment, err);
    journal_add_factor(&graph->session->journal, "setting", "piece_size",
                       graph->session->settings.of[SETTING_PIECE_SIZE].text);
    /* The chains themselves never run; each group runs a copy. */
    set_done(&chains, true);
    if (!run_other_jobs(graph, segment, err))
        return false;
    const char *why_whole;
    if (!host_code_may_see_images(host, &why_whole, err))
        return false;
    Targets targets = { 0 }, empty = { 0 };
    for (size_t i = 0; !obstacle && i < chains.count; i++) {
        Target target = { .chain = &chains.items[i] };
        if (uses_engine && !offer_to_engine(graph->session, &target, err))
            return false;
        if (!groups_find(graph, target.chain, target.engine_options, why_whole, &target.groups,
                         &obstacle, err))
            return false;
        vec_push(graph->arena, target.groups.count ? &targets : &empty, target);
    }
    /* Under -fsycl-link the chains end in one job, so an empty one cannot run apart. */
    if (!obstacle && empty.count
        && (!targets.count || chain_last(empty.items[0].chain)->destination))
        obstacle = "a target has no kernels";
    if (!obstacle) {
        /* The driver adds such a target for an object that was compiled without the link's. */
        vec_each (target, &empty)
            set_chain_done(target->chain, false);
        return run_other_jobs(graph, segment, err) && run_groups(host, &targets, err);
    }
    set_done(&chains, false);
    return run_whole_instead(graph, segment, obstacle, err);
}

bool incremental_run(Host *host, Segment segment, Error *err)
{
    return run_in_groups(host, segment, false, err);
}

bool incremental_run_with_engine(Host *host, Segment segment, Error *err)
{
    return run_in_groups(host, segment, true, err);
}
