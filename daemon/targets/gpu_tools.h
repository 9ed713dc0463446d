/* The programs with which DPC++ finishes each image for NVIDIA and AMD, beside ptxas. The launcher
 * and the nodes run them. They have no safe flags, so a shared daemon does not. */
#pragma once

#include "daemon/exec/tool_kind.h"

extern const ToolKind gpu_clang_tool;
extern const ToolKind fatbinary_tool;                 /* for NVIDIA */
extern const ToolKind gpu_lld_tool, gpu_bundler_tool; /* for AMD */

/* NULL when there is none of that name. */
const ToolKind *gpu_tool_named(const char *name);
