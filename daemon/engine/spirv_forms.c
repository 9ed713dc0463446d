/* A form holds what the back end's choice of code depends on, and leaves out what it only copies,
 * such as numbers and flags. One instruction has several forms, so that the list of
 * tested ones is a sum and not a product: a load has one for its type and one for its memory.
 * Whatever has no case of its own here still gets a form, which then matches no tested one. */
#include "daemon/engine/spirv_forms.h"

#include "proto/engine/builtins.h"

#include <stdarg.h>
#include <stdio.h>

Forms forms_start(Arena *arena)
{
    return (Forms){ .arena = arena, .texts.arena = arena, .visited.arena = arena };
}

PRINTF_LIKE(2) static void add(Forms *forms, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (map_get(&forms->texts, text))
        return;
    const char *form = text_copy(forms->arena, text);
    map_put(&forms->texts, form, forms);
    vec_push(forms->arena, &forms->found, form);
}

/* Types. */

static const char *class_of(Forms *forms, LLVMTypeRef type);

static const char *describe_struct(Forms *forms, LLVMTypeRef type)
{
    if (LLVMIsOpaqueStruct(type))
        return "opaque";
    unsigned count = LLVMCountStructElementTypes(type);
    if (!count)
        add(forms, "empty struct");
    if (LLVMIsPackedStruct(type))
        add(forms, "packed struct");
    for (unsigned i = 0; i < count; i++)
        add(forms, "member %s", class_of(forms, LLVMStructGetTypeAtIndex(type, i)));
    return "struct";
}

/* Returns the type's class, and adds forms for what the class leaves out. */
static const char *describe_type(Forms *forms, LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(type)) {
    case LLVMHalfTypeKind:
        return "f16";
    case LLVMBFloatTypeKind:
        return "bf16";
    case LLVMFloatTypeKind:
        return "f32";
    case LLVMDoubleTypeKind:
        return "f64";
    case LLVMPointerTypeKind:
        return text_format(forms->arena, "p%u", LLVMGetPointerAddressSpace(type));
    case LLVMVectorTypeKind:
        add(forms, "vector of %u", LLVMGetVectorSize(type));
        return text_format(forms->arena, "vN%s", class_of(forms, LLVMGetElementType(type)));
    case LLVMArrayTypeKind:
        if (!LLVMGetArrayLength2(type))
            add(forms, "empty array");
        add(forms, "member %s", class_of(forms, LLVMGetElementType(type)));
        return "array";
    case LLVMStructTypeKind:
        return describe_struct(forms, type);
    case LLVMTargetExtTypeKind:
        return LLVMGetTargetExtTypeName(type);
    default:
        return ir_take_message(forms->arena, LLVMPrintTypeToString(type));
    }
}

static const char *class_of(Forms *forms, LLVMTypeRef type)
{
    const char *class = map_find_address(&forms->visited, type);
    if (class)
        return class;
    class = describe_type(forms, type);
    map_set_address(&forms->visited, type, (void *)class);
    return class;
}

static const char *class_of_value(Forms *forms, LLVMValueRef value)
{
    return class_of(forms, LLVMTypeOf(value));
}

static const char *class_of_operand(Forms *forms, LLVMValueRef user, unsigned position)
{
    return class_of_value(forms, LLVMGetOperand(user, position));
}

/* Names. */

