/* Runs a graph from a ready queue. Each job counts the inputs that it still lacks, and starts when
 * the last has been written.
 *
 * A job under llvm-foreach expands into one job for each item of its list, and one that gathers
 * their results. It needs only the names of the items for that, not their content. Those of another
 * such job's results are known as soon as that one has expanded, so the stages overlap: an image's
 * AOT starts when its own SPIR-V is there.
 *
 * The queue of actions calls us back under its lock, so one thread at a time is in here. */
#include "daemon/graph/evaluate.h"

#include "daemon/action/queue.h"
#include "daemon/graph/job_action.h"
#include "daemon/graph/table_transform.h"

typedef VEC(Job *) JobQueue;

typedef struct {
    Graph *graph;
    JobQueue ready; /* those from `next` on have not started */
    size_t next;
    Map readers;   /* by a file's name: the jobs that wait for its value */
    Map expanders; /* by a list's name: the jobs that wait for the names of its items */
    Map items;     /* by a list's name: those names */
    Map owners;    /* by the address of an action: its job */
} Evaluation;

static void add_waiter(Map *waiters, const char *name, Job *job)
{
    JobQueue *queue = map_get(waiters, name);
    if (!queue) {
        queue = arena_new(waiters->arena, JobQueue);
        map_put(waiters, name, queue);
    }
    vec_push(waiters->arena, queue, job);
}

static void release_waiters(Evaluation *evaluation, Map *waiters, const char *name)
{
    const JobQueue *queue = map_get(waiters, name);
    if (!queue)
        return;
    map_put(waiters, name, NULL);
    vec_each (job, queue) {
        (*job)->missing_inputs--;
        if (!(*job)->missing_inputs)
            vec_push(waiters->arena, &evaluation->ready, *job);
    }
}

static void add_job(Evaluation *evaluation, Job *job)
{
    job->missing_inputs = 0;
    vec_each (name, &job->inputs) {
        if (graph_value(evaluation->graph, *name))
            continue;
        bool is_its_list = strings_contain(&job->each_of, *name);
        add_waiter(is_its_list ? &evaluation->expanders : &evaluation->readers, *name, job);
        job->missing_inputs++;
    }
    if (!job->missing_inputs)
        vec_push(evaluation->graph->arena, &evaluation->ready, job);
}

static void finish(Evaluation *evaluation, Job *job, const Row *results)
{
    for (size_t i = 0; i < results->count; i++) {
        const char *name = job->outputs.items[i];
        graph_set_value(evaluation->graph, name, results->items[i]);
        release_waiters(evaluation, &evaluation->readers, name);
        release_waiters(evaluation, &evaluation->expanders, name);
    }
    job->is_done = true;
}

static void finish_with(Evaluation *evaluation, Job *job, Value *result)
{
    Row results = { 0 };
    vec_push(evaluation->graph->arena, &results, result);
    finish(evaluation, job, &results);
}

static bool find_items(Evaluation *evaluation, const char *name, Strings *items, Error *err)
{
    Graph *graph = evaluation->graph;
    const Strings *promised = map_get(&evaluation->items, name);
    if (promised) {
        *items = *promised;
        return true;
    }
    const Value *list = graph_value(graph, name);
    if (!list || list->blob || list->titles.count)
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                            "llvm-foreach over something that is no list");
    for (size_t i = 0; i < list->rows.count; i++) {
        const char *item = text_format(graph->arena, "%s#%zu", name, i);
        graph_set_value(graph, item, list->rows.items[i].items[0]);
        vec_push(graph->arena, items, item);
    }
    return true;
}

static Strings with_replaced(Arena *arena, const Strings *texts, const char *old, const char *new)
{
    Strings replaced = { 0 };
    vec_each (text, texts)
        vec_push(arena, &replaced, text_replace(arena, *text, old, new));
    return replaced;
}

/* `items` has the names of the items of each of the job's lists. */
static Job *part_for_item(Arena *arena, const Job *whole, const Strings *items, size_t number)
{
    const char *results = whole->outputs.items[0];
    const char *result = text_format(arena, "%s#%zu%s", results, number, whole->item_extension);
    Job *part = arena_new(arena, Job);
    *part = (Job){ .row = whole->row,
                   .path = whole->path,
                   .args = whole->args,
                   .outputs = strings_of(arena, result),
                   .item = items[0].items[number],
                   .item_number = number,
                   .prepared = whole->prepared };
    strings_append(arena, &part->inputs, &whole->inputs);
    Strings *args = &part->prepared.args;
    for (size_t i = 0; i < whole->each_of.count; i++) {
        const char *list = whole->each_of.items[i], *item = items[i].items[number];
        vec_each (name, &part->inputs)
            if (text_equal(*name, list))
                *name = item;
        *args = with_replaced(arena, args, temp_argument(arena, list), temp_argument(arena, item));
    }
    *args = with_replaced(arena, args, temp_argument(arena, results), temp_argument(arena, result));
    return part;
}

