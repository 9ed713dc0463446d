#include "daemon/program/demangle.h"

#include "base/text.h"

/* The C++ runtime's demangler, which has no C header. */
char *cxa_demangle(const char *name, char *buffer, size_t *size,
                   int *status) __asm__("__cxa_demangle");

const char *demangle(Arena *arena, const char *name)
{
    int status;
    char *readable = text_starts_with(name, "_Z") ? cxa_demangle(name, NULL, NULL, &status) : NULL;
    if (!readable)
        return name;
    const char *kernel_type = text_after(readable, "typeinfo name for ");
    name = text_copy(arena, kernel_type ? kernel_type : readable);
    free(readable);
    return name;
}
