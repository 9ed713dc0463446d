#include "daemon/program/module.h"

#include "daemon/program/demangle.h"

enum { NAME_SHOWN = 300 };

const char *site_describe(Arena *arena, Site site)
{
    const Symbol *symbol = site_symbol(site);
    const char *kind = symbol->flags & SYMBOL_KERNEL   ? "kernel"
                     : symbol->flags & SYMBOL_FUNCTION ? "function"
                                                       : "variable";
    return text_format(arena, "%s '%.*s' in %s", kind, NAME_SHOWN, demangle(arena, symbol->name),
                       site.module->name);
}
