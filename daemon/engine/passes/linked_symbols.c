/* The functions that the runtime may link between images. */
#include "daemon/engine/passes/passes.h"
#include "proto/engine/builtins.h"

bool pass_linked_symbols(Image *image, Error *err)
{
    (void)err;
    ir_each_function (function, image->module) {
        const char *name = ir_name(function);
        if (!ir_is_kernel(function) && map_get(&image->is_root, name))
            properties_add_number(&image->properties, SET_EXPORTS, name, 1);
        else if (LLVMIsDeclaration(function) && !text_starts_with(name, "llvm.")
                 && !text_starts_with(name, "__") && !spirv_provides(name))
            properties_add_number(&image->properties, SET_IMPORTS, name, 1);
    }
    return true;
}
