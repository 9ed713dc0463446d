/* The key holds the commands and the source. Every header that a pass has read or looked for is a
 * discovered input, so those that only device code includes count too.
 *
 * Nothing is printed or written until the compile is decided. So whatever goes wrong, it can still
 * be left to the driver. */
#include "daemon/compile/compile_action.h"

#include "base/clock.h"
#include "base/files.h"
#include "daemon/action/execute.h"
#include "daemon/compile/dependency_file.h"
#include "daemon/compile/host_copies.h"
#include "daemon/compile/passes.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/request/client_files.h"
#include "daemon/request/log.h"
#include "daemon/request/outcome.h"

#include <unistd.h>

static const ActionKind stored_kind = { .name = "object", .work = WORK_NESTED, .is_shared = true };
static const ActionKind unstored_kind = { .name = "object",
                                          .work = WORK_NESTED,
                                          .is_never_stored = true };

/* The action's outputs are those of PassResults, and then the dependency file if there is one. Its
 * metadata is the unique prefix. */
typedef struct {
    ClientSide *client;
    Session *session;
    Compile compile;
    const char *name; /* tells it from other compiles, across edits and changes of flags */
    Digest commands;
    Blob *source;
    PathMetadata directory; /* the client's */
    bool found_errors;
    Blob *dependencies; /* of a compile with errors, or NULL */
} Task;

/* The driver gave its list into a file, so it has left out what it adds for a terminal. */
static void suit_terminal(const ClientSide *client, const Compile *compile)
{
    const Session *session = client->session;
    Arena *arena = client->arena;
    if (!session->request.has_terminal)
        return;
    Strings flags = { 0 };
    const char *columns = session_getenv(session, "COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : (long)session->request.terminal_columns;
    static const char *const own_width[] = { "-fmessage-length=*", NULL };
    if (width > 0 && !strings_find_match(&client->args, own_width))
        vec_push(arena, &flags, text_format(arena, "-fmessage-length=%ld", width));
    if (dpcpp_colours_terminal(&client->args, &session->env))
        vec_push(arena, &flags, "-fcolor-diagnostics");
    for (size_t i = 0; i < compile_pass_count(compile); i++) {
        Job *pass = compile_pass(compile, i);
        Strings args = strings_of(arena, pass->args.items[0]), rest = strings_tail(&pass->args, 1);
        strings_append(arena, &args, &flags);
        strings_append(arena, &args, &rest);
        pass->args = args;
    }
}

/* ccache sets the first for whatever it runs, and the client the second for a compiler_launcher. */
static bool is_beneath_compiler_cache(const Session *session)
{
    return session_getenv(session, "CCACHE_DISABLE")
        || session_getenv(session, "SYCLINK_HANDED_ON");
}

/* Running the passes. */

/* NULL if its compilers can be parked. */
static const char *reason_not_to_park(const Task *task, const LastCompile *last,
                                      const char *new_word)
{
    if (!last->started_ns)
        return FIRST_COMPILE;
    /* An ordinary run shows what it means, and need not be repeated. */
    if (new_word)
        return text_format(task->session->arena, "the edit has brought in '%s'", new_word);
    if (compile_uses_pch(&task->compile))
        return "it uses a precompiled header";
    if (last->read_clock)
        return "it reads the clock or a file's time";
    if (last->lessons & LESSON_NO_PARKING)
        return "that has failed with this command";
    if (task->session->rechecks)
        return "this compile checks the store";
    PathMetadata ours = path_examine(task->session->arena, task->session->request.cwd, LOOK_STATUS);
    if (ours.mount_namespace != task->directory.mount_namespace
        || ours.stamp.inode != task->directory.stamp.inode)
        return "the daemon sees other files than the build";
    return NULL;
}

static ParkedCompile *take_parked(Task *task, const LastCompile *last, const char *new_word)
{
    Session *session = task->session;
    const char *reason = reason_not_to_park(task, last, new_word);
    if (reason) {
        report_add_remark(&session->report,
                          text_format(session->arena, NOT_PARKED ", because %s.", reason));
        parked_compiles_forget(session->services, task->name);
        return NULL;
    }
    if (last->lessons & LESSON_NO_PADDING)
        report_add_remark(&session->report, PARKS_ONLY_FOR_HEADERS
                          ", as with inline assembly in device code or DWARF 5.");
    /* Variables are left out: each pass compares those that its compiler has read. */
    Key key = key_start(session->arena, DIGEST_SHA256, "parked compile");
    key_digest(&key, "commands", &task->commands);
    /* A compiler stays in the directory in which it started, even if that is deleted. */
    key_number(&key, "directory", task->directory.stamp.inode);
    key_number(&key, "padding", last->lessons & LESSON_NO_PADDING);
    task->compile.renews_prefix = last->used_prefix;
    key_number(&key, "renews prefix", last->used_prefix);
    Digest digest = key_finish(&key);
    ParkedCompile *parked = parked_compiles_take(session->services, task->name, &digest,
                                                 compile_pass_count(&task->compile));
    if (!parked->unique_prefix) {
        report_add_remark(&session->report, PARKED_FOR_NEXT);
        parked->unique_prefix = text_copy(parked->arena, task->compile.unique_prefix);
        parked->edited_since_ns = last->started_ns;
    }
    if (!task->compile.renews_prefix)
        task->compile.unique_prefix = text_copy(session->arena, parked->unique_prefix);
    return parked;
}

static bool run_passes(Task *task, PassResults *results, Error *err)
{
    Session *session = task->session;
    int64_t started_ns = wall_ns();
    LastCompile last = last_compile_recall(session, &task->compile, task->name, &task->commands);
    /* That is found out only by running it. */
    if (last.lessons & LESSON_WRITES_OWN_FILES)
        return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES, "a pass writes files of its own");
    Bytes source;
    if (!blob_read(session, task->source, session->arena, &source, err))
        return false;
    if (integration_sees_other_ndebug(&task->compile, source.data))
        last.lessons |= LESSON_WHOLE_HEADER;
    ParkedCompile *parked = take_parked(task, &last, last_compile_note_words(&last, source.data));
    bool ok = passes_run(task->client, &task->compile, parked, &last, results, err);
    /* No second object may have names with the same prefix. */
    bool has_spent_prefix = last.used_prefix && !task->compile.renews_prefix;
    if (parked && (has_spent_prefix || results->parks_too_early))
        parked_compile_end(parked);
    else if (parked)
        parked_compiles_give_back(session->services, parked);
    if (!ok && err->kind == ERR_PASSTHROUGH
        && err->passthrough_reason == COUNTER_PASSTHROUGH_SIDE_FILES) {
        log_line("%s is left to the driver: %s", task->compile.source, err->message);
        last.lessons |= LESSON_WRITES_OWN_FILES;
    }
    last.started_ns = started_ns;
    last_compile_remember(session, &task->compile, task->name, &task->commands, &last);
    return ok;
}

