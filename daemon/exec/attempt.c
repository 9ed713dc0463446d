#include "daemon/exec/attempt.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/response_file.h"
#include "daemon/request/client_files.h"
#include "daemon/request/client_jobs.h"
#include "daemon/request/client_paths.h"
#include "daemon/request/ignored.h"

#include <fcntl.h>
#include <unistd.h>

enum { CAPTURE_LIMIT = 256 << 20 };

bool attempt_make_directory(Scratch *scratch, Arena *arena, const char **directory, Error *err)
{
    const char *made;
    if (!scratch_directory(scratch, arena, &made, err))
        return false;
    *directory = path_real(arena, made);
    return *directory || fail_errno(err, ERR_SYSTEM, "cannot use %s", made);
}

Bytes attempt_read_capture(Arena *arena, int fd)
{
    Bytes content;
    bool is_read = lseek(fd, 0, SEEK_SET) == 0 && fd_read_all(fd, arena, CAPTURE_LIMIT, &content);
    return is_read ? content : bytes_of("");
}

static bool stage_inputs(Session *session, const ToolJob *job, Attempt *attempt, Error *err)
{
    vec_each (input, &job->inputs) {
        const char *path = path_join(session->arena, attempt->directory, input->name);
        if (!blob_stage(session, input->blob, path, err))
            return false;
        map_put(&attempt->setup.own_files, input->name, input->blob);
    }
    return true;
}

/* Tools write beside an output as well: out0_1.bc for out0.table, or a file to be renamed. */
static Strings own_prefixes(Arena *arena, const ToolJob *job, const char *directory,
                            const char *temporary)
{
    Strings prefixes = strings_of(arena, text_format(arena, "%s/", temporary));
    if (job->required_output)
        vec_push(arena, &prefixes, path_join(arena, directory, job->required_output));
    vec_each (output, &job->outputs)
        vec_push(arena, &prefixes,
                 path_join(arena, directory, path_without_extension(arena, *output)));
    return prefixes;
}

static Strings environment_for(Session *session, const Tool *tool, const char *directory,
                               const char *temporary)
{
    Arena *arena = session->arena;
    /* SYCLINK_DISABLE keeps a shim that a wrapper script runs from coming back to us. */
    Strings changes =
        strings_of(arena, text_format(arena, "TMPDIR=%s", temporary),
                   text_format(arena, "PWD=%s", directory), "OLDPWD", "SYCLINK_DISABLE=1");
    strings_append(arena, &changes, &tool->finders);
    if (session->policy->lends_users_surroundings)
        return environment_with(arena, &session->env, &changes);
    vec_push(arena, &changes, text_format(arena, "HOME=%s", temporary));
    return environment_with(arena, &(Strings){ 0 }, &changes);
}

bool attempt_observed(Arena *arena, Spawn spawn, const WriteSandbox *sandbox, RunLimits limits,
                      Attempt *attempt, Error *err)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int report = fd_from_bytes(bytes_of(""));
    if (report < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot observe %s", spawn.argv.items[0]);
    Spawn observer = { .argv = observed_command(arena, &spawn.argv, sandbox, OBSERVE_OR_SKIP),
                       .env = spawn.env,
                       .directory = spawn.directory,
                       .fds = { nothing, -1, -1, report },
                       .isolated = true,
                       .dies_with_thread = true };
    if (!process_run(observer, limits, arena, &attempt->result, err))
        return false;
    attempt->is_observed =
        observation_decode(attempt_read_capture(arena, report), arena, &attempt->seen);
    return true;
}

static bool execute(Session *session, const ToolJob *job, Attempt *attempt, Error *err)
{
    Arena *arena = session->arena;
    WriteSandbox sandbox = { .writable = ignored_paths(&session->settings, arena) };
    strings_append(arena, &sandbox.writable, &attempt->setup.own_prefixes);
    sandbox.is_single_program = job->tool->kind->is_single_program && !session->runs_wrappers
                             && !tool_wrapper_is_trusted(session, job->tool->path);
    if (session->policy->lends_users_surroundings)
        sandbox.users_directory = session->request.cwd;
    Strings command = strings_of(arena, job->tool->path);
    strings_append(arena, &command, &job->args);
    Strings env = environment_for(session, job->tool, attempt->directory, attempt->setup.temporary);
    Spawn spawn = { .argv = command, .env = &env, .directory = attempt->directory };
    int64_t seconds = (int64_t)session->settings.of[SETTING_TOOL_TIMEOUT].number;
    RunLimits limits = { .cancel_fd = session->cancellation.fd,
                         .deadline_ns = seconds ? monotonic_ns() + seconds * NS_PER_SECOND : 0 };
    return attempt_observed(arena, spawn, &sandbox, limits, attempt, err);
}

