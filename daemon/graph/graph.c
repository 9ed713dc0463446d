#include "daemon/graph/graph.h"

Graph graph_create(Session *session, const char *label)
{
    Arena *arena = session->arena;
    return (Graph){ .session = session,
                    .arena = arena,
                    .label = label,
                    .values.arena = arena,
                    .tools.arena = arena };
}

Segment graph_from(const Graph *graph, Job *first)
{
    return (Segment){ first, graph->jobs.items + graph->jobs.count };
}

Value *graph_value(const Graph *graph, const char *name)
{
    return map_get(&graph->values, name);
}

void graph_set_value(Graph *graph, const char *name, Value *value)
{
    map_put(&graph->values, name, value);
}

Job *segment_producer(Segment segment, const char *name)
{
    each_job (job, segment)
        if (strings_contain(&job->outputs, name))
            return job;
    return NULL;
}

Actions segment_actions(Arena *arena, Segment segment)
{
    Actions actions = { 0 };
    each_job (job, segment)
        job_add_actions(arena, job, &actions);
    return actions;
}
