#include "daemon/cluster/cluster_job.h"

Bytes cluster_job_encode(const ClusterJob *job, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_text(&out, job->tool_name);
    put_text(&out, job->tool_path);
    put_text(&out, job->label);
    put_digest(&out, &job->identity);
    put_digest(&out, &job->key);
    put_strings(&out, &job->env);
    put_strings(&out, &job->args);
    put_text(&out, job->required_output);
    put_u32(&out, job->depends_on_host_cpu);
    put_u32(&out, job->timeout_seconds);
    put_strings(&out, &job->outputs);
    put_text(&out, job->ignored_variables);
    put_text(&out, job->ignored_paths);
    put_text(&out, job->kind_name);
    return buffer_bytes(&out);
}

bool cluster_job_decode(Bytes encoded, Arena *arena, ClusterJob *job)
{
    Reader in = { .rest = encoded };
    job->tool_name = get_text(&in);
    job->tool_path = get_text(&in);
    job->label = get_text(&in);
    job->identity = get_digest(&in);
    job->key = get_digest(&in);
    job->env = get_strings(&in, arena);
    job->args = get_strings(&in, arena);
    job->required_output = get_text(&in);
    job->depends_on_host_cpu = get_u32(&in);
    job->timeout_seconds = get_u32(&in);
    job->outputs = get_strings(&in, arena);
    job->ignored_variables = get_text(&in);
    job->ignored_paths = get_text(&in);
    job->kind_name = get_text(&in);
    return !in.failed;
}

Bytes cluster_result_encode(const ClusterResult *result, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_text(&out, result->failure);
    put_bytes(&out, result->transcript);
    put_u64(&out, result->cost_us);
    put_u64(&out, result->peak_memory);
    put_conditions(&out, &result->conditions);
    return buffer_bytes(&out);
}

bool cluster_result_decode(Bytes encoded, ClusterResult *result)
{
    Reader in = { .rest = encoded };
    result->failure = get_text(&in);
    result->transcript = get_bytes(&in);
    result->cost_us = get_u64(&in);
    result->peak_memory = get_u64(&in);
    result->conditions = get_conditions(&in);
    return !in.failed;
}
