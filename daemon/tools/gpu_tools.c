#include "daemon/tools/gpu_tools.h"

const ToolKind gpu_clang_tool = { .name = "clang for GPUs" };
const ToolKind fatbinary_tool = { .name = "fatbinary" };
const ToolKind gpu_lld_tool = { .name = "lld" };
const ToolKind gpu_bundler_tool = { .name = "clang-offload-bundler for GPUs" };

const ToolKind *gpu_tool_named(const char *name)
{
    static const ToolKind *const kinds[] = { &gpu_clang_tool, &fatbinary_tool, &gpu_lld_tool,
                                             &gpu_bundler_tool };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(kinds[i]->name, name))
            return kinds[i];
    return NULL;
}
