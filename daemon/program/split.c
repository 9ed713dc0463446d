/* A device loads an image whole or not at all, so kernels that demand different things of it must
 * be apart. Each image has its own copy of a variable, so kernels that share a mutable one must be
 * together. Roots are first grouped by the mode's name for them and by their demands. Groups whose
 * closures share state are then merged by union-find, and walked again. If their demands differ,
 * no split is right, and that is an error.
 *
 * Each root ends up in one image, and each mutable variable in at most one. Images are in the order
 * of their first roots, except that the pieces of one stay together. */
#include "daemon/program/split.h"

#include "daemon/program/pieces.h"
#include "daemon/program/problems.h"
#include "daemon/program/retained.h"

typedef struct Group {
    Sites roots;
    const char *demands;       /* of each of its roots, as text; "" for none */
    Closure closure;           /* of its roots */
    struct Group *merged_into; /* always an earlier group; NULL for a leader */
    size_t position;           /* among the groups */
    bool grew;                 /* it took over other groups' roots, so it must be walked again */
} Group;

typedef VEC(Group *) Groups;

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
    return text_format(arena, "\n%p", (void *)root.module);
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
    if (program->keeps_images_whole) {
        strings_append(arena, &aspects, &symbol->aspects);
    } else {
        Sites alone = { 0 };
        vec_push(arena, &alone, root);
        aspects = program_closure(program, arena, alone, problems).aspects;
    }
    strings_sort(&aspects);
    if (!aspects.count)
        return symbol->demands;
    return text_format(program->arena, "%s aspects=%s", symbol->demands,
                       strings_join(program->arena, &aspects, ","));
}

static Groups group_roots(Program *program, SplitMode mode, Strings *problems)
{
    Arena *arena = program->arena;
    Groups groups = { 0 };
    Map by_name = { .arena = arena };
    bool by_demands = program->splits_by_demands && mode != SPLIT_NOT_EVEN_BY_DEMANDS;
    vec_each (root, &program->roots) {
        const char *demands = "";
        if (by_demands)
            demands = demands_of(program, *root, problems);
        const char *name = group_name(arena, mode, *root);
        if (*demands)
            name = text_format(arena, "%s\n%s", name, demands);
        Group *group = map_get(&by_name, name);
        if (!group) {
            group = arena_new(arena, Group);
            map_put(&by_name, name, group);
            *group = (Group){ .demands = demands, .position = groups.count };
            vec_push(arena, &groups, group);
        }
        vec_push(arena, &group->roots, *root);
    }
    if (!groups.count)
        vec_push(arena, &groups, arena_new(arena, Group));
    return groups;
}

static Group *leader_of(Group *group)
{
    Group *leader = group;
    while (leader->merged_into)
        leader = leader->merged_into;
    if (group != leader)
        group->merged_into = leader;
    return leader;
}

static void merge(Group *a, Group *b)
{
    a = leader_of(a);
    b = leader_of(b);
    if (a->position < b->position)
        b->merged_into = a;
    else if (a != b)
        a->merged_into = b;
}

static const char *describe_conflict(Arena *arena, Site variable, const Group *a, const Group *b)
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
static bool may_share_image(const Group *a, const Group *b)
{
    return text_equal(a->demands, b->demands) || closure_unreadable_module(&a->closure)
        || closure_unreadable_module(&b->closure);
}

static void merge_by_state(Arena *arena, const Groups *groups, Strings *problems)
{
    Map first_user = { .arena = arena };
    vec_each (group, groups)
        vec_each (variable, &(*group)->closure.state) {
            const char *name = text_format(arena, "%p", (const void *)site_symbol(*variable));
            Group *earlier = map_get(&first_user, name);
            if (earlier && !may_share_image(earlier, *group))
                vec_push(arena, problems, describe_conflict(arena, *variable, earlier, *group));
            else if (earlier)
                merge(earlier, *group);
            else
                map_put(&first_user, name, *group);
        }
    vec_each (group, groups) {
        Group *leader = leader_of(*group);
        if (leader == *group)
            continue;
        leader->grew = true;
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

bool program_split(Program *program, SplitMode mode, Closures *images, Error *err)
{
    Strings problems = { 0 };
    if (has_assert_copier(&program->roots))
        program->keeps_images_whole = true;
    Groups groups = group_roots(program, mode, &problems);
    vec_each (group, &groups)
        (*group)->closure = program_closure(program, program->arena, (*group)->roots, &problems);
    merge_by_state(program->arena, &groups, &problems);
    vec_each (group, &groups) {
        if ((*group)->merged_into)
            continue;
        if ((*group)->grew)
            (*group)->closure =
                program_closure(program, program->arena, (*group)->roots, &problems);
        if (mode == SPLIT_PIECES && !program->keeps_images_whole
            && !closure_unreadable_module(&(*group)->closure))
            pieces_cut(program, &(*group)->closure, images);
        else
            vec_push(program->arena, images, (*group)->closure);
    }
    retained_add(program, images, &problems);
    return problems_report(program->arena, &problems, err);
}
