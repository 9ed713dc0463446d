/* Many modules may define a name, and archives hold modules that the program may not need. This
 * resolves them as a host linker does, from summaries. Whole inputs take part first. A worklist
 * then adds each archive member that is the first to offer a name that is used and still undefined.
 * Among the modules that take part, a strong definition prevails, or else the first; two strong
 * ones are an error, except that a kernel may be repeated. Libraries then fill the gaps, symbol by
 * symbol.
 *
 * Afterwards a name has a definition if any module defines it, and each root is the prevailing
 * definition of its name, listed once. The outcome depends only on the summaries and
 * their order. */
#include "daemon/program/resolve.h"

#include "daemon/program/closure.h"
#include "daemon/program/kernel_names.h"

enum { NAME_SHOWN = 300 };

/* A kernel is known to the host by its name, whatever its linkage. */
static bool is_named_globally(const Symbol *symbol)
{
    return symbol->linkage != LINKAGE_LOCAL || (symbol->flags & SYMBOL_KERNEL);
}

static bool is_definition(Site site)
{
    return site.module->globals[site.index] && site_symbol(site)->linkage != LINKAGE_UNDEFINED;
}

#define each_site(site, of)                                                                        \
    for (Site site = { (of), 0 }; (site).index < (site).module->summary.symbols.count;             \
         (site).index++)

static void name_symbols(Program *program, Module *module)
{
    size_t count = module->summary.symbols.count;
    module->globals = arena_array(program->arena, Global *, count);
    module->visits = arena_array(program->arena, uint32_t, count);
    each_site (site, module) {
        const Symbol *symbol = site_symbol(site);
        program->has_aspects |= symbol->aspects.count > 0;
        if (symbol->linkage == LINKAGE_LOCAL && text_starts_with(symbol->name, "llvm."))
            vec_push(program->arena, &module->lists, site.index);
        if (construct_is_sanitizer(symbol->unsupported))
            vec_push(program->arena, &module->sanitizers, site.index);
        if (!is_named_globally(symbol))
            continue;
        Global *global = map_get(&program->globals, symbol->name);
        if (!global) {
            global = arena_new(program->arena, Global);
            map_put(&program->globals, symbol->name, global);
        }
        module->globals[site.index] = global;
        if (module->use != USE_MEMBER || !is_definition(site))
            continue;
        if (!global->offer.module)
            global->offer = site;
        if (!global->strong_offer.module && symbol->linkage == LINKAGE_STRONG)
            global->strong_offer = site;
    }
}

static void define(Program *program, Site site, Strings *duplicates)
{
    Global *global = site.module->globals[site.index];
    const Symbol *symbol = site_symbol(site);
    const Symbol *earlier = global->definition.module ? site_symbol(global->definition) : NULL;
    if (earlier && (earlier->flags & symbol->flags & SYMBOL_KERNEL))
        return;
    if (earlier && earlier->linkage == LINKAGE_STRONG && symbol->linkage == LINKAGE_STRONG)
        vec_push(program->arena, duplicates,
                 text_format(program->arena,
                             "duplicate device symbol '%.*s'\n  defined in %s\n  and in %s\n"
                             "  make it inline or static, or keep one definition",
                             NAME_SHOWN, demangle(program->arena, symbol->name),
                             global->definition.module->name, site.module->name));
    else if (!earlier || symbol->linkage == LINKAGE_STRONG)
        global->definition = site;
}

static void include(Program *program, Module *module, Modules *included, Strings *duplicates)
{
    module->included = true;
    vec_push(program->arena, included, module);
    each_site (site, module)
        if (is_definition(site))
            define(program, site, duplicates);
}

/* The archive member that must take part for the sake of this name, or NULL. */
static Module *wanted_member(const Program *program, const Global *global)
{
    if (!global->definition.module)
        return global->offer.module;
    if (program->seeks_strong_members && site_symbol(global->definition)->linkage == LINKAGE_WEAK)
        return global->strong_offer.module;
    return NULL;
}

static void include_offer(Program *program, const Global *global, Modules *included,
                          Strings *duplicates)
{
    Module *member = global ? wanted_member(program, global) : NULL;
    if (member && !member->included)
        include(program, member, included, duplicates);
}

