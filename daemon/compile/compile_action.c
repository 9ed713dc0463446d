/* Nothing is printed until the compile is decided, and only the bundler writes a file of the
 * user's. So whatever goes wrong, the compile can still be left to the driver. */
#include "daemon/compile/compile_action.h"

#include "daemon/compile/dependency_file.h"
#include "daemon/compile/passes.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/request/log.h"
#include "daemon/request/outcome.h"

#include <unistd.h>

static void add_to_passes(Arena *arena, const Compile *compile, const char *flag)
{
    each_job (pass, compile->passes) {
        pass->args = strings_from(arena, pass->args.items);
        vec_push(arena, &pass->args, flag);
    }
}

/* The driver gave its list into a file, so it has left out what it adds for a terminal. */
static void suit_terminal(const Invocation *invocation, const Compile *compile,
                          const char **warnings)
{
    const Session *session = invocation->session;
    Arena *arena = invocation->arena;
    if (!session->request.has_terminal)
        return;
    const char *columns = session_getenv(session, "COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : 0;
    static const char *const own_width[] = { "-fmessage-length=*", NULL };
    if (width > 0 && !strings_find_match(&invocation->args, own_width))
        add_to_passes(arena, compile, text_format(arena, "-fmessage-length=%ld", width));
    if (dpcpp_colours_terminal(&invocation->args, &session->env)) {
        *warnings = dpcpp_with_colours(arena, *warnings);
        add_to_passes(arena, compile, "-fcolor-diagnostics");
    }
}

/* A pass that writes files of its own is found out only by running it, so that is remembered. */
static bool run_passes(ClientSide *client, const Compile *compile, PassResults *results, Error *err)
{
    const char *args = strings_join(client->arena, &client->invocation->args, "\n");
    LastCompile last = last_compile_recall(client->session, compile);
    if (text_equal(last.refused_args, args))
        return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES, "a pass writes files of its own");
    if (passes_run(client, compile, &last, results, err))
        return true;
    if (err->kind == ERR_PASSTHROUGH && err->passthrough_reason == COUNTER_PASSTHROUGH_SIDE_FILES) {
        log_line("%s is compiled without overlap: %s", compile->source, err->message);
        last.refused_args = args;
        last_compile_remember(client->session, compile, &last);
    }
    return false;
}

static bool write_dependencies(Session *session, const Compile *compile, const Strings *files,
                               Error *err)
{
    if (!compile->dependency_file)
        return true;
    if (!files->count) {
        vec_push(session->arena, &session->reply.outputs_to_remove, compile->dependency_file);
        return true;
    }
    bool wants_empty_rules = strings_contain(&compile->host_pass->args, "-MP");
    const char *merged = dependencies_merge(session->arena, files, wants_empty_rules);
    return blob_deliver(session, blob_from_bytes(session, bytes_of(merged)),
                        compile->dependency_file, WRITE_EVEN_ON_FAILURE, err);
}

static bool bundle(ClientSide *client, const Compile *compile, Buffer *transcript, Error *err)
{
    RunResult result;
    if (!client_side_run_quietly(client, compile->bundler, &result, err))
        return false;
    if (result.wait_status != 0)
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB, "the bundler failed");
    buffer_add(transcript, result.transcript.data, result.transcript.size);
    return true;
}

bool overlap_run(ClientSide *client, const Plan *plan, Error *err)
{
    Session *session = client->session;
    if (plan->was_asked_unobserved)
        return pass_through(err, COUNTER_PASSTHROUGH_WRAPPER, "the driver cannot be followed");
    Compile compile;
    if (!compile_find(client->graph, &compile, err))
        return false;
    session->report.output = session_tidy_path(session, compile.object);
    const char *warnings = plan->warnings;
    suit_terminal(client->invocation, &compile, &warnings);
    PassResults results;
    if (!run_passes(client, &compile, &results, err))
        return false;
    if (!results.found_errors && !bundle(client, &compile, &results.transcript, err))
        return false;
    if (!write_dependencies(session, &compile, &results.dependency_files, err))
        return false;
    session_count(session, COUNTER_COMPILES_RUN, 1);
    session_print(session, STDERR_FILENO, "%s", warnings);
    session_print_transcript(session, buffer_bytes(&results.transcript));
    if (results.found_errors) {
        vec_push(session->arena, &session->reply.outputs_to_remove, compile.object);
        return fail(err, ERR_TOOL, "%s", "");
    }
    last_compile_remember(session, &compile, &results.learned);
    return true;
}
