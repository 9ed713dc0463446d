#include "daemon/commands/commands.h"

#include "base/files.h"
#include "base/process.h"
#include "cache/store_turns.h"
#include "daemon/frontend/launch.h"
#include "daemon/frontend/shim.h"
#include "daemon/request/log.h"
#include "daemon/standalone/link.h"

#include <assert.h>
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
    { "uncached", uncached_command }, { "summary", summary_command },
};

bool command_parse(Session *session, Syntax syntax, Arguments *found, Error *err)
{
    assert(found || (!syntax.option && !syntax.most_operands));
    const Strings *args = &session->args;
    for (size_t i = 0; i < args->count; i++) {
        const char *arg = args->items[i];
        const char *rest = syntax.option ? text_after(arg, syntax.option) : NULL;
        if (rest && *rest == '=') {
            found->value = rest + 1;
        } else if (rest && !*rest && i + 1 < args->count) {
            i++;
            found->value = args->items[i];
        } else if (*arg != '-' && found && found->operands.count < syntax.most_operands) {
            vec_push(session->arena, &found->operands, arg);
        } else if (!text_matches_any(arg, syntax.flags)) {
            return fail(err, ERR_INPUT, "'%s' takes no '%s'; see syclink --help",
                        session->request.command, arg);
        }
    }
    return true;
}

bool command_has_flag(const Session *session, const char *flag)
{
    return strings_contain(&session->args, flag);
}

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

/* The client then does the job without us. Only a fault of ours is worth a warning. */
static Ending passing_through(Session *session, const Error *err)
{
    bool is_fault = err->kind != ERR_PASSTHROUGH;
    Counter reason = is_fault ? COUNTER_PASSTHROUGH_FAULT : (Counter)err->passthrough_reason;
    /* After Ctrl-C, a job's channel can end before the connection does. */
    bool is_wanted = err->kind != ERR_CANCELLED;
    if (is_wanted && !session_is_speculative(session))
        session_count(session, reason, 1);
    if (is_wanted && is_fault)
        log_line("%s: %s", session->request.command, session_without_values(session, err->message));
    return (Ending){ PROTOBUF_BASE(ending),
                     .error = err->message,
                     .passes_through = true,
                     .is_fault = is_fault,
                     .use_shims = reason == COUNTER_PASSTHROUGH_NEW_DRIVER,
                     .met_wrapper = reason == COUNTER_PASSTHROUGH_WRAPPER };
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
    vec_each (warning, &session->reply.warnings)
        session_print(session, STDERR_FILENO, "syclink: warning: %s\n", *warning);
    Ending ending = { PROTOBUF_BASE(ending), .status = ok ? session->reply.status : err.status,
                      .error = ok ? "" : err.message,
                      PROTOBUF_LIST(outputs_to_remove, session->reply.outputs_to_remove) };
    if (!ok && err.kind != ERR_INPUT && err.kind != ERR_TOOL)
        ending = passing_through(session, &err);
    else if (!session_flush_prints(session, &ignored))
        return;
    peer_send(session->peer, message_of(session->arena, MSG_DONE, &ending.base), &ignored);
}