/* A tool also fails when its directory is deleted, and that is no error of the user's. */
static bool directory_is_intact(Session *session, const ToolJob *job, const char *directory,
                                Error *err)
{
    vec_each (input, &job->inputs)
        if (!file_exists(path_join(session->arena, directory, input->name)))
            return fail(err, ERR_SYSTEM, "the files in %s were deleted", directory);
    return true;
}

bool attempt_apart(Session *session, const ToolJob *job, Attempt *attempt, Error *err)
{
    Arena *arena = session->arena;
    *attempt = (Attempt){ .setup.own_files.arena = arena };
    const char *temporary;
    if (!attempt_make_directory(&session->scratch, arena, &attempt->directory, err)
        || !attempt_make_directory(&session->scratch, arena, &temporary, err))
        return false;
    attempt->setup.scratch_directory = attempt->directory;
    attempt->setup.temporary = temporary;
    attempt->setup.own_prefixes = own_prefixes(arena, job, attempt->directory, temporary);
    return stage_inputs(session, job, attempt, err) && execute(session, job, attempt, err)
        && directory_is_intact(session, job, attempt->directory, err);
}

bool attempt_apart_outputs(Session *session, const ToolJob *job, const Attempt *attempt,
                           NamedBlobs *outputs, Error *err)
{
    Strings present = directory_list(session->arena, attempt->directory);
    vec_each (name, &present) {
        const char *path = path_join(session->arena, attempt->directory, *name);
        Blob *blob;
        if (map_get(&attempt->setup.own_files, *name)
            || !S_ISREG(path_examine(session->arena, path, LOOK_LINK).mode))
            continue;
        if (!blob_from_scratch(session, path, &blob, err))
            return false;
        vec_push(session->arena, outputs, (NamedBlob){ .name = *name, .blob = blob });
    }
    /* A directory that was deleted meanwhile would seem to hold fewer outputs. */
    return directory_is_intact(session, job, attempt->directory, err);
}

/* A job names its files as they lie in an empty directory. Here it runs in the user's directory
 * instead, so those names, in its arguments and in its tables, become paths in the client's
 * TMPDIR, and files of the user's get their own paths back. */

/* From each name to its path in the client. */
static Map new_places(Arena *arena, const ToolJob *job, const char *directory)
{
    Map places = { .arena = arena };
    vec_each (input, &job->inputs) {
        const char *place =
            input->origin ? input->origin : path_join(arena, directory, input->name);
        map_put(&places, input->name, (void *)place);
    }
    vec_each (output, &job->outputs)
        map_put(&places, *output, (void *)path_join(arena, directory, *output));
    if (job->required_output)
        map_put(&places, job->required_output,
                (void *)path_join(arena, directory, job->required_output));
    return places;
}

static const char *with_new_places(Arena *arena, const Map *places, const char *text,
                                   const char *separators)
{
    Buffer placed = { .arena = arena };
    while (*text) {
        Bytes word = { text, strcspn(text, separators) };
        const char *place = map_find(places, word);
        if (place)
            word = bytes_of(place);
        buffer_add(&placed, word.data, word.size);
        text += strcspn(text, separators);
        if (*text)
            buffer_add_char(&placed, *text++);
    }
    return buffer_text(&placed);
}

static bool place_table(Session *session, const ToolJob *job, const NamedBlob *table,
                        const Map *places, Blob **placed, Error *err)
{
    Arena *arena = session->arena;
    Bytes content;
    if (!blob_read(session, table->blob, arena, &content, err))
        return false;
    const char *text = with_new_places(arena, places, content.data, "|\n");
    if (strings_contain(&job->args, text_format(arena, "@%s", table->name))) {
        Strings lines = text_split(arena, text, "\n");
        text = words_quote(arena, &lines);
    }
    *placed = blob_from_bytes(session, bytes_of(text));
    return true;
}

