#include "daemon/engine/marks.h"

#include "base/map.h"

/* The marks that DPC++'s IR may bear and still be linked by the engine. A mark is anything that
 * tells sycl-post-link or the SPIR-V translator what to do, beside the instructions themselves.
 *
 * Each mark here is lowered by a pass or by LLVM's back end, or may be dropped without changing
 * what a kernel computes or what the runtime is told. A comment says which. Before adding one,
 * read what sycl-post-link, the passes of SYCLLowerIR and the translator's writer do with it. */

typedef enum {
    MARK_ATTRIBUTE, /* "name=value", of a function, a parameter, a call or a variable */
    MARK_FUNCTION_METADATA,
    MARK_VARIABLE_METADATA,
    MARK_INSTRUCTION_METADATA,
    MARK_MODULE_METADATA,
    MARK_LOOP_HINT,
    MARK_ANNOTATION,
} MarkKind;

/* clang-format off */
static const char *const known_attributes[] = {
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
    [MARK_ATTRIBUTE]            = { "the attribute",  known_attributes },
    [MARK_FUNCTION_METADATA]    = { "the metadata",   function_metadata },
    [MARK_VARIABLE_METADATA]    = { "the metadata",   variable_metadata },
    [MARK_INSTRUCTION_METADATA] = { "the metadata",   instruction_metadata },
    [MARK_MODULE_METADATA]      = { "the metadata",   module_metadata },
    [MARK_LOOP_HINT]            = { "the loop hint",  loop_hints },
    [MARK_ANNOTATION]           = { "the annotation", NULL },
};
/* clang-format on */

typedef struct {
    Ir *ir;
    const AllVariableAttributes *variables;
    const char *unknown;  /* the first in what is being searched, or NULL */
    Strings kind_names;   /* of metadata, by their numbers; NULL until one is needed */
    Map known_attributes; /* by their addresses */
} MarkSearch;

/* Returns whether the mark is known. The search keeps the first that is not. */
static bool judge(MarkSearch *search, MarkKind kind, const char *text)
{
    bool is_known = kind == MARK_ANNOTATION ? !text_matches_any(text, meaningful_annotations)
                                            : text_matches_any(text, kinds[kind].known);
    if (!is_known && !search->unknown) {
        int size = (int)strlen(text) - text_ends_with(text, "=");
        search->unknown = text_format(search->ir->arena, "%s '%.*s'", kinds[kind].name, size, text);
    }
    return is_known;
}

static void search_attribute(MarkSearch *search, LLVMAttributeRef attribute)
{
    Arena *arena = search->ir->arena;
    /* LLVM's own attributes mean the same to its back end as to the translator. */
    if (!LLVMIsStringAttribute(attribute) || map_find_address(&search->known_attributes, attribute))
        return;
    unsigned name_size, value_size;
    const char *name = LLVMGetStringAttributeKind(attribute, &name_size);
    const char *value = LLVMGetStringAttributeValue(attribute, &value_size);
    const char *text =
        text_format(arena, "%.*s=%.*s", (int)name_size, name, (int)value_size, value ? value : "");
    if (judge(search, MARK_ATTRIBUTE, text))
        map_set_address(&search->known_attributes, attribute, search);
}

/* `holder` is a function or a call. */
static void search_attributes_at(MarkSearch *search, LLVMValueRef holder, LLVMAttributeIndex index)
{
    bool is_call = LLVMIsACallInst(holder);
    unsigned count = is_call ? LLVMGetCallSiteAttributeCount(holder, index)
                             : LLVMGetAttributeCountAtIndex(holder, index);
    if (!count)
        return;
    LOCAL_ARENA(arena);
    LLVMAttributeRef *attributes = arena_array(arena, LLVMAttributeRef, count);
    if (is_call)
        LLVMGetCallSiteAttributes(holder, index, attributes);
    else
        LLVMGetAttributesAtIndex(holder, index, attributes);
    for (unsigned i = 0; i < count; i++)
        search_attribute(search, attributes[i]);
}

/* The C API cannot name a kind of metadata, but it prints a variable that has been given one. */
static const char *print_kind(const Ir *ir, unsigned kind)
{
    LLVMModuleRef scratch = LLVMModuleCreateWithNameInContext("", ir->context);
    LLVMValueRef variable = LLVMAddGlobal(scratch, LLVMInt8TypeInContext(ir->context), "v");
    LLVMGlobalSetMetadata(variable, kind, LLVMMDNodeInContext2(ir->context, NULL, 0));
    const char *name = strchr(ir_text(ir->arena, scratch), '!') + 1;
    LLVMDisposeModule(scratch);
    return arena_copy(ir->arena, name, strcspn(name, " "));
}

static const char *kind_name(MarkSearch *search, unsigned kind)
{
    while (search->kind_names.count <= kind)
        vec_push(search->ir->arena, &search->kind_names, NULL);
    if (!search->kind_names.items[kind])
        search->kind_names.items[kind] = print_kind(search->ir, kind);
    return search->kind_names.items[kind];
}

static void search_loop(MarkSearch *search, LLVMMetadataRef loop)
{
    LOCAL_ARENA(arena);
    Values hints = ir_node_operands(arena, LLVMMetadataAsValue(search->ir->context, loop));
    vec_each (hint, &hints) {
        const char *name = ir_node_name(arena, *hint);
        if (name)
            judge(search, MARK_LOOP_HINT, name);
    }
}

