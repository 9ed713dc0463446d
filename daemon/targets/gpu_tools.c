#include "daemon/targets/gpu_tools.h"

#include "base/files.h"
#include "daemon/exec/tool_scan.h"

/* Under the new offload driver, clang itself starts the linker for AMD. */
static void scan_lld(ToolScan *scan, const char *tool_path)
{
    static const char *const used[] = { "lld", "ld.lld", NULL };
    scan_add_matching(scan, path_directory(scan->arena, tool_path), used);
}

const ToolKind gpu_clang_tool = { .name = "clang for GPUs",
                                  .scan_data = scan_lld,
                                  .starts_programs = true };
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