/* Any member may satisfy any reference, whether its archive comes before the user or after. */
static bool include_modules(Program *program, Error *err)
{
    Modules included = { 0 };
    Strings duplicates = { 0 };
    vec_each (module, &program->modules)
        if ((*module)->use == USE_WHOLE)
            include(program, *module, &included, &duplicates);
    vec_each (name, &program->kept_symbols)
        include_offer(program, map_get(&program->globals, *name), &included, &duplicates);
    for (size_t next = 0; next < included.count; next++)
        each_site (site, included.items[next])
            if (!(site_symbol(site)->flags & SYMBOL_OPTIONAL))
                include_offer(program, site.module->globals[site.index], &included, &duplicates);
    return program->allows_duplicates || problems_report(program->arena, &duplicates, err);
}

/* Device libraries supply only what nothing else defines; the first that has it wins. What they
 * need in turn may lie in a member that nothing else asked for. */
static void fill_from(Program *program, ModuleUse use)
{
    vec_each (module, &program->modules)
        if ((*module)->use == use && !(*module)->included) {
            each_site (site, *module)
                if (is_definition(site) && !(*module)->globals[site.index]->definition.module)
                    (*module)->globals[site.index]->definition = site;
        }
}

static bool is_overridden(Site site)
{
    if (!is_definition(site))
        return false;
    Site prevailing = site.module->globals[site.index]->definition;
    if (prevailing.module == site.module)
        return false;
    /* What counts as inline in an unreadable module may be weak. */
    if (site.module->why_unreadable)
        return site_symbol(prevailing)->linkage != LINKAGE_INLINE;
    return site_symbol(site)->linkage == LINKAGE_WEAK;
}

static void note_overridden(Program *program, Module *module)
{
    each_site (site, module)
        if (is_overridden(site))
            vec_push(program->arena, &module->overridden, site.index);
}

static void add_root(Program *program, Global *global)
{
    if (!global->is_root)
        vec_push(program->arena, &program->roots, global->definition);
    global->is_root = true;
}

void program_keep_listed(Program *program, Global *global)
{
    if (!global || !global->definition.module)
        return;
    global->is_listed = true;
    global->definition.module->is_listed = true;
    if (site_symbol(global->definition)->flags & (SYMBOL_KERNEL | SYMBOL_MAY_BE_KERNEL))
        add_root(program, global);
}

/* Adds the prevailing definitions of included modules that have all of the `required` flags and
 * none of the `forbidden`. */
static void add_roots(Program *program, uint32_t required, uint32_t forbidden)
{
    vec_each (module, &program->modules)
        each_site (site, *module) {
            Global *global = (*module)->globals[site.index];
            uint32_t flags = site_symbol(site)->flags;
            if ((*module)->included && is_definition(site) && global->definition.module == *module
                && (flags & required) == required && !(flags & forbidden))
                add_root(program, global);
        }
}

static bool choose_roots(Program *program, Error *err)
{
    add_roots(program, SYMBOL_KERNEL, 0);
    add_roots(program, SYMBOL_MAY_BE_KERNEL, 0);
    /* Without kernels it is a library, and exports what it defines. */
    if (!program->roots.count && program->lowers_sycl)
        add_roots(program, 0, SYMBOL_DISCARDABLE);
    vec_each (name, &program->kept_symbols) {
        Global *global = map_get(&program->globals, *name);
        if (global && global->definition.module)
            add_root(program, global);
        else if (program->is_provided)
            return fail(
                err, ERR_INPUT,
                "undefined device symbol '%s'\n  asked for by -u, which takes a mangled name",
                demangle(program->arena, *name));
    }
    return true;
}

bool program_resolve(Program *program, Error *err)
{
    program->globals = (Map){ .arena = program->arena };
    vec_each (module, &program->modules) {
        (*module)->number = (size_t)(module - program->modules.items);
        name_symbols(program, *module);
    }
    if (!include_modules(program, err))
        return false;
    fill_from(program, USE_LIBRARY);
    fill_from(program, USE_MEMBER);
    vec_each (module, &program->modules)
        note_overridden(program, *module);
    return choose_roots(program, err);
}
