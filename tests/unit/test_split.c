#include "daemon/program/split.h"
#include "tests/unit/programs.h"

static void an_empty_program_has_one_image(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = { .arena = arena };
    must_resolve(&program);
    Closures images = { 0 };
    Error err;
    assert_true(program_split(&program, SPLIT_KERNEL, &images, &err));
    assert_int_equal(images.count, 1);
}

static void state_shared_across_demands_is_an_error(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = { .arena = arena, .lowers_sycl = true, .splits_by_demands = true };
    add_module(&program, "a.o", USE_WHOLE);
    add_symbol(&program, "v", LINKAGE_STRONG, STATE);
    add_symbol(&program, "k", LINKAGE_STRONG, KERNEL);
    Symbol *demanding = add_symbol(&program, "l", LINKAGE_STRONG, KERNEL);
    demanding->source_id = "a.cpp";
    demanding->demands = " size=8";
    add_reference(&program, "k", "v");
    add_reference(&program, "l", "v");
    must_resolve(&program);
    Closures images = { 0 };
    Error err;
    assert_false(program_split(&program, SPLIT_NONE, &images, &err));
    assert_non_null(
        strstr(err.message, "kernel 'k' in a.o needs nothing\n  kernel 'l' in a.o needs size=8"));
}

/* The model compares every pair of roots. Its programs have no inline functions, so a name always
 * means its prevailing definition. */
typedef struct {
    Site site;
    bool reaches[SITES], uses_variable[SITES], has_aspect;
    const char *demands;
    size_t leader; /* the first root of its image */
} Root;

static void reach(Root *root, Site site)
{
    const Global *global = site.module->globals[site.index];
    if (global)
        site = global->definition;
    if (!site.module || root->reaches[site_number(site)])
        return;
    const Symbol *symbol = site_symbol(site);
    root->reaches[site_number(site)] = true;
    root->uses_variable[site_number(site)] = symbol->flags & SYMBOL_STATE;
    root->has_aspect |= symbol->aspects.count > 0;
    vec_each (reference, &symbol->references)
        reach(root, (Site){ site.module, *reference });
}

static Root *model_roots(const Program *program, SplitMode mode)
{
    Root *roots = arena_array(program->arena, Root, program->roots.count);
    for (size_t i = 0; i < program->roots.count; i++) {
        Root *root = &roots[i];
        *root = (Root){ .site = program->roots.items[i], .demands = "", .leader = i };
        reach(root, root->site);
        const Symbol *symbol = site_symbol(root->site);
        if (mode == SPLIT_NOT_EVEN_BY_DEMANDS || !*symbol->source_id)
            continue;
        root->demands =
            text_format(program->arena, "%s%s", symbol->demands, root->has_aspect ? " aspect" : "");
    }
    return roots;
}

static bool mode_joins(SplitMode mode, Site a, Site b)
{
    if (mode != SPLIT_SOURCE)
        return mode != SPLIT_KERNEL;
    const char *source = site_symbol(a)->source_id;
    return text_equal(source, site_symbol(b)->source_id) && (*source || a.module == b.module);
}

static bool share_state(const Root *a, const Root *b)
{
    for (size_t i = 0; i < SITES; i++)
        if (a->uses_variable[i] && b->uses_variable[i])
            return true;
    return false;
}

/* False if no split is right. */
static bool model_split(Root *roots, size_t count, SplitMode mode)
{
    for (size_t round = 0; round < count; round++)
        for (Root *a = roots; a < roots + count; a++)
            for (const Root *b = roots; b < roots + count; b++) {
                bool agree = text_equal(a->demands, b->demands), quota = share_state(a, b);
                if (quota && !agree)
                    return false;
                bool are_joined = quota || (agree && mode_joins(mode, a->site, b->site));
                if (are_joined && b->leader < a->leader)
                    a->leader = b->leader;
            }
    return true;
}

static void check_image(unsigned seed, const Closure *image, const Root *roots, size_t count,
                        size_t leader)
{
    Role roles[SITES] = { ROLE_UNUSED }, expected[SITES] = { ROLE_UNUSED };
    for (size_t i = 0; i < image->modules.count; i++)
        vec_each (choice, &image->choices.items[i].choices)
            if (choice->role != ROLE_ELSEWHERE)
                roles[site_number((Site){ image->modules.items[i], choice->symbol })] =
                    choice->role;
    size_t members = 0;
    for (const Root *root = roots; root < roots + count; root++) {
        if (root->leader != leader)
            continue;
        members++;
        expected[site_number(root->site)] = ROLE_ROOT;
        for (size_t i = 0; i < SITES; i++)
            if (root->reaches[i] && expected[i] == ROLE_UNUSED)
                expected[i] = ROLE_NEEDED;
    }
    check(seed, image->roots.count == members);
    for (size_t i = 0; i < SITES; i++)
        check(seed, roles[i] == expected[i]);
}

static void check_split(unsigned seed, Program *program, SplitMode mode)
{
    size_t count = program->roots.count, next = 0;
    Root *roots = model_roots(program, mode);
    Closures images = { 0 };
    Error err;
    bool ok = program_split(program, mode, &images, &err);
    check(seed, ok == model_split(roots, count, mode));
    if (!ok)
        return;
    for (size_t i = 0; i < count; i++) {
        if (roots[i].leader != i)
            continue;
        if (next < images.count)
            check_image(seed, &images.items[next], roots, count, i);
        next++;
    }
    check(seed, images.count == next);
}

static void random_programs_split_as_the_model_does(void **state)
{
    (void)state;
    static const SplitMode modes[] = { SPLIT_SOURCE, SPLIT_KERNEL, SPLIT_NONE,
                                       SPLIT_NOT_EVEN_BY_DEMANDS };
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        LOCAL_ARENA(arena);
        Program program = random_program(arena, seed, LINKAGE_WEAK);
        Error err;
        if (!program_resolve(&program, &err) || !program.roots.count)
            continue;
        for (size_t i = 0; i < COUNT_OF(modes); i++)
            check_split(seed, &program, modes[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_program_has_one_image),
        cmocka_unit_test(state_shared_across_demands_is_an_error),
        cmocka_unit_test(random_programs_split_as_the_model_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
