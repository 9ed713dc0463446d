#include "daemon/engine/passes/passes.h"

/* clang-format off */
static Pass *const passes[] = {
    pass_entry_points,
    pass_internalise,
    pass_dead_code,
    /* These describe the image to the SYCL runtime, in sycl-post-link's order. */
    pass_library_mask,
    pass_requirements,
    pass_spec_constants,
    pass_omitted_arguments,
    pass_linked_symbols,
    pass_compile_options,
    pass_assert_use,
    pass_implicit_local,
    pass_device_globals,
    /* These only rewrite. */
    pass_accuracy_builtins,
    pass_builtin_variables,
    pass_stable_names,
};
/* clang-format on */

bool image_post_link(Image *image, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        if (!passes[i](image, err))
            return false;
    return true;
}
