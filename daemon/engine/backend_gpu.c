/* NVIDIA's PTX and AMD's machine code. Nothing optimises these later, so it happens here. */
#include "daemon/engine/backend_row.h"

/* The link's -arch decides, not what each input or library was compiled for. */
static bool prepare(Image *image, Error *err)
{
    static const char *const attributes[] = { "target-cpu", "target-features" };
    ir_each_function (function, image->module)
        for (size_t i = 0; i < COUNT_OF(attributes); i++)
            LLVMRemoveStringAttributeAtIndex(function,
                                             (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                             attributes[i], (unsigned)strlen(attributes[i]));
    return ir_run_passes(image->module, "default<O3>", image->machine, err);
}

const Backend assembly_backend = { LLVMAssemblyFile, LLVMCodeGenLevelDefault, NULL, prepare, NULL };
const Backend object_backend = { LLVMObjectFile, LLVMCodeGenLevelDefault, NULL, prepare, NULL };
