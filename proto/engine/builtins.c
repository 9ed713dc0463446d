#include "proto/engine/builtins.h"

#include "base/text.h"

/* clang-format off */
static const char *const unmangled[] = {
    "printf", "__spirv_*", "__devicelib_*", "__translate_sampler_initializer", "__to_global", "__to_local",
    "__to_private", "__enqueue_kernel*", "__get_kernel_*", "__read_pipe*", "__write_pipe*",
    "__reserve_*", "__commit_*", "__get_pipe_*", "__work_group_*", "__sub_group_*", NULL };

static const char *const overloaded[] = {
    "__spirv_*", "printf",
    /* work items and synchronisation */
    "get_work_dim", "get_global_size", "get_global_id", "get_global_offset", "get_global_linear_id",
    "get_local_size", "get_local_id", "get_local_linear_id", "get_enqueued_local_size",
    "get_num_groups", "get_group_id", "get_sub_group_*", "get_max_sub_group_size",
    "get_num_sub_groups", "get_enqueued_num_sub_groups", "barrier", "mem_fence", "read_mem_fence",
    "write_mem_fence", "get_fence", "work_group_*", "sub_group_*", "intel_*", "atomic_*", "atom_*",
    "async_work_group_*", "wait_group_events", "prefetch",
    /* maths */
    "acos", "acosh", "acospi", "asin", "asinh", "asinpi", "atan", "atan2", "atanh", "atanpi",
    "atan2pi", "cbrt", "ceil", "copysign", "cos", "cosh", "cospi", "erf", "erfc", "exp", "exp2",
    "exp10", "expm1", "fabs", "fdim", "floor", "fma", "fmax", "fmin", "fmod", "fract", "frexp",
    "hypot", "ilogb", "ldexp", "lgamma", "lgamma_r", "log", "log2", "log10", "log1p", "logb", "mad",
    "maxmag", "minmag", "modf", "nan", "nextafter", "pow", "pown", "powr", "remainder", "remquo",
    "rint", "rootn", "round", "rsqrt", "sin", "sincos", "sinh", "sinpi", "sqrt", "tan", "tanh",
    "tanpi", "tgamma", "trunc", "half_*", "native_*",
    /* integers, common and geometric functions */
    "abs", "abs_diff", "add_sat", "hadd", "rhadd", "clamp", "clz", "ctz", "mad_hi", "mad_sat",
    "max", "min", "mul_hi", "rotate", "sub_sat", "upsample", "popcount", "mad24", "mul24",
    "bitfield_*", "bit_reverse", "degrees", "mix", "radians", "step", "smoothstep", "sign", "cross",
    "dot", "dot_*", "distance", "length", "normalize", "fast_distance", "fast_length",
    "fast_normalize",
    /* relations and vectors */
    "isequal", "isnotequal", "isgreater", "isgreaterequal", "isless", "islessequal",
    "islessgreater", "isfinite", "isinf", "isnan", "isnormal", "isordered", "isunordered",
    "signbit", "any", "all", "bitselect", "select", "shuffle", "shuffle2", "convert_*", "vload*",
    "vstore*",
    /* images, pipes and device-side queues */
    "read_image*", "write_image*", "get_image_*", "is_valid_reserve_id", "enqueue_marker",
    "get_default_queue", "ndrange_*", "retain_event", "release_event", "create_user_event",
    "is_valid_event", "set_user_event_status", "capture_event_profiling_info", "clock_read_*",
    NULL };
/* clang-format on */

bool spirv_provides(const char *symbol)
{
    /* The runtime links the other fallback libraries in, but this one only DPC++ can supply. */
    if (text_starts_with(symbol, "__devicelib_Convert"))
        return false;
    const char *mangled = text_after(symbol, "_Z");
    if (!mangled)
        return text_matches_any(symbol, unmangled);
    char *start, name[128] = "";
    size_t size = strtoul(mangled, &start, 10);
    if (size >= sizeof name || size > strlen(start))
        return false;
    memcpy(name, start, size);
    return text_matches_any(name, overloaded);
}
