/* An image must hold all that its roots reach, and one copy of each name. This is a
 * breadth-first walk over the summaries' references, with two queues. References that a module
 * can satisfy itself are followed first; one that leads out of it waits until none of those is
 * left. So an inline function comes from a file that the image draws on anyway.
 *
 * A program has a walk for each image or more, so nothing is cleared between them: each has a
 * number, and marks what it meets with that. A walk costs only what it reaches, takes each name
 * at most once, and gives each symbol at most one role. */
#include "daemon/program/closure.h"

#include "daemon/program/kernel_names.h"

enum { PROBLEMS_SHOWN = 8 };

bool problems_report(Arena *arena, const Strings *problems, Error *err)
{
    if (!problems->count)
        return true;
    Strings shown = *problems;
    const char *more = "";
    if (shown.count > PROBLEMS_SHOWN) {
        more = text_format(arena, "\n  and %zu more like these", shown.count - PROBLEMS_SHOWN);
        shown.count = PROBLEMS_SHOWN;
    }
    return fail(err, ERR_INPUT, "%s%s", strings_join(arena, &shown, "\nsyclink: error: "), more);
}

typedef struct {
    Site site;
    Site root; /* through which it was reached */
} Step;

typedef VEC(Step) Steps;

typedef struct {
    Program *program;
    Arena *arena; /* of the closure */
    Closure closure;
    Steps taken;   /* definitions whose references are yet to be followed */
    Steps foreign; /* references that lead out of their module */
    Strings *problems;
} Walk;

static bool same_site(Site a, Site b)
{
    return a.module == b.module && a.index == b.index;
}

static void choose(Walk *walk, Site site, Role role)
{
    Arena *arena = walk->arena;
    Module *module = site.module;
    if (module->last_walk != walk->program->walks) {
        module->last_walk = walk->program->walks;
        module->place = walk->closure.modules.count;
        vec_push(arena, &walk->closure.modules, module);
        vec_push(arena, &walk->closure.choices, (ModuleChoices){ 0 });
    }
    /* A module whose place is set has its choices. */
    if (walk->closure.choices.items)
        vec_push(arena, &walk->closure.choices.items[module->place].choices,
                 (Choice){ site.index, role, (uint32_t)strlen(site_symbol(site)->name) });
}

static void note_constructs(Walk *walk, Step step)
{
    Program *program = walk->program;
    const Symbol *symbol = site_symbol(step.site);
    walk->closure.has_spec_constants |= (symbol->flags & SYMBOL_LOWERED) != 0;
    vec_each (aspect, &symbol->aspects)
        strings_add_once(walk->arena, &walk->closure.aspects, *aspect);
    if (symbol->unsupported == CONSTRUCT_NONE || !program->lowers_sycl
        || program->is_refused[symbol->unsupported])
        return;
    program->is_refused[symbol->unsupported] = true;
    vec_push(
        program->arena, walk->problems,
        text_format(
            program->arena,
            "the standalone linker cannot lower %s ('%.200s')\n  used by %s\n  " USE_THE_LAUNCHER,
            symbol_unsupported_name(symbol), demangle(program->arena, symbol->name),
            site_describe(program->arena, step.root)));
}

static void take(Walk *walk, Step step, Role role)
{
    Site site = step.site;
    Global *global = site.module->globals[site.index];
    site.module->visits[site.index] = walk->program->walks;
    if (global)
        global->last_walk = walk->program->walks;
    choose(walk, site, role);
    note_constructs(walk, step);
    walk->closure.weight += site_symbol(site)->weight;
    walk->closure.size += site_symbol(site)->size;
    vec_push(walk->arena, &walk->taken, step);
    if (site_symbol(site)->flags & SYMBOL_STATE)
        vec_push(walk->arena, &walk->closure.state, global ? global->definition : site);
}

/* An image takes an inline function from the file that uses it, so that an edit of the file whose
 * copy prevails leaves the other files' images alone. */
static bool serves_own_module(Site site, const Global *global)
{
    if (site_symbol(site)->linkage == LINKAGE_UNDEFINED)
        return false;
    return same_site(site, global->definition)
        || (site_symbol(site)->linkage == LINKAGE_INLINE
            && site_symbol(global->definition)->linkage == LINKAGE_INLINE);
}

