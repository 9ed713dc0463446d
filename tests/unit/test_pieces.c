#include "daemon/program/split.h"
#include "tests/unit/programs.h"

enum { PIECE_SIZE = 100, HEAVY = PIECE_SIZE / 2 + 1, MOST_KERNELS = 40 };

static Program program_of_one_file(Arena *arena)
{
    Program program = { .arena = arena, .piece_size = PIECE_SIZE };
    add_module(&program, "a.o", USE_WHOLE);
    return program;
}

static Symbol *add_kernel(Program *program, const char *name, uint32_t weight)
{
    Symbol *kernel = add_symbol(program, name, LINKAGE_STRONG, KERNEL);
    kernel->weight = weight;
    kernel->source_id = "a.cpp";
    return kernel;
}

static Closures cut(Program *program)
{
    vec_each (module, &program->modules)
        vec_each (symbol, &(*module)->summary.symbols)
            symbol->unrolled_size = symbol->size;
    must_resolve(program);
    Closures pieces = { 0 };
    Error err;
    assert_true(program_split(program, SPLIT_PIECES, &pieces, &err));
    return pieces;
}

/* "k,l" for each piece. */
static Strings kernel_lists(Program *program)
{
    Closures pieces = cut(program);
    Strings lists = { 0 };
    vec_each (piece, &pieces) {
        Strings names = { 0 };
        vec_each (root, &piece->roots)
            vec_push(program->arena, &names, site_symbol(*root)->name);
        vec_push(program->arena, &lists, strings_join(program->arena, &names, ","));
    }
    return lists;
}

static void assert_cut(Program *program, const char *expected)
{
    Strings lists = kernel_lists(program);
    assert_joined(program->arena, &lists, expected);
}

static void a_light_image_stays_whole(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = program_of_one_file(arena);
    add_kernel(&program, "k", HEAVY);
    add_kernel(&program, "l", PIECE_SIZE - HEAVY);
    Closures pieces = cut(&program);
    assert_int_equal(pieces.count, 1);
    assert_false(pieces.items[0].is_piece);
}

static void heavy_kernels_go_alone_and_light_ones_together(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = program_of_one_file(arena);
    add_kernel(&program, "light", 1);
    add_kernel(&program, "heavy", HEAVY);
    add_kernel(&program, "caller", 1);
    add_kernel(&program, "slight", 1);
    add_symbol(&program, "callee", LINKAGE_STRONG, FUNCTION)->weight = HEAVY;
    add_reference(&program, "caller", "callee");
    assert_cut(&program, "light,slight|heavy|caller");
}

static void a_size_of_zero_cuts_nothing(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = program_of_one_file(arena);
    program.piece_size = 0;
    add_kernel(&program, "k", HEAVY);
    add_kernel(&program, "l", HEAVY);
    assert_cut(&program, "k,l");
}

static void kernels_that_share_a_variable_stay_together(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = program_of_one_file(arena);
    const char *const names[] = { "k", "l", "m", "n" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_kernel(&program, names[i], HEAVY);
    add_symbol(&program, "v", LINKAGE_STRONG, STATE);
    add_symbol(&program, "w", LINKAGE_STRONG, STATE);
    add_reference(&program, "k", "v");
    add_reference(&program, "m", "w");
    add_reference(&program, "n", "v");
    add_reference(&program, "n", "w");
    assert_cut(&program, "k,m,n|l");
}

static void a_kernel_stays_with_its_rounded_twin(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = program_of_one_file(arena);
    add_kernel(&program, "_ZTS4Fill", HEAVY);
    add_kernel(&program, "_ZTS4Copy", HEAVY);
    add_kernel(&program, "_ZTSN4sycl3_V16detail19__pf_kernel_wrapperI4FillEE", HEAVY);
    add_kernel(&program,
               "_ZTSN4sycl3_V16detail18RoundedRangeKernelINS0_4itemILi1ELb1EEELi1E4CopyEE", HEAVY);
    /* With a kernel_handler, and with an index of a type that is no template. */
    add_kernel(&program, "_ZTS4Tune", HEAVY);
    add_kernel(&program, "_ZTS4Step", HEAVY);
    add_kernel(&program,
               "_ZTSN4sycl3_V16detail24RoundedRangeKernelWithKHINS0_4itemILi2ELb1EEELi2E4TuneEE",
               HEAVY);
    add_kernel(&program, "_ZTSN4sycl3_V16detail18RoundedRangeKernelI5IndexLi1E4StepEE", HEAVY);
    Closures pieces = cut(&program);
    const uint32_t twins[] = { 2, 3, 6, 7 };
    assert_int_equal(pieces.count, COUNT_OF(twins));
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        assert_int_equal(pieces.items[i].roots.items[1].index, twins[i]);
}

static void kernels_that_share_the_address_of_a_constant_stay_together(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = program_of_one_file(arena);
    const char *const uses[][2] = { { "k", "compared" }, { "l", "read" }, { "m", "library's" },
                                    { "n", "compared" }, { "o", "read" }, { "p", "library's" } };
    add_symbol(&program, "compared", LINKAGE_LOCAL, SYMBOL_ADDRESS_MATTERS);
    add_symbol(&program, "read", LINKAGE_LOCAL, 0);
    add_symbol(&program, "library's", LINKAGE_UNDEFINED, 0);
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        add_kernel(&program, uses[i][0], HEAVY);
        add_reference(&program, uses[i][0], uses[i][1]);
    }
    add_module(&program, "maths.bc", USE_LIBRARY);
    add_symbol(&program, "library's", LINKAGE_STRONG, SYMBOL_ADDRESS_MATTERS);
    assert_cut(&program, "k,n|l|m|o|p");
}

