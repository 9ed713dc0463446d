/* DPC++ marks a division or square root that may be inexact with an intrinsic of its own. The
 * ordinary operations have that accuracy on these devices. */
#include "daemon/engine/post_link/steps.h"

static LLVMValueRef build_square_root(Image *image, LLVMBuilderRef builder, LLVMValueRef value)
{
    static const char name[] = "llvm.sqrt";
    LLVMTypeRef type = LLVMTypeOf(value);
    LLVMValueRef root = LLVMGetIntrinsicDeclaration(
        image->module, LLVMLookupIntrinsicID(name, sizeof name - 1), &type, 1);
    return LLVMBuildCall2(builder, LLVMGlobalGetValueType(root), root, &value, 1, "");
}

void step_accuracy_builtins(Image *image)
{
    AUTO_BUILDER builder = LLVMCreateBuilderInContext(image->ir->context);
    ir_each_function (function, image->module) {
        const char *operation = text_after(ir_name(function), "llvm.fpbuiltin.");
        if (!operation)
            continue;
        Values calls = ir_calls(image->arena, function);
        vec_each (call, &calls) {
            LLVMPositionBuilderBefore(builder, *call);
            LLVMValueRef first = LLVMGetOperand(*call, 0);
            LLVMValueRef result;
            if (text_starts_with(operation, "fdiv."))
                result = LLVMBuildFDiv(builder, first, LLVMGetOperand(*call, 1), "");
            else
                result = build_square_root(image, builder, first);
            if (LLVMIsAInstruction(result))
                LLVMSetFastMathFlags(result, LLVMGetFastMathFlags(*call));
            ir_replace(*call, result);
        }
    }
}
