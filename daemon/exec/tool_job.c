#include "daemon/exec/tool_job.h"

#include "base/files.h"
#include "daemon/request/client_files.h"

#include <ctype.h>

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
    vec_push(session->arena, &job->inputs, (NamedBlob){ .name = name, .blob = blob });
}

/* NULL when the option cannot name a file. */
static const char *file_part(const char *option)
{
    const char *part = option, *equals = strchr(option, '=');
    if (*option == '@')
        part = option + 1;
    else if (*option == '-')
        part = equals ? equals + 1 : "";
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
        vec_push(session->arena, &job->inputs, (NamedBlob){ name, blob, .origin = path });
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
        if (blob && *option == '@' && session->policy->confines_jobs)
            return pass_through(err, COUNTER_PASSTHROUGH_NOT_ALLOWED,
                                "the shared daemon does not pass on %s", option);
        if (blob)
            report_add_key_input(&session->report, "file", file_part(option),
                                 text_copy(session->arena, digest_hex(&blob->id.digest).text));
        vec_push(session->arena, &job->args,
                 blob ? stage_named_file(session, job, option, blob) : option);
    }
    return true;
}

bool tool_job_uses_host_cpu(const ToolJob *job)
{
    const ToolKind *kind = job->tool->kind;
    return kind->uses_host_cpu && kind->uses_host_cpu(&job->args);
}

void tool_job_add_to_key(const ToolJob *job, Key *key)
{
    key_digest(key, "tool", &job->tool->identity);
    Strings args = { 0 };
    strings_append(key->fields.arena, &args, &job->args);
    vec_each (disguise, &job->disguises)
        if (disguise->position < args.count)
            args.items[disguise->position] = disguise->keyed_as;
    key_strings(key, "args", &args);
    vec_each (input, &job->inputs)
        key_digest(key, input->name, input->keyed_as ? input->keyed_as : &input->blob->id.digest);
    if (tool_job_uses_host_cpu(job))
        key_host_cpu(key);
}

Blob *named_blob_find(const NamedBlobs *blobs, const char *name)
{
    vec_each (named, blobs)
        if (text_equal(named->name, name))
            return named->blob;
    return NULL;
}

bool tool_job_check_policy(const Session *session, const ToolJob *job, Error *err)
{
    const ToolKind *kind = job->tool->kind;
    if (!policy_check_arguments(session->policy, kind->safe_flags, &job->args, err))
        return false;
    vec_each (input, &job->inputs)
        if (!policy_check_input(session->policy, kind->name, kind->compiles_source,
                                input->blob->path, err))
            return false;
    return true;
}

void tool_job_set_outputs(Session *session, Action *action, const NamedBlobs *outputs)
{
    Strings names = { 0 };
    action->outputs = (Blobs){ 0 };
    vec_each (output, outputs) {
        vec_push(session->arena, &names, output->name);
        vec_push(session->arena, &action->outputs, output->blob);
    }
    Buffer metadata = { .arena = session->arena };
    put_strings(&metadata, &names);
    action->metadata = buffer_bytes(&metadata);
}

NamedBlobs tool_job_outputs(Session *session, const Action *action)
{
    Reader in = { .rest = action->metadata };
    Strings names = get_strings(&in, session->arena);
    NamedBlobs outputs = { 0 };
    for (size_t i = 0; i < names.count && i < action->outputs.count; i++)
        vec_push(session->arena, &outputs,
                 (NamedBlob){ .name = names.items[i], .blob = action->outputs.items[i] });
    return outputs;
}

Blob *tool_job_required_output(Session *session, const Action *action)
{
    NamedBlobs outputs = tool_job_outputs(session, action);
    return named_blob_find(&outputs, action->tool_job->required_output);
}
