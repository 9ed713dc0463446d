/* Intel's AOT compilers: ocloc for GPUs, and opencl-aot for CPUs. */
#pragma once

#include "daemon/tools/tool_job.h"

extern const ToolKind ocloc_tool, opencl_aot_tool;
extern const ActionKind aot_action;

/* Without -march, opencl-aot compiles for the CPU that it runs on. */
bool opencl_aot_uses_host_cpu(const Strings *args);
