/* What the runtime turns into options for the device's compiler. */
#include "daemon/engine/passes/passes.h"

static const struct {
    const char *attribute, *property;
} options[] = {
    { "sycl-register-alloc-mode", "sycl-register-alloc-mode" },
    { "sycl-grf-size", "sycl-grf-size" },
    { "sycl-optlevel", "optLevel" },
};

bool pass_compile_options(Image *image, Error *err)
{
    (void)err;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *value = NULL;
        ir_each_function (function, image->module)
            if (!value && map_get(&image->is_root, ir_name(function)))
                value = ir_attribute(image->arena, function, options[i].attribute);
        if (value)
            properties_add_number(&image->properties, SET_MISC, options[i].property,
                                  (uint32_t)strtoul(value, NULL, 10));
    }
    return true;
}
