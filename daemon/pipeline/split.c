/* Groups the roots into images, and keeps together those that share mutable state. */
#include "daemon/pipeline/program.h"

typedef struct Group {
    Sites roots;
    Closure closure;
    struct Group *merged_into; /* always an earlier group */
    size_t position;
    bool grew;
} Group;

typedef VEC(Group *) Groups;

static const char *group_name(Arena *arena, SplitMode mode, Site root)
{
    const Symbol *symbol = site_symbol(root);
    if (mode == SPLIT_NONE)
        return "";
    if (mode == SPLIT_KERNEL)
        return symbol->name;
    return *symbol->source_id ? symbol->source_id : text_format(arena, "\n%p", (void *)root.module);
}

static Groups group_roots(const Program *program, SplitMode mode)
{
    Arena *arena = program->arena;
    Groups groups = { 0 };
    Map by_name = { .arena = arena };
    vec_each (root, &program->roots) {
        const char *name = group_name(arena, mode, *root);
        Group *group = map_get(&by_name, name);
        if (!group) {
            map_put(&by_name, name, group = arena_new(arena, Group));
            group->position = groups.count;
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

static void merge_by_state(Arena *arena, const Groups *groups)
{
    Map first_user = { .arena = arena };
    vec_each (group, groups)
        vec_each (variable, &(*group)->closure.state) {
            const char *name = text_format(arena, "%p", (const void *)site_symbol(*variable));
            Group *earlier = map_get(&first_user, name);
            if (earlier)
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

bool program_split(Program *program, SplitMode mode, Closures *images, Error *err)
{
    Groups groups = group_roots(program, mode);
    Strings undefined = { 0 };
    vec_each (group, &groups)
        (*group)->closure = program_closure(program, (*group)->roots, &undefined);
    merge_by_state(program->arena, &groups);
    vec_each (group, &groups)
        if (!(*group)->merged_into)
            vec_push(program->arena, images,
                     (*group)->grew ? program_closure(program, (*group)->roots, &undefined)
                                    : (*group)->closure);
    return program_report(program->arena, &undefined, err);
}
