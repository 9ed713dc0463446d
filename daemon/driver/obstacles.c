#include "daemon/driver/obstacles.h"

static const char *module_obstacle(Arena *arena, const Module *module, const ModuleChoices *chosen)
{
    const Symbol *symbols = module->summary.symbols.items;
    vec_each (choice, &chosen->choices) {
        const Symbol *symbol = &symbols[choice->symbol];
        if (symbol->flags & SYMBOL_CALLS_INDIRECTLY)
            return text_format(arena, "%s has an indirect call", module->name);
        if (construct_needs_whole_program(symbol->unsupported))
            return text_format(arena, "%s uses %s", module->name,
                               construct_name(symbol->unsupported));
        if (choice->role == ROLE_ELSEWHERE && symbol->linkage == LINKAGE_WEAK)
            return text_format(arena, "a weak definition in %s is overridden", module->name);
        vec_each (reference, &symbol->references)
            if (construct_needs_whole_program(symbols[*reference].unsupported))
                return text_format(arena, "%s uses %s", module->name,
                                   construct_name(symbols[*reference].unsupported));
    }
    /* llvm-link always takes these lists, and with them kernels that belong to other groups. */
    vec_each (list, &module->lists)
        vec_each (reference, &symbols[*list].references)
            if (symbols[*reference].flags & SYMBOL_KERNEL)
                return text_format(arena, "%s lists a kernel in %s", module->name,
                                   symbols[*list].name);
    return NULL;
}

const char *closure_obstacle(Arena *arena, const Closure *closure)
{
    const char *obstacle = NULL;
    for (size_t i = 0; i < closure->modules.count && !obstacle; i++)
        obstacle = module_obstacle(arena, closure->modules.items[i], &closure->choices.items[i]);
    return obstacle;
}
