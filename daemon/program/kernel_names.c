#include "daemon/program/kernel_names.h"

#include "base/text.h"

const char *kernel_name_of_twins(Arena *arena, const char *name)
{
    const char *inner = text_after(name, "sycl::_V1::detail::__pf_kernel_wrapper<");
    /* This one's first arguments are an item and the number of dimensions. */
    const char *rounded = text_after(name, "sycl::_V1::detail::RoundedRangeKernel<");
    const char *item_end = rounded ? strstr(rounded, ">, ") : NULL;
    if (item_end)
        inner = item_end + strspn(item_end, ">, 123");
    if (!inner || !text_ends_with(inner, ">"))
        return name;
    size_t size = strlen(inner) - (text_ends_with(inner, " >") ? 2 : 1);
    return arena_copy(arena, inner, size);
}
