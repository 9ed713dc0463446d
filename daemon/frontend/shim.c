#include "daemon/frontend/shim.h"

#include "base/files.h"
#include "base/process.h"
#include "base/spirv.h"
#include "daemon/action/execute.h"
#include "daemon/graph/value.h"
#include "daemon/request/client_files.h"
#include "daemon/targets/aot_job.h"
#include "daemon/targets/aot_tools.h"

#include <unistd.h>

#define INPUT_NAME "image.spv"
#define OUTPUT_EXTENSION ".out"
#define OUTPUT_NAME "image" OUTPUT_EXTENSION

/* Where in the arguments the two files are. */
typedef struct {
    Strings args;
    const char *input, *output;
    size_t inputs;
} Call;

static void take_file(Arena *arena, const char **arg, const char *prefix, const char *name,
                      const char **path)
{
    *path = *arg + strlen(prefix);
    *arg = text_format(arena, "%s%s", prefix, name);
}

static bool parse_ocloc(Arena *arena, Call *call)
{
    static const char *const side_files[] = { "-out_dir",      "-gen_file", "-cpp_file",
                                              "-options_name", "--help",    NULL };
    const char **args = call->args.items;
    for (size_t i = 0; i < call->args.count; i++) {
        if (text_matches_any(args[i], side_files))
            return false;
        if (i && text_equal(args[i - 1], "-output"))
            take_file(arena, &args[i], "", OUTPUT_NAME, &call->output);
        else if (i && text_equal(args[i - 1], "-file") && ++call->inputs)
            take_file(arena, &args[i], "", INPUT_NAME, &call->input);
    }
    return strings_contain(&call->args, "-spirv_input")
        && strings_contain(&call->args, "-output_no_suffix")
        && (*args[0] == '-' || text_equal(args[0], "compile"));
}

static bool parse_opencl_aot(Arena *arena, Call *call)
{
    const char **args = call->args.items;
    for (size_t i = 0; i < call->args.count; i++) {
        if (text_starts_with(args[i], "-o="))
            take_file(arena, &args[i], "-o=", OUTPUT_NAME, &call->output);
        else if (i && text_equal(args[i - 1], "-o"))
            take_file(arena, &args[i], "", OUTPUT_NAME, &call->output);
        else if (*args[i] != '-' && text_ends_with(args[i], ".spv") && ++call->inputs)
            take_file(arena, &args[i], "", INPUT_NAME, &call->input);
        else if (*args[i] != '-'
                 && !(i
                      && (text_ends_with(args[i - 1], "-march")
                          || text_ends_with(args[i - 1], "-device"))))
            return false;
    }
    return true;
}

/* ocloc also reads options from files that lie beside its input. */
static bool find_input(Session *session, const Call *call, Blob **input, Error *err)
{
    Arena *arena = session->arena;
    const char *stem = path_without_extension(arena, call->input);
    Strings paths = strings_of(arena, call->input, text_format(arena, "%s_options.txt", stem),
                               text_format(arena, "%s_internal_options.txt", stem),
                               text_format(arena, "%s_ocloc_options.txt", stem));
    ClientFile *files;
    if (!client_files_identify(session, &paths, &files, err))
        return false;
    *input = files[0].blob;
    return (*input && !files[1].blob && !files[2].blob && !files[3].blob)
        || pass_through(err, COUNTER_PASSTHROUGH_TOOL_CALL, "%s is missing, or has option files",
                        call->input);
}

/* The input's path is a temporary one, by which no later job would find this one's cost. */
static bool find_label(Session *session, Blob *input, const char **label, Error *err)
{
    AUTO_UNMAP Bytes module = { 0 };
    *label = "an image without kernels";
    if (input->id.size && !blob_map(session, input, &module, err))
        return false;
    Strings kernels = spirv_kernels(session->arena, module);
    if (kernels.count)
        *label = value_label_for(session->arena, &kernels);
    return true;
}

/* Every name is compiled as OUTPUT_NAME, so that all share one result. What this ocloc makes of the
 * user's name must then be found out, unless that is of the same kind. */
static bool find_real_output(Session *session, const ToolJob *job, Call *call, Error *err)
{
    if (text_ends_with(call->output, OUTPUT_EXTENSION))
        return true;
    const char *suffix;
    if (ocloc_output_suffix(session, job, call->output, &suffix, err)) {
        call->output = text_format(session->arena, "%s%s", call->output, suffix);
        return true;
    }
    if (err->kind != ERR_TOOL)
        return false;
    return pass_through(err, COUNTER_PASSTHROUGH_TOOL_CALL,
                        "cannot tell how ocloc names its output: %s",
                        text_copy(session->arena, err->message));
}

static void print_with_real_names(Session *session, const Call *call, Bytes transcript)
{
    transcript = transcript_replace(session->arena, transcript, OUTPUT_NAME, call->output);
    transcript = transcript_replace(session->arena, transcript, INPUT_NAME, call->input);
    session_print_transcript(session, transcript);
}

bool shim_command(Session *session, Error *err)
{
    const Strings *request = &session->args;
    Call call = { 0 };
    Strings args = strings_tail(request, 1);
    strings_append(session->arena, &call.args, &args);
    const char *program =
        path_join(session->arena, session->request.cwd, request->count ? request->items[0] : "");
    bool is_ocloc = text_starts_with(path_base(program), ocloc_tool.name);
    if (!call.args.count || !(is_ocloc ? parse_ocloc : parse_opencl_aot)(session->arena, &call)
        || call.inputs != 1 || !call.output)
        return pass_through(err, COUNTER_PASSTHROUGH_TOOL_CALL, "not a plain compile of SPIR-V");
    ToolJob job = { .required_output = OUTPUT_NAME };
    Blob *input;
    if (!find_input(session, &call, &input, err))
        return false;
    tool_job_add_input(session, &job, INPUT_NAME, input);
    if (!tool_identify(session, is_ocloc ? &ocloc_tool : &opencl_aot_tool, program, &job.tool, err)
        || !tool_job_add_user_options(session, &job, &call.args, err))
        return false;
    if (is_ocloc && !find_real_output(session, &job, &call, err))
        return false;
    const char *label;
    if (!find_label(session, input, &label, err))
        return false;
    Action *action = aot_job_action(session, label, &job);
    bool ok = action_perform(session, action, err);
    print_with_real_names(session, &call, action->transcript);
    if (ok && action->outputs.count != 1)
        return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES, "it writes more than its output");
    return ok && blob_deliver(session, action->outputs.items[0], call.output, 0, err);
}
