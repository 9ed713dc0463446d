#include "daemon/link/obstacles.h"

#include "daemon/program/kernel_names.h"
#include "proto/engine/builtins.h"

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
        vec_each (reference, &symbol->references)
            if (construct_needs_whole_program(symbols[*reference].unsupported))
                return text_format(arena, "%s uses %s", module->name,
                                   construct_name(symbols[*reference].unsupported));
    }
    /* llvm-link always takes these lists, and with them kernels that belong to other partitions. */
    vec_each (list, &module->lists)
        vec_each (reference, &symbols[*list].references)
            if (symbols[*reference].flags & SYMBOL_KERNEL)
                return text_format(arena, "%s lists a kernel in %s", module->name,
                                   symbols[*list].name);
    return NULL;
}

static bool has_name(const Closure *closure, const Global *global)
{
    for (size_t i = 0; i < closure->modules.count; i++)
        vec_each (choice, &closure->choices.items[i].choices)
            if (closure->modules.items[i]->globals[choice->symbol] == global)
                return true;
    return false;
}

/* For a partition, llvm-link takes the first definition that it meets, even a weak one that nothing
 * in its own file uses. A device library's does no harm, since those are linked last. */
static const char *weak_obstacle(Arena *arena, const Module *module, const Closure *closure)
{
    if (module->use == USE_LIBRARY)
        return NULL;
    vec_each (position, &module->overridden)
        if (has_name(closure, module->globals[*position]))
            return text_format(arena, "the weak definition of '%.200s' in %s is overridden",
                               demangle(arena, module->summary.symbols.items[*position].name),
                               module->name);
    return NULL;
}

const char *closure_obstacle(Arena *arena, const Closure *closure)
{
    for (size_t i = 0; i < closure->modules.count; i++) {
        const Module *module = closure->modules.items[i];
        const char *obstacle = module_obstacle(arena, module, &closure->choices.items[i]);
        if (!obstacle)
            obstacle = weak_obstacle(arena, module, closure);
        if (obstacle)
            return obstacle;
    }
    return NULL;
}

/* llvm-link first joins all the members. A later strong definition then replaces a weak one, or is
 * an error, where we would take the earlier. */
const char *archive_obstacle(Arena *arena, const Modules *members)
{
    LOCAL_ARENA(local);
    Map definers = { .arena = local };
    vec_each (member, members)
        vec_each (symbol, &(*member)->summary.symbols) {
            if (symbol->linkage == LINKAGE_UNDEFINED || symbol->linkage == LINKAGE_LOCAL)
                continue;
            const Module *earlier = map_get(&definers, symbol->name);
            if (earlier && symbol->linkage != LINKAGE_INLINE && !(symbol->flags & SYMBOL_KERNEL))
                return text_format(arena, "'%.200s' is defined in both %s and %s",
                                   demangle(arena, symbol->name), earlier->name, (*member)->name);
            map_put(&definers, symbol->name, *member);
        }
    return NULL;
}

static bool stays_undefined(const Module *module, uint32_t position)
{
    const Symbol *symbol = &module->summary.symbols.items[position];
    if (symbol->linkage != LINKAGE_UNDEFINED || module->globals[position]->definition.module)
        return false;
    return !(symbol->flags & SYMBOL_LOWERED) && !text_starts_with(symbol->name, "llvm.")
        && !spirv_provides(symbol->name);
}

static const char *symbol_obstacle(Arena *arena, const Module *module, uint32_t position)
{
    const Symbol *symbol = &module->summary.symbols.items[position];
    if (symbol->unsupported != CONSTRUCT_NONE)
        return text_format(arena, "the engine cannot lower %s", symbol_unsupported_name(symbol));
    /* sycl-post-link adds images that define some of these, such as those for bfloat16. */
    if (stays_undefined(module, position))
        return text_format(arena, "no input defines '%.200s'", demangle(arena, symbol->name));
    return NULL;
}

/* sycl-post-link leaves out the images that need what a named device lacks. */
static const char *named_device_obstacle(Arena *arena, const char *device, const Closure *closure)
{
    /* The aspects fp16, fp64 and atomic64 show in the code, as a sub-group size does. An AOT
     * compiler fails on those that its device lacks, which brings in the vendor's tools as well. */
    static const char *const in_the_code[] = { "5", "6", "28", NULL };
    vec_each (aspect, &closure->aspects)
        if (device && !text_matches_any(*aspect, in_the_code))
            return text_format(arena, "only they know whether %s has aspect %s", device, *aspect);
    return NULL;
}

/* LLVM's SPIR-V back end takes 4 us or more for each word of an image's data, and again for each
 * function in the image, even one that does not use it. */
static const char *data_obstacle(Arena *arena, const Closure *closure)
{
    enum { MOST_WORDS_TIMES_FUNCTIONS = 50000 };
    size_t words = 0, functions = 0;
    for (size_t i = 0; i < closure->modules.count; i++)
        vec_each (choice, &closure->choices.items[i].choices) {
            const Symbol *symbol = site_symbol((Site){ closure->modules.items[i], choice->symbol });
            if (choice->role == ROLE_ELSEWHERE)
                continue;
            if (symbol->flags & SYMBOL_FUNCTION)
                functions++;
            else
                words += symbol->size;
        }
    if (words * functions <= MOST_WORDS_TIMES_FUNCTIONS)
        return NULL;
    return text_format(arena, "the engine is slow on %zu words of data with %zu functions", words,
                       functions);
}

const char *engine_obstacle(Arena *arena, const Closure *closure, const char *named_device)
{
    const Module *unreadable = closure_unreadable_module(closure);
    if (unreadable)
        return text_format(arena, "%s: %s", unreadable->name, unreadable->why_unreadable);
    for (size_t i = 0; i < closure->modules.count; i++) {
        const Module *module = closure->modules.items[i];
        if (module->summary.has_debug_info && !module_is_device_library(module))
            return text_format(arena, "%s has debug info, whose line numbers the engine would lose",
                               module->name);
        if (module_unsupported_name(module))
            return text_format(arena, "the engine cannot lower %s",
                               module_unsupported_name(module));
        vec_each (choice, &closure->choices.items[i].choices) {
            const char *obstacle = symbol_obstacle(arena, module, choice->symbol);
            const Positions *references = &module->summary.symbols.items[choice->symbol].references;
            for (size_t next = 0; !obstacle && next < references->count; next++)
                obstacle = symbol_obstacle(arena, module, references->items[next]);
            if (obstacle)
                return obstacle;
        }
    }
    const char *obstacle = named_device_obstacle(arena, named_device, closure);
    return obstacle ? obstacle : data_obstacle(arena, closure);
}
