/* Only the roots stay visible. Aliases and unmet weak references, which devices lack, go away. */
#include "daemon/engine/passes/passes.h"
#include "proto/engine/builtins.h"

bool pass_internalise(Image *image, Error *err)
{
    (void)err;
    Values globals = ir_globals(image->arena, image->module);
    vec_each (item, &globals) {
        LLVMValueRef global = *item;
        if (LLVMIsAGlobalAlias(global))
            LLVMReplaceAllUsesWith(global, LLVMAliasGetAliasee(global));
        else if (LLVMGetLinkage(global) == LLVMExternalWeakLinkage
                 && spirv_provides(ir_name(global)))
            LLVMSetLinkage(global, LLVMExternalLinkage);
        else if (LLVMGetLinkage(global) == LLVMExternalWeakLinkage)
            LLVMReplaceAllUsesWith(global, LLVMConstNull(LLVMTypeOf(global)));
        LLVMSetVisibility(global, LLVMDefaultVisibility);
        if (!LLVMIsDeclaration(global) && !map_get(&image->is_root, ir_name(global)))
            LLVMSetLinkage(global, LLVMInternalLinkage);
    }
    return true;
}