static Blob *joined_dependencies(const Task *task, const Strings *files)
{
    bool wants_empty_rules = strings_contain(&task->compile.jobs.first->args, "-MP");
    return files->count
             ? blob_from_bytes(task->session, bytes_of(dependencies_merge(
                                                  task->session->arena, files, wants_empty_rules)))
             : NULL;
}

static void take_prefix(Task *task, const Action *action)
{
    task->compile.unique_prefix =
        arena_copy(task->session->arena, action->metadata.data, action->metadata.size);
}

static bool run_compile(Session *session, Action *action, Error *err)
{
    Task *task = action->context;
    int64_t started_ns = monotonic_ns();
    /* A recheck must make the same names. */
    if (action->metadata.size)
        take_prefix(task, action);
    PassResults results;
    if (!run_passes(task, &results, err))
        return false;
    action->transcript = buffer_bytes(&results.transcript);
    task->dependencies = joined_dependencies(task, &results.dependency_files);
    task->found_errors = results.found_errors;
    if (results.found_errors)
        return fail(err, ERR_TOOL, "%s", "");
    action->outputs = results.outputs;
    if (task->dependencies)
        vec_push(session->arena, &action->outputs, task->dependencies);
    action->metadata = bytes_of(task->compile.unique_prefix);
    vec_push(session->arena, &results.reads, (Read){ READ_ALIASES, "", "" });
    action->discovered.reads = reads_encode(&results.reads, session->arena);
    action->cost_us = (uint64_t)(monotonic_ns() - started_ns) / 1000;
    action->is_unstorable = results.obstacle != NULL;
    if (results.obstacle)
        report_add_remark(&session->report,
                          text_format(session->arena,
                                      OBJECT_IS_NOT_STORED ", because the compile %s.",
                                      results.obstacle));
    /* This tells `explain` of the headers, also where the object is not stored. */
    snapshot_state(session, action->discovered.reads, &(Digest){ 0 }, &(Error){ 0 });
    return true;
}

/* The steps. */

static bool prepare(ClientSide *client, Job *first, Task *task, Error *err)
{
    Session *session = client->session;
    *task = (Task){ .client = client, .session = session };
    Compile *compile = &task->compile;
    if (!compile_find(client->graph, first, compile, err))
        return false;
    compile->pch_directory = client->temp_directory;
    suit_terminal(client, compile);
    /* Another cache would hand such an object to a build in exact mode, and a precompiled header
     * has SYCL's headers as they are. */
    bool may_differ = session->settings.of[SETTING_MODE].number != MODE_EXACT
                   && !is_beneath_compiler_cache(session) && !compile_uses_pch(compile);
    if (may_differ && compile->host_pass && !host_copies_leave_out(session, compile, err))
        return false;
    task->commands = compile_digest(session, compile);
    report_add_key_input(&session->report, KEY_INPUT_COMMANDS, "of the passes",
                         text_copy(session->arena, digest_hex(&task->commands).text));
    task->name =
        compile->object
            ? session_tidy_path(session, compile->object)
            : text_format(session->arena, "%s\n%s\n%td", session->report.output, compile->source,
                          compile->host_pass ? 0 : first - client->graph->jobs.items);
    return true;
}