static void an_image_that_copies_its_asserts_stays_whole(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = program_of_one_file(arena);
    add_kernel(&program, "k", HEAVY);
    add_kernel(&program, "AssertInfoCopier", HEAVY);
    assert_cut(&program, "k,AssertInfoCopier");
}

static void objects_of_one_source_are_cut_apart(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = program_of_one_file(arena);
    add_kernel(&program, "k", 30);
    add_kernel(&program, "l", 30);
    add_module(&program, "b.o", USE_WHOLE);
    add_kernel(&program, "m", 30);
    add_kernel(&program, "n", 30);
    assert_cut(&program, "k,l|m,n");
}

static void kernels_of_other_demands_are_not_mixed(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = program_of_one_file(arena);
    const char *const names[] = { "k", "l", "m", "n", "o" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_kernel(&program, names[i], 30);
    Symbol *kernels = program.modules.items[0]->summary.symbols.items;
    vec_push(arena, &kernels[1].aspects, "5");
    vec_push(arena, &kernels[3].aspects, "5");
    kernels[2].demands = " size=8";
    assert_cut(&program, "k,o|l,n|m");
}

static void kernels_that_are_mostly_shared_code_stay_together(void **state)
{
    (void)state;
    for (uint32_t shared = 10; shared <= 11; shared++) {
        LOCAL_ARENA(arena);
        Program program = program_of_one_file(arena);
        program.piece_price = program.kernel_price = 1;
        add_symbol(&program, "helper", LINKAGE_LOCAL, FUNCTION)->size = shared;
        for (const char *const *name = (const char *const[]){ "k", "l", NULL }; *name; name++) {
            add_kernel(&program, *name, HEAVY)->size = 30;
            add_reference(&program, *name, "helper");
        }
        assert_cut(&program, shared == 10 ? "k|l" : "k,l");
    }
}

static void small_objects_of_one_source_share_a_piece(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Program program = {
        .arena = arena, .piece_size = PIECE_SIZE, .piece_price = 20, .kernel_price = 20
    };
    for (const char *const *name = (const char *const[]){ "k", "l", "m", "n", NULL }; *name;
         name++) {
        add_module(&program, *name, USE_WHOLE);
        add_kernel(&program, *name, HEAVY)->size = 10;
    }
    assert_cut(&program, "k,l|m,n");
}

static void pieces_are_at_most_a_third_larger_than_their_image(void **state)
{
    (void)state;
    enum { HELPERS = 10, PRICE = 50 };
    size_t cut_programs = 0;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        LOCAL_ARENA(arena);
        uint64_t random = seed;
        Program program = program_of_one_file(arena);
        program.piece_price = program.kernel_price = PRICE;
        for (uint32_t i = 0; i < HELPERS + MOST_KERNELS; i++) {
            const char *name = text_format(arena, "f%u.", i);
            Symbol *symbol = i < HELPERS ? add_symbol(&program, name, LINKAGE_LOCAL, FUNCTION)
                                         : add_kernel(&program, name, draw(&random, PIECE_SIZE));
            symbol->size = draw(&random, i < HELPERS ? 1 + seed % 300 : 100);
            if (i && draw(&random, 3))
                vec_push(arena, &symbol->references, draw(&random, i < HELPERS ? i : HELPERS));
        }
        Closures pieces = cut(&program);
        Closure image = program_closure(&program, arena, program.roots, &(Strings){ 0 });
        uint64_t total = 0;
        vec_each (piece, &pieces)
            total += piece->size;
        check(seed, 3 * total <= 4 * image.size);
        check(seed, (pieces.count - 1) * PRICE <= image.size);
        cut_programs += pieces.count > 1;
    }
    assert_true(cut_programs > SEEDS / 10);
}