static bool expand(Evaluation *evaluation, Job *job, Error *err)
{
    Arena *arena = evaluation->graph->arena;
    Strings *items = arena_array(arena, Strings, job->each_of.count);
    for (size_t i = 0; i < job->each_of.count; i++) {
        if (!find_items(evaluation, job->each_of.items[i], &items[i], err))
            return false;
        if (items[i].count != items[0].count)
            return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                                "llvm-foreach over uneven lists");
    }
    Job *gather = arena_new(arena, Job);
    *gather = (Job){ .row = &gather_job, .outputs = job->outputs };
    for (size_t i = 0; i < items[0].count; i++) {
        Job *part = part_for_item(arena, job, items, i);
        vec_push(arena, &job->parts, part);
        vec_push(arena, &gather->inputs, part->outputs.items[0]);
        add_job(evaluation, part);
    }
    add_job(evaluation, gather);
    job->is_done = true;
    map_put(&evaluation->items, job->outputs.items[0], &gather->inputs);
    release_waiters(evaluation, &evaluation->expanders, job->outputs.items[0]);
    return true;
}

static bool transform(Evaluation *evaluation, Job *job, const Row *inputs, Error *err)
{
    /* Only a real table may be transformed, or the user's bytes could pose as one. */
    vec_each (input, inputs)
        if ((*input)->blob)
            return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                                "file-table-tform on something that is no table");
    Value *result;
    if (!table_transform(evaluation->graph->arena, &job->args, inputs, &result, err))
        return false;
    finish_with(evaluation, job, result);
    return true;
}

static void start_tool(Evaluation *evaluation, Job *job, Actions *actions)
{
    job->action = job_action_create(evaluation->graph, job);
    job->action->has_intermediates = job_has_intermediates(job);
    map_set_address(&evaluation->owners, job->action, job);
    vec_push(evaluation->graph->arena, actions, job->action);
}

static bool start(Evaluation *evaluation, Job *job, Actions *actions, Error *err)
{
    Graph *graph = evaluation->graph;
    if (job_expands(job))
        return expand(evaluation, job, err);
    Row inputs = { 0 };
    vec_each (name, &job->inputs)
        vec_push(graph->arena, &inputs, graph_value(graph, *name));
    JobRole role = job->row->role;
    if (role == JOB_TRANSFORM)
        return transform(evaluation, job, &inputs, err);
    if (role == JOB_GATHER)
        finish_with(evaluation, job, value_of_list(graph->arena, &inputs));
    else if (role == JOB_TO_IR && inputs.count == 1 && inputs.items[0]->is_ir)
        finish_with(evaluation, job, inputs.items[0]);
    else
        start_tool(evaluation, job, actions);
    return true;
}

/* Jobs that need no tool finish here, and make others ready in turn. */
static bool start_ready_jobs(Evaluation *evaluation, Actions *actions, Error *err)
{
    for (; evaluation->next < evaluation->ready.count; evaluation->next++)
        if (!start(evaluation, evaluation->ready.items[evaluation->next], actions, err))
            return false;
    return true;
}

static bool on_action_done(void *context, Action *action, Actions *ready, Error *err)
{
    Evaluation *evaluation = context;
    Job *job = map_find_address(&evaluation->owners, action);
    Row results = { 0 };
    if (!job_action_results(evaluation->graph, job, &results, err))
        return false;
    finish(evaluation, job, &results);
    return start_ready_jobs(evaluation, ready, err);
}

bool graph_evaluate(Graph *graph, JobRange range, Error *err)
{
    Map empty = { .arena = graph->arena };
    Evaluation evaluation = {
        .graph = graph, .readers = empty, .expanders = empty, .items = empty, .owners = empty
    };
    each_job (job, range)
        if (!job->is_done)
            add_job(&evaluation, job);
    Actions first = { 0 };
    return start_ready_jobs(&evaluation, &first, err)
        && actions_perform_growing(graph->session, &first, on_action_done, &evaluation, err);
}
