/* Nothing is printed until the compile is decided, and only the bundler writes a file of the
 * user's. So whatever goes wrong, the compile can still be left to the driver. */
#include "daemon/driver/overlap.h"

#include "daemon/driver/dependency_merge.h"
#include "daemon/driver/passes.h"
#include "daemon/request/client_jobs.h"
#include "daemon/request/log.h"
#include "daemon/request/outcome.h"

#include <unistd.h>

/* A pass that writes files of its own is found out only by running it, so that is remembered. */
static bool run_passes(const Invocation *invocation, const CompilePlan *plan, PassResults *results,
                       Error *err)
{
    Session *session = invocation->session;
    const char *args = strings_join(invocation->arena, &invocation->args, "\n");
    LastCompile last = last_compile_recall(session, plan);
    if (text_equal(last.refused_args, args))
        return decline(err, COUNTER_PASS_SIDE_FILES, "a pass writes files of its own");
    if (passes_run(invocation, plan, &last, results, err))
        return true;
    if (err->kind == ERR_DECLINED && err->decline_reason == COUNTER_PASS_SIDE_FILES) {
        log_line("%s is compiled without overlap: %s", plan->source, err->message);
        last.refused_args = args;
        last_compile_remember(session, plan, &last);
    }
    return false;
}

static bool write_dependencies(Session *session, const CompilePlan *plan, const Strings *files,
                               Error *err)
{
    if (!plan->dependency_file)
        return true;
    bool wants_empty_rules = strings_contain(&compile_plan_host_pass(plan)->args, "-MP");
    const char *merged = dependencies_merge(session->arena, files, wants_empty_rules);
    return blob_deliver(session, blob_from_bytes(session, bytes_of(merged)), plan->dependency_file,
                        0, err);
}

static bool bundle(const Invocation *invocation, const CompilePlan *plan, Buffer *transcript,
                   Error *err)
{
    Strings argv = compile_plan_bundling(invocation, plan, NULL, plan->object);
    ClientRun run;
    if (!client_run_tool(invocation->session, &argv, false, &run, err))
        return false;
    if (run.result.wait_status != 0)
        return decline(err, COUNTER_PASS_UNKNOWN_JOB, "the bundler failed");
    buffer_add(transcript, run.result.transcript.data, run.result.transcript.size);
    return true;
}

static bool finish(const Invocation *invocation, const CompilePlan *plan, PassResults *results,
                   Error *err)
{
    Session *session = invocation->session;
    if (!results->found_errors && !bundle(invocation, plan, &results->transcript, err))
        return false;
    session_count(session, COUNTER_COMPILES_RUN, 1);
    session_print(session, STDERR_FILENO, "%s", plan->warnings);
    session_print_transcript(session, buffer_bytes(&results->transcript));
    if (results->found_errors) {
        vec_push(session->arena, &session->reply.spoiled_outputs, plan->object);
        return fail(err, ERR_TOOL, "%s", "");
    }
    last_compile_remember(session, plan, &results->learned);
    return write_dependencies(session, plan, &results->dependency_files, err);
}

static bool compile(Invocation *invocation, Error *err)
{
    Session *session = invocation->session;
    if (!session->policy->trusts_client)
        return decline(err, COUNTER_PASS_NOT_ALLOWED, "a shared daemon runs no compiles");
    CompilePlan plan;
    if (!client_temp_folder(session, &invocation->temp_folder, err)
        || !compile_plan_get(invocation, &plan, err))
        return false;
    session->journal.output = outcome_tidy_path(session, plan.object);
    PassResults results;
    return run_passes(invocation, &plan, &results, err) && finish(invocation, &plan, &results, err);
}

bool overlap_compile(Invocation *invocation, Error *err)
{
    if (compile(invocation, err))
        return true;
    if (err->kind == ERR_DECLINED)
        err->decline_reason = COUNTER_PASS_NO_DEVICE_LINK;
    return false;
}
