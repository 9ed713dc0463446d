/* The remote's circuit breaker, on a clock that the test moves. */
#include "base/clock.h"
#include "cache/remote/circuit_breaker.h"
#include "tests/unit/unit.h"

#define SECONDS(count) ((count) * NS_PER_SECOND)

static void pauses_double_up_to_a_limit(void **state)
{
    (void)state;
    static const int lengths[] = { 10, 20, 40, 80, 160, 320, 640, 640 };
    CircuitBreaker breaker = { 0 };
    int64_t now = 0;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        assert_true(breaker_open(&breaker, "down", now));
        now += SECONDS(lengths[i]);
        assert_true(breaker_is_open(&breaker, now - 1));
        assert_false(breaker_is_open(&breaker, now));
    }
}

static void a_second_failure_changes_nothing(void **state)
{
    (void)state;
    CircuitBreaker breaker = { 0 };
    assert_true(breaker_open(&breaker, "first", 0));
    assert_false(breaker_open(&breaker, "second", SECONDS(9)));
    assert_string_equal(breaker.cause, "first");
    assert_false(breaker_is_open(&breaker, SECONDS(10)));
}

static void one_caller_probes_while_the_rest_wait(void **state)
{
    (void)state;
    CircuitBreaker breaker = { .needs_probe = true };
    assert_false(breaker_claim_probe(&breaker, 0));
    breaker_open(&breaker, "down", 0);
    assert_false(breaker_claim_probe(&breaker, SECONDS(10) - 1));
    assert_true(breaker_is_open(&breaker, SECONDS(5000)));
    assert_true(breaker_claim_probe(&breaker, SECONDS(5000)));
    assert_false(breaker_claim_probe(&breaker, SECONDS(5000)));
    breaker_close(&breaker);
    assert_false(breaker_is_open(&breaker, SECONDS(5000)));
}

/* The model counts seconds down, where the real one compares times. */
typedef struct {
    bool is_on;
    int seconds_left; /* negative once it is over */
    int next_length;
} Model;

static void model_wind_up(Model *model)
{
    model->seconds_left = model->next_length;
    if (model->next_length < 640)
        model->next_length *= 2;
}

static void compare_with_model(unsigned seed)
{
    enum { WAIT, FAILURE, PROBE, RECOVERY, EVENT_KINDS };
    static const int waits[] = { 1, 9, 10, 20, 40, 320, 640, 650 };
    bool needs_probe = seed % 2;
    CircuitBreaker breaker = { .needs_probe = needs_probe };
    Model model = { .next_length = 10 };
    int64_t now = 0;
    unsigned random = seed;
    for (int step = 0; step < 300; step++) {
        bool holds = model.is_on && (needs_probe || model.seconds_left > 0);
        bool is_due = model.is_on && model.seconds_left <= 0;
        if (breaker_is_open(&breaker, now) != holds)
            fail_msg("seed %u, step %d: it should %s", seed, step, holds ? "hold" : "not hold");
        switch (rand_r(&random) % EVENT_KINDS) {
        case WAIT: {
            int seconds = waits[(size_t)rand_r(&random) % COUNT_OF(waits)];
            now += SECONDS(seconds);
            model.seconds_left -= seconds;
            break;
        }
        case FAILURE:
            if (breaker_open(&breaker, "down", now) == holds)
                fail_msg("seed %u, step %d: wrong answer to a failure", seed, step);
            if (holds)
                break;
            if (model.seconds_left < -640)
                model.next_length = 10;
            model.is_on = true;
            model_wind_up(&model);
            break;
        case PROBE:
            if (breaker_claim_probe(&breaker, now) != is_due)
                fail_msg("seed %u, step %d: wrong answer to a probe", seed, step);
            if (is_due)
                model_wind_up(&model);
            break;
        default:
            breaker_close(&breaker);
            model.is_on = false;
        }
    }
}

static void random_histories_follow_the_model(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 200; seed++)
        compare_with_model(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pauses_double_up_to_a_limit),
        cmocka_unit_test(a_second_failure_changes_nothing),
        cmocka_unit_test(one_caller_probes_while_the_rest_wait),
        cmocka_unit_test(random_histories_follow_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
