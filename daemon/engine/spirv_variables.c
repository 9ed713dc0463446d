#include "daemon/engine/spirv_variables.h"

enum { GLOBAL = 1, LOCAL = 3, GENERIC = 4 };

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

/* The back end fails on an undefined array or struct inside another, which is how padding comes. */
static LLVMValueRef with_zero_padding(LLVMValueRef constant)
{
    LLVMTypeRef type = LLVMTypeOf(constant);
    bool is_array = LLVMGetTypeKind(type) == LLVMArrayTypeKind;
    if (!is_array && LLVMGetTypeKind(type) != LLVMStructTypeKind)
        return constant;
    if (LLVMIsUndef(constant))
        return LLVMConstNull(type);
    unsigned count = (unsigned)LLVMGetNumOperands(constant);
    if (!count)
        return constant;
    LOCAL_ARENA(arena);
    LLVMValueRef *members = arena_array(arena, LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        members[i] = with_zero_padding(LLVMGetOperand(constant, i));
    if (is_array)
        return LLVMConstArray2(LLVMGetElementType(type), members, count);
    return LLVMConstNamedStruct(type, members, count);
}

/* Local memory can have no initial value. */
static void fill_padding(LLVMValueRef variable)
{
    if (LLVMIsAGlobalVariable(variable) && !LLVMIsDeclaration(variable)
        && LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) != LOCAL)
        LLVMSetInitializer(variable, with_zero_padding(LLVMGetInitializer(variable)));
}

void spirv_prepare_variables(Image *image)
{
    Values globals = ir_globals(image->arena, image->module);
    vec_each (global, &globals) {
        fill_padding(*global);
        move_to_global_memory(image, *global);
    }
}