/* clang-format off */
static const char *const opcodes[] = {
    [LLVMRet] = "ret", [LLVMBr] = "br", [LLVMSwitch] = "switch", [LLVMFNeg] = "fneg",
    [LLVMAdd] = "add", [LLVMFAdd] = "fadd", [LLVMSub] = "sub", [LLVMFSub] = "fsub",
    [LLVMMul] = "mul", [LLVMFMul] = "fmul", [LLVMUDiv] = "udiv", [LLVMSDiv] = "sdiv",
    [LLVMFDiv] = "fdiv", [LLVMURem] = "urem", [LLVMSRem] = "srem", [LLVMFRem] = "frem",
    [LLVMShl] = "shl", [LLVMLShr] = "lshr", [LLVMAShr] = "ashr", [LLVMAnd] = "and", [LLVMOr] = "or",
    [LLVMXor] = "xor", [LLVMAlloca] = "alloca", [LLVMLoad] = "load", [LLVMStore] = "store",
    [LLVMGetElementPtr] = "getelementptr", [LLVMTrunc] = "trunc", [LLVMZExt] = "zext",
    [LLVMSExt] = "sext", [LLVMFPToUI] = "fptoui", [LLVMFPToSI] = "fptosi", [LLVMUIToFP] = "uitofp",
    [LLVMSIToFP] = "sitofp", [LLVMFPTrunc] = "fptrunc", [LLVMFPExt] = "fpext",
    [LLVMPtrToInt] = "ptrtoint", [LLVMIntToPtr] = "inttoptr", [LLVMBitCast] = "bitcast",
    [LLVMAddrSpaceCast] = "addrspacecast", [LLVMPHI] = "phi", [LLVMSelect] = "select",
    [LLVMExtractElement] = "extractelement", [LLVMInsertElement] = "insertelement",
    [LLVMShuffleVector] = "shufflevector", [LLVMExtractValue] = "extractvalue",
    [LLVMInsertValue] = "insertvalue", [LLVMFreeze] = "freeze", [LLVMFence] = "fence",
    [LLVMAtomicCmpXchg] = "cmpxchg", [LLVMVAArg] = "va_arg", [LLVMInvoke] = "invoke",
    [LLVMIndirectBr] = "indirectbr",
};
static const char *const integer_predicates[] = {
    [LLVMIntEQ] = "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"
};
static const char *const float_predicates[] = {
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
    "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"
};
static const char *const atomic_operations[] = {
    "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin",
    "fadd", "fsub", "fmax", "fmin"
};
/* clang-format on */

static const char *name_in(Forms *forms, const char *const *names, size_t count, unsigned number)
{
    if (number < count && names[number])
        return names[number];
    return text_format(forms->arena, "operation %u", number);
}

#define NAME_IN(forms, names, number) name_in(forms, names, COUNT_OF(names), number)

static const char *opcode_of(Forms *forms, LLVMValueRef value)
{
    return NAME_IN(forms, opcodes, ir_opcode(value));
}

static void add_alignment(Forms *forms, const char *what, LLVMValueRef value)
{
    if (LLVMGetAlignment(value))
        add(forms, "%s aligned to %u", what, LLVMGetAlignment(value));
}

/* Constants. */

/* Whether the address counts single bytes from the start of an array of them, such as a text. */
static bool steps_through_bytes(LLVMValueRef address)
{
    LLVMValueRef base = LLVMGetOperand(address, 0);
    while (ir_opcode(base) == LLVMAddrSpaceCast)
        base = LLVMGetOperand(base, 0);
    if (!LLVMIsAGlobalVariable(base))
        return false;
    LLVMTypeRef whole = LLVMGlobalGetValueType(base);
    LLVMTypeRef byte = LLVMInt8TypeInContext(LLVMGetTypeContext(whole));
    return LLVMGetTypeKind(whole) == LLVMArrayTypeKind && LLVMGetElementType(whole) == byte
        && LLVMGetGEPSourceElementType(address) == byte;
}

static const char *kind_of_constant(Forms *forms, LLVMValueRef constant)
{
    if (LLVMIsAFunction(constant))
        return "function";
    if (LLVMIsAGlobalValue(constant))
        return "address";
    if (ir_opcode(constant) == LLVMGetElementPtr && steps_through_bytes(constant))
        return "address inside a text";
    if (LLVMIsAConstantExpr(constant))
        return text_format(forms->arena, "constant %s", opcode_of(forms, constant));
    if (LLVMIsPoison(constant))
        return "poison";
    if (LLVMIsUndef(constant))
        return "undef";
    return LLVMIsNull(constant) ? "zero" : "constant";
}

