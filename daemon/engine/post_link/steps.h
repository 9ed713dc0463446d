/* The post-link steps, in the order in which they run. To add one, define step_NAME in
 * this directory and give it a row. */
#pragma once

#include "daemon/engine/image.h"

/* clang-format off */
#define POST_LINK_STEPS(X) \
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

typedef bool PostLinkStep(Image *image, Error *err);

#define X(name) PostLinkStep step_##name;
POST_LINK_STEPS(X)
#undef X
