#include "daemon/graph/segment.h"

#include "daemon/action/road.h"
#include "daemon/graph/evaluate.h"
#include "daemon/graph/segment_key.h"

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
    Action *action = action_create(session, kind, graph->label, run,
                                   arena_copy(graph->arena, &work, sizeof work));
    action->key = segment_key(graph, segment, results, kind);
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
