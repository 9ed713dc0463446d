#include "tests/unit/programs.h"

static void two_strong_definitions_are_an_error(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = { .arena = arena };
    add_module(&program, "a.o", USE_WHOLE);
    add_symbol(&program, "_Z5twicei", LINKAGE_STRONG, FUNCTION);
    add_module(&program, "b.o", USE_WHOLE);
    add_symbol(&program, "_Z5twicei", LINKAGE_STRONG, FUNCTION);
    Error err;
    assert_false(program_resolve(&program, &err));
    assert_int_equal(err.kind, ERR_INPUT);
    assert_non_null(strstr(err.message, "'twice(int)'\n  defined in a.o\n  and in b.o"));
}

static void a_kept_symbol_brings_its_member_or_fails(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = { .arena = arena, .kept_symbols = strings_of(arena, "f") };
    add_module(&program, "a", USE_MEMBER);
    add_symbol(&program, "f", LINKAGE_STRONG, FUNCTION);
    add_symbol(&program, "k", LINKAGE_STRONG, KERNEL);
    must_resolve(&program);
    assert_string_equal(sites_text(arena, &program.roots), "k@a|f@a");

    program = (Program){ .arena = arena,
                         .kept_symbols = strings_of(arena, "g"),
                         .is_provided = provides_printf };
    Error err;
    assert_false(program_resolve(&program, &err));
    assert_non_null(strstr(err.message, "undefined device symbol 'g'"));
}

static void without_kernels_what_cannot_be_discarded_is_exported(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = { .arena = arena, .lowers_sycl = true };
    add_module(&program, "a", USE_WHOLE);
    add_symbol(&program, "inline", LINKAGE_INLINE, FUNCTION | SYMBOL_DISCARDABLE);
    add_symbol(&program, "static", LINKAGE_LOCAL, FUNCTION);
    add_symbol(&program, "f", LINKAGE_STRONG, FUNCTION);
    must_resolve(&program);
    assert_string_equal(sites_text(arena, &program.roots), "f@a");
}

/* The model has no tables and no worklist: it searches the modules anew for each question. */

static const Symbol *definition_in(const Module *module, const char *name)
{
    vec_each (symbol, &module->summary.symbols)
        if (text_equal(symbol->name, name) && symbol->linkage != LINKAGE_UNDEFINED)
            return symbol;
    return NULL;
}

static Modules definers(Arena *arena, const Modules *modules, const char *name)
{
    Modules found = { 0 };
    vec_each (module, modules)
        if (definition_in(*module, name))
            vec_push(arena, &found, *module);
    return found;
}

static Modules modules_of_use(const Program *program, ModuleUse use)
{
    Modules found = { 0 };
    vec_each (module, &program->modules)
        if ((*module)->use == use)
            vec_push(program->arena, &found, *module);
    return found;
}

static Module *next_needed_member(const Program *program, const Modules *included)
{
    Modules members = modules_of_use(program, USE_MEMBER);
    vec_each (module, included)
        vec_each (symbol, &(*module)->summary.symbols) {
            if ((symbol->flags & SYMBOL_OPTIONAL)
                || definers(program->arena, included, symbol->name).count)
                continue;
            Modules offers = definers(program->arena, &members, symbol->name);
            if (offers.count)
                return offers.items[0];
        }
    return NULL;
}

static Modules model_included(const Program *program)
{
    Modules included = modules_of_use(program, USE_WHOLE);
    for (;;) {
        Module *member = next_needed_member(program, &included);
        if (!member)
            return included;
        vec_push(program->arena, &included, member);
    }
}

/* Kernels never count as strong: the first one stays. */
static Modules strong_definers(Arena *arena, const Modules *modules, const char *name)
{
    Modules found = { 0 };
    vec_each (module, modules) {
        const Symbol *symbol = definition_in(*module, name);
        if (symbol && symbol->linkage == LINKAGE_STRONG && !(symbol->flags & SYMBOL_KERNEL))
            vec_push(arena, &found, *module);
    }
    return found;
}

static const Module *model_definer(const Program *program, const Modules *included,
                                   const char *name)
{
    const Modules ranks[] = { strong_definers(program->arena, included, name), *included,
                              modules_of_use(program, USE_LIBRARY),
                              modules_of_use(program, USE_MEMBER) };
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        Modules found = definers(program->arena, &ranks[i], name);
        if (found.count)
            return found.items[0];
    }
    return NULL;
}

static bool has_duplicate(Arena *arena, const Modules *included)
{
    vec_each (module, included)
        vec_each (symbol, &(*module)->summary.symbols)
            if (strong_definers(arena, included, symbol->name).count > 1)
                return true;
    return false;
}

static void check_module(unsigned seed, const Program *program, const Modules *included,
                         Module *module, Sites *roots)
{
    bool is_included = false;
    vec_each (other, included)
        is_included |= *other == module;
    check(seed, module->included == is_included);
    for (uint32_t i = 0; i < module->summary.symbols.count; i++) {
        const Symbol *symbol = &module->summary.symbols.items[i];
        const Global *global = module->globals[i];
        check(seed, (global == NULL) == (symbol->linkage == LINKAGE_LOCAL));
        if (!global)
            continue;
        const Module *definer = model_definer(program, included, symbol->name);
        check(seed, global->definition.module == definer);
        if (is_included && definer == module && (symbol->flags & SYMBOL_KERNEL))
            vec_push(program->arena, roots, (Site){ module, i });
    }
}

static void random_programs_resolve_as_the_model_does(void **state)
{
    (void)state;
    unsigned refused = 0;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        LOCAL_ARENA(arena);
        Program program = random_program(arena, seed, LINKAGE_INLINE);
        program.lowers_sycl = false;
        Modules included = model_included(&program);
        Error err;
        bool ok = program_resolve(&program, &err);
        check(seed, ok == !has_duplicate(arena, &included));
        if (!ok) {
            refused++;
            continue;
        }
        Sites roots = { 0 };
        vec_each (module, &program.modules)
            check_module(seed, &program, &included, *module, &roots);
        check(seed, text_equal(sites_text(arena, &program.roots), sites_text(arena, &roots)));
    }
    assert_true(refused > 0 && refused < SEEDS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_strong_definitions_are_an_error),
        cmocka_unit_test(a_kept_symbol_brings_its_member_or_fails),
        cmocka_unit_test(without_kernels_what_cannot_be_discarded_is_exported),
        cmocka_unit_test(random_programs_resolve_as_the_model_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