/* `place` is "" for an instruction's operand. */
static void add_constant(Forms *forms, LLVMValueRef constant, const char *place)
{
    add(forms, "%s %s%s", kind_of_constant(forms, constant), class_of_value(forms, constant),
        place);
    if (LLVMIsAGlobalValue(constant)) {
        forms_add_global(forms, constant);
        return;
    }
    if (ir_opcode(constant) == LLVMGetElementPtr)
        class_of(forms, LLVMGetGEPSourceElementType(constant));
    if (!*place && !LLVMIsAConstantExpr(constant))
        place = LLVMIsAConstantVector(constant) ? " in a vector" : " in an aggregate";
    /* The members of such an array are no operands, and one stands for all. */
    if (LLVMIsAConstantDataArray(constant))
        add(forms, "constant %s%s", class_of(forms, LLVMGetElementType(LLVMTypeOf(constant))),
            place);
    for (int i = 0; i < LLVMGetNumOperands(constant); i++)
        add_constant(forms, LLVMGetOperand(constant, (unsigned)i), place);
}

/* Globals. */

static void add_variable(Forms *forms, LLVMValueRef variable)
{
    const char *name = ir_name(variable), *memory = class_of_value(forms, variable);
    LLVMValueRef value = LLVMGetInitializer(variable);
    if (text_starts_with(name, "__spirv_")) {
        add(forms, "%s", name);
        return;
    }
    if (LLVMIsThreadLocal(variable))
        add(forms, "thread-local variable");
    add(forms, "%s variable of %s", LLVMIsGlobalConstant(variable) ? "read-only" : "mutable",
        memory);
    add(forms, "member %s", class_of(forms, LLVMGlobalGetValueType(variable)));
    add_alignment(forms, "variable", variable);
    if (value)
        add_constant(forms, value, text_format(forms->arena, " in a variable of %s", memory));
}

static void add_signature(Forms *forms, LLVMValueRef function)
{
    static const char *const attributes[] = { "byval", "sret", "byref", "inalloca",
                                              "preallocated" };
    if (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)))
        add(forms, "variable arguments");
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        const char *class = class_of_value(forms, LLVMGetParam(function, i));
        add(forms, "parameter %s", class);
        for (size_t j = 0; j < COUNT_OF(attributes); j++) {
            unsigned kind = LLVMGetEnumAttributeKindForName(attributes[j], strlen(attributes[j]));
            LLVMAttributeRef attribute = LLVMGetEnumAttributeAtIndex(function, i + 1, kind);
            if (!attribute)
                continue;
            add(forms, "parameter %s %s", attributes[j], class);
            class_of(forms, LLVMGetTypeAttributeValue(attribute));
        }
    }
}

/* The back end lowers a call of it by its name. */
static bool is_builtin(LLVMValueRef function)
{
    const char *name = ir_name(function);
    return LLVMIsDeclaration(function) && spirv_provides(name)
        && !text_starts_with(name, "__devicelib_");
}

static bool is_intrinsic(LLVMValueRef global)
{
    return text_starts_with(ir_name(global), "llvm.");
}

void forms_add_global(Forms *forms, LLVMValueRef global)
{
    if (map_find_address(&forms->visited, global) || is_intrinsic(global))
        return;
    map_set_address(&forms->visited, global, forms);
    if (LLVMIsAGlobalVariable(global))
        add_variable(forms, global);
    else if (!LLVMIsAFunction(global))
        add(forms, "alias");
    else if (!is_builtin(global))
        add_signature(forms, global);
}

/* Calls. */

/* OpenCL has the length of a vector in some names, such as convert_int4_sat and vload4. */
static const char *without_length(Arena *arena, const char *name)
{
    static const char digits[] = "0123456789";
    static const char *const with_length[] = { "convert_*", "vload*", "vstore*", NULL };
    const char *length = strpbrk(name, digits);
    if (!length || !text_matches_any(name, with_length))
        return name;
    return text_format(arena, "%.*sN%s", (int)(length - name), name,
                       length + strspn(length, digits));
}

