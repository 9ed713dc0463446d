/* Programs made of summaries alone: written out by a test, or drawn from a seed. */
#pragma once

#include "daemon/program/resolve.h"
#include "tests/unit/seeds.h"

enum {
    FUNCTION = SYMBOL_FUNCTION,
    KERNEL = SYMBOL_FUNCTION | SYMBOL_KERNEL,
    STATE = SYMBOL_STATE,
};

static inline bool provides_printf(const char *symbol)
{
    return text_equal(symbol, "printf");
}

static inline Module *add_module(Program *program, const char *name, ModuleUse use)
{
    Module *module = arena_new(program->arena, Module);
    *module = (Module){ .name = name, .use = use, .summary.unknown_mark = "" };
    vec_push(program->arena, &program->modules, module);
    return module;
}

/* Adds to the latest module. The result is valid until the next symbol is added. */
static inline Symbol *add_symbol(Program *program, const char *name, Linkage linkage,
                                 uint32_t flags)
{
    Summary *summary = &program->modules.items[program->modules.count - 1]->summary;
    vec_push(program->arena, &summary->symbols,
             (Symbol){ .name = name,
                       .linkage = linkage,
                       .flags = flags,
                       .source_id = "",
                       .demands = "",
                       .unknown_mark = "" });
    return &summary->symbols.items[summary->symbols.count - 1];
}

/* Within the latest module. */
static inline void add_reference(Program *program, const char *from, const char *to)
{
    Summary *summary = &program->modules.items[program->modules.count - 1]->summary;
    vec_each (user, &summary->symbols)
        for (uint32_t i = 0; i < summary->symbols.count; i++)
            if (text_equal(user->name, from) && text_equal(summary->symbols.items[i].name, to))
                vec_push(program->arena, &user->references, i);
}

static inline void must_resolve(Program *program)
{
    Error err;
    if (!program_resolve(program, &err))
        fail_msg("%s", err.message);
}

/* "k@a|l@b" */
static inline const char *sites_text(Arena *arena, const Sites *sites)
{
    Strings parts = { 0 };
    vec_each (site, sites)
        vec_push(arena, &parts,
                 text_format(arena, "%s@%s", site_symbol(*site)->name, site->module->name));
    return strings_join(arena, &parts, "|");
}

/* A random program has few names, so that its modules often clash. Its sites are numbered, so that
 * a model can keep a set of them in an array. */
enum { MOST_MODULES = 6, NAMES = 12, SITES = MOST_MODULES * NAMES };

static inline size_t module_number(const Module *module)
{
    return (size_t)(module->name[0] - 'a');
}

static inline size_t site_number(Site site)
{
    return module_number(site.module) * NAMES + site.index;
}

static inline void add_random_symbols(Program *program, uint64_t *random, Linkage shared_linkage)
{
    static const struct {
        const char *name;
        uint32_t flags;
        bool is_local;
    } names[NAMES] = {
        { "k0", KERNEL, false },   { "k1", KERNEL, false },      { "k2", KERNEL, false },
        { "k3", KERNEL, false },   { "f0", FUNCTION, false },    { "f1", FUNCTION, false },
        { "f2", FUNCTION, false }, { "f3", FUNCTION, false },    { "v0", STATE, false },
        { "v1", STATE, false },    { "helper", FUNCTION, true }, { "counter", STATE, true },
    };
    const Linkage linkages[] = { LINKAGE_UNDEFINED, LINKAGE_UNDEFINED, LINKAGE_UNDEFINED,
                                 shared_linkage,    shared_linkage,    shared_linkage,
                                 LINKAGE_WEAK,      LINKAGE_STRONG };
    for (size_t i = 0; i < NAMES; i++) {
        if (draw(random, 2))
            continue;
        Linkage linkage = linkages[draw(random, COUNT_OF(linkages))];
        if (names[i].is_local)
            linkage = LINKAGE_LOCAL;
        uint32_t flags = names[i].flags;
        if (linkage == LINKAGE_UNDEFINED) {
            flags &= SYMBOL_FUNCTION;
            if (!draw(random, 4))
                flags |= SYMBOL_OPTIONAL;
        }
        add_symbol(program, names[i].name, linkage, flags);
    }
}

static inline void fill_in_at_random(Arena *arena, uint64_t *random, Summary *summary)
{
    static const char *const sources[] = { "", "x.cpp", "y.cpp" };
    const char *source = sources[draw(random, COUNT_OF(sources))];
    vec_each (symbol, &summary->symbols) {
        if (symbol->linkage == LINKAGE_UNDEFINED)
            continue;
        for (uint32_t i = 0; i < summary->symbols.count; i++)
            if (!draw(random, 4))
                vec_push(arena, &symbol->references, i);
        if (!(symbol->flags & SYMBOL_FUNCTION))
            continue;
        symbol->source_id = source;
        if (*source && !draw(random, 8))
            symbol->demands = " size=8";
        /* Only on a local one: the aspects of an overridden definition may or may not count. */
        if (symbol->linkage == LINKAGE_LOCAL && !draw(random, 2))
            vec_push(arena, &symbol->aspects, "6");
    }
}

/* Not yet resolved. Most definitions have `shared_linkage`, and any symbol may stay undefined. */
static inline Program random_program(Arena *arena, unsigned seed, Linkage shared_linkage)
{
    static const ModuleUse uses[] = { USE_WHOLE, USE_WHOLE, USE_MEMBER, USE_MEMBER, USE_LIBRARY };
    uint64_t random = seed;
    Program program = { .arena = arena, .lowers_sycl = true, .splits_by_demands = true };
    uint32_t count = 1 + draw(&random, MOST_MODULES);
    for (uint32_t i = 0; i < count; i++) {
        ModuleUse use = uses[draw(&random, COUNT_OF(uses))];
        Module *module = add_module(&program, text_format(arena, "%c", (int)('a' + i)), use);
        add_random_symbols(&program, &random, shared_linkage);
        fill_in_at_random(arena, &random, &module->summary);
    }
    return program;
}
