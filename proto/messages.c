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