/* The name without its mangling, and without the result type that "_Rint4" adds to some. */
static const char *builtin_name(Arena *arena, const char *symbol)
{
    const char *mangled = text_after(symbol, "_Z");
    char *start = NULL;
    size_t size = mangled ? strtoul(mangled, &start, 10) : 0;
    const char *name = mangled ? arena_copy(arena, start, size) : symbol;
    const char *type = strstr(name, "_R");
    if (!type)
        return without_length(arena, name);
    return text_format(arena, "%.*s%s", (int)(type - name), name, strchrnul(type + 1, '_'));
}

static void add_builtin(Forms *forms, LLVMValueRef call)
{
    LOCAL_ARENA(arena);
    bool has_vectors = ir_is_vector(LLVMTypeOf(call));
    class_of_value(forms, call);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        has_vectors |= ir_is_vector(LLVMTypeOf(LLVMGetOperand(call, i)));
    const char *name = builtin_name(arena, ir_name(LLVMGetCalledValue(call)));
    bool converts_integers = text_starts_with(name, "convert_") && LLVMGetNumArgOperands(call)
                          && strchr(class_of_operand(forms, call, 0), 'i');
    add(forms, "%s%s%s", name, converts_integers ? " of integers" : "",
        has_vectors ? " on vectors" : "");
}

/* Its name holds its types, so only the lengths of vectors are taken out. */
static void add_intrinsic(Forms *forms, LLVMValueRef call)
{
    LOCAL_ARENA(arena);
    Strings parts = text_split(arena, ir_name(LLVMGetCalledValue(call)), ".");
    vec_each (part, &parts) {
        size_t digits = **part == 'v' ? strspn(*part + 1, "0123456789") : 0;
        if (digits)
            *part = text_format(arena, "vN%s", *part + 1 + digits);
    }
    class_of_value(forms, call);
    bool has_variable_size =
        LLVMIsAMemIntrinsic(call) && !LLVMIsAConstantInt(LLVMGetOperand(call, 2));
    add(forms, "%s%s", strings_join(arena, &parts, "."),
        has_variable_size ? " of variable size" : "");
}

static void add_call(Forms *forms, LLVMValueRef call)
{
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (LLVMGetNumOperandBundles(call) && !text_equal(ir_name(callee), "llvm.assume"))
        add(forms, "call with an operand bundle");
    if (LLVMIsAInlineAsm(callee)) {
        add(forms, "inline assembly");
    } else if (!LLVMIsAFunction(callee)) {
        add(forms, "call through a function pointer");
    } else if (is_intrinsic(callee)) {
        add_intrinsic(forms, call);
    } else if (is_builtin(callee)) {
        add_builtin(forms, call);
    } else {
        add(forms, "call %s", class_of_value(forms, call));
        forms_add_global(forms, callee);
    }
}

/* Other instructions. */

static void add_access(Forms *forms, LLVMValueRef access, LLVMValueRef value, unsigned address)
{
    const char *opcode = opcode_of(forms, access);
    bool is_atomic = LLVMGetOrdering(access) != LLVMAtomicOrderingNotAtomic;
    add(forms, "%s%s %s", opcode, is_atomic ? " atomic" : "", class_of_value(forms, value));
    add(forms, "%s%s through %s", opcode, LLVMGetVolatile(access) ? " volatile" : "",
        class_of_operand(forms, access, address));
    add_alignment(forms, opcode, access);
}

static void add_alloca(Forms *forms, LLVMValueRef alloca)
{
    LLVMValueRef count = LLVMGetOperand(alloca, 0);
    LLVMBasicBlockRef block = LLVMGetInstructionParent(alloca);
    add(forms, "alloca in %s", class_of_value(forms, alloca));
    add(forms, "member %s", class_of(forms, LLVMGetAllocatedType(alloca)));
    add_alignment(forms, "alloca", alloca);
    if (!LLVMIsAConstantInt(count) || LLVMConstIntGetZExtValue(count) != 1)
        add(forms, "alloca with a count");
    if (block != LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block)))
        add(forms, "alloca in a later block");
}

