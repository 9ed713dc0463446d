#include "daemon/engine/spirv_prepare.h"

/* Older consumers want printf's format as a pointer to a character, not to the array. */
static void point_at_first_character(LLVMBuilderRef builder, LLVMValueRef call)
{
    LLVMValueRef format = LLVMGetOperand(call, 0);
    if (!LLVMIsAGlobalVariable(format)
        || LLVMGetTypeKind(LLVMGlobalGetValueType(format)) != LLVMArrayTypeKind)
        return;
    LLVMPositionBuilderBefore(builder, call);
    LLVMValueRef zero =
        LLVMConstNull(LLVMInt64TypeInContext(LLVMGetTypeContext(LLVMTypeOf(format))));
    /* The builder would fold the address of a constant away, so it is built on a stand-in. */
    LLVMValueRef stand_in = LLVMBuildFreeze(builder, format, "");
    LLVMValueRef first = LLVMBuildInBoundsGEP2(builder, LLVMGlobalGetValueType(format), stand_in,
                                               (LLVMValueRef[]){ zero, zero }, 2, "");
    LLVMSetOperand(first, 0, format);
    LLVMInstructionEraseFromParent(stand_in);
    LLVMSetOperand(call, 0, first);
}

static bool is_printf(LLVMValueRef function)
{
    static const char *const names[] = { "printf", "_Z6printf*", "_Z18__spirv_ocl_printf*", NULL };
    return LLVMIsDeclaration(function) && text_matches_any(ir_name(function), names);
}

void spirv_prepare(Image *image)
{
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(image->ir->context);
    ir_each_function (function, image->module) {
        Values calls = is_printf(function) ? ir_users(image->arena, function) : (Values){ 0 };
        vec_each (call, &calls)
            if (LLVMIsACallInst(*call))
                point_at_first_character(builder, *call);
    }
    LLVMDisposeBuilder(builder);
}
