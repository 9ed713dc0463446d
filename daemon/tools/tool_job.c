#include "daemon/tools/tool_job.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "daemon/server/client_files.h"
#include "daemon/server/policy.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Raise this when the way that tools are run changes what they give. */
enum { JOB_VERSION = 1 };

ToolJob tool_job_copy(Session *session, const ToolJob *job)
{
    ToolJob copy = *job;
    copy.args = (Strings){ 0 };
    copy.inputs = (NamedBlobs){ 0 };
    strings_append(session->arena, &copy.args, &job->args);
    vec_each (input, &job->inputs)
        vec_push(session->arena, &copy.inputs, *input);
    return copy;
}

void tool_job_add_input(Session *session, ToolJob *job, const char *name, Blob *blob)
{
    vec_push(session->arena, &job->inputs, (NamedBlob){ name, blob });
}

/* NULL when the option cannot name a file. */
static const char *file_part(const char *option)
{
    const char *equals = strchr(option, '=');
    const char *part = *option == '@' ? option + 1
                     : *option != '-' ? option
                     : equals         ? equals + 1
                                      : "";
    for (const char *c = part; *c; c++)
        if (iscntrl((unsigned char)*c))
            return NULL;
    return *part ? part : NULL;
}

static const char *stage_named_file(Session *session, ToolJob *job, const char *option, Blob *blob)
{
    const char *path = file_part(option);
    /* A plain word may be a value that only happens to be a file's name, so it stays, unless it
     * could be taken for one of the job's own files. */
    static const char *const reserved[] = { "in*", "out*", "option*", NULL };
    const char *name = path;
    if (strchr(path, '/') || (text_matches_any(path, reserved) && strchr(path, '.')))
        name = text_format(session->arena, "option%zu%s", job->args.count, path_extension(path));
    if (!named_blob_find(&job->inputs, name))
        tool_job_add_input(session, job, name, blob);
    return text_format(session->arena, "%.*s%s", (int)(path - option), option, name);
}

static bool is_own_file(const ToolJob *job, const char *path)
{
    return named_blob_find(&job->inputs, path)
        || (job->required_output && text_equal(job->required_output, path));
}

bool tool_job_add_user_options(Session *session, ToolJob *job, const Strings *options, Error *err)
{
    Strings candidates = { 0 };
    size_t *file_of = arena_array(session->arena, size_t, options->count); /* from 1 */
    for (size_t i = 0; i < options->count; i++) {
        const char *path = file_part(options->items[i]);
        if (path && !is_own_file(job, path)) {
            vec_push(session->arena, &candidates, path);
            file_of[i] = candidates.count;
        }
    }
    ClientFile *files;
    if (!client_files_identify(session, &candidates, &files, err))
        return false;
    for (size_t i = 0; i < options->count; i++) {
        Blob *blob = file_of[i] ? files[file_of[i] - 1].blob : NULL;
        const char *option = options->items[i];
        if (blob && *option == '@' && session->services->is_shared)
            return decline(err, COUNTER_PASS_NOT_ALLOWED, "the shared daemon does not pass on %s",
                           option);
        if (blob)
            journal_add_factor(&session->journal, "file", file_part(option),
                               text_copy(session->arena, digest_hex(&blob->id.digest).text));
        vec_push(session->arena, &job->args,
                 blob ? stage_named_file(session, job, option, blob) : option);
    }
    return true;
}

static Digest host_cpu;

static void identify_host_cpu(void)
{
    static const char *const fields[] = { "vendor_id*", "cpu family*", "model*", "flags*", NULL };
    LOCAL_ARENA(arena);
    Bytes text = bytes_of("");
    file_read("/proc/cpuinfo", arena, 16 << 20, &text);
    Strings lines = text_split(arena, text.data, "\n"), facts = { 0 };
    vec_each (line, &lines)
        if (text_matches_any(*line, fields))
            strings_add_once(arena, &facts, *line);
    host_cpu = digest_of(DIGEST_SHA256, bytes_of(strings_join(arena, &facts, "\n")));
}

void tool_job_add_to_key(const ToolJob *job, Key *key)
{
    key_number(key, "version", JOB_VERSION);
    key_digest(key, "tool", &job->tool->identity);
    Strings args = { 0 };
    strings_append(key->fields.arena, &args, &job->args);
    vec_each (disguise, &job->disguises)
        if (disguise->position < args.count)
            args.items[disguise->position] = disguise->keyed_as;
    key_strings(key, "args", &args);
    vec_each (input, &job->inputs)
        key_digest(key, input->name, &input->blob->id.digest);
    if (job->depends_on_host_cpu) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, identify_host_cpu);
        key_digest(key, "host cpu", &host_cpu);
    }
}

Blob *named_blob_find(const NamedBlobs *blobs, const char *name)
{
    vec_each (named, blobs)
        if (text_equal(named->name, name))
            return named->blob;
    return NULL;
}

static bool stage_inputs(Session *session, const ToolJob *job, const char *folder, Error *err)
{
    vec_each (input, &job->inputs)
        if (!blob_stage(session, input->blob, path_join(session->arena, folder, input->name), err)
            || !policy_check_input(session, job->tool->kind->name, input->blob->path, err))
            return false;
    return true;
}

