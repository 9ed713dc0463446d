/* The host reaches a device global by its unique id, so that becomes its visible name. */
#include "daemon/engine/passes/passes.h"
#include "daemon/engine/sycl.h"

bool pass_device_globals(Image *image, Error *err)
{
    (void)err;
    AllVariableAttributes variables = variable_attributes(image->arena, image->module);
    DeviceGlobals globals = sycl_device_globals(image->arena, &variables);
    vec_each (global, &globals) {
        Buffer value = { .arena = image->arena };
        put_u32(&value, global->size);
        put_u32(&value, global->lives_in_image);
        properties_add_bytes(&image->properties, SET_DEVICE_GLOBALS, global->id,
                             buffer_bytes(&value));
        LLVMSetLinkage(global->variable, LLVMExternalLinkage);
        ir_rename(global->variable, global->id);
        /* LLVM cannot write the decoration that DPC++ asks for here; the name serves instead. */
        static const char decorations[] = "spirv.Decorations";
        LLVMGlobalEraseMetadata(
            global->variable,
            LLVMGetMDKindIDInContext(image->ir->context, decorations, sizeof decorations - 1));
    }
    return true;
}
