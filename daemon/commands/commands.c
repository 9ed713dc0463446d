#include "daemon/commands/commands.h"

#include "base/files.h"
#include "base/process.h"
#include "daemon/commands/admin.h"
#include "daemon/commands/compare.h"
#include "daemon/commands/doctor.h"
#include "daemon/commands/explain.h"
#include "daemon/commands/inspect.h"
#include "daemon/frontend/launch.h"
#include "daemon/frontend/shim.h"
#include "daemon/request/log.h"
#include "daemon/standalone/link.h"

#include <unistd.h>

typedef struct {
    const char *name;
    bool (*run)(Session *session, Error *err);
} Command;

static const Command commands[] = {
    { "link", link_command },         { "doctor", doctor_command },
    { "verify", verify_command },     { "explain", explain_command },
    { "links", links_command },       { "launch", launch_command },
    { "shim", shim_command },         { "inspect", inspect_command },
    { "stats", stats_command },       { "status", status_command },
    { "clean", clean_command },       { "start", status_command },
    { "compare", compare_command },   { "flush", flush_command },
    { "uncached", uncached_command },
};

static bool run_named(Session *session, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equal(commands[i].name, session->request.command))
            return commands[i].run(session, err);
    return fail(err, ERR_INPUT, "unknown command '%s'", session->request.command);
}

bool command_is_about_daemon(const char *name)
{
    return text_equal(name, "status") || text_equal(name, "flush");
}

static bool run_with_retry(Session *session, Error *err)
{
    if (!command_is_about_daemon(session->request.command)
        && !store_heal(session->services->store, err))
        return false;
    if (run_named(session, err))
        return true;
    if (err->kind != ERR_STALE)
        return false;
    session_start_over(session);
    return run_named(session, err);
}

static Message done_message(Arena *arena, int status, const char *error, const Strings *to_remove)
{
    Buffer payload = { .arena = arena };
    put_u32(&payload, (uint32_t)status);
    put_text(&payload, error);
    put_strings(&payload, to_remove);
    return (Message){ .type = MSG_DONE, .payload = buffer_bytes(&payload) };
}

/* The client then does the job without us. Only a fault of ours is worth a warning. */
static Message passthrough_message(Session *session, const Error *err)
{
    bool is_fault = err->kind != ERR_PASSTHROUGH;
    Counter reason = is_fault ? COUNTER_PASSTHROUGH_FAULT : (Counter)err->passthrough_reason;
    if (!session_is_speculative(session))
        session_count(session, reason, 1);
    uint32_t flags = 0;
    if (is_fault) {
        log_line("%s: %s", session->request.command, session_without_values(session, err->message));
        flags = PASSTHROUGH_FOR_FAULT;
    } else if (reason == COUNTER_PASSTHROUGH_NEW_DRIVER) {
        flags = PASSTHROUGH_USE_SHIMS;
    } else if (reason == COUNTER_PASSTHROUGH_WRAPPER) {
        flags = PASSTHROUGH_FOR_WRAPPER;
    }
    Buffer payload = { .arena = session->arena };
    put_u32(&payload, flags);
    put_text(&payload, err->message);
    return (Message){ .type = MSG_PASSTHROUGH, .payload = buffer_bytes(&payload) };
}

void command_serve(Session *session)
{
    Error err, ignored;
    bool ok = run_with_retry(session, &err);
    if (session->peer->gone) {
        /* A client that was killed could not do this itself. */
        const char *directory = session->client_directory.path;
        if (directory && text_starts_with(path_base(directory), "syclink-")
            && session->policy->trusts_client)
            tree_remove(directory);
        return;
    }
    /* A sandbox or a job may kill this daemon as soon as its client has ended. */
    if (session->did_device_work)
        store_flush(session->services->store);
    session_print_warnings(session);
    if (!ok && err.kind != ERR_INPUT && err.kind != ERR_TOOL) {
        peer_send(session->peer, passthrough_message(session, &err), &ignored);
        return;
    }
    if (!session_flush_prints(session, &ignored))
        return;
    int status = ok ? session->reply.status : err.status;
    Message done = done_message(session->arena, status, ok ? "" : err.message,
                                &session->reply.outputs_to_remove);
    peer_send(session->peer, done, &ignored);
}

void command_refuse(Peer *peer, const char *message)
{
    LOCAL_ARENA(arena);
    peer_send_if_ready(peer, done_message(arena, 1, message, &(Strings){ 0 }));
}

void command_pass_through(Peer *peer, const char *reason)
{
    LOCAL_ARENA(arena);
    Message message = done_message(arena, PASSTHROUGH_FOR_FAULT, reason, &(Strings){ 0 });
    message.type = MSG_PASSTHROUGH;
    peer_send_if_ready(peer, message);
}
