#include "daemon/targets/aot_tools.h"

#include "base/files.h"
#include "daemon/exec/tool_scan.h"

/* Under the new offload driver, clang itself starts the linker for AMD. */
static void scan_lld(ToolScan *scan, const char *tool_path)
{
    static const char *const used[] = { "lld", "ld.lld", NULL };
    scan_add_matching(scan, path_directory(scan->arena, tool_path), used);
}

const ToolKind gpu_clang_tool = { .name = "clang for GPUs", .scan_data = scan_lld };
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

const ActionKind aot_action = {
    .name = "aot",
    .work = WORK_DEVICE,
    .estimate = ESTIMATE_AS_AOT,
    .is_shared = true,
    .may_run_on_node = true,
    .shows_progress = true,
    .built = COUNTER_AOT_BUILT,
    .reused = COUNTER_AOT_REUSED,
};

static void scan_ocloc_data(ToolScan *scan, const char *tool_path)
{
    (void)tool_path;
    scan_add_file(scan, "/tmp/IntelIGC/debugFlags/Options.txt");
}

const ToolKind ocloc_tool = {
    .name = "ocloc",
    .needed_for = "AOT for Intel GPUs",
    .how_to_get =
        "it comes with Intel's compute runtime: the package intel-opencl-icd or intel-ocloc",
    .usual_variables = (const char *const[]){ "IGC_*", NULL },
    .opened_libraries =
        (const char *const[]){ "libigc.so.1", "libigc.so.2", "libigdfcl.so.1", "libigdfcl.so.2",
                               "libiga64.so.1", "libiga64.so.2", "libocloc_legacy1.so", NULL },
    .scan_data = scan_ocloc_data,
    .safe_flags = (const char *const[]){ "-output", "-file", "-output_no_suffix", "-spirv_input",
                                         "-device", "-device_options", "-options", "-q",
                                         "-exclude_ir", SAFE_OPENCL_OPTIONS, NULL },
    .compiles_source = true,
    .is_single_program = true,
};

static void scan_driver(ToolScan *scan, const char *tool_path, const char *library)
{
    static const char *const data[] = {
        "cl.cfg", "*.rtl", "cllibrary*.o", "libocl_svml*", "libcommon_clang.so*", NULL
    };
    scan_add_library(scan, tool_path, library);
    const char *found = NULL;
    vec_each (file, &scan->files)
        if (text_equal(path_base(file->path), path_base(library)))
            found = file->path;
    if (found)
        scan_add_matching(scan, path_directory(scan->arena, found), data);
}

/* `place` is a directory of .icd files, one such file, or a driver itself. */
static void scan_vendors(ToolScan *scan, const char *tool_path, const char *place)
{
    Arena *arena = scan->arena;
    scan_watch(scan, place);
    Strings names = directory_list(arena, place);
    vec_each (name, &names)
        if (text_ends_with(*name, ".icd"))
            scan_vendors(scan, tool_path, path_join(arena, place, *name));
    Bytes content;
    if (text_ends_with(place, ".icd") && file_read(place, arena, 4096, &content)) {
        Strings lines = text_split(arena, content.data, "\r\n");
        if (lines.count)
            scan_driver(scan, tool_path, lines.items[0]);
    } else if (strstr(path_base(place), ".so")) {
        scan_driver(scan, tool_path, place);
    }
}

/* opencl-aot is a thin program: the compiler is whichever driver the OpenCL loader finds. */
static void scan_opencl_drivers(ToolScan *scan, const char *tool_path)
{
    Arena *arena = scan->arena;
    Strings places = text_split(arena, strings_lookup(scan->env, "OCL_ICD_FILENAMES"), ":");
    const char *vendors = strings_lookup(scan->env, "OCL_ICD_VENDORS");
    const char *vendor_path = strings_lookup(scan->env, "OPENCL_VENDOR_PATH");
    Strings directories = strings_of(arena, "/etc/OpenCL/vendors");
    if (vendor_path)
        vec_push(arena, &directories, vendor_path);
    vec_each (file, &scan->files)
        if (text_starts_with(path_base(file->path), "libOpenCL.so"))
            vec_push(arena, &directories,
                     path_join(arena, path_directory(arena, file->path), "../etc/OpenCL/vendors"));
    vec_each (directory, &directories)
        strings_add_once(arena, &places, path_join(arena, *directory, vendors ? vendors : ""));
    if (vendors && *vendors)
        strings_add_once(arena, &places, vendors);
    vec_each (place, &places)
        scan_vendors(scan, tool_path, *place);
}

const ToolKind opencl_aot_tool = {
    .name = "opencl-aot",
    .needed_for = "AOT for CPUs",
    .how_to_get = "it comes with Intel's DPC++ compiler, and needs Intel's OpenCL CPU runtime: "
                  "conda-forge has dpcpp_linux-64 and intel-opencl-rt",
    .finder_variables =
        (const char *const[]){ "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", NULL },
    .usual_variables =
        (const char *const[]){ "CL_CONFIG_*", "OPENCL_PROGRAM_COMPILE_OPTIONS", NULL },
    .scan_data = scan_opencl_drivers,
    .uses_host_cpu = opencl_aot_uses_host_cpu,
    .safe_flags = (const char *const[]){ "-o", "-o=*", "--device=cpu", "-march=*", "--march=*",
                                         "--bo=-cl-*", SAFE_OPENCL_OPTIONS, NULL },
    .compiles_source = true,
    .is_single_program = true,
};

bool opencl_aot_uses_host_cpu(const Strings *args)
{
    static const char *const march[] = { "-march", "--march", "-march=*", "--march=*", NULL };
    return !strings_find_match(args, march);
}

const ToolKind ptxas_tool = {
    .name = "ptxas",
    .needed_for = "NVIDIA GPUs",
    .how_to_get =
        "it comes with the CUDA toolkit: conda-forge has cuda-nvcc-tools and cuda-nvvm-impl",
    .safe_flags = (const char *const[]){ "-arch", "-o", NULL },
    .is_single_program = true,
};

const ToolKind lld_tool = {
    .name = "ld.lld",
    .other_name = "ld.lld-22",
    .needed_for = "AMD GPUs",
    .how_to_get = "it comes with LLVM: Debian has lld-22, and conda-forge has lld",
};

const ToolKind *const aot_tools[] = { &ocloc_tool, &opencl_aot_tool, &ptxas_tool, &lld_tool, NULL };

const ToolKind *aot_tool_named(const char *name)
{
    for (const ToolKind *const *kind = aot_tools; *kind; kind++)
        if (text_equal((*kind)->name, name))
            return *kind;
    return NULL;
}
