/* The post-link passes, in the order in which they run. To add one, define pass_NAME in
 * this folder and give it a row. */
#pragma once

#include "daemon/engine/image.h"

/* clang-format off */
#define PASSES(X) \
    X(entry_points) \
    X(internalise) \
    X(dead_code) \
    /* These describe the image to the SYCL runtime, in sycl-post-link's order. */ \
    X(library_mask) \
    X(requirements) \
    X(spec_constants) \
    X(omitted_arguments) \
    X(linked_symbols) \
    X(compile_options) \
    X(assert_use) \
    X(implicit_local) \
    X(device_globals) \
    /* These only rewrite. */ \
    X(accuracy_builtins) \
    X(builtin_variables) \
    X(stable_names)
/* clang-format on */

typedef bool Pass(Image *image, Error *err);

#define X(name) Pass pass_##name;
PASSES(X)
#undef X
