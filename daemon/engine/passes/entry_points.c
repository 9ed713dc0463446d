/* A kernel that is only referred to here belongs to another image, and becomes a plain function. */
#include "daemon/engine/passes/passes.h"

bool pass_entry_points(Image *image, Error *err)
{
    (void)err;
    ir_each_function (function, image->module) {
        if (!ir_is_kernel(function) || map_get(&image->is_root, ir_name(function)))
            continue;
        bool is_spirv = LLVMGetFunctionCallConv(function) == LLVMSPIRKERNELCallConv;
        LLVMSetFunctionCallConv(function, is_spirv ? LLVMSPIRFUNCCallConv : LLVMCCallConv);
    }
    return true;
}
