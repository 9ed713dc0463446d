/* A device loads an image whole or not at all, so kernels that demand different things of it
 * must be apart. Each image has its own copy of a variable, so kernels that share a mutable one
 * must be together. Roots are first grouped by the mode's name for them and by their demands.
 * Groups whose closures share state are then merged by union-find, and walked again. If their
 * demands differ, no split is right, and that is an error.
 *
 * Each root ends up in one image, and each mutable variable in at most one. Images are in the
 * order of their first roots, except that the pieces of one stay together. */
#include "daemon/program/split.h"

#include "daemon/program/closure.h"
#include "daemon/program/pieces.h"

#include <assert.h>

/* What the runtime must be told of although no kernel reaches it, such as a device global that
 * only the host reads.
 *
 * sycl-post-link copies each variable that may not be discarded, and all module metadata, into
 * every image, whatever its kernels reach. It also makes an entry point of each virtual
 * function. The runtime learns of these from any one image, but skips an image that has no
 * kernel. So each of them that no image holds yet is added to one that has kernels, and an edit
 * of it rebuilds only that.
 *
 * Whatever bears a mark that we do not know is treated alike. The vendor's tools then decide
 * what it means, or else the standalone linker refuses it. */

static bool is_retained(const Program *program, const Symbol *symbol)
{
    if (symbol->unsupported == CONSTRUCT_VIRTUAL_FUNCTIONS)
        return true;
    if (symbol->flags & SYMBOL_DISCARDABLE)
        return false;
    if (symbol->flags & SYMBOL_HAS_ATTRIBUTES)
        return true;
    /* The standalone linker's entry points are those that its own options name. */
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
                                 "the standalone linker cannot lower %s\n  used by %s\n  %s", mark,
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

/* Adds all that to some of the program's `images`, of which there is at least one. `problems` is
 * as for program_closure. */
static void retained_add(Program *program, Closures *images, Strings *problems)
{
    vec_each (image, images)
        mark_held(image);
    add_symbols(program, images, problems);
    vec_each (module, &program->modules)
        add_module(program, *module, images, problems);
}

typedef struct RootSet {
    Sites roots;
    const char *demands;         /* of each of its roots, as text; "" for none */
    Closure closure;             /* of its roots */
    struct RootSet *merged_into; /* always an earlier group; NULL for a leader */
    size_t position;             /* among the groups */
} RootSet;

typedef VEC(RootSet *) Partitions;

static const char *group_name(Arena *arena, SplitMode mode, Site root)
{
    const Symbol *symbol = site_symbol(root);
    if (mode == SPLIT_NONE || mode == SPLIT_NOT_EVEN_BY_DEMANDS)
        return "";
    /* Nobody knows what ties unreadable modules to each other, so they stay together. */
    if (root.module->why_unreadable)
        return "\nunreadable";
    if (mode == SPLIT_KERNEL)
        return symbol->name;
    if (*symbol->source_id)
        return symbol->source_id;
    /* Code that names no source goes by its module. */
    return text_format(arena, "\n%zu", root.module->number);
}

/* The compiler passes aspects up to a kernel within its file; those of other files need a walk.
 * sycl-post-link does not split by the latter. */
static const char *demands_of(Program *program, Site root, Strings *problems)
{
    const Symbol *symbol = site_symbol(root);
    if (!*symbol->source_id)
        return "";
    if (!program->has_aspects)
        return symbol->demands;
    LOCAL_ARENA(arena);
    Strings aspects = { 0 };
    Sites alone = { .items = &root, .count = 1 };
    if (program->keeps_images_whole)
        strings_append(arena, &aspects, &symbol->aspects);
    else
        aspects = program_closure(program, arena, alone, problems).aspects;
    strings_sort(&aspects);
    if (!aspects.count)
        return symbol->demands;
    return text_format(program->arena, "%s aspects=%s", symbol->demands,
                       strings_join(program->arena, &aspects, ","));
}

static Partitions group_roots(Program *program, SplitMode mode, Strings *problems)
{
    Arena *arena = program->arena;
    Partitions groups = { 0 };
    Map by_name = { .arena = arena };
    bool by_demands = program->splits_by_demands && mode != SPLIT_NOT_EVEN_BY_DEMANDS;
    vec_each (root, &program->roots) {
        const char *demands = "";
        if (by_demands)
            demands = demands_of(program, *root, problems);
        const char *name = group_name(arena, mode, *root);
        if (*demands)
            name = text_format(arena, "%s\n%s", name, demands);
        RootSet *group = map_get(&by_name, name);
        if (!group) {
            group = arena_new(arena, RootSet);
            map_put(&by_name, name, group);
            *group = (RootSet){ .demands = demands, .position = groups.count };
            vec_push(arena, &groups, group);
        }
        vec_push(arena, &group->roots, *root);
    }
    if (!groups.count)
        vec_push(arena, &groups, arena_new(arena, RootSet));
    return groups;
}

static RootSet *leader_of(RootSet *group)
{
    RootSet *leader = group;
    while (leader->merged_into)
        leader = leader->merged_into;
    if (group != leader)
        group->merged_into = leader;
    return leader;
}

static void merge(RootSet *a, RootSet *b)
{
    a = leader_of(a);
    b = leader_of(b);
    if (a->position < b->position)
        b->merged_into = a;
    else if (a != b)
        a->merged_into = b;
}

static const char *describe_conflict(Arena *arena, Site variable, const RootSet *a,
                                     const RootSet *b)
{
    return text_format(
        arena,
        "%s lives in one image, but kernels that share it need different images\n  %s needs%s\n  "
        "%s needs%s\n"
        "  give them the same requirements, or make it a device_global without device_image_scope",
        site_describe(arena, variable), site_describe(arena, a->roots.items[0]),
        *a->demands ? a->demands : " nothing", site_describe(arena, b->roots.items[0]),
        *b->demands ? b->demands : " nothing");
}

/* A group with an unreadable module goes to the vendor's tools, which split it by demands. */
static bool may_share_image(const RootSet *a, const RootSet *b)
{
    return text_equal(a->demands, b->demands) || closure_unreadable_module(&a->closure)
        || closure_unreadable_module(&b->closure);
}

static void merge_by_state(Arena *arena, const Partitions *groups, Strings *problems)
{
    Map first_user = { .arena = arena };
    vec_each (group, groups)
        vec_each (variable, &(*group)->closure.state) {
            RootSet *earlier = map_find_address(&first_user, site_symbol(*variable));
            if (earlier && !may_share_image(earlier, *group))
                vec_push(arena, problems, describe_conflict(arena, *variable, earlier, *group));
            else if (earlier)
                merge(earlier, *group);
            else
                map_set_address(&first_user, site_symbol(*variable), *group);
        }
    vec_each (group, groups) {
        RootSet *leader = leader_of(*group);
        if (leader == *group)
            continue;
        vec_each (root, &(*group)->roots)
            vec_push(arena, &leader->roots, *root);
    }
}

/* Where a device cannot assert by itself, the runtime runs this kernel after each of the others, to
 * fetch their message from the image. */
static bool has_assert_copier(const Sites *roots)
{
    vec_each (root, roots)
        if (strstr(site_symbol(*root)->name, "AssertInfoCopier"))
            return true;
    return false;
}

static bool is_light_file(const Closure *image)
{
    enum { LIGHT_SIZE = 2048 };
    return !image->is_piece && image->size < LIGHT_SIZE && !closure_unreadable_module(image);
}

/* Starting the tools for each of many small files would take longer than the plain link. */
static void join_light_files(Program *program, Closures *images, Strings *problems)
{
    enum { FEW_IMAGES = 8 };
    if (!program->joins_light_files || images->count <= FEW_IMAGES)
        return;
    Closures joined = { 0 };
    for (size_t first = 0, end; first < images->count; first = end) {
        Sites roots = { 0 };
        end = first;
        do {
            vec_each (root, &images->items[end].roots)
                vec_push(program->arena, &roots, *root);
            end++;
        } while (end < images->count && is_light_file(&images->items[first])
                 && is_light_file(&images->items[end]) && !closure_starts_run(&images->items[end]));
        vec_push(program->arena, &joined,
                 end == first + 1 ? images->items[first]
                                  : program_closure(program, program->arena, roots, problems));
    }
    *images = joined;
}

bool program_split(Program *program, SplitMode mode, Closures *images, Error *err)
{
    Strings problems = { 0 };
    if (has_assert_copier(&program->roots))
        program->keeps_images_whole = true;
    Partitions groups = group_roots(program, mode, &problems);
    vec_each (group, &groups)
        (*group)->closure = program_closure(program, program->arena, (*group)->roots, &problems);
    merge_by_state(program->arena, &groups, &problems);
    vec_each (group, &groups) {
        if ((*group)->merged_into)
            continue;
        /* If it took over other groups' roots, it must be walked again. */
        if ((*group)->roots.count > (*group)->closure.roots.count)
            (*group)->closure =
                program_closure(program, program->arena, (*group)->roots, &problems);
        if (mode == SPLIT_PIECES && !program->keeps_images_whole
            && !closure_unreadable_module(&(*group)->closure))
            pieces_cut(program, &(*group)->closure, images);
        else
            vec_push(program->arena, images, (*group)->closure);
    }
    assert(images->count > 0);
    join_light_files(program, images, &problems);
    retained_add(program, images, &problems);
    return problems_report(program->arena, &problems, err);
}