static bool execute(Session *session, const ToolJob *job, const char *folder, RunResult *result,
                    Error *err)
{
    Arena *arena = session->arena;
    const char *temporary;
    if (!scratch_folder(&session->scratch, arena, &temporary, err))
        return false;
    Strings argv = strings_of(arena, job->tool->path);
    strings_append(arena, &argv, &job->args);
    /* SYCLINK_DISABLE keeps a shim that a wrapper script runs from coming back to us. */
    Strings env = strings_of(arena, text_format(arena, "TMPDIR=%s", temporary),
                             text_format(arena, "HOME=%s", temporary), "SYCLINK_DISABLE=1");
    strings_append(arena, &env, &job->tool->env);
    if (job->tool->kind->tuning)
        vec_push(arena, &env, job->tool->kind->tuning);
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    Spawn spawn = { .argv = argv,
                    .env = &env,
                    .directory = folder,
                    .fds = { nothing, -1, -1, -1 },
                    .isolated = true,
                    .dies_with_thread = true };
    int64_t seconds = (int64_t)session->settings.of[SETTING_TOOL_TIMEOUT].number;
    RunLimits limits = { session->cancel_fd,
                         seconds ? monotonic_ns() + seconds * NS_PER_SECOND : 0 };
    return process_run(spawn, limits, arena, result, err)
        && (!result->timed_out
            || fail(err, ERR_TOOL, "%s was stopped after %d s, as SYCLINK_TOOL_TIMEOUT asks",
                    path_base(job->tool->path), (int)seconds));
}

/* A tool also fails when its folder is deleted or full, and that is no error of the user's. */
static bool is_own_failure(Session *session, const ToolJob *job, const char *folder, Error *err)
{
    vec_each (input, &job->inputs)
        if (!file_exists(path_join(session->arena, folder, input->name)))
            return fail(err, ERR_SYSTEM, "the files in %s were deleted", folder);
    return scratch_is_usable(&session->scratch, err);
}

static bool check_result(Session *session, const Action *action, const char *folder,
                         int wait_status, Error *err)
{
    const ToolJob *job = action->context;
    const char *name = path_base(job->tool->path);
    if (wait_status == 0
        && (!job->required_output
            || file_exists(path_join(session->arena, folder, job->required_output))))
        return true;
    if (!is_own_failure(session, job, folder, err))
        return false;
    if (wait_status == 0)
        return fail(err, ERR_TOOL, "%s wrote no output for %s", name, action->label);
    if (WIFSIGNALED(wait_status))
        error_set(err, ERR_TOOL, "%s crashed (%s) on %s", name, strsignal(WTERMSIG(wait_status)),
                  action->label);
    else
        error_set(err, ERR_TOOL, "%s failed with exit status %d on %s", name,
                  WEXITSTATUS(wait_status), action->label);
    err->status = process_exit_code(wait_status);
    return false;
}

void tool_job_set_outputs(Session *session, Action *action, const NamedBlobs *outputs)
{
    Strings names = { 0 };
    action->outputs = (Blobs){ 0 };
    vec_each (output, outputs) {
        vec_push(session->arena, &names, output->name);
        vec_push(session->arena, &action->outputs, output->blob);
    }
    Buffer facts = { .arena = session->arena };
    put_strings(&facts, &names);
    action->facts = buffer_bytes(&facts);
}

static bool collect_outputs(Session *session, Action *action, const char *folder, Error *err)
{
    const ToolJob *job = action->context;
    Strings present = directory_list(session->arena, folder);
    NamedBlobs outputs = { 0 };
    vec_each (name, &present) {
        const char *path = path_join(session->arena, folder, *name);
        struct stat status;
        Blob *blob;
        if (named_blob_find(&job->inputs, *name)
            || (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)))
            continue;
        if (!blob_from_scratch(session, path, &blob, err))
            return false;
        vec_push(session->arena, &outputs, (NamedBlob){ *name, blob });
    }
    tool_job_set_outputs(session, action, &outputs);
    /* On a full disk, a tool may cut its output short and still report success. */
    return is_own_failure(session, job, folder, err);
}

static bool run_job(Session *session, Action *action, Error *err)
{
    const ToolJob *job = action->context;
    const char *folder;
    RunResult result;
    if (!policy_check_arguments(session, &job->args, err)
        || !scratch_folder(&session->scratch, session->arena, &folder, err)
        || !stage_inputs(session, job, folder, err) || !execute(session, job, folder, &result, err))
        return false;
    action->transcript = result.transcript;
    action->peak_memory = result.peak_memory;
    return tool_is_unchanged(job->tool, err)
        && check_result(session, action, folder, result.wait_status, err)
        && collect_outputs(session, action, folder, err);
}

Action *tool_job_action(Session *session, const ActionKind *kind, const char *label,
                        const ToolJob *job)
{
    Action *action =
        action_create(session, kind, label, run_job, arena_copy(session->arena, job, sizeof *job));
    Key key = action_key_start(session, kind);
    tool_job_add_to_key(job, &key);
    action->key = key_finish(&key);
    vec_each (input, &job->inputs)
        vec_push(session->arena, &action->inputs, input->blob);
    return action;
}

NamedBlobs tool_job_outputs(Session *session, const Action *action)
{
    Reader in = { .rest = action->facts };
    Strings names = get_strings(&in, session->arena);
    NamedBlobs outputs = { 0 };
    for (size_t i = 0; i < names.count && i < action->outputs.count; i++)
        vec_push(session->arena, &outputs, (NamedBlob){ names.items[i], action->outputs.items[i] });
    return outputs;
}

Blob *tool_job_required_output(Session *session, const Action *action)
{
    NamedBlobs outputs = tool_job_outputs(session, action);
    return named_blob_find(&outputs, ((const ToolJob *)action->context)->required_output);
}