static bool create_action(Task *task, Action **action, Error *err)
{
    Session *session = task->session;
    const char *path = task->compile.source;
    PathQuestion source = { .path = path, .look = LOOK_STATUS },
                 directory = { .path = ".", .look = LOOK_STATUS };
    PathQuestions questions = { 0 };
    vec_push(session->arena, &questions, &source);
    vec_push(session->arena, &questions, &directory);
    if (!client_paths_examine(session, &questions, err))
        return false;
    task->directory = directory.metadata;
    /* Opening a pipe would disturb its writer. */
    Strings paths = strings_of(session->arena, path);
    ClientFile *file = NULL;
    if (S_ISREG(source.metadata.mode) && !client_files_identify(session, &paths, &file, err))
        return false;
    if (!file || !file->blob)
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                            "%s is no plain file that can be read", path);
    task->source = file->blob;
    const ActionKind *kind = is_beneath_compiler_cache(session) ? &unstored_kind : &stored_kind;
    *action = action_create(session, kind, path, run_compile, task);
    Key key = action_key_start(session, kind);
    key_digest(&key, "commands", &task->commands);
    key_digest(&key, "source", &file->blob->id.digest);
    key_number(&key, "stored", kind == &stored_kind);
    (*action)->key = key_finish(&key);
    return true;
}

static bool deliver_outputs(const Task *task, const Action *action, Error *err)
{
    const Compile *compile = &task->compile;
    if (compile->object) {
        Blob *object = action->outputs.items[0];
        task->session->report.object =
            text_copy(task->session->arena, digest_hex(&object->id.digest).text);
        return blob_deliver(task->session, object, compile->object, WRITE_OR_REMOVE, err);
    }
    size_t count = compile_pass_count(compile), first = compile->packer ? count - 1 : 0;
    for (size_t i = first; i < count; i++) {
        const char *name = compile_output_of(task->session->arena, compile_pass(compile, i));
        if (!client_side_provide(task->client, name, action->outputs.items[i - first], err))
            return false;
    }
    return true;
}

/* A failed compile renews it too, or removes it. */
static bool deliver_dependencies(const Task *task, const Action *action, Error *err)
{
    const char *path = task->compile.dependency_file;
    if (!path)
        return true;
    Blob *text =
        task->found_errors ? task->dependencies : action->outputs.items[action->outputs.count - 1];
    if (!text)
        vec_push(task->session->arena, &task->session->reply.outputs_to_remove, path);
    return !text || blob_deliver(task->session, text, path, WRITE_EVEN_ON_FAILURE, err);
}

/* One compile: find its object or make it, write that and the dependency file, and print. */
static bool serve(Task *task, const char *warnings, Error *err)
{
    Session *session = task->session;
    Action *action;
    if (!create_action(task, &action, err))
        return false;
    if (!action_perform(session, action, err) && !task->found_errors)
        return false;
    if ((!task->found_errors && !deliver_outputs(task, action, err))
        || !deliver_dependencies(task, action, err))
        return false;
    if (action->reused)
        take_prefix(task, action);
    session_count(session, action->reused ? COUNTER_COMPILE_HITS : COUNTER_COMPILE_MISSES, 1);
    session_count(session, COUNTER_COMPILES_RUN, !action->reused);
    session_print(session, STDERR_FILENO, "%s", warnings);
    session_print_transcript(session, action->transcript);
    if (task->found_errors && task->compile.object)
        vec_push(session->arena, &session->reply.outputs_to_remove, task->compile.object);
    session->report.outcome = action->reused ? "hit" : "miss";
    return !task->found_errors || fail(err, ERR_TOOL, "%s", "");
}

bool compile_for_object(ClientSide *client, Error *err)
{
    Session *session = client->session;
    if (client->was_asked_unobserved)
        return pass_through(err, COUNTER_PASSTHROUGH_WRAPPER, "the driver cannot be followed");
    JobRange all = graph_from(client->graph, client->graph->jobs.items);
    JobRange unbundling = { all.first, all.first };
    while (unbundling.end + 1 < all.end && job_unbundles_pch(unbundling.end))
        unbundling.end++;
    Task task;
    if (!prepare(client, unbundling.end, &task, err))
        return false;
    if (!task.compile.object || task.compile.jobs.end != all.end)
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                            "the command is more than the compile of one source");
    session->report.output = task.name;
    each_job (job, unbundling) {
        RunResult result;
        if (!client_side_run_quietly(client, job, &result, err))
            return false;
        if (result.wait_status != 0 || result.transcript.size)
            return pass_through(err, COUNTER_PASSTHROUGH_DRIVER_ERROR,
                                "%s has a message about the precompiled header", job->path);
    }
    bool has_colours =
        session->request.has_terminal && dpcpp_colours_terminal(&client->args, &session->env);
    return serve(
        &task,
        has_colours ? dpcpp_with_colours(session->arena, client->warnings) : client->warnings, err);
}

bool compile_for_link(ClientSide *client, JobRange *jobs, Error *err)
{
    Task task;
    if (!prepare(client, jobs->first, &task, err) || !serve(&task, "", err))
        return false;
    compile_share_prefix(client->graph, &task.compile);
    jobs->end = task.compile.jobs.end;
    return true;
}