static void add_address(Forms *forms, LLVMValueRef address)
{
    add(forms, "getelementptr %s", class_of_value(forms, address));
    add(forms, "member %s", class_of(forms, LLVMGetGEPSourceElementType(address)));
    for (int i = 1; i < LLVMGetNumOperands(address); i++)
        add(forms, "getelementptr by %s", class_of_operand(forms, address, (unsigned)i));
}

static void add_lane_access(Forms *forms, LLVMValueRef access, unsigned index)
{
    const char *opcode = opcode_of(forms, access);
    add(forms, "%s %s", opcode, class_of_operand(forms, access, 0));
    add(forms, "%s at %s %s", opcode,
        LLVMIsAConstantInt(LLVMGetOperand(access, index)) ? "constant" : "variable",
        class_of_operand(forms, access, index));
}

static void add_member_access(Forms *forms, LLVMValueRef access, LLVMValueRef member)
{
    const char *opcode = opcode_of(forms, access);
    add(forms, "%s %s", opcode, class_of_value(forms, member));
    add(forms, "%s in %s%s", opcode, LLVMGetNumIndices(access) > 1 ? "nested " : "",
        class_of_operand(forms, access, 0));
}

static void add_operation(Forms *forms, LLVMValueRef instruction)
{
    const char *result = class_of_value(forms, instruction);
    LLVMValueRef first = LLVMGetNumOperands(instruction) ? LLVMGetOperand(instruction, 0) : NULL;
    const char *source = first ? class_of_value(forms, first) : "void";
    switch (ir_opcode(instruction)) {
    case LLVMUnreachable: /* no correct program gets there */
        break;
    case LLVMCall:
        add_call(forms, instruction);
        break;
    case LLVMLoad:
        add_access(forms, instruction, instruction, 0);
        break;
    case LLVMStore:
        add_access(forms, instruction, first, 1);
        break;
    case LLVMAtomicRMW:
        add(forms, "atomicrmw %s %s",
            NAME_IN(forms, atomic_operations, LLVMGetAtomicRMWBinOp(instruction)), result);
        add(forms, "atomicrmw through %s", source);
        break;
    case LLVMAtomicCmpXchg:
        add(forms, "cmpxchg %s", class_of_operand(forms, instruction, 1));
        add(forms, "cmpxchg through %s", source);
        break;
    case LLVMAlloca:
        add_alloca(forms, instruction);
        break;
    case LLVMGetElementPtr:
        add_address(forms, instruction);
        break;
    case LLVMICmp:
        add(forms, "icmp %s %s",
            NAME_IN(forms, integer_predicates, LLVMGetICmpPredicate(instruction)), source);
        break;
    case LLVMFCmp:
        add(forms, "fcmp %s %s",
            NAME_IN(forms, float_predicates, LLVMGetFCmpPredicate(instruction)), source);
        break;
    case LLVMSelect:
        add(forms, "select %s by %s", result, source);
        break;
    case LLVMExtractElement:
        add_lane_access(forms, instruction, 1);
        break;
    case LLVMInsertElement:
        add_lane_access(forms, instruction, 2);
        break;
    case LLVMExtractValue:
        add_member_access(forms, instruction, instruction);
        break;
    case LLVMInsertValue:
        add_member_access(forms, instruction, LLVMGetOperand(instruction, 1));
        break;
    case LLVMRet:
    case LLVMBr:
    case LLVMSwitch:
        add(forms, "%s %s", opcode_of(forms, instruction), source);
        break;
    default:
        if (LLVMIsACastInst(instruction))
            add(forms, "%s %s to %s", opcode_of(forms, instruction), source, result);
        else
            add(forms, "%s %s", opcode_of(forms, instruction), result);
    }
}

void forms_add_instruction(Forms *forms, LLVMValueRef instruction)
{
    add_operation(forms, instruction);
    int count = LLVMIsACallInst(instruction) ? (int)LLVMGetNumArgOperands(instruction)
                                             : LLVMGetNumOperands(instruction);
    for (int i = 0; i < count; i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, (unsigned)i);
        class_of_value(forms, operand);
        if (LLVMIsAConstant(operand))
            add_constant(forms, operand, "");
    }
}
