/* AMD GPUs: an object from LLVM, and a code object from ld.lld. */
#include "daemon/standalone/target.h"
#include "daemon/targets/aot_tools.h"

static bool provides(const char *symbol)
{
    (void)symbol;
    return false;
}

static bool plan_arch(Session *session, const LinkOptions *options, Arch *arch, Error *err)
{
    Arena *arena = session->arena;
    if (!text_starts_with(arch->name, "gfx"))
        return fail(err, ERR_INPUT, "an AMD link needs an -arch such as gfx90a, not '%s'",
                    arch->name);
    /* Inline assembly can include any file that the engine can read. */
    if (session->policy->confines_jobs)
        return pass_through(err, COUNTER_PASSTHROUGH_NOT_ALLOWED,
                            "the shared daemon does not link for AMD GPUs");
    arch->code_name = "image.o";
    arch->job.required_output = "image.hsaco";
    arch->job.args = strings_of(arena, "-shared", "-o", arch->job.required_output, arch->code_name);
    if (!options->allow_undefined)
        vec_push(arena, &arch->job.args, "--no-undefined");
    return tool_find(session, &lld_tool, &arch->job.tool, err);
}

static Strings default_libraries(Arena *arena, const Arch *arch)
{
    (void)arch;
    return strings_of(arena, "/usr/lib/clc/amdgcn-amd-amdhsa.bc");
}

const Target amdgcn_target = {
    .default_triple = "amdgcn-amd-amdhsa",
    .triples = (const char *const[]){ "amdgcn", "amdgcn-*", NULL },
    .arch_prefix = "gfx",
    .code_extension = ".o",
    .binary_extension = ".hsaco",
    .binary_kind = IMAGE_KIND_OBJECT,
    .emits_for_each_arch = true,
    .provides = provides,
    .plan_arch = plan_arch,
    .default_libraries = default_libraries,
};
