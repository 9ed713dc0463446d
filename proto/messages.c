#include "proto/messages.h"

Bytes request_encode(const Request *request, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_text(&out, request->build_id);
    put_text(&out, request->command);
    put_strings(&out, &request->args);
    put_text(&out, request->cwd);
    put_strings(&out, &request->env);
    put_strings(&out, &request->settings);
    put_u32(&out, request->flags);
    return buffer_bytes(&out);
}

bool request_decode(Reader in, Arena *arena, Request *request)
{
    request->build_id = get_text(&in);
    request->command = get_text(&in);
    request->args = get_strings(&in, arena);
    request->cwd = get_text(&in);
    request->env = get_strings(&in, arena);
    request->settings = get_strings(&in, arena);
    request->flags = get_u32(&in);
    return !in.failed;
}

Bytes job_order_encode(const JobOrder *order, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_u32(&out, order->kind);
    put_strings(&out, &order->words);
    put_strings(&out, &order->env_changes);
    put_u32(&out, order->is_observed);
    put_u32(&out, order->mode);
    put_strings(&out, &order->writable);
    put_u32(&out, order->timeout_seconds);
    if (order->awaited_file)
        put_text(&out, order->awaited_file);
    return buffer_bytes(&out);
}

bool job_order_decode(Reader in, Arena *arena, JobOrder *order)
{
    *order = (JobOrder){ .kind = (RunKind)get_index(&in, RUN_KIND_COUNT) };
    order->words = get_strings(&in, arena);
    order->env_changes = get_strings(&in, arena);
    order->is_observed = get_u32(&in);
    order->mode = (ObserveMode)get_index(&in, OBSERVE_MODE_COUNT);
    order->writable = get_strings(&in, arena);
    order->timeout_seconds = get_u32(&in);
    order->awaited_file = in.rest.size ? get_text(&in) : NULL;
    return !in.failed && order->words.count;
}

Bytes job_outcome_encode(const RunResult *result, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_u32(&out, (uint32_t)result->wait_status);
    put_u32(&out, result->timed_out);
    put_u64(&out, result->peak_memory);
    return buffer_bytes(&out);
}

bool job_outcome_decode(Reader in, RunResult *result)
{
    *result = (RunResult){ .wait_status = (int)get_u32(&in) };
    result->timed_out = get_u32(&in);
    result->peak_memory = get_u64(&in);
    return !in.failed;
}

Bytes speculation_order_encode(const SpeculationOrder *order, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_bytes(&out, order->request);
    put_text(&out, order->object);
    put_text(&out, order->replacement);
    put_text(&out, order->source);
    return buffer_bytes(&out);
}

bool speculation_order_decode(Reader in, SpeculationOrder *order)
{
    order->request = get_bytes(&in);
    order->object = get_text(&in);
    order->replacement = get_text(&in);
    order->source = get_text(&in);
    return !in.failed;
}

Bytes call_answer_encode(const CallAnswer *answer, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_u32(&out, answer->is_done);
    put_bytes(&out, answer->transcript);
    return buffer_bytes(&out);
}

bool call_answer_decode(Reader in, CallAnswer *answer)
{
    answer->is_done = get_u32(&in);
    answer->transcript = get_bytes(&in);
    return !in.failed;
}