static void search_metadata(MarkSearch *search, LLVMValueRef holder, MarkKind kind)
{
    size_t count;
    LLVMValueMetadataEntry *entries =
        LLVMIsAInstruction(holder) ? LLVMInstructionGetAllMetadataOtherThanDebugLoc(holder, &count)
                                   : LLVMGlobalCopyAllMetadata(holder, &count);
    for (unsigned i = 0; i < count; i++) {
        const char *name = kind_name(search, LLVMValueMetadataEntriesGetKind(entries, i));
        if (text_equal(name, "llvm.loop"))
            search_loop(search, LLVMValueMetadataEntriesGetMetadata(entries, i));
        else
            judge(search, kind, name);
    }
    LLVMDisposeValueMetadataEntries(entries);
}

/* `annotation` is a call or an entry of llvm.global.annotations; its second operand is the text. */
static void search_annotation(MarkSearch *search, LLVMValueRef annotation)
{
    LLVMValueRef holder = LLVMGetNumOperands(annotation) > 1 ? LLVMGetOperand(annotation, 1) : NULL;
    while (holder && LLVMIsAConstantExpr(holder))
        holder = LLVMGetOperand(holder, 0);
    LLVMValueRef content =
        holder && LLVMIsAGlobalVariable(holder) ? LLVMGetInitializer(holder) : NULL;
    if (!content || !LLVMIsAConstantDataArray(content) || !LLVMIsConstantString(content)) {
        if (!search->unknown)
            search->unknown = "an annotation that is no text";
        return;
    }
    size_t size;
    const char *text = LLVMGetAsString(content, &size);
    judge(search, MARK_ANNOTATION, arena_copy(search->ir->arena, text, size));
}

static void search_instruction(MarkSearch *search, LLVMValueRef instruction)
{
    static const char *const annotators[] = { "llvm.ptr.annotation.*", "llvm.var.annotation.*",
                                              "llvm.annotation.*", NULL };
    if (LLVMHasMetadata(instruction))
        search_metadata(search, instruction, MARK_INSTRUCTION_METADATA);
    if (!LLVMIsACallInst(instruction))
        return;
    if (text_matches_any(ir_name(LLVMGetCalledValue(instruction)), annotators))
        search_annotation(search, instruction);
    else
        search_attributes_at(search, instruction, LLVMAttributeFunctionIndex);
}

static void search_function(MarkSearch *search, LLVMValueRef function)
{
    search_attributes_at(search, function, LLVMAttributeFunctionIndex);
    /* Index 0 is the result, and the parameters follow. */
    for (unsigned i = 0; i <= LLVMCountParams(function); i++)
        search_attributes_at(search, function, i);
    search_metadata(search, function, MARK_FUNCTION_METADATA);
    ir_each_instruction (instruction, function)
        search_instruction(search, instruction);
}

static void search_variable(MarkSearch *search, LLVMValueRef variable)
{
    search_metadata(search, variable, MARK_VARIABLE_METADATA);
    vec_each (each, search->variables)
        for (size_t i = 0; each->variable == variable && i < each->attributes.count; i++)
            judge(search, MARK_ATTRIBUTE, each->attributes.items[i]);
}

static void search_module(MarkSearch *search, LLVMModuleRef module)
{
    for (LLVMNamedMDNodeRef node = LLVMGetFirstNamedMetadata(module); node;
         node = LLVMGetNextNamedMetadata(node)) {
        size_t size;
        const char *name = LLVMGetNamedMetadataName(node, &size);
        judge(search, MARK_MODULE_METADATA, arena_copy(search->ir->arena, name, size));
    }
    LLVMValueRef list = LLVMGetNamedGlobal(module, "llvm.global.annotations");
    LLVMValueRef entries = list ? LLVMGetInitializer(list) : NULL;
    for (int i = 0; entries && i < LLVMGetNumOperands(entries); i++)
        search_annotation(search, LLVMGetOperand(entries, (unsigned)i));
}

void marks_note_unknown(Ir *ir, LLVMModuleRef module, const AllVariableAttributes *variables,
                        Summary *summary)
{
    MarkSearch search = { .ir = ir, .variables = variables, .known_attributes.arena = ir->arena };
    search_module(&search, module);
    const char *of_module = search.unknown; /* it concerns all its kernels */
    if (of_module)
        summary->unknown_mark = of_module;
    Values globals = ir_globals(ir->arena, module);
    for (size_t i = 0; i < globals.count; i++) {
        Symbol *symbol = &summary->symbols.items[i];
        if (symbol->unsupported != CONSTRUCT_NONE)
            continue;
        search.unknown = NULL;
        if (LLVMIsAFunction(globals.items[i]))
            search_function(&search, globals.items[i]);
        else if (LLVMIsAGlobalVariable(globals.items[i]))
            search_variable(&search, globals.items[i]);
        if (!search.unknown && ir_is_kernel(globals.items[i]))
            search.unknown = of_module;
        if (search.unknown) {
            symbol->unsupported = CONSTRUCT_UNKNOWN_MARK;
            symbol->unknown_mark = search.unknown;
        }
    }
}
