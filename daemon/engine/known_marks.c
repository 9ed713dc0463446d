/* Each mark here is lowered by a pass or by LLVM's back end, or may be dropped without changing
 * what a kernel computes or what the runtime is told. A comment says which. Before adding one, read
 * what sycl-post-link, the passes of SYCLLowerIR and the translator's writer do with it. */
#include "daemon/engine/known_marks.h"

#include "base/text.h"

/* clang-format off */
static const char *const attributes[] = {
    /* Lowered. Division and square root have these two accuracies by default. */
    "sycl-module-id=*", "sycl-optlevel=*", "sycl-grf-size=*", "sycl-register-alloc-mode=*",
    "sycl-work-group-static=*", "sycl-implicit-local-arg=*", "sycl-unique-id=*",
    "sycl-device-global-size=*", "sycl-device-image-scope=*",
    "fpbuiltin-max-error=2.5", "fpbuiltin-max-error=3.0",
    /* The compiler has already turned these into metadata or into LLVM's own attributes. */
    "sycl-work-group-size=*", "sycl-work-group-size-hint=*", "sycl-sub-group-size=*",
    "sycl-device-has=*", "sycl-unaliased=*", "sycl-alignment=*",
    /* Only for the compiler, for the host's headers, or for FPGAs. */
    "sycl-single-task=*", "sycl-nd-range-kernel=*", "sycl-single-task-kernel=*",
    "sycl-forceinline=*", "sycl-host-access=*", "sycl-device-constant=*",
    /* The translator goes by each instruction's flags, and reads none of these. */
    "unsafe-fp-math=*", "approx-func-fp-math=*", "no-signed-zeros-fp-math=*", "no-nans-fp-math=*",
    "no-infs-fp-math=*", "no-trapping-math=*", "less-precise-fpmad=*", "denormal-fp-math=*",
    "denormal-fp-math-f32=*", "correctly-rounded-divide-sqrt-fp-math=*",
    /* For other back ends and for the optimiser. */
    "frame-pointer=*", "stack-protector-buffer-size=*", "uniform-work-group-size=*",
    "min-legal-vector-width=*", "disable-tail-calls=*", "no-jump-tables=*", "no-builtin*",
    "target-cpu=*", "target-features=*", "tune-cpu=*", "probe-stack=*", "use-soft-float=*",
    NULL
};

static const char *const function_metadata[] = {
    /* Lowered. */
    "dbg", "sycl_used_aspects", "sycl_kernel_omit_args", "reqd_work_group_size", "work_group_num_dim",
    "work_group_size_hint", "intel_reqd_sub_group_size", "vec_type_hint", "RegisterAllocMode",
    "kernel_arg_access_qual", "kernel_arg_type_qual",
    /* Descriptions of arguments, which only FPGAs and clGetKernelArgInfo use. */
    "kernel_arg_addr_space", "kernel_arg_type", "kernel_arg_base_type", "kernel_arg_name",
    "kernel_arg_accessor_ptr", "kernel_arg_buffer_location", "kernel_arg_runtime_aligned",
    "kernel_arg_exclusive_ptr", "kernel_arg_host_accessible", "kernel_arg_pipe_depth",
    "kernel_arg_pipe_io",
    /* Becomes a property that no runtime reads; the wrapper names the image's target. */
    "sycl_fixed_targets",
    /* The compiler has already acted on these. */
    "sycl_declared_aspects", "work_group_scope", "work_item_scope", "parallel_for_work_item",
    "srcloc", "prof",
    NULL
};

/* The back end writes decorations; a device global's name stands in for its own. */
static const char *const variable_metadata[] = { "dbg", "spirv.Decorations", NULL };

static const char *const instruction_metadata[] = {
    /* Lowered. */
    "dbg", "llvm.loop", "nontemporal",
    /* Promises and permissions, without which code is only more careful. */
    "tbaa", "tbaa.struct", "intel-tbaa", "alias.scope", "noalias", "range", "noundef", "nonnull",
    "align", "dereferenceable", "dereferenceable_or_null", "invariant.load",
    "llvm.access.group", "llvm.index.group", "fpmath", "prof", "unpredictable",
    /* For the compiler and for debuggers. */
    "work_item_scope", "srcloc", "annotation", "nosanitize", "DIAssignID",
    NULL
};

static const char *const module_metadata[] = {
    /* Lowered, or LLVM's own. */
    "spirv.ExecutionMode", "spirv.MemoryModel", "llvm.dbg.cu", "llvm.module.flags",
    "opencl.enable.FP_CONTRACT",
    /* They say where the module came from, or are for the compiler. */
    "spirv.Source", "spirv.Generator", "opencl.spir.version", "opencl.ocl.version",
    "opencl.cxx.version",
    "opencl.used.extensions", "opencl.used.optional.core.features", "opencl.compiler.options",
    "llvm.ident", "llvm.commandline", "llvm.linker.options", "sycl_aspects",
    "sycl_types_that_use_aspects",
    NULL
};

static const char *const loop_hints[] = {
    /* Lowered. */
    "llvm.loop.unroll.enable", "llvm.loop.unroll.full", "llvm.loop.unroll.disable",
    "llvm.loop.unroll.count",
    /* Promises. */
    "llvm.loop.mustprogress", "llvm.loop.parallel_accesses", "llvm.loop.ivdep.*",
    "llvm.loop.parallel_access_indices",
    /* The translator drops these too. */
    "llvm.loop.unroll.runtime.disable", "llvm.loop.vectorize.*", "llvm.loop.interleave.*",
    "llvm.loop.isvectorized", "llvm.loop.peeled.count", "llvm.loop.unswitch.*",
    "llvm.loop.distribute.*",
    NULL
};

/* Any other text is the user's own, and means nothing to a driver. */
static const char *const meaningful_annotations[] = { "{*", "sycl-*", "num-thread-per-eu*", NULL };

static const struct {
    const char *name;
    const char *const *known;
} kinds[] = {
    [MARK_ATTRIBUTE]            = { "the attribute",  attributes },
    [MARK_FUNCTION_METADATA]    = { "the metadata",   function_metadata },
    [MARK_VARIABLE_METADATA]    = { "the metadata",   variable_metadata },
    [MARK_INSTRUCTION_METADATA] = { "the metadata",   instruction_metadata },
    [MARK_MODULE_METADATA]      = { "the metadata",   module_metadata },
    [MARK_LOOP_HINT]            = { "the loop hint",  loop_hints },
    [MARK_ANNOTATION]           = { "the annotation", NULL },
};
/* clang-format on */

bool mark_is_known(MarkKind kind, const char *text)
{
    if (kind == MARK_ANNOTATION)
        return !text_matches_any(text, meaningful_annotations);
    return text_matches_any(text, kinds[kind].known);
}

const char *mark_kind_name(MarkKind kind)
{
    return kinds[kind].name;
}
