#include "daemon/graph/graph.h"

bool job_runs_in_client(const Job *job)
{
    return job->row->role == JOB_IN_CLIENT || job->row->role == JOB_HOST_LINK;
}

bool job_expands(const Job *job)
{
    return job->each_of.count > 0;
}

bool job_writes_archive(const Job *job)
{
    return job->row->role == JOB_UNBUNDLE && strings_contain(&job->args, "-type=a");
}

bool job_lists_members(const Job *job)
{
    return job->row->role == JOB_UNBUNDLE && strings_contain(&job->args, "-type=aoo");
}

bool job_has_only_known_flags(const Job *job)
{
    vec_each (arg, &job->args)
        if (**arg == '-' && !text_matches_any(*arg, job->row->tool->safe_flags)
            && !text_starts_with(*arg, "--device-lib-dir="))
            return false;
    return true;
}

bool job_unbundles_pch(const Job *job)
{
    bool names_part = false;
    vec_each (arg, &job->args)
        names_part |= strstr(*arg, ".pch" TEMP_CLOSE) != NULL;
    return names_part && !strings_contain(&job->args, "-cc1") && !job_users_output(job);
}

const char *job_option(const Job *job, const char *prefix)
{
    vec_each (arg, &job->args)
        if (text_starts_with(*arg, prefix))
            return *arg + strlen(prefix);
    return NULL;
}

const char *job_value_after(const Job *job, const char *flag)
{
    for (size_t i = 0; i + 1 < job->args.count; i++)
        if (text_equal(job->args.items[i], flag))
            return job->args.items[i + 1];
    return NULL;
}

const char *job_users_output(const Job *job)
{
    if (job->destination)
        return job->destination;
    const char *separate = job_value_after(job, "-o");
    const char *output = separate ? separate : job_option(job, "-output=");
    return output && !strchr(output, *TEMP_OPEN) ? output : NULL;
}

void job_add_actions(Arena *arena, const Job *job, Actions *actions)
{
    if (job->action)
        vec_push(arena, actions, job->action);
    vec_each (part, &job->parts)
        job_add_actions(arena, *part, actions);
}

const char *temp_argument(Arena *arena, const char *name)
{
    return text_format(arena, TEMP_OPEN "%s" TEMP_CLOSE, name);
}

const char *temp_named_by(Arena *arena, const char *arg)
{
    Strings names = { 0 };
    if (arg)
        arg_temps(arena, arg, &names);
    if (names.count != 1 || !text_equal(arg, temp_argument(arena, names.items[0])))
        return NULL;
    return names.items[0];
}

bool job_links_only_needed(const Job *job)
{
    return strings_contain(&job->args, "-only-needed")
        || strings_contain(&job->args, "--only-needed");
}

Graph *graph_create(Session *session, const char *label)
{
    Graph *graph = arena_new(session->arena, Graph);
    Map empty = { .arena = session->arena };
    *graph = (Graph){ session, session->arena, label, .values = empty, .tools = empty };
    return graph;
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

void range_add_actions(Arena *arena, JobRange range, Actions *actions)
{
    each_job (job, range)
        job_add_actions(arena, job, actions);
}
