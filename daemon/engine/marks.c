#include "daemon/engine/marks.h"

#include "daemon/engine/known_marks.h"

/* Like every function here, it returns a description of an unknown mark, or NULL. */
static const char *judge(const MarkSearch *search, MarkKind kind, const char *text)
{
    if (mark_is_known(kind, text))
        return NULL;
    int size = (int)strlen(text) - text_ends_with(text, "=");
    return text_format(search->ir->arena, "%s '%.*s'", mark_kind_name(kind), size, text);
}

static const char *in_attribute(MarkSearch *search, LLVMAttributeRef attribute)
{
    Arena *arena = search->ir->arena;
    Bytes key = { (const char *)&attribute, sizeof(LLVMAttributeRef) };
    /* LLVM's own attributes mean the same to its back end as to the translator. */
    if (!LLVMIsStringAttribute(attribute) || map_find(&search->known_attributes, key))
        return NULL;
    unsigned name_size, value_size;
    const char *name = LLVMGetStringAttributeKind(attribute, &name_size);
    const char *value = LLVMGetStringAttributeValue(attribute, &value_size);
    const char *text =
        text_format(arena, "%.*s=%.*s", (int)name_size, name, (int)value_size, value ? value : "");
    const char *unknown = judge(search, MARK_ATTRIBUTE, text);
    if (!unknown)
        map_set(&search->known_attributes,
                (Bytes){ arena_copy(arena, key.data, key.size), key.size }, search);
    return unknown;
}

