/* LLVM's SPIR-V back end does not take everything that DPC++ emits. Each rewrite here replaces
 * one such construct by one of the same meaning. */
#include "daemon/engine/spirv_prepare.h"

#include "daemon/engine/spirv_atomics.h"
#include "daemon/engine/spirv_floats.h"
#include "daemon/engine/spirv_intrinsics.h"
#include "daemon/engine/spirv_loops.h"
#include "daemon/engine/spirv_printf.h"

/* DPC++ puts some constants in the generic address space, where SPIR-V has no variables. */
static void move_to_global_memory(Image *image, LLVMValueRef variable)
{
    enum { GLOBAL = 1, GENERIC = 4 };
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

bool spirv_prepare(Image *image, Error *err)
{
    (void)err;
    Values globals = ir_globals(image->arena, image->module);
    vec_each (global, &globals)
        move_to_global_memory(image, *global);
    ir_each_function (function, image->module)
        spirv_mend_memory_orders(image->arena, function);
    spirv_replace_intrinsics(image);
    spirv_printf_prepare(image);
    spirv_floats_prepare(image);
    spirv_loops_prepare(image);
    return true;
}
