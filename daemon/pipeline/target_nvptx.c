/* NVIDIA GPUs: PTX from LLVM, and a cubin from ptxas. */
#include "base/files.h"
#include "daemon/pipeline/target.h"

static const ToolKind ptxas_tool = {
    .name = "ptxas",
    .how_to_get =
        "it comes with the CUDA toolkit: conda-forge has cuda-nvcc-tools and cuda-nvvm-impl",
};

static bool provides(const char *symbol)
{
    static const char *const names[] = { "vprintf",      "malloc",          "free",
                                         "__assertfail", "__nvvm_reflect*", NULL };
    return text_matches_any(symbol, names);
}

static bool plan_arch(Session *session, const LinkOptions *options, Arch *arch, Error *err)
{
    (void)options;
    Arena *arena = session->arena;
    if (!text_starts_with(arch->name, "sm_"))
        return fail(err, ERR_INPUT, "an NVIDIA link needs an -arch such as sm_90, not '%s'",
                    arch->name);
    arch->code_name = "image.ptx";
    arch->job.required_output = "image.cubin";
    arch->job.args =
        strings_of(arena, "-arch", arch->name, "-o", arch->job.required_output, arch->code_name);
    if (!tool_find(session, &ptxas_tool, &arch->job.tool, err))
        return false;
    const char *real = path_real(arena, arch->job.tool->path);
    const char *bin = path_directory(arena, real ? real : arch->job.tool->path);
    arch->default_libraries =
        strings_of(arena, "/usr/lib/clc/nvptx64--nvidiacl.bc",
                   path_join(arena, bin, "../nvvm/libdevice/libdevice.10.bc"));
    return true;
}

const Target nvptx_target = {
    .family = "nvptx64",
    .default_triple = "nvptx64-nvidia-cuda",
    .triples = (const char *const[]){ "nvptx64", "nvptx64-*", NULL },
    .arch_prefix = "sm_",
    .code_extension = ".ptx",
    .binary_extension = ".cubin",
    .binary_kind = IMAGE_KIND_CUBIN,
    .emits_for_each_arch = true,
    .provides = provides,
    .plan_arch = plan_arch,
};
