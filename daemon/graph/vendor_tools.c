#include "daemon/graph/vendor_tools.h"

#include "base/files.h"
#include "daemon/exec/tool_scan.h"
#include "daemon/program/image_job.h"
#include "daemon/targets/aot_tools.h"

static void scan_objcopy_and_settings(ToolScan *scan, const char *tool_path)
{
    static const char *const used[] = { "*.cfg", "llvm-objcopy", NULL };
    scan_add_matching(scan, path_directory(scan->arena, tool_path), used);
}

static void scan_translator(ToolScan *scan, const char *tool_path)
{
    static const char *const used[] = { "llvm-spirv", NULL };
    scan_add_matching(scan, path_directory(scan->arena, tool_path), used);
}

static void scan_sycl_linker(ToolScan *scan, const char *tool_path)
{
    static const char *const used[] = { "clang-sycl-linker", NULL };
    scan_add_matching(scan, path_directory(scan->arena, tool_path), used);
}

static const ToolKind sycl_link_tool = { .name = "clang --sycl-link",
                                         .scan_data = scan_sycl_linker };

static const ActionKind step = { .name = "step",
                                 .work = WORK_DEVICE,
                                 .estimate = ESTIMATE_AS_COMPILE };
static const ActionKind gpu_emit = {
    .name = "image",
    .work = WORK_DEVICE,
    .estimate = ESTIMATE_AS_COMPILE,
    .is_shared = true,
    .may_run_on_node = true,
    .shows_progress = true,
    .built = COUNTER_IMAGES_BUILT,
    .reused = COUNTER_IMAGES_REUSED,
};
static const ActionKind packing = { .name = "packing",
                                    .work = WORK_DEVICE,
                                    .estimate = ESTIMATE_AS_COMPILE,
                                    .is_shared = true,
                                    .may_run_on_node = true };
/* These read host code too, so a host-only edit runs them. */
static const ActionKind extraction = { .name = "extraction", .work = WORK_BOOKKEEPING };

/* clang-format off */
/* A tool's name, what finds its data files, and its safe flags. */
#define TOOL(program, scan, ...) \
    &(const ToolKind){ .name = program, .scan_data = scan, .safe_flags = (const char *const[]){ __VA_ARGS__, NULL } }

const VendorTool vendor_tools[] = {
    { .tool = TOOL("clang-offload-bundler", scan_objcopy_and_settings,
           "-type=o", "-type=aoo", "-targets=*", "-input=*", "-output=*", "-outputs=*", "-unbundle",
           "-allow-missing-bundles", "-base-temp-dir=."),
      .role = JOB_UNBUNDLE, .action = &extraction },
    { .tool = TOOL("clang-offload-deps", NULL, "-targets=*", "-outputs=*"),
      .role = JOB_OTHER, .action = &extraction },
    { .tool = TOOL("spirv-to-ir-wrapper", scan_translator, "-o"),
      .role = JOB_TO_IR, .action = &step },
    { .tool = TOOL("llvm-link", NULL, "-o", "-only-needed", "--only-needed", "--suppress-warnings"),
      .role = JOB_LINK, .action = &step, .is_in_every_link = true },
    { .tool = TOOL("sycl-post-link", NULL,
           "-o", "-O*", "-split=*", "-split-esimd", "-lower-esimd", "-spec-const=*", "-device-globals",
           "-properties", "-symbols", "-emit-param-info", "-emit-exported-symbols", "-emit-imported-symbols",
           "-emit-only-kernels-as-entry-points", "-emit-kernel-names", "-emit-program-metadata",
           "-allow-device-image-dependencies", "-id-queries-range=*"),
      .role = JOB_POST_LINK, .action = &step, .is_in_every_link = true },
    { .tool = &(const ToolKind){ .name = "file-table-tform" },
      .role = JOB_TRANSFORM, .outputs = CONTENT_TABLE },
    { .tool = TOOL("llvm-spirv", NULL,
           "-o", "-spirv-max-version=*", "-spirv-debug-info-version=*", "-spirv-allow-unknown-intrinsics=*",
           "-spirv-ext=*", "-spirv-allow-extra-diexpressions"),
      .role = JOB_TO_SPIRV, .action = &image_kind, .is_in_every_link = true },
    { .tool = &ocloc_tool, .role = JOB_AOT, .action = &aot_action },
    { .tool = &opencl_aot_tool, .role = JOB_AOT, .action = &aot_action },
    { .tool = &ptxas_tool, .role = JOB_AOT, .action = &aot_action },
    { .tool = &gpu_lld_tool, .role = JOB_AOT, .action = &aot_action },
    { .tool = &fatbinary_tool, .role = JOB_PACK, .action = &packing },
    { .tool = TOOL("clang-offload-wrapper", NULL,
           "-o", "-o=*", "-host", "-host=*", "-target=*", "-kind=sycl", "-batch", "-offload-compress",
           "-offload-compression-level=*", "-offload-compression-threshold=*", "-compile-opts=*",
           "-link-opts=*", "-device", "-device_options", "-options", "-q", SAFE_OPENCL_OPTIONS),
      .role = JOB_WRAP, .inputs = CONTENT_TABLE, .outputs = CONTENT_WRAPPER_IR, .action = &step,
      .is_in_every_link = true },
    { .tool = TOOL("llc", NULL, "-o", "-O*"),
      .role = JOB_COMPILE_WRAPPER, .inputs = CONTENT_WRAPPER_IR, .action = &step },
    { .tool = TOOL("clang", scan_objcopy_and_settings, "-o", "-c", "-O*", "-g", "-w", "-fPIC", "--target=*"),
      .role = JOB_COMPILE_WRAPPER, .inputs = CONTENT_WRAPPER_IR, .action = &step, .is_in_every_link = true },
    { 0 },
};
/* clang-format on */

const VendorTool gpu_compile_job = { .tool = &gpu_clang_tool,
                                     .role = JOB_TO_GPU_CODE,
                                     .action = &gpu_emit };
const VendorTool gpu_bundle_job = { .tool = &gpu_bundler_tool,
                                    .role = JOB_PACK,
                                    .action = &packing };
const VendorTool sycl_link_job = { .tool = &sycl_link_tool,
                                   .role = JOB_OTHER,
                                   .action = &image_kind };
const VendorTool client_job = { .role = JOB_IN_CLIENT };
const VendorTool host_link_job = { .role = JOB_HOST_LINK };
const VendorTool linker_wrapper_job = { .role = JOB_HOST_LINK, .starts_device_tools = true };
const VendorTool gather_job = { .role = JOB_GATHER, .outputs = CONTENT_TABLE };

const VendorTool *vendor_tool_named(const char *program)
{
    for (const VendorTool *row = vendor_tools; row->tool; row++)
        if (text_equal(row->tool->name, program))
            return row;
    return NULL;
}