static bool hand_over_inputs(Session *session, const ToolJob *job, const Map *places, Error *err)
{
    vec_each (input, &job->inputs) {
        Blob *blob = input->blob;
        if (input->origin)
            continue;
        if (input->is_table && !place_table(session, job, input, places, &blob, err))
            return false;
        /* A copy, since a tool might write to its input, which a link would share with
         * the store. */
        if (!blob_deliver(session, blob, map_get(places, input->name),
                          WRITE_TEMPORARY | WRITE_OWN_COPY, err))
            return false;
    }
    return true;
}

/* The tool has read the user's own files, and the key holds what they were before. */
static bool origins_are_unchanged(Session *session, const ToolJob *job, Error *err)
{
    vec_each (input, &job->inputs) {
        Strings path = strings_of(session->arena, input->origin);
        ClientFile *now;
        if (!input->origin)
            continue;
        if (!client_files_identify(session, &path, &now, err))
            return false;
        if (!now->blob || !digest_equal(&now->blob->id.digest, &input->blob->id.digest))
            return fail(err, ERR_STALE, "%s changed during the link", input->origin);
    }
    return true;
}

static bool run_in_client(Session *session, const Strings *argv, ClientMode mode, Attempt *attempt,
                          ClientRun *run, Error *err)
{
    if (mode != CLIENT_SANDBOXED)
        return client_run_tool(session, argv, mode == CLIENT_ALONE, run, err);
    return client_job_directory(session, &attempt->setup.temporary, err)
        && client_run_sandboxed_tool(session, argv, attempt->directory, attempt->setup.temporary,
                                     run, err);
}

bool attempt_in_client(Session *session, const ToolJob *job, ClientMode mode, Attempt *attempt,
                       Error *err)
{
    Arena *arena = session->arena;
    const char *temporary;
    *attempt = (Attempt){ 0 };
    if (!client_temp_directory(session, &temporary, err)
        || !client_job_directory(session, &attempt->directory, err))
        return false;
    attempt->setup.temporary = temporary;
    attempt->setup.own_prefixes = strings_of(arena, text_format(arena, "%s/", temporary));

    Map places = new_places(arena, job, attempt->directory);
    Strings argv = strings_of(arena, job->tool->path);
    vec_each (arg, &job->args) {
        const char *whole = map_get(&places, *arg);
        vec_push(arena, &argv, whole ? whole : with_new_places(arena, &places, *arg, "=,@"));
    }
    ClientRun run;
    if (!hand_over_inputs(session, job, &places, err)
        || !run_in_client(session, &argv, mode, attempt, &run, err))
        return false;
    attempt->result = run.result;
    attempt->is_observed = run.is_observed;
    attempt->seen = run.seen;
    /* Messages that are stored must not name a directory that is gone. */
    attempt->result.transcript = transcript_replace(
        arena, run.result.transcript, text_format(arena, "%s/", attempt->directory), "");
    return origins_are_unchanged(session, job, err);
}

bool attempt_in_client_outputs(Session *session, const ToolJob *job, const Attempt *attempt,
                               NamedBlobs *outputs, Error *err)
{
    Arena *arena = session->arena;
    PathQuestion listing = { attempt->directory, LOOK_NAMES, { 0 } };
    PathQuestions questions = { 0 };
    vec_push(arena, &questions, &listing);
    if (!client_paths_examine(session, &questions, err))
        return false;
    Map inputs = { .arena = arena };
    vec_each (input, &job->inputs)
        map_put(&inputs, input->name, input->blob);
    Strings names = text_split(arena, listing.metadata.text, "/"), paths = { 0 };
    vec_each (name, &names)
        if (!map_get(&inputs, *name) && **name != '.')
            vec_push(arena, &paths, path_join(arena, attempt->directory, *name));
    ClientFile *files;
    if (!client_files_identify(session, &paths, &files, err))
        return false;
    for (const ClientFile *file = files; file < files + paths.count; file++) {
        if (!file->blob)
            continue;
        if (!blob_pin(session, file->blob, err))
            return false;
        vec_push(arena, outputs, (NamedBlob){ .name = path_base(file->path), .blob = file->blob });
    }
    return true;
}
