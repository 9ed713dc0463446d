#include "daemon/program/program.h"

#include "daemon/program/kernel_names.h"

const char *module_unsupported_name(const Module *module)
{
    if (module->sanitizers.count)
        return symbol_unsupported_name(&module->summary.symbols.items[module->sanitizers.items[0]]);
    return *module->summary.unknown_mark ? module->summary.unknown_mark : NULL;
}

static const char *kind_of(const Symbol *symbol)
{
    if (symbol->flags & SYMBOL_KERNEL)
        return "kernel";
    return symbol->flags & SYMBOL_FUNCTION ? "function" : "variable";
}

static const char *describe(Arena *arena, Site site, int name_limit)
{
    const Symbol *symbol = site_symbol(site);
    return text_format(arena, "%s '%.*s' in %s", kind_of(symbol), name_limit,
                       demangle(arena, symbol->name), site.module->name);
}

const char *site_describe(Arena *arena, Site site)
{
    enum { NAME_SHOWN = 300 };
    return describe(arena, site, NAME_SHOWN);
}

const char *site_label(Arena *arena, Site site)
{
    return describe(arena, site, INT32_MAX);
}
