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

enum { SHORT_ENOUGH = 70, DEEPEST_ARGUMENTS = 4 };

/* Leaves out what lies within `depth` or more pairs of the brackets, and marks the place. */
static const char *without_nested(Arena *arena, const char *name, const char brackets[2], int depth,
                                  const char *mark)
{
    Buffer text = { .arena = arena };
    int open = 0;
    for (const char *c = name; *c; c++) {
        if (*c == brackets[1] && open)
            open--;
        if (open < depth)
            buffer_add_char(&text, *c);
        if (*c == brackets[0] && ++open == depth)
            buffer_add_text(&text, mark);
    }
    return buffer_text(&text);
}

static const char *without_noise(Arena *arena, const char *name)
{
    static const char *const noise[] = { "::operator()() const", "::operator()()", "()",
                                         "sycl::_V1::detail::", "_V1::" };
    name = text_replace(arena, name, "(anonymous namespace)::", "");
    name = without_nested(arena, name, "()", 1, "");
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        name = text_replace(arena, name, noise[i], "");
    return name;
}

static const char *without_middle(Arena *arena, const char *name, size_t room)
{
    static const char mark[] = "...";
    size_t size = strlen(name), half = (room - strlen(mark)) / 2;
    if (size <= room)
        return name;
    /* A character of UTF-8 stays whole: its later bytes start with the bits 10. */
    const char *head_end = name + half, *tail = name + size - half;
    while (head_end > name && (*head_end & 0xC0) == 0x80)
        head_end--;
    while ((*tail & 0xC0) == 0x80)
        tail++;
    return text_format(arena, "%.*s%s%s", (int)(head_end - name), name, mark, tail);
}

const char *kernel_name_shortened(Arena *arena, const char *name)
{
    if (strlen(name) <= SHORT_ENOUGH)
        return name;
    const char *inner = kernel_name_of_twins(arena, name);
    const char *ending = text_equal(inner, name) ? "" : " (rounded)";
    size_t room = SHORT_ENOUGH - strlen(ending);
    name = without_noise(arena, inner);
    for (int depth = DEEPEST_ARGUMENTS; depth && strlen(name) > room; depth--)
        name = without_nested(arena, name, "<>", depth, "...");
    return text_format(arena, "%s%s", without_middle(arena, name, room), ending);
}

const char *kernel_label_shortened(Arena *arena, const char *label)
{
    static const char start[] = "kernel '";
    const char *open = strstr(label, start);
    const char *first = open ? open + strlen(start) : "", *close = strchr(first, '\'');
    if (!close)
        return label;
    const char *name = arena_copy(arena, first, (size_t)(close - first));
    return text_format(arena, "%.*s%s%s", (int)(first - label), label,
                       kernel_name_shortened(arena, name), close);
}
