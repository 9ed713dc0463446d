/* sycl-post-link copies each variable that may not be discarded, and all module metadata, into
 * every image, whatever its kernels reach. It also makes an entry point of each virtual function.
 * The runtime learns of these from any one image, but skips an image that has no kernel. So each of
 * them that no image holds yet is added to one that has kernels, and an edit of it rebuilds only
 * that.
 *
 * Whatever bears a mark that we do not know is treated alike. The vendor's tools then decide what
 * it means, or else the native linker refuses it. */
#include "daemon/program/retained.h"

static bool is_retained(const Program *program, const Symbol *symbol)
{
    if (symbol->unsupported == CONSTRUCT_VIRTUAL_FUNCTIONS)
        return true;
    if (symbol->flags & SYMBOL_DISCARDABLE)
        return false;
    if (symbol->flags & SYMBOL_HAS_ATTRIBUTES)
        return true;
    /* The native linker's entry points are those that its own options name. */
    if (program->lowers_sycl && (symbol->flags & SYMBOL_FUNCTION))
        return false;
    return symbol->unsupported == CONSTRUCT_UNKNOWN_MARK;
}

/* The summary of an unreadable module says that it reaches more than it does, so an image that
 * draws on one is not sure to hold anything but its roots. */
static void mark_held(const Closure *image)
{
    if (closure_unreadable_module(image))
        return;
    for (size_t i = 0; i < image->modules.count; i++)
        vec_each (choice, &image->choices.items[i].choices) {
            Global *global = image->modules.items[i]->globals[choice->symbol];
            if (global)
                global->is_held = true;
        }
}

static Sites missing_symbols(const Program *program, Module *module)
{
    Sites missing = { 0 };
    for (Site site = { module, 0 }; site.index < module->summary.symbols.count; site.index++) {
        const Global *global = module->globals[site.index];
        if (!global || global->definition.module != module || global->is_root || global->is_held)
            continue;
        if ((module->included || global->is_listed) && is_retained(program, site_symbol(site)))
            vec_push(program->arena, &missing, site);
    }
    return missing;
}

static bool has_kernel(const Closure *image)
{
    vec_each (root, &image->roots)
        if (site_symbol(*root)->flags & SYMBOL_KERNEL)
            return true;
    return false;
}

static bool draws_on(const Closure *image, const Module *module)
{
    vec_each (drawn, &image->modules)
        if (*drawn == module)
            return true;
    return false;
}

/* The image must have a kernel. It should ask little of a device, which must load it to reach a
 * variable that lives in it. One that draws on the module is rebuilt with that anyway. */
static bool suits_better(const Closure *image, const Closure *other, const Module *module)
{
    if (!has_kernel(image) || !has_kernel(other))
        return has_kernel(image);
    if (image->aspects.count != other->aspects.count)
        return image->aspects.count < other->aspects.count;
    size_t demands = strlen(site_symbol(image->roots.items[0])->demands);
    size_t others_demands = strlen(site_symbol(other->roots.items[0])->demands);
    if (demands != others_demands)
        return demands < others_demands;
    return draws_on(image, module) && !draws_on(other, module);
}

static Closure *image_for(Closures *images, const Module *module)
{
    Closure *best = images->items;
    vec_each (image, images)
        if (suits_better(image, best, module))
            best = image;
    return best;
}

static void add_symbols(Program *program, Closures *images, Strings *problems)
{
    LOCAL_ARENA(arena);
    bool *grew = arena_array(arena, bool, images->count);
    vec_each (module, &program->modules) {
        Sites missing = missing_symbols(program, *module);
        if (!missing.count)
            continue;
        Closure *image = image_for(images, *module);
        vec_each (site, &missing)
            vec_push(program->arena, &image->roots, *site);
        grew[image - images->items] = true;
    }
    vec_each (image, images) {
        if (!grew[image - images->items])
            continue;
        bool is_piece = image->is_piece;
        *image = program_closure(program, program->arena, image->roots, problems);
        image->is_piece = is_piece;
    }
}

/* llvm-link takes a module's metadata and a sanitizer's tables even if it takes no symbol. */
static void add_module(Program *program, Module *module, Closures *images, Strings *problems)
{
    const char *mark = module_unsupported_name(module);
    if (!mark || !(module->included || module->is_listed))
        return;
    if (program->lowers_sycl) {
        /* A walk's report also names a kernel. */
        if (!problems->count)
            vec_push(program->arena, problems,
                     text_format(program->arena,
                                 "the native linker cannot lower %s\n  used by %s\n  %s", mark,
                                 module->name, USE_THE_LAUNCHER));
        return;
    }
    vec_each (image, images)
        if (draws_on(image, module))
            return;
    Closure *image = image_for(images, module);
    vec_push(program->arena, &image->modules, module);
    vec_push(program->arena, &image->choices, (ModuleChoices){ 0 });
}

void retained_add(Program *program, Closures *images, Strings *problems)
{
    vec_each (image, images)
        mark_held(image);
    add_symbols(program, images, problems);
    vec_each (module, &program->modules)
        add_module(program, *module, images, problems);
}
