#include "daemon/engine/spirv_variables.h"

enum { PRIVATE = 0, GLOBAL = 1, GENERIC = 4 };

/* DPC++ puts some constants in the generic address space, where SPIR-V has no variables. */
static void move_to_global_memory(Image *image, LLVMValueRef variable)
{
    if (!LLVMIsAGlobalVariable(variable) || LLVMIsDeclaration(variable) || !ir_is_local(variable)
        || LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) != GENERIC)
        return;
    LLVMValueRef moved =
        LLVMAddGlobalInAddressSpace(image->module, LLVMGlobalGetValueType(variable), "", GLOBAL);
    LLVMSetInitializer(moved, LLVMGetInitializer(variable));
    LLVMSetGlobalConstant(moved, LLVMIsGlobalConstant(variable));
    LLVMSetAlignment(moved, LLVMGetAlignment(variable));
    LLVMSetLinkage(moved, LLVMInternalLinkage);
    LLVMReplaceAllUsesWith(variable, LLVMConstAddrSpaceCast(moved, LLVMTypeOf(variable)));
    LLVMDeleteGlobal(variable);
}

static bool is_array_of_bytes(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMArrayTypeKind
        && LLVMGetElementType(type) == LLVMInt8TypeInContext(LLVMGetTypeContext(type));
}

/* LLVM gives a constant address as an offset in bytes. In an initial value or a constant struct,
 * the back end takes that number for the index of a member. */
static bool is_misread_address(LLVMValueRef address)
{
    LLVMValueRef base = LLVMGetOperand(address, 0);
    while (ir_opcode(base) == LLVMAddrSpaceCast)
        base = LLVMGetOperand(base, 0);
    if (!LLVMIsAGlobalVariable(base))
        return true;
    LLVMTypeRef stepped = LLVMGetGEPSourceElementType(address),
                whole = LLVMGlobalGetValueType(base);
    bool is_into_text = is_array_of_bytes(whole) && stepped == LLVMGetElementType(whole);
    return stepped != whole && !is_into_text;
}

static bool holds_misread_address(LLVMValueRef constant)
{
    if (LLVMIsAGlobalValue(constant))
        return false;
    if (ir_opcode(constant) == LLVMGetElementPtr && is_misread_address(constant))
        return true;
    for (int i = 0; i < LLVMGetNumOperands(constant); i++)
        if (holds_misread_address(LLVMGetOperand(constant, (unsigned)i)))
            return true;
    return false;
}

static bool check_constant(LLVMValueRef constant, Error *err)
{
    if (holds_misread_address(constant))
        return fail(err, ERR_INPUT,
                    "LLVM's back end cannot write a constant that points inside a variable");
    return true;
}

static bool check_variable(LLVMValueRef variable, Error *err)
{
    LLVMValueRef value = LLVMGetInitializer(variable);
    if (!value || text_starts_with(ir_name(variable), "llvm."))
        return true;
    /* Each function would get a copy of its own. */
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == PRIVATE
        && !LLVMIsGlobalConstant(variable))
        return fail(err, ERR_INPUT, "SPIR-V has no place for a global variable in private memory");
    return check_constant(value, err);
}

static bool check_constant_operands(LLVMValueRef function, Error *err)
{
    ir_each_instruction (instruction, function)
        for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
            LLVMValueRef operand = LLVMGetOperand(instruction, (unsigned)i);
            bool is_composite = LLVMIsAConstantStruct(operand) || LLVMIsAConstantArray(operand)
                             || LLVMIsAConstantVector(operand);
            if (is_composite && !check_constant(operand, err))
                return false;
        }
    return true;
}

bool spirv_prepare_variables(Image *image, Error *err)
{
    Values globals = ir_globals(image->arena, image->module);
    vec_each (global, &globals)
        if (LLVMIsAGlobalVariable(*global) && !check_variable(*global, err))
            return false;
    ir_each_function (function, image->module)
        if (!check_constant_operands(function, err))
            return false;
    vec_each (global, &globals)
        move_to_global_memory(image, *global);
    return true;
}
