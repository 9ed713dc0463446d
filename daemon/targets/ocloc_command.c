#include "daemon/targets/ocloc_command.h"

#include "base/files.h"

#include <strings.h>

typedef struct {
    const char *name;
    size_t values;
} KnownOption;

/* These write no other file, and mean for one device what they mean in a list. */
static const KnownOption known_options[] = {
    { "compile", 0 },
    { "-file", 1 },
    { "-output", 1 },
    { "-output_no_suffix", 0 },
    { "-spirv_input", 0 },
    { "-device", 1 },
    { "-device_options", 2 },
    { "-options", 1 },
    { "-internal_options", 1 },
    { "-exclude_ir", 0 },
    { "-q", 0 },
    { "-32", 0 },
    { "-64", 0 },
    { "--format", 1 },
    { "-revision_id", 1 },
    { "-force_stos_opt", 0 },
    { "-stateful_address_mode", 1 },
    { "-heapless_mode", 1 },
};

/* Every family so far starts so. One that does not is merely compiled whole. */
static bool may_be_several(const char *devices)
{
    return strpbrk(devices, ",:*") || strncasecmp(devices, "xe", 2) == 0
        || strncasecmp(devices, "gen", 3) == 0;
}

bool ocloc_may_list_devices(const Strings *args)
{
    for (size_t i = 1; i < args->count; i++)
        if (text_equal(args->items[i - 1], "-device") && may_be_several(args->items[i]))
            return true;
    return false;
}

static const KnownOption *find_known(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(known_options); i++)
        if (text_equal(known_options[i].name, name))
            return &known_options[i];
    return NULL;
}

static size_t count_named(const OclocCommand *command, const char *name)
{
    size_t count = 0;
    vec_each (option, command)
        count += text_equal(option->name, name);
    return count;
}

const char *ocloc_command_parse(Arena *arena, const ToolJob *job, OclocCommand *command)
{
    static const char *const needed[] = { "-file", "-output", "-output_no_suffix", "-spirv_input",
                                          "-device" };
    *command = (OclocCommand){ 0 };
    for (size_t at = 0; at < job->args.count;) {
        OclocOption option = { .name = job->args.items[at++] };
        const KnownOption *known = find_known(option.name);
        if (!known || at + known->values > job->args.count)
            return text_format(arena, "it has the option %s", option.name);
        for (size_t i = 0; i < known->values; i++)
            option.values[i] = job->args.items[at++];
        vec_push(arena, command, option);
    }
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (count_named(command, needed[i]) != 1)
            return text_format(arena, "it does not have exactly one %s", needed[i]);
    if (job->inputs.count != 1 || job->inputs.items[0].origin || job->disguises.count
        || !text_equal(job->inputs.items[0].name, ocloc_find(command, "-file")->values[0]))
        return "an option names a file";
    return NULL;
}

const OclocOption *ocloc_find(const OclocCommand *command, const char *name)
{
    vec_each (option, command)
        if (text_equal(option->name, name))
            return option;
    return NULL;
}

OclocCommand ocloc_without(Arena *arena, const OclocCommand *command, const char *name)
{
    OclocCommand rest = { 0 };
    vec_each (option, command)
        if (!text_equal(option->name, name))
            vec_push(arena, &rest, *option);
    return rest;
}

OclocCommand ocloc_without_ir(Arena *arena, const OclocCommand *command)
{
    OclocCommand bare = ocloc_without(arena, command, "-exclude_ir");
    vec_push(arena, &bare, (OclocOption){ .name = "-exclude_ir" });
    return bare;
}

ToolJob ocloc_trial(Session *session, const ToolJob *job, const OclocCommand *command)
{
    ToolJob trial = tool_job_copy(session, job);
    trial.is_trial = true;
    trial.args = (Strings){ 0 };
    vec_each (option, command) {
        vec_push(session->arena, &trial.args, option->name);
        for (size_t i = 0; i < COUNT_OF(option->values) && option->values[i]; i++)
            vec_push(session->arena, &trial.args, option->values[i]);
    }
    return trial;
}

static const char *output_name(const OclocCommand *command)
{
    return ocloc_find(command, "-output")->values[0];
}

bool ocloc_result(Session *session, const Action *finished, const OclocCommand *command,
                  Arena *arena, OclocResult *result, Error *err)
{
    NamedBlobs outputs = tool_job_outputs(session, finished);
    if (outputs.count != 1 || !text_equal(outputs.items[0].name, output_name(command)))
        return fail(err, ERR_TOOL, "ocloc wrote other files than its output for %s",
                    finished->label);
    result->transcript = finished->transcript;
    return blob_read(session, outputs.items[0].blob, arena, &result->binary, err);
}

bool ocloc_set_result(Session *session, Action *action, const OclocCommand *command,
                      OclocResult result, Error *err)
{
    NamedBlob output = { .name = output_name(command) };
    const char *path;
    if (!scratch_name(&session->scratch, session->arena, &path, err))
        return false;
    if (!file_write(path, result.binary))
        return fail_errno(err, ERR_SYSTEM, "cannot write %s", path);
    if (!blob_from_scratch(session, path, &output.blob, err))
        return false;
    NamedBlobs outputs = { 0 };
    vec_push(session->arena, &outputs, output);
    tool_job_set_outputs(session, action, &outputs);
    Buffer transcript = { .arena = session->arena };
    buffer_add(&transcript, result.transcript.data, result.transcript.size);
    action->transcript = buffer_bytes(&transcript);
    return true;
}
