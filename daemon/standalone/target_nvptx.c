/* NVIDIA GPUs: PTX from LLVM, and a cubin from ptxas. */
#include "base/files.h"
#include "daemon/standalone/target.h"
#include "daemon/targets/aot_tools.h"

static bool provides(const char *symbol)
{
    static const char *const names[] = { "vprintf",      "malloc",          "free",
                                         "__assertfail", "__nvvm_reflect*", NULL };
    return text_matches_any(symbol, names);
}

/* In the toolkit of ptxas, or of the one that it runs if it is a wrapper script. NULL if absent. */
static const char *find_libdevice(Arena *arena, const Tool *ptxas)
{
    /* The second is where Debian's package has it. */
    static const char *const places[] = { "../nvvm/libdevice/libdevice.10.bc",
                                          "../lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc" };
    vec_each (file, &ptxas->files) {
        const char *real = path_real(arena, file->path);
        if (!real || !text_starts_with(path_base(file->path), ptxas_tool.name))
            continue;
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            const char *path = path_join(arena, path_directory(arena, real), places[i]);
            if (file_exists(path))
                return path;
        }
    }
    return NULL;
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
    return tool_find(session, &ptxas_tool, &arch->job.tool, err);
}

static Strings default_libraries(Arena *arena, const Arch *arch)
{
    return strings_of(arena, "/usr/lib/clc/nvptx64--nvidiacl.bc",
                      find_libdevice(arena, arch->job.tool));
}

const Target nvptx64_target = {
    .default_triple = "nvptx64-nvidia-cuda",
    .triples = (const char *const[]){ "nvptx64", "nvptx64-*", NULL },
    .arch_prefix = "sm_",
    .code_extension = ".ptx",
    .binary_extension = ".cubin",
    .binary_kind = IMAGE_KIND_CUBIN,
    .emits_for_each_arch = true,
    .provides = provides,
    .plan_arch = plan_arch,
    .default_libraries = default_libraries,
};
