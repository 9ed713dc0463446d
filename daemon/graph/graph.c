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

JobRange graph_from(const Graph *graph, Job *first)
{
    return (JobRange){ first, graph->jobs.items + graph->jobs.count };
}

Value *graph_value(const Graph *graph, const char *name)
{
    return map_get(&graph->values, name);
}

void graph_set_value(Graph *graph, const char *name, Value *value)
{
    map_put(&graph->values, name, value);
}

Job *range_producer(JobRange range, const char *name)
{
    each_job (job, range)
        if (strings_contain(&job->outputs, name))
            return job;
    return NULL;
}

Actions range_actions(Arena *arena, JobRange range)
{
    Actions actions = { 0 };
    each_job (job, range)
        job_add_actions(arena, job, &actions);
    return actions;
}
