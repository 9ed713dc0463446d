#include "daemon/exec/attempt_apart.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "daemon/request/harmless.h"

#include <fcntl.h>
#include <unistd.h>

enum { REPORT_LIMIT = 256 << 20 };

/* The observer reports real paths. */
static bool make_folder(Session *session, const char **folder, Error *err)
{
    const char *made;
    if (!scratch_folder(&session->scratch, session->arena, &made, err))
        return false;
    *folder = path_real(session->arena, made);
    return *folder || fail_errno(err, ERR_SYSTEM, "cannot use %s", made);
}

static bool stage_inputs(Session *session, const ToolJob *job, Attempt *attempt, Error *err)
{
    vec_each (input, &job->inputs) {
        const char *path = path_join(session->arena, attempt->folder, input->name);
        if (!blob_stage(session, input->blob, path, err))
            return false;
        map_put(&attempt->setup.own_files, input->name, input->blob);
    }
    return true;
}

/* Tools write beside an output as well: out0_1.bc for out0.table, or a file to be renamed. */
static Strings own_prefixes(Arena *arena, const ToolJob *job, const char *folder,
                            const char *temporary)
{
    Strings prefixes = strings_of(arena, text_format(arena, "%s/", temporary));
    if (job->required_output)
        vec_push(arena, &prefixes, path_join(arena, folder, job->required_output));
    vec_each (output, &job->outputs)
        vec_push(arena, &prefixes,
                 path_join(arena, folder, path_without_extension(arena, *output)));
    return prefixes;
}

static Strings environment_for(Session *session, const Tool *tool, const char *folder,
                               const char *temporary)
{
    Arena *arena = session->arena;
    /* SYCLINK_DISABLE keeps a shim that a wrapper script runs from coming back to us. */
    Strings changes =
        strings_of(arena, text_format(arena, "TMPDIR=%s", temporary),
                   text_format(arena, "PWD=%s", folder), "OLDPWD", "SYCLINK_DISABLE=1");
    strings_append(arena, &changes, &tool->finders);
    if (session->policy->lends_users_surroundings)
        return environment_with(arena, &session->env, &changes);
    vec_push(arena, &changes, text_format(arena, "HOME=%s", temporary));
    return environment_with(arena, &(Strings){ 0 }, &changes);
}

static bool execute(Session *session, const ToolJob *job, ObserveMode mode, const char *temporary,
                    int report, Attempt *attempt, Error *err)
{
    Arena *arena = session->arena;
    Fence fence = { .writable = ignored_paths(&session->settings, arena) };
    strings_append(arena, &fence.writable, &attempt->setup.own_prefixes);
    fence.is_single_program = !job->tool->kind->starts_programs && !session->runs_wrappers
                           && !tool_wrapper_is_trusted(session, job->tool->path);
    if (session->policy->lends_users_surroundings)
        fence.users_folder = session->request.cwd;
    Strings command = strings_of(arena, job->tool->path);
    strings_append(arena, &command, &job->args);
    Strings env = environment_for(session, job->tool, attempt->folder, temporary);
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    Spawn spawn = { .argv = observed_command(arena, &command, &fence, mode),
                    .env = &env,
                    .directory = attempt->folder,
                    .fds = { nothing, -1, -1, report },
                    .isolated = true,
                    .dies_with_thread = true };
    int64_t seconds = (int64_t)session->settings.of[SETTING_TOOL_TIMEOUT].number;
    RunLimits limits = { .cancel_fd = session->cancellation.fd,
                         .deadline_ns = seconds ? monotonic_ns() + seconds * NS_PER_SECOND : 0 };
    return process_run(spawn, limits, arena, &attempt->result, err);
}

/* A tool also fails when its folder is deleted, and that is no error of the user's. */
static bool folder_is_intact(Session *session, const ToolJob *job, const char *folder, Error *err)
{
    vec_each (input, &job->inputs)
        if (!file_exists(path_join(session->arena, folder, input->name)))
            return fail(err, ERR_SYSTEM, "the files in %s were deleted", folder);
    return true;
}

bool attempt_apart(Session *session, const ToolJob *job, ObserveMode mode, Attempt *attempt,
                   Error *err)
{
    Arena *arena = session->arena;
    *attempt = (Attempt){ .setup.own_files.arena = arena };
    const char *temporary;
    if (!make_folder(session, &attempt->folder, err) || !make_folder(session, &temporary, err))
        return false;
    attempt->setup.stand_in = attempt->folder;
    attempt->setup.temporary = temporary;
    attempt->setup.own_prefixes = own_prefixes(arena, job, attempt->folder, temporary);
    AUTO_CLOSE int report = fd_from_bytes(bytes_of(""));
    if (report < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot observe %s", job->tool->path);
    if (!stage_inputs(session, job, attempt, err)
        || !execute(session, job, mode, temporary, report, attempt, err))
        return false;
    Bytes encoded;
    attempt->is_observed = lseek(report, 0, SEEK_SET) == 0
                        && fd_read_all(report, arena, REPORT_LIMIT, &encoded)
                        && observation_decode(encoded, arena, &attempt->seen);
    return folder_is_intact(session, job, attempt->folder, err);
}

bool attempt_apart_outputs(Session *session, const ToolJob *job, const Attempt *attempt,
                           NamedBlobs *outputs, Error *err)
{
    Strings present = directory_list(session->arena, attempt->folder);
    vec_each (name, &present) {
        const char *path = path_join(session->arena, attempt->folder, *name);
        Blob *blob;
        if (map_get(&attempt->setup.own_files, *name)
            || !S_ISREG(path_examine(session->arena, path, LOOK_LINK).mode))
            continue;
        if (!blob_from_scratch(session, path, &blob, err))
            return false;
        vec_push(session->arena, outputs, (NamedBlob){ .name = *name, .blob = blob });
    }
    /* A folder that was deleted meanwhile would seem to hold fewer outputs. */
    return folder_is_intact(session, job, attempt->folder, err);
}