/* Follows a reference to a symbol of the same module, which may only be declared there. */
static void meet(Walk *walk, Step step)
{
    Site site = step.site;
    if (site.module->visits[site.index] == walk->program->walks)
        return;
    const Global *global = site.module->globals[site.index];
    bool is_bound = global && global->last_walk == walk->program->walks;
    if (!global || (!is_bound && serves_own_module(site, global))) {
        take(walk, step, ROLE_NEEDED);
        return;
    }
    site.module->visits[site.index] = walk->program->walks;
    if (site_symbol(site)->linkage != LINKAGE_UNDEFINED)
        choose(walk, site, ROLE_ELSEWHERE);
    if (!is_bound)
        vec_push(walk->arena, &walk->foreign, step);
}

static void report_undefined(Walk *walk, Step step, Global *global)
{
    const Program *program = walk->program;
    const Symbol *symbol = site_symbol(step.site);
    if (global->reported || !program->is_provided
        || (symbol->flags & (SYMBOL_OPTIONAL | SYMBOL_LOWERED))
        || symbol->unsupported != CONSTRUCT_NONE)
        return;
    global->reported = true;
    if (text_starts_with(symbol->name, "llvm.") || program->is_provided(symbol->name))
        return;
    Arena *arena = program->arena;
    bool is_function = symbol->flags & SYMBOL_FUNCTION;
    const char *through = "";
    if (step.site.module != step.root.module)
        through = text_format(arena, ", through %s", step.site.module->name);
    vec_push(arena, walk->problems,
             text_format(arena,
                         "undefined device %s '%.300s'\n  used by %s%s\n  define it%s, or add "
                         "the library that has it",
                         is_function ? "function" : "variable", demangle(arena, symbol->name),
                         site_describe(arena, step.root), through,
                         is_function ? " with SYCL_EXTERNAL" : ""));
}

/* Follows a reference that its own module could not satisfy, to the prevailing definition. What
 * the symbol says in this module counts too, even if it is a definition that does not prevail. */
static void cross(Walk *walk, Step step)
{
    Global *global = step.site.module->globals[step.site.index];
    note_constructs(walk, step);
    if (!global->definition.module)
        report_undefined(walk, step, global);
    else if (global->last_walk != walk->program->walks)
        take(walk, (Step){ global->definition, step.root }, ROLE_NEEDED);
}

Closure program_closure(Program *program, Arena *arena, Sites roots, Strings *problems)
{
    program->walks++;
    Walk walk = {
        .program = program, .arena = arena, .closure.roots = roots, .problems = problems
    };
    vec_each (root, &roots)
        take(&walk, (Step){ *root, *root }, ROLE_ROOT);
    /* Each module is finished before the next is entered, so the roots' own copies come first. */
    size_t followed = 0, crossed = 0;
    while (followed < walk.taken.count || crossed < walk.foreign.count) {
        if (followed < walk.taken.count) {
            Step from = walk.taken.items[followed];
            followed++;
            vec_each (reference, &site_symbol(from.site)->references)
                meet(&walk, (Step){ { from.site.module, *reference }, from.root });
        } else {
            cross(&walk, walk.foreign.items[crossed]);
            crossed++;
        }
    }
    return walk.closure;
}

Strings closure_kernels(Arena *arena, const Closure *closure)
{
    Strings kernels = { 0 };
    vec_each (root, &closure->roots)
        if (site_symbol(*root)->flags & SYMBOL_KERNEL)
            vec_push(arena, &kernels, site_symbol(*root)->name);
    return kernels;
}

bool closure_starts_run(const Closure *closure)
{
    enum { USUAL_FILES = 4 };
    const char *kernel = site_symbol(closure->roots.items[0])->name;
    return digest_of(DIGEST_XXH3, bytes_of(kernel)).value[0] % USUAL_FILES == 0;
}

const Module *closure_unreadable_module(const Closure *closure)
{
    vec_each (module, &closure->modules)
        if ((*module)->why_unreadable)
            return *module;
    return NULL;
}

const char *closure_describe(Arena *arena, const Closure *closure)
{
    if (!closure->roots.count)
        return "an empty image";
    if (closure->modules.items[0]->why_unreadable)
        return "the files that the engine cannot read";
    const char *first = site_label(arena, closure->roots.items[0]);
    size_t more = 0;
    for (size_t i = 1; i < closure->roots.count; i++)
        if (site_symbol(closure->roots.items[i])->flags & SYMBOL_FUNCTION)
            more++;
    return more ? text_format(arena, "%s and %zu more", first, more) : first;
}
