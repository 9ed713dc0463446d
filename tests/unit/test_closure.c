#include "daemon/program/closure.h"
#include "tests/unit/programs.h"

static void an_inline_function_comes_from_the_file_that_uses_it(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = { .arena = arena };
    add_module(&program, "a", USE_WHOLE);
    add_symbol(&program, "f", LINKAGE_INLINE, FUNCTION);
    Module *user = add_module(&program, "b", USE_WHOLE);
    add_symbol(&program, "f", LINKAGE_INLINE, FUNCTION);
    add_symbol(&program, "k", LINKAGE_STRONG, KERNEL);
    add_reference(&program, "k", "f");
    must_resolve(&program);
    Strings problems = { 0 };
    Closure closure = program_closure(&program, arena, program.roots, &problems);
    assert_int_equal(closure.modules.count, 1);
    assert_ptr_equal(closure.modules.items[0], user);
}

static void only_a_needed_undefined_symbol_is_reported_and_once(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = { .arena = arena, .is_provided = provides_printf };
    add_module(&program, "a.o", USE_WHOLE);
    add_symbol(&program, "k", LINKAGE_STRONG, KERNEL);
    add_symbol(&program, "missing", LINKAGE_UNDEFINED, FUNCTION);
    add_symbol(&program, "unused", LINKAGE_UNDEFINED, FUNCTION);
    add_symbol(&program, "printf", LINKAGE_UNDEFINED, FUNCTION);
    add_symbol(&program, "weak", LINKAGE_UNDEFINED, FUNCTION | SYMBOL_OPTIONAL);
    add_reference(&program, "k", "missing");
    add_reference(&program, "k", "printf");
    add_reference(&program, "k", "weak");
    must_resolve(&program);
    Strings problems = { 0 };
    program_closure(&program, arena, program.roots, &problems);
    program_closure(&program, arena, program.roots, &problems);
    assert_int_equal(problems.count, 1);
    assert_non_null(strstr(problems.items[0], "function 'missing'\n  used by kernel 'k' in a.o"));
}

static void a_construct_is_refused_once_and_only_by_the_native_linker(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = { .arena = arena };
    add_module(&program, "a.o", USE_WHOLE);
    add_symbol(&program, "k", LINKAGE_STRONG, KERNEL)->unsupported = CONSTRUCT_ESIMD;
    add_symbol(&program, "l", LINKAGE_STRONG, KERNEL)->unsupported = CONSTRUCT_ESIMD;
    must_resolve(&program);
    Strings problems = { 0 };
    program_closure(&program, arena, program.roots, &problems);
    assert_int_equal(problems.count, 0);
    program.lowers_sycl = true;
    program_closure(&program, arena, program.roots, &problems);
    assert_int_equal(problems.count, 1);
    assert_non_null(strstr(problems.items[0], "cannot lower ESIMD"));
}

/* The model is a recursive search. Any copy of an inline function will do, so it follows the copy
 * that the closure took, once it has checked that there is exactly one. */
typedef struct {
    unsigned seed;
    const Program *program;
    Role actual[SITES], expected[SITES];
    size_t variables;
    bool has_aspect;
} Model;

static bool is_taken(Role role)
{
    return role == ROLE_ROOT || role == ROLE_NEEDED;
}

static Site copy_taken(const Model *model, const Global *global)
{
    Site copy = global->definition;
    size_t copies = 0;
    vec_each (module, &model->program->modules)
        for (Site site = { *module, 0 }; site.index < (*module)->summary.symbols.count;
             site.index++)
            if ((*module)->globals[site.index] == global
                && is_taken(model->actual[site_number(site)])) {
                copy = site;
                copies++;
            }
    check(model->seed, copies == 1);
    bool are_inline = site_symbol(copy)->linkage == LINKAGE_INLINE
                   && site_symbol(global->definition)->linkage == LINKAGE_INLINE;
    check(model->seed, are_inline || copy.module == global->definition.module);
    return copy;
}

static void reach(Model *model, Site site)
{
    const Global *global = site.module->globals[site.index];
    if (global) {
        if (!global->definition.module)
            return;
        Site copy = copy_taken(model, global);
        if (copy.module != site.module && site_symbol(site)->linkage != LINKAGE_UNDEFINED)
            model->expected[site_number(site)] = ROLE_ELSEWHERE;
        site = copy;
    }
    if (model->expected[site_number(site)] != ROLE_UNUSED)
        return;
    model->expected[site_number(site)] = ROLE_NEEDED;
    const Symbol *symbol = site_symbol(site);
    if (symbol->flags & SYMBOL_STATE)
        model->variables++;
    model->has_aspect |= symbol->aspects.count > 0;
    vec_each (reference, &symbol->references)
        reach(model, (Site){ site.module, *reference });
}

static void check_closure(unsigned seed, Program *program, Sites roots)
{
    Strings problems = { 0 };
    Closure closure = program_closure(program, program->arena, roots, &problems);
    Model model = { .seed = seed, .program = program };
    for (size_t i = 0; i < closure.modules.count; i++)
        vec_each (choice, &closure.choices.items[i].choices) {
            size_t number = site_number((Site){ closure.modules.items[i], choice->symbol });
            check(seed, model.actual[number] == ROLE_UNUSED);
            model.actual[number] = choice->role;
        }
    vec_each (root, &roots)
        reach(&model, *root);
    vec_each (root, &roots)
        model.expected[site_number(*root)] = ROLE_ROOT;
    for (size_t i = 0; i < SITES; i++)
        check(seed, model.actual[i] == model.expected[i]);
    check(seed, closure.state.count == model.variables);
    check(seed, closure.aspects.count == (model.has_aspect ? 1 : 0));
}

/* Several walks of one program, since each meets the marks of those before it. */
static void random_closures_hold_just_what_their_roots_reach(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        LOCAL_ARENA(arena);
        Program program = random_program(arena, seed, LINKAGE_INLINE);
        Error err;
        if (!program_resolve(&program, &err))
            continue;
        vec_each (root, &program.roots)
            check_closure(seed, &program, (Sites){ .items = root, .count = 1 });
        check_closure(seed, &program, program.roots);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_inline_function_comes_from_the_file_that_uses_it),
        cmocka_unit_test(only_a_needed_undefined_symbol_is_reported_and_once),
        cmocka_unit_test(a_construct_is_refused_once_and_only_by_the_native_linker),
        cmocka_unit_test(random_closures_hold_just_what_their_roots_reach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
