/* How a target's description decides its partitions, from summaries alone. */
#include "daemon/link/partitions.h"
#include "tests/unit/programs.h"

static const VendorJobs some_jobs;

static void add_heavy_kernel(Program *program, const char *name, uint32_t size)
{
    Symbol *kernel = add_symbol(program, name, LINKAGE_STRONG, KERNEL);
    kernel->weight = 10000;
    kernel->size = kernel->unrolled_size = size;
}

/* a.o has the heavy kernels k and l, and k calls f in b.o, which has the kernel m. */
static LinkTarget *new_target(Arena *arena, const VendorJobs *vendor, bool uses_engine)
{
    LinkTarget *target = arena_new(arena, LinkTarget);
    *target = (LinkTarget){
        .program.arena = arena, .split = SPLIT_PIECES, .vendor = vendor, .uses_engine = uses_engine
    };
    Program *program = &target->program;
    add_module(program, "a.o", USE_WHOLE);
    add_heavy_kernel(program, "k", 400);
    add_heavy_kernel(program, "l", 400);
    add_symbol(program, "f", LINKAGE_UNDEFINED, FUNCTION);
    add_reference(program, "k", "f");
    add_module(program, "b.o", USE_WHOLE);
    add_symbol(program, "m", LINKAGE_STRONG, KERNEL);
    add_symbol(program, "f", LINKAGE_STRONG, FUNCTION);
    return target;
}

/* The kernels of each partition under the default settings, as in "k,l|m"; or the error. */
static const char *partitions_of(LinkTarget *target)
{
    Arena *arena = target->program.arena;
    Settings settings;
    settings_set_defaults(&settings);
    partitions_choose_size(target, &settings);
    Error err;
    if (!partitions_find(target, &err))
        return text_copy(arena, err.message);
    Strings all = { 0 };
    vec_each (partition, &target->partitions)
        vec_push(arena, &all, strings_join(arena, &(*partition)->kernels, ","));
    return strings_join(arena, &all, "|");
}

static void a_file_is_cut_only_where_its_image_is_slow_to_build(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    for (int uses_engine = 0; uses_engine < 2; uses_engine++) {
        assert_string_equal(partitions_of(new_target(arena, &some_jobs, uses_engine)), "k,l|m");
        LinkTarget *aot = new_target(arena, &some_jobs, uses_engine);
        aot->is_aot = true;
        assert_string_equal(partitions_of(aot), "k|l|m");
    }
    assert_string_equal(partitions_of(new_target(arena, NULL, true)), "k|l|m");
}

static size_t count_jit_pieces(Arena *arena, size_t kernels, uint32_t size)
{
    LinkTarget target = { .program.arena = arena, .split = SPLIT_PIECES, .vendor = &some_jobs };
    add_module(&target.program, "a.o", USE_WHOLE);
    for (size_t i = 0; i < kernels; i++)
        add_heavy_kernel(&target.program, text_format(arena, "k%zu", i), size);
    partitions_of(&target);
    return target.partitions.count;
}

static void jit_pieces_grow_with_the_program(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    assert_int_equal(count_jit_pieces(arena, 4, 600), 4);
    assert_in_range(count_jit_pieces(arena, 24, 600), 4, 16);
    assert_in_range(count_jit_pieces(arena, 200, 600), 4, 16);
    assert_in_range(count_jit_pieces(arena, 2000, 600), 40, 150);
}

static void many_light_files_share_the_start_of_the_vendors_tools(void **state)
{
    (void)state;
    enum { FILES = 40 };
    for (uint32_t size = 100; size <= 10000; size *= 100) {
        LOCAL_ARENA(arena);
        LinkTarget target = { .program.arena = arena, .split = SPLIT_PIECES, .vendor = &some_jobs };
        for (size_t i = 0; i < FILES; i++) {
            add_module(&target.program, "a.o", USE_WHOLE);
            add_heavy_kernel(&target.program, text_format(arena, "k%zu", i), size);
        }
        assert_int_equal(text_split(arena, partitions_of(&target), ",|").count, FILES);
        if (size == 100)
            assert_in_range(target.partitions.count, FILES / 8, FILES / 2);
        else
            assert_int_equal(target.partitions.count, FILES);
    }
}

static void only_the_engine_needs_a_partition_for_each_kernel(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    for (int uses_engine = 0; uses_engine < 2; uses_engine++) {
        LinkTarget *target = new_target(arena, &some_jobs, uses_engine);
        target->split = SPLIT_KERNEL;
        target->is_aot = true;
        assert_string_equal(partitions_of(target), uses_engine ? "k|l|m" : "k,l|m");
    }
}

static void images_that_the_host_may_see_stay_whole(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    LinkTarget *target = new_target(arena, &some_jobs, false);
    target->is_aot = true;
    target->why_whole = "a.o may use kernel bundles";
    assert_string_equal(partitions_of(target), "k,l|m");
    assert_false(target_cuts_files(target));
}

static void an_indirect_call_stops_only_the_vendors_tools(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    LinkTarget *by_vendor = new_target(arena, &some_jobs, false);
    add_symbol(&by_vendor->program, "n", LINKAGE_STRONG, KERNEL | SYMBOL_CALLS_INDIRECTLY);
    assert_string_equal(partitions_of(by_vendor), "b.o has an indirect call");
    LinkTarget *by_engine = new_target(arena, NULL, true);
    add_symbol(&by_engine->program, "n", LINKAGE_STRONG, KERNEL | SYMBOL_CALLS_INDIRECTLY);
    assert_string_equal(partitions_of(by_engine), "k|l|m,n");
}

static void a_program_without_kernels_is_left_to_the_vendors_jobs(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    LinkTarget target = { .program.arena = arena, .split = SPLIT_PIECES, .vendor = &some_jobs };
    partitions_of(&target);
    assert_int_equal(target.partitions.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_cut_only_where_its_image_is_slow_to_build),
        cmocka_unit_test(jit_pieces_grow_with_the_program),
        cmocka_unit_test(many_light_files_share_the_start_of_the_vendors_tools),
        cmocka_unit_test(only_the_engine_needs_a_partition_for_each_kernel),
        cmocka_unit_test(images_that_the_host_may_see_stay_whole),
        cmocka_unit_test(an_indirect_call_stops_only_the_vendors_tools),
        cmocka_unit_test(a_program_without_kernels_is_left_to_the_vendors_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
