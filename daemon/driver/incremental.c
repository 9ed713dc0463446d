/* Incremental mode runs the vendor's tools on each group alone, from link to wrapped object, and
 * gives the host link all the objects. An edit then costs the groups that it touches. */
#include "base/files.h"
#include "base/program_search.h"
#include "daemon/driver/groups.h"

static const ActionKind group_kind = { "group", WORK_NESTED, COUNTER_GROUPS_BUILT,
                                       COUNTER_GROUPS_REUSED };

static void set_done(const Chains *chains, bool is_done)
{
    vec_each (chain, chains) {
        vec_each (job, &chain->links)
            (*job)->is_done = is_done;
        vec_each (job, &chain->rest)
            (*job)->is_done = is_done;
    }
}

/* What feeds the chains: the list of symbols that archives must supply, and unusual inputs. */
static bool run_other_jobs(Launch *launch, Segment segment, Error *err)
{
    bool ok = launch_evaluate(launch, segment, err);
    each_job (job, segment)
        vec_each (action, &job->actions)
            session_print_transcript(launch->session, (*action)->transcript);
    return ok;
}

static void add_group_actions(Launch *launch, const Chain *chain, const Groups *groups,
                              Actions *actions)
{
    vec_each (group, groups) {
        Launch *copy = chain_instantiate(launch, chain, group->wanted, &group->modules);
        copy->label = group->label;
        Segment all = { copy->jobs.items, copy->jobs.items + copy->jobs.count };
        vec_push(launch->arena, actions,
                 launch_segment_action(copy, all, &chain_last(chain)->outputs, &group_kind));
    }
}

/* -fsycl-link promises one object. */
static bool join_objects(Launch *launch, const Job *last, Error *err)
{
    const char *linker = program_find(launch->arena, "ld", session_getenv(launch->session, "PATH"),
                                      launch->session->request.cwd);
    Job job = {
        .row = last->row, .path = linker ? linker : "ld", .inputs = last->outputs, .is_linker = true
    };
    job.args =
        strings_of(launch->arena, "-r", "-o", last->destination,
                   text_format(launch->arena, TEMP_OPEN "%s" TEMP_CLOSE, last->outputs.items[0]));
    return launch_run_in_client(launch, &job, err);
}

static bool gather_objects(Launch *launch, const Chains *chains, const Groups *groups,
                           const Actions *actions, Error *err)
{
    Row objects = { 0 };
    for (size_t i = 0, next = 0; i < chains->count; i++) {
        for (size_t group = 0; group < groups[i].count && next < actions->count; group++)
            if (!launch_segment_results(launch, actions->items[next++], &objects, err))
                return false;
        /* Under -fsycl-link, the chains of all targets end in the same job. */
        const Job *last = chain_last(&chains->items[i]);
        if (i + 1 < chains->count && chain_last(&chains->items[i + 1]) == last)
            continue;
        map_put(&launch->values, last->outputs.items[0], value_of_list(launch->arena, &objects));
        objects = (Row){ 0 };
        if (last->destination && !join_objects(launch, last, err))
            return false;
    }
    return true;
}

bool launch_run_in_groups(Launch *launch, Segment segment, bool *did_run, Error *err)
{
    Chains chains = { 0 };
    const char *obstacle = chains_find(launch, segment, &chains);
    Groups *groups = arena_array(launch->arena, Groups, chains.count);
    set_done(&chains, true);
    if (!obstacle && chains.count && !run_other_jobs(launch, segment, err))
        return false;
    for (size_t i = 0; !obstacle && i < chains.count; i++)
        if (!groups_find(launch, &chains.items[i], &groups[i], &obstacle, err))
            return false;
    *did_run = chains.count && !obstacle;
    if (obstacle)
        journal_add_remark(&launch->session->journal,
                           text_format(launch->arena, "Linked in exact mode: %s", obstacle));
    if (!*did_run) {
        set_done(&chains, false);
        return true;
    }
    Actions actions = { 0 };
    for (size_t i = 0; i < chains.count; i++)
        add_group_actions(launch, &chains.items[i], &groups[i], &actions);
    bool ok = actions_perform(launch->session, &actions, err);
    vec_each (action, &actions)
        session_print_transcript(launch->session, (*action)->transcript);
    return ok && gather_objects(launch, &chains, groups, &actions, err);
}
