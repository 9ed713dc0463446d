#include "daemon/program/module.h"

#include "daemon/program/demangle.h"

enum { NAME_SHOWN = 300 };

static const char *kind_of(const Symbol *symbol)
{
    if (symbol->flags & SYMBOL_KERNEL)
        return "kernel";
    return symbol->flags & SYMBOL_FUNCTION ? "function" : "variable";
}

const char *site_describe(Arena *arena, Site site)
{
    const Symbol *symbol = site_symbol(site);
    return text_format(arena, "%s '%.*s' in %s", kind_of(symbol), NAME_SHOWN,
                       demangle(arena, symbol->name), site.module->name);
}