/* A kernel of weight 0 is absent. */
static Program file_of_weights(Arena *arena, unsigned seed, const uint32_t *weights)
{
    Program program = program_of_one_file(arena);
    add_kernel(&program, "large", PIECE_SIZE + 1);
    for (size_t i = 0; i < MOST_KERNELS; i++)
        if (weights[i])
            add_kernel(&program, text_format(arena, "k%u_%zu.", seed, i), weights[i]);
    return program;
}

static uint32_t draw_weight(uint64_t *random)
{
    const uint32_t limits[] = { 1, 10, 10, 30, 2 * PIECE_SIZE };
    return draw(random, limits[draw(random, COUNT_OF(limits))]);
}

static void every_kernel_is_in_one_piece_of_bounded_weight(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        LOCAL_ARENA(arena);
        uint64_t random = seed;
        uint32_t weights[MOST_KERNELS];
        for (size_t i = 0; i < MOST_KERNELS; i++)
            weights[i] = draw_weight(&random);
        Program program = file_of_weights(arena, seed, weights);
        Closures pieces = cut(&program);
        unsigned uses[MOST_KERNELS + 1] = { 0 };
        vec_each (piece, &pieces) {
            check(seed, piece->weight <= PIECE_SIZE || piece->roots.count == 1);
            vec_each (root, &piece->roots)
                uses[root->index]++;
        }
        for (size_t i = 0; i < program.roots.count; i++)
            check(seed, uses[i] == 1);
    }
}

/* The pieces of `lists` that `others` lacks. */
static Strings missing_from(Arena *arena, const Strings *lists, const Strings *others)
{
    Strings missing = { 0 };
    vec_each (list, lists)
        if (!strings_contain(others, *list))
            vec_push(arena, &missing, *list);
    return missing;
}

/* A piece that outgrows the size is divided, and one that has shrunk is joined to its neighbours.
 * Either way, all the other kernels that move had one piece, before the edit or after it. */
static void an_edit_divides_or_joins_one_piece(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        LOCAL_ARENA(arena);
        uint64_t random = seed;
        uint32_t weights[MOST_KERNELS];
        for (size_t i = 0; i < MOST_KERNELS; i++)
            weights[i] = draw_weight(&random);
        Program before = file_of_weights(arena, seed, weights);
        uint32_t edited = draw(&random, MOST_KERNELS);
        weights[edited] = draw_weight(&random);
        Program after = file_of_weights(arena, seed, weights);
        Strings then = kernel_lists(&before), now = kernel_lists(&after);
        const char *alone = text_format(arena, "k%u_%u.", seed, edited);
        vec_push(arena, &then, alone);
        vec_push(arena, &now, alone);
        size_t gone = missing_from(arena, &then, &now).count;
        size_t made = missing_from(arena, &now, &then).count;
        check(seed, gone <= 1 || made <= 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_light_image_stays_whole),
        cmocka_unit_test(heavy_kernels_go_alone_and_light_ones_together),
        cmocka_unit_test(a_size_of_zero_cuts_nothing),
        cmocka_unit_test(kernels_that_share_a_variable_stay_together),
        cmocka_unit_test(a_kernel_stays_with_its_rounded_twin),
        cmocka_unit_test(kernels_that_share_the_address_of_a_constant_stay_together),
        cmocka_unit_test(an_image_that_copies_its_asserts_stays_whole),
        cmocka_unit_test(objects_of_one_source_are_cut_apart),
        cmocka_unit_test(kernels_of_other_demands_are_not_mixed),
        cmocka_unit_test(kernels_that_are_mostly_shared_code_stay_together),
        cmocka_unit_test(small_objects_of_one_source_share_a_piece),
        cmocka_unit_test(pieces_are_at_most_a_third_larger_than_their_image),
        cmocka_unit_test(every_kernel_is_in_one_piece_of_bounded_weight),
        cmocka_unit_test(an_edit_divides_or_joins_one_piece),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
