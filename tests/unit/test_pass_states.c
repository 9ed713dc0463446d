/* The order of a compile's passes, and the fate of its guess, with no compiler. */
#include "daemon/compile/pass_states.h"
#include "tests/unit/unit.h"

enum { DEVICE, HOST };

static const Integration unknown = { 0 }, old_files = { "old", "" }, new_files = { "new", "" };

static PassStates both_running(Arena *arena)
{
    PassStates states = pass_states_create(arena, 2, old_files);
    assert_false(pass_may_start(&states, HOST));
    pass_start(&states, DEVICE);
    pass_start(&states, HOST);
    assert_string_equal(states.given.header, "old");
    return states;
}

static void with_no_guess_the_host_pass_waits_for_the_files(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    PassStates states = pass_states_create(arena, 2, unknown);
    pass_start(&states, DEVICE);
    assert_false(pass_may_start(&states, HOST));
    pass_states_learn_files(&states, new_files, new_files);
    pass_start(&states, HOST);
    assert_false(states.is_guessing);
    assert_string_equal(states.given.header, "new");
}

static void a_guess_counts_once_the_device_pass_agrees(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    PassStates states = both_running(arena);
    assert_true(pass_end(&states, HOST, true));
    assert_false(pass_states_are_decided(&states));
    pass_states_learn_files(&states, new_files, old_files);
    assert_true(pass_end(&states, DEVICE, true));
    assert_true(pass_states_are_decided(&states));
    assert_true(states.is_guessing);
}

static void a_wrong_guess_takes_back_the_host_pass_even_after_its_end(void **state)
{
    (void)state;
    for (int has_ended = 0; has_ended < 2; has_ended++) {
        LOCAL_ARENA(arena);
        PassStates states = both_running(arena);
        if (has_ended)
            pass_end(&states, HOST, true);
        pass_states_learn_files(&states, new_files, new_files);
        if (!has_ended)
            assert_false(pass_end(&states, HOST, true));
        pass_end(&states, DEVICE, true);
        assert_false(pass_states_are_decided(&states));
        assert_true(states.has_dropped_guess);
        pass_start(&states, HOST);
        assert_string_equal(states.given.header, "new");
    }
}

static void only_a_failure_on_the_real_files_is_the_users(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    PassStates states = both_running(arena);
    assert_false(pass_end(&states, HOST, false));
    assert_false(pass_may_start(&states, HOST));
    pass_states_learn_files(&states, old_files, old_files);
    pass_end(&states, DEVICE, true);
    pass_start(&states, HOST);
    assert_true(pass_end(&states, HOST, false));
    assert_true(pass_states_are_decided(&states));
    assert_int_equal(pass_states_first_unfinished(&states), HOST);
}

static void files_that_were_read_half_written_are_not_kept(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    PassStates states = pass_states_create(arena, 2, unknown);
    Integration half = { "ne", "" };
    pass_start(&states, DEVICE);
    pass_states_learn_files(&states, half, half);
    pass_start(&states, HOST);
    pass_end(&states, HOST, false);
    pass_states_learn_files(&states, new_files, half);
    assert_true(pass_may_start(&states, HOST));
    assert_false(states.has_dropped_guess);
}

static void a_failure_decides_only_after_the_passes_before_it(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    PassStates states = pass_states_create(arena, 3, old_files);
    pass_start(&states, 0);
    pass_start(&states, 1);
    pass_end(&states, 1, false);
    assert_false(pass_states_are_decided(&states));
    pass_end(&states, 0, true);
    assert_true(pass_states_are_decided(&states));
    assert_int_equal(pass_states_first_unfinished(&states), 1);
    assert_false(pass_may_start(&states, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_guess_the_host_pass_waits_for_the_files),
        cmocka_unit_test(a_guess_counts_once_the_device_pass_agrees),
        cmocka_unit_test(a_wrong_guess_takes_back_the_host_pass_even_after_its_end),
        cmocka_unit_test(only_a_failure_on_the_real_files_is_the_users),
        cmocka_unit_test(files_that_were_read_half_written_are_not_kept),
        cmocka_unit_test(a_failure_decides_only_after_the_passes_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
