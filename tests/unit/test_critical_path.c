#include "daemon/commands/advice.h"
#include "tests/unit/unit.h"

static void the_path_follows_what_each_job_waited_for(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    LinkReport report = { 0 };
    assert_int_equal(critical_path_of(arena, &report).count, 0);
    const struct {
        const char *label;
        uint64_t start_us, duration_us;
    } jobs[] = { { "host", 100, 5 },  { "long", 10, 80 },   { "link", 0, 10 },
                 { "short", 11, 20 }, { "queued", 31, 68 }, { "early", 0, 4 } };
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        vec_push(arena, &report.spans,
                 (Span){ .kind = "", jobs[i].label, jobs[i].start_us, jobs[i].duration_us });
    SpanList path = critical_path_of(arena, &report);
    Strings labels = { 0 };
    vec_each (span, &path)
        vec_push(arena, &labels, (*span)->label);
    assert_string_equal(strings_join(arena, &labels, " "), "link short queued host");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(
        the_path_follows_what_each_job_waited_for) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
