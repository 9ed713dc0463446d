/* The vendors' ahead-of-time compilers, which both linkers, the shims and the nodes run. */
#pragma once

#include "daemon/action/action.h"
#include "daemon/exec/tool_kind.h"

/* The programs with which DPC++ finishes each image for NVIDIA and AMD, beside ptxas. The
 * launcher and the nodes run them. They have no safe flags, so a shared daemon does not. */

extern const ToolKind gpu_clang_tool;
extern const ToolKind fatbinary_tool;                 /* for NVIDIA */
extern const ToolKind gpu_lld_tool, gpu_bundler_tool; /* for AMD */

/* NULL when there is none of that name. */
const ToolKind *gpu_tool_named(const char *name);

extern const ToolKind ocloc_tool;      /* for Intel's GPUs */
extern const ToolKind opencl_aot_tool; /* for CPUs */
extern const ToolKind ptxas_tool, lld_tool;
/* All of them, and then NULL. */
extern const ToolKind *const aot_tools[];

extern const ActionKind aot_action;

/* NULL when there is none of that name. */
const ToolKind *aot_tool_named(const char *name);
/* Without -march, opencl-aot compiles for the CPU that it runs on. */
bool opencl_aot_uses_host_cpu(const Strings *args);

/* Options for an OpenCL compiler that name no file. DPC++'s wrapper is given them too. */
#define SAFE_OPENCL_OPTIONS                                                                        \
    "-O*", "-g", "-w", "-cl-mad-enable", "-cl-no-signed-zeros", "-cl-opt-disable",                 \
        "-cl-fast-relaxed-math", "-cl-finite-math-only", "-cl-denorms-are-zero",                   \
        "-cl-unsafe-math-optimizations", "-cl-fp32-correctly-rounded-divide-sqrt",                 \
        "-cl-poison-unsupported-fp64-kernels", "-cl-intel-enable-auto-large-GRF-mode",             \
        "-ze-intel-enable-auto-large-GRF-mode", "-ze-opt-large-register-file", "-ze-opt-disable",  \
        "-ze-opt-level=*", "-ftarget-register-alloc-mode=*"
