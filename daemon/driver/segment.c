#include "daemon/driver/segment.h"

#include "base/files.h"
#include "daemon/action/road.h"
#include "daemon/driver/evaluate.h"

static const ActionKind segment_kind = { .name = "device link",
                                         .work = WORK_NESTED,
                                         .is_shared = true };

typedef struct {
    Graph *graph;
    Segment segment;
    Strings results; /* the temporary files that outlive it */
} Work;

static Strings find_results(const Graph *graph, Segment segment)
{
    Map read_later = { .arena = graph->arena };
    each_job (job, graph_from(graph, segment.end))
        vec_each (name, &job->inputs)
            map_put(&read_later, *name, job);
    Strings results = { 0 };
    each_job (job, segment)
        vec_each (name, &job->outputs)
            if (!job->is_done && (job->destination || map_get(&read_later, *name)))
                vec_push(graph->arena, &results, *name);
    return results;
}

/* A plan numbers its temporary files through the whole link, so one more object would change the
 * key of every group. A key numbers them anew. `names` holds those that it has met. */
static const char *name_in_key(Map *names, const char *name)
{
    if (!map_get(names, name))
        map_put(names, name,
                (void *)text_format(names->arena, "%zu%s", names->count, path_extension(name)));
    return map_get(names, name);
}

static const char *argument_in_key(void *names, const char *name)
{
    return temp_argument(((Map *)names)->arena, name_in_key(names, name));
}

static void add_command_to_key(const Job *job, Map *names, Key *key)
{
    ToolJob command = job->prepared;
    command.args = (Strings){ 0 };
    vec_each (arg, job->prepared.tool ? &job->prepared.args : &job->args)
        vec_push(names->arena, &command.args,
                 arg_with_temps_named(names->arena, *arg, argument_in_key, names));
    if (command.tool)
        tool_job_add_to_key(&command, key);
    else
        key_strings(key, "args", &command.args);
}

static void add_job_to_key(const Graph *graph, const Job *job, Map *names, Key *key)
{
    key_text(key, "job", job->row->tool->name);
    vec_each (list, &job->each_of)
        key_text(key, "each of", name_in_key(names, *list));
    key_text(key, "item", job_expands(job) ? job->item_extension : "");
    add_command_to_key(job, names, key);
    vec_each (input, &job->inputs) {
        const Value *value = graph_value(graph, *input);
        const char *name = name_in_key(names, *input);
        NamedBlobs files = { 0 };
        if (value && value->taken_part)
            key_digest(key, name, value->taken_part);
        else if (value)
            value_files(graph->session, value, "", name, &files);
        vec_each (file, &files)
            key_digest(key, file->name, &file->blob->id.digest);
    }
}

static bool run(Session *session, Action *action, Error *err)
{
    const Work *work = action->context;
    bool ok = graph_evaluate(work->graph, work->segment, err);
    Actions parts = segment_actions(session->arena, work->segment);
    action_absorb(session, action, &parts);
    if (!ok)
        return false;
    Buffer facts = { .arena = session->arena };
    vec_each (name, &work->results) {
        const Value *value = graph_value(work->graph, *name);
        if (!value)
            return decline(err, COUNTER_PASS_UNKNOWN_JOB, "a job's input is missing");
        put_value(&facts, &action->outputs, value);
    }
    action->facts = buffer_bytes(&facts);
    return true;
}

Action *segment_action(Graph *graph, Segment segment, const Strings *results,
                       const ActionKind *kind)
{
    Session *session = graph->session;
    Work work = { graph, segment, *results };
    Key key = action_key_start(session, kind);
    key_own_code(&key);
    key_number(&key, "renumbered", graph->renumbers_names);
    LOCAL_ARENA(arena);
    Map names = { .arena = arena };
    each_job (job, segment)
        if (!job->is_done)
            add_job_to_key(graph, job, &names, &key);
    vec_each (result, results)
        key_text(&key, "result", name_in_key(&names, *result));
    Action *action = action_create(session, kind, graph->label, run,
                                   arena_copy(graph->arena, &work, sizeof work));
    action->key = key_finish(&key);
    return action;
}

bool segment_results(Graph *graph, const Action *action, Row *values, Error *err)
{
    Reader in = { .rest = action->facts };
    Blobs blobs = action->outputs;
    for (size_t count = ((const Work *)action->context)->results.count; count; count--)
        vec_push(graph->arena, values, get_value(&in, &blobs, graph->arena));
    return !in.failed || fail(err, ERR_SYSTEM, "a stored device link is malformed");
}

static bool perform(Graph *graph, Segment segment, Error *err)
{
    bool has_work = false;
    each_job (job, segment)
        has_work |= !job->is_done;
    if (!has_work)
        return true;
    Strings results = find_results(graph, segment);
    Action *action = segment_action(graph, segment, &results, &segment_kind);
    bool ok = action_perform(graph->session, action, err);
    session_print_transcript(graph->session, action->transcript);
    Row values = { 0 };
    if (!ok || !segment_results(graph, action, &values, err))
        return false;
    for (size_t i = 0; i < values.count && i < results.count; i++)
        graph_set_value(graph, results.items[i], values.items[i]);
    return true;
}

static bool deliver_destinations(Graph *graph, Segment segment, Error *err)
{
    each_job (job, segment) {
        if (!job->destination)
            continue;
        const Value *value = graph_value(graph, job->outputs.items[0]);
        if (value && !blob_deliver(graph->session, value->blob, job->destination, 0, err))
            return false;
    }
    return true;
}

bool segment_run_whole(Graph *graph, Segment segment, Error *err)
{
    return perform(graph, segment, err) && deliver_destinations(graph, segment, err);
}
