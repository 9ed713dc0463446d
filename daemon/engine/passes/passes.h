/* The post-link passes. post_link.c lists them in the order in which they run. */
#pragma once

#include "daemon/engine/image.h"

typedef bool Pass(Image *image, Error *err);

Pass pass_entry_points, pass_internalise, pass_dead_code, pass_library_mask, pass_requirements,
    pass_spec_constants, pass_omitted_arguments, pass_linked_symbols, pass_compile_options,
    pass_assert_use, pass_implicit_local, pass_device_globals, pass_accuracy_builtins,
    pass_builtin_variables, pass_stable_names;
