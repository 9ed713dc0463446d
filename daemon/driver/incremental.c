/* The jobs that feed the chains run first, as in exact mode. Each chain's modules are then
 * divided into groups, and each group runs a copy of the chain as one cached action. The groups'
 * objects take the place of the chain's one object. */
#include "daemon/driver/incremental.h"

#include "base/files.h"
#include "base/program_search.h"
#include "daemon/action/queue.h"
#include "daemon/driver/dpcpp.h"
#include "daemon/driver/evaluate.h"
#include "daemon/driver/groups.h"
#include "daemon/driver/segment.h"

static const ActionKind group_kind = {
    .name = "group",
    .work = WORK_NESTED,
    .is_shared = true,
    .shows_progress = true,
    .built = COUNTER_GROUPS_BUILT,
    .reused = COUNTER_GROUPS_REUSED,
};

/* What opencl-aot takes, within a factor of ten. */
enum { US_PER_WEIGHT = 1000 };

static void set_done(const Chains *chains, bool is_done)
{
    vec_each (chain, chains) {
        vec_each (job, &chain->links)
            (*job)->is_done = is_done;
        vec_each (job, &chain->rest)
            (*job)->is_done = is_done;
    }
}

static void print_transcripts(Session *session, const Actions *actions)
{
    vec_each (action, actions)
        session_print_transcript(session, (*action)->transcript);
}

/* What feeds the chains: the list of symbols that archives must supply, and unusual inputs. */
static bool run_other_jobs(Graph *graph, Segment segment, Error *err)
{
    bool ok = graph_evaluate(graph, segment, err);
    Actions actions = segment_actions(graph->arena, segment);
    print_transcripts(graph->session, &actions);
    return ok;
}

static void add_group_actions(Graph *graph, const Chain *chain, const Groups *groups,
                              Actions *actions)
{
    vec_each (group, groups) {
        Graph *copy = chain_instantiate(graph, chain, group);
        Segment all = graph_from(copy, copy->jobs.items);
        Action *action = segment_action(copy, all, &chain_last(chain)->outputs, &group_kind);
        /* This only puts the heaviest first. The group's own jobs are what takes memory. */
        action->estimate = (Estimate){ .time_us = group->weight * US_PER_WEIGHT, .memory = 1 };
        vec_push(graph->arena, actions, action);
    }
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

static bool gather_objects(Host *host, const Chains *chains, const Groups *groups,
                           const Actions *actions, Error *err)
{
    Graph *graph = host->graph;
    Row objects = { 0 };
    for (size_t i = 0, next = 0; i < chains->count; i++) {
        for (size_t group = 0; group < groups[i].count && next < actions->count; group++)
            if (!segment_results(graph, actions->items[next++], &objects, err))
                return false;
        /* Under -fsycl-link, the chains of all targets end in the same job. */
        const Job *last = chain_last(&chains->items[i]);
        if (i + 1 < chains->count && chain_last(&chains->items[i + 1]) == last)
            continue;
        graph_set_value(graph, last->outputs.items[0], value_of_list(graph->arena, &objects));
        objects = (Row){ 0 };
        if (last->destination && !join_objects(host, last, err))
            return false;
    }
    return true;
}

static bool run_groups(Host *host, const Chains *chains, const Groups *groups, Error *err)
{
    Actions actions = { 0 };
    for (size_t i = 0; i < chains->count; i++)
        add_group_actions(host->graph, &chains->items[i], &groups[i], &actions);
    bool ok = actions_perform(host->session, &actions, err);
    print_transcripts(host->session, &actions);
    return ok && gather_objects(host, chains, groups, &actions, err);
}

static bool run_whole_instead(Graph *graph, Segment segment, const char *obstacle, Error *err)
{
    journal_add_remark(&graph->session->journal,
                       text_format(graph->arena, "Linked in exact mode: %s", obstacle));
    return segment_run_whole(graph, segment, err);
}

bool incremental_run(Host *host, Segment segment, Error *err)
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
    Groups *groups = arena_array(graph->arena, Groups, chains.count);
    for (size_t i = 0; !obstacle && i < chains.count; i++)
        if (!groups_find(graph, &chains.items[i], &groups[i], &obstacle, err))
            return false;
    if (!obstacle)
        return run_groups(host, &chains, groups, err);
    set_done(&chains, false);
    return run_whole_instead(graph, segment, obstacle, err);
}
