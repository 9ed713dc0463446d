/* SPIR-V, and its AOT compilers for Intel's GPUs and CPUs. */
#include "daemon/action/execute.h"
#include "daemon/exec/tool_run.h"
#include "daemon/standalone/target.h"
#include "daemon/targets/aot_tools.h"
#include "proto/engine/builtins.h"

#include <ctype.h>

typedef struct {
    const char *name, *tool_name;
} Alias;

/* clang-format off */
/* No -march means the CPU of this machine. That is what clang-sycl-linker gives for graniterapids,
 * the only CPU that it knows, so builds use that name for any CPU. */
static const Alias cpus[] = {
    { "graniterapids", NULL }, { "x86_64", NULL }, { "spir64_x86_64", NULL }, { "native", NULL },
    { "skylakeavx512", "avx512" }, { "skylake-avx512", "avx512" }, { "core_avx2", "avx2" },
    { "core-avx2", "avx2" }, { "corei7_avx", "avx" }, { "corei7-avx", "avx" },
    { "corei7", "sse4.2" }, { "westmere", "wsm" }, { "sandybridge", "snb" },
    { "ivybridge", "ivyb" }, { "broadwell", "bdw" }, { "coffeelake", "cfl" },
    { "alderlake", "adl" }, { "cascadelake", "clk" }, { "icelake_client", "icl" },
    { "icelake-client", "icl" }, { "icelake_server", "icx" }, { "icelake-server", "icx" },
    { "sapphirerapids", "spr" }, { "avx512", "avx512" }, { "avx2", "avx2" }, { "avx", "avx" },
    { "sse4.2", "sse4.2" }, { "wsm", "wsm" }, { "snb", "snb" }, { "ivyb", "ivyb" },
    { "adl", "adl" }, { "skylake", "skylake" }, { "skx", "skx" }, { "clk", "clk" },
    { "icx", "icx" }, { "spr", "spr" }, { "gnr", "gnr" },
};

static const Alias gpu_aliases[] = { { "tgl", "tgllp" }, { "icl", "icllp" } };

/* Known to LLVM or DPC++. For any other name, the installed ocloc is asked. */
static const char *const gpus[] = {
    "bdw", "skl", "kbl", "cfl", "apl", "bxt", "glk", "whl", "aml", "cml", "icllp", "ehl", "jsl",
    "tgllp", "rkl", "adl_s", "rpl_s", "adl_p", "adl_n", "dg1", "dg2", "acm_g10", "acm_g11",
    "acm_g12", "dg2_g10", "dg2_g11", "dg2_g12", "pvc", "pvc_vg", "mtl_u", "mtl_s", "mtl_h", "arl_u",
    "arl_s", "arl_h", "bmg_g21", "bmg_g31", "lnl_m", "ptl_h", "ptl_u", "wcl", "xe_hp_sdv", NULL };
/* clang-format on */

static const Alias *find_alias(const Alias *aliases, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(aliases[i].name, name))
            return &aliases[i];
    return NULL;
}

static void add_file_arguments(Session *session, Arch *arch, const char *output_flag,
                               const char *input_flag)
{
    arch->code_name = "image.spv";
    arch->job.required_output = "image.out";
    vec_push(session->arena, &arch->job.args, output_flag);
    vec_push(session->arena, &arch->job.args, arch->job.required_output);
    if (input_flag)
        vec_push(session->arena, &arch->job.args, input_flag);
    vec_push(session->arena, &arch->job.args, arch->code_name);
}

static bool plan_cpu(Session *session, const LinkOptions *options, const char *march, Arch *arch,
                     Error *err)
{
    ToolJob *job = &arch->job;
    job->args = strings_of(session->arena, "--device=cpu");
    if (march && opencl_aot_uses_host_cpu(&options->opencl_aot_options))
        vec_push(session->arena, &job->args, text_format(session->arena, "--march=%s", march));
    if (!tool_find(session, &opencl_aot_tool, &job->tool, err)
        || !tool_job_add_user_options(session, job, &options->opencl_aot_options, err))
        return false;
    add_file_arguments(session, arch, "-o", NULL);
    return true;
}

static const char *gpu_device_name(Arena *arena, const char *arch)
{
    const char *bare = text_after(arch, "intel_gpu_"), *name = bare ? bare : arch;
    const Alias *alias = find_alias(gpu_aliases, COUNT_OF(gpu_aliases), name);
    if (alias)
        return alias->tool_name;
    if (isdigit((unsigned char)*name))
        return text_replace(arena, name, "_", ".");
    return name;
}

static bool check_with_ocloc(Session *session, const char *device, Error *err)
{
    static const ActionKind kind = { .name = "probe", .work = WORK_BOOKKEEPING };
    ToolJob job = { .args = strings_of(session->arena, "ids", device) };
    if (tool_find(session, &ocloc_tool, &job.tool, err)
        && action_perform(session, tool_job_action(session, &kind, device, &job), err))
        return true;
    if (err->kind != ERR_INPUT && err->kind != ERR_TOOL)
        return false;
    return fail(err, ERR_INPUT,
                "unknown architecture '%s'\n  Intel GPUs have names such as dg2, pvc and bmg_g21, "
                "and CPUs such as x86_64 and avx2\n  leave -arch empty for SPIR-V",
                device);
}

static bool plan_gpu(Session *session, const LinkOptions *options, Arch *arch, Error *err)
{
    ToolJob *job = &arch->job;
    const char *device = gpu_device_name(session->arena, arch->name);
    bool is_version_or_range = isdigit((unsigned char)*device) || strchr(device, ':');
    job->args = strings_of(session->arena, "-output_no_suffix", "-spirv_input", "-device", device);
    bool is_known = is_version_or_range || text_matches_any(device, gpus);
    if (!is_known && !check_with_ocloc(session, device, err))
        return false;
    if (!tool_find(session, &ocloc_tool, &job->tool, err)
        || !tool_job_add_user_options(session, job, &options->ocloc_options, err))
        return false;
    add_file_arguments(session, arch, "-output", "-file");
    return true;
}

static bool plan_arch(Session *session, const LinkOptions *options, Arch *arch, Error *err)
{
    /* clang passes "generic" for code that has no architecture. */
    if (!*arch->name || text_equal(arch->name, "generic"))
        return true;
    const Alias *cpu = find_alias(cpus, COUNT_OF(cpus), arch->name);
    if (cpu)
        return plan_cpu(session, options, cpu->tool_name, arch, err);
    return plan_gpu(session, options, arch, err);
}

const Target spirv64_target = {
    .default_triple = "spirv64-unknown-unknown",
    .triples = (const char *const[]){ "spirv64", "spirv64-*", "spirv64v1.*", "spir64", "spir64-*",
                                      "spir64_*", NULL },
    .code_extension = ".spv",
    .binary_extension = ".bin",
    .binary_kind = IMAGE_KIND_OBJECT,
    .provides = spirv_provides,
    .plan_arch = plan_arch,
};

const Target spirv32_target = {
    .default_triple = "spirv32-unknown-unknown",
    .triples =
        (const char *const[]){ "spirv32", "spirv32-*", "spirv32v1.*", "spir", "spir-*", NULL },
    .code_extension = ".spv",
    .binary_extension = ".bin",
    .binary_kind = IMAGE_KIND_OBJECT,
    .provides = spirv_provides,
    .plan_arch = plan_arch,
};
