#include "daemon/frontend/tool_call.h"

#include "base/files.h"
#include "daemon/graph/dpcpp.h"

/* NULL for a program, or a use of it, that is no step of a device link as we know it. */
static const VendorTool *row_for(const Strings *call)
{
    static const char *const for_gpu[] = { "--target=nvptx*", "--target=amdgcn*",
                                           "--target=amdgpu*", NULL };
    static const char *const for_spirv[] = { "--target=spir*", NULL };
    const char *program = path_base(call->items[0]);
    if (text_equal(program, "clang-offload-bundler"))
        return &gpu_bundle_job;
    if (!dpcpp_is_compiler(program)) {
        const VendorTool *row = vendor_tool_named(program);
        return row && row->action ? row : NULL;
    }
    if (strings_find_match(call, for_gpu))
        return &gpu_compile_job;
    bool compiles_wrapper = strings_contain(call, "-c") && !strings_find_match(call, for_spirv);
    return compiles_wrapper ? vendor_tool_named("clang") : NULL;
}

static bool is_output(const Strings *args, size_t position)
{
    static const char *const before[] = { "-o", "-output", "--output-file", "--create", NULL };
    static const char *const joined[] = { "-o=*", "-output=*", NULL };
    return text_matches_any(args->items[position], joined)
        || (position && text_matches_any(args->items[position - 1], before));
}

/* False where an argument is more than we can follow, such as a list of files. */
static bool find_files(Arena *arena, const char *temp_folder, Job *job)
{
    const char *prefix = text_format(arena, "%s/", temp_folder);
    for (size_t i = 0; i < job->args.count; i++) {
        const char *arg = job->args.items[i], *path = strstr(arg, prefix);
        if (strpbrk(arg, TEMP_OPEN TEMP_CLOSE) || *arg == '@')
            return false;
        if (!path && is_output(&job->args, i))
            return false;
        if (!path)
            continue;
        const char *name = path + strlen(prefix);
        if (strchr(name, '/'))
            return false;
        strings_add_once(arena, is_output(&job->args, i) ? &job->outputs : &job->inputs, name);
        job->args.items[i] =
            text_format(arena, "%.*s%s", (int)(path - arg), arg, temp_argument(arena, name));
    }
    return job->outputs.count == 1 && !strings_contain(&job->inputs, job->outputs.items[0]);
}

CallKind tool_call_read(Arena *arena, const Strings *call, const char *temp_folder, Job *job)
{
    const char *program = path_base(call->items[0]);
    bool reads_bundle = strings_contain(call, "-list") || strings_contain(call, "-unbundle");
    if (dpcpp_is_linker(program) || (text_equal(program, "clang-offload-bundler") && reads_bundle))
        return CALL_HOST_WORK;
    *job = (Job){ .row = row_for(call), .path = call->items[0] };
    Strings args = strings_tail(call, 1);
    if (job->row == &gpu_compile_job)
        args = dpcpp_without_front_end_paths(arena, &args);
    strings_append(arena, &job->args, &args);
    return job->row && find_files(arena, temp_folder, job) ? CALL_DEVICE_JOB : CALL_UNKNOWN;
}