/* `holder` is a function or a call. */
static const char *in_attributes_at(MarkSearch *search, LLVMValueRef holder,
                                    LLVMAttributeIndex index)
{
    bool is_call = LLVMIsACallInst(holder);
    unsigned count = is_call ? LLVMGetCallSiteAttributeCount(holder, index)
                             : LLVMGetAttributeCountAtIndex(holder, index);
    if (!count)
        return NULL;
    LOCAL_ARENA(arena);
    LLVMAttributeRef *attributes = arena_array(arena, LLVMAttributeRef, count);
    if (is_call)
        LLVMGetCallSiteAttributes(holder, index, attributes);
    else
        LLVMGetAttributesAtIndex(holder, index, attributes);
    const char *unknown = NULL;
    for (unsigned i = 0; !unknown && i < count; i++)
        unknown = in_attribute(search, attributes[i]);
    return unknown;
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

static const char *in_loop(const MarkSearch *search, LLVMMetadataRef loop)
{
    LOCAL_ARENA(arena);
    Values hints = ir_node_operands(arena, LLVMMetadataAsValue(search->ir->context, loop));
    const char *unknown = NULL;
    vec_each (hint, &hints) {
        const char *name = ir_node_name(arena, *hint);
        if (name && !unknown)
            unknown = judge(search, MARK_LOOP_HINT, name);
    }
    return unknown;
}

static const char *in_metadata(MarkSearch *search, LLVMValueRef holder, MarkKind kind)
{
    size_t count;
    LLVMValueMetadataEntry *entries =
        LLVMIsAInstruction(holder) ? LLVMInstructionGetAllMetadataOtherThanDebugLoc(holder, &count)
                                   : LLVMGlobalCopyAllMetadata(holder, &count);
    const char *unknown = NULL;
    for (unsigned i = 0; !unknown && i < count; i++) {
        const char *name = kind_name(search, LLVMValueMetadataEntriesGetKind(entries, i));
        if (text_equal(name, "llvm.loop"))
            unknown = in_loop(search, LLVMValueMetadataEntriesGetMetadata(entries, i));
        else
            unknown = judge(search, kind, name);
    }
    LLVMDisposeValueMetadataEntries(entries);
    return unknown;
}

/* `annotation` is a call or an entry of llvm.global.annotations; its second operand is the text. */
static const char *in_annotation(const MarkSearch *search, LLVMValueRef annotation)
{
    LLVMValueRef holder = LLVMGetNumOperands(annotation) > 1 ? LLVMGetOperand(annotation, 1) : NULL;
    while (holder && LLVMIsAConstantExpr(holder))
        holder = LLVMGetOperand(holder, 0);
    LLVMValueRef content =
        holder && LLVMIsAGlobalVariable(holder) ? LLVMGetInitializer(holder) : NULL;
    if (!content || !LLVMIsAConstantDataArray(content) || !LLVMIsConstantString(content))
        return "an annotation that is no text";
    size_t size;
    const char *text = LLVMGetAsString(content, &size);
    return judge(search, MARK_ANNOTATION, arena_copy(search->ir->arena, text, size));
}

static const char *in_instruction(MarkSearch *search, LLVMValueRef instruction)
{
    static const char *const annotators[] = { "llvm.ptr.annotation.*", "llvm.var.annotation.*",
                                              "llvm.annotation.*", NULL };
    const char *unknown = NULL;
    if (LLVMHasMetadata(instruction))
        unknown = in_metadata(search, instruction, MARK_INSTRUCTION_METADATA);
    if (unknown || !LLVMIsACallInst(instruction))
        return unknown;
    if (text_matches_any(ir_name(LLVMGetCalledValue(instruction)), annotators))
        return in_annotation(search, instruction);
    return in_attributes_at(search, instruction, LLVMAttributeFunctionIndex);
}

static const char *in_function(MarkSearch *search, LLVMValueRef function)
{
    const char *unknown = in_attributes_at(search, function, LLVMAttributeFunctionIndex);
    /* Index 0 is the result, and the parameters follow. */
    for (unsigned i = 0; !unknown && i <= LLVMCountParams(function); i++)
        unknown = in_attributes_at(search, function, i);
    if (!unknown)
        unknown = in_metadata(search, function, MARK_FUNCTION_METADATA);
    ir_each_instruction (instruction, function)
        if (!unknown)
            unknown = in_instruction(search, instruction);
    if (!unknown && ir_is_kernel(function))
        return search->of_module;
    return unknown;
}

static const char *in_variable(MarkSearch *search, LLVMValueRef variable)
{
    const char *unknown = in_metadata(search, variable, MARK_VARIABLE_METADATA);
    vec_each (each, search->variables)
        for (size_t i = 0; each->variable == variable && !unknown && i < each->attributes.count;
             i++)
            unknown = judge(search, MARK_ATTRIBUTE, each->attributes.items[i]);
    return unknown;
}

static const char *in_module(const MarkSearch *search, LLVMModuleRef module)
{
    const char *unknown = NULL;
    for (LLVMNamedMDNodeRef node = LLVMGetFirstNamedMetadata(module); node && !unknown;
         node = LLVMGetNextNamedMetadata(node)) {
        size_t size;
        const char *name = LLVMGetNamedMetadataName(node, &size);
        unknown = judge(search, MARK_MODULE_METADATA, arena_copy(search->ir->arena, name, size));
    }
    LLVMValueRef list = LLVMGetNamedGlobal(module, "llvm.global.annotations");
    LLVMValueRef entries = list ? LLVMGetInitializer(list) : NULL;
    for (int i = 0; entries && !unknown && i < LLVMGetNumOperands(entries); i++)
        unknown = in_annotation(search, LLVMGetOperand(entries, (unsigned)i));
    return unknown;
}

MarkSearch marks_start(Ir *ir, LLVMModuleRef module, const AllVariableAttributes *variables)
{
    MarkSearch search = { .ir = ir, .variables = variables, .known_attributes.arena = ir->arena };
    search.of_module = in_module(&search, module);
    return search;
}

const char *marks_find_unknown(MarkSearch *search, LLVMValueRef global)
{
    if (LLVMIsAFunction(global))
        return in_function(search, global);
    return LLVMIsAGlobalVariable(global) ? in_variable(search, global) : NULL;
}
