/* The action in which the engine links, post-links and emits one image. */
#pragma once

#include "daemon/action/action.h"
#include "daemon/exec/tool.h"
#include "daemon/program/closure.h"

/* What ordinary kernels need. The back end declares only those that an image uses. */
#define DEFAULT_EXTENSIONS                                                                         \
    "+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,"                       \
    "+SPV_EXT_shader_atomic_float16_add,+SPV_INTEL_subgroups,+SPV_KHR_uniform_group_instructions," \
    "+SPV_KHR_no_integer_wrap_decoration,+SPV_KHR_expect_assume," PRINTF_EXTENSION                 \
    "," FAST_MATH_EXTENSION "," LOOP_CONTROLS_EXTENSION

/* Emitting an image, whether the engine does it or a tool of the vendor's. */
extern const ActionKind image_kind;

/* What all images of a link have in common. */
typedef struct {
    const Tool *engine;
    const char *triple;     /* as the back end spells it */
    const char *extensions; /* as "+NAME,+NAME" */
    bool emulates_spec_constants, is_aot, splits_by_kernel;
    bool has_fallback; /* as in ImageRecipe */
} ImageOptions;

/* Not yet performed. Its one output is the product. */
Action *image_action(Session *session, const ImageOptions *options, const Closure *closure,
                     const char *label, Product product);
/* Emits for one processor what an action for PRODUCT_BITCODE has made of the closure. */
Action *image_emit_action(Session *session, const ImageOptions *options, const Closure *closure,
                          const Action *lowered, const char *processor);
/* Of a performed image_action: the image's property sets, as text. */
const char *image_properties(const Action *action);
/* Of one that failed because of the code itself: the cause, in one line. Otherwise NULL. */
const char *image_refusal(const Action *action);
