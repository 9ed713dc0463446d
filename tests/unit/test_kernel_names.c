#include "daemon/program/kernel_names.h"
#include "tests/unit/unit.h"

#define LAMBDA                                                                                     \
    "solve(sycl::_V1::queue&, float*)::{lambda(sycl::_V1::handler&)#2}::operator()(sycl::_V1::"    \
    "handler&) const::{lambda(sycl::_V1::id<1>)#1}"

static void a_long_name_keeps_what_tells_it_apart(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    static const char *const cases[][2] = {
        { "run(int*)::Fill<float>", "run::Fill<float>" },
        { "Pair<&(first(int*)), &(app::second(void (*)(int)))>", "Pair<&first, &app::second>" },
        { LAMBDA, "solve::{lambda#2}::{lambda#1}" },
        { "sycl::_V1::detail::RoundedRangeKernel<sycl::_V1::item<1, true>, 1, " LAMBDA ">",
          "solve::{lambda#2}::{lambda#1} (rounded)" },
        { "_ZTSZZN4sycl3_V16detail16NDRangeReductionILNS1_"
          "9reduction8strategyE1EE3runIZN3app5totalEiE",
          "NDRangeReduction in app::total" },
        { "_ZTSZ5solveIN6Kokkos4ViewIPPdJNS0_10LayoutLeftENS0_12Experimental4SYCLEEEEEvT_EUlvE_",
          "solve::..." },
        { "(anonymous namespace)::For<Stencil<View<double, Layout<Left, Padded>, Space<Device>>>, "
          "Policy<Range>>",
          "For<Stencil<View<double, Layout<...>, Space<...>>>, Policy<Range>>" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(kernel_name_shortened(arena, cases[i][0]), cases[i][1]);
}

static void a_name_without_structure_loses_whole_characters_from_its_middle(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Buffer name = { .arena = arena };
    for (int i = 0; i < 100; i++)
        buffer_add_text(&name, "é");
    const char *shortened = kernel_name_shortened(arena, buffer_text(&name));
    assert_in_range(strlen(shortened), 60, 70);
    assert_string_equal(text_replace(arena, shortened, "é", ""), "...");
}

static void a_label_keeps_all_but_the_name(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    KernelNames names = { .arena = arena };
    assert_string_equal(kernel_label_among(&names, "step of kernel '" LAMBDA "' in it's.o"),
                        "step of kernel 'solve::{lambda#2}::{lambda#1}' in it's.o");
    assert_string_equal(kernel_label_among(&names, "kernel 'open"), "kernel 'open");
}

static void kernels_of_one_short_name_are_told_apart(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    static const char *const cases[][2] = {
        { "scale(float*, int)::{lambda()#1}", "scale::{lambda#1} [float, int]" },
        { "scale(double*, int)::{lambda()#1}", "scale::{lambda#1} [double]" },
        { "scale(float*, long)::{lambda()#1}", "scale::{lambda#1} [long, float]" },
        { "shift(float*)::{lambda()#1}", "shift::{lambda#1}" },
    };
    KernelNames names = { .arena = arena };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        kernel_names_add(&names, cases[i][0]);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(kernel_name_among(&names, cases[i][0]), cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_name_keeps_what_tells_it_apart),
        cmocka_unit_test(a_name_without_structure_loses_whole_characters_from_its_middle),
        cmocka_unit_test(a_label_keeps_all_but_the_name),
        cmocka_unit_test(kernels_of_one_short_name_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
