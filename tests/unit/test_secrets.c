#include "base/settings.h"
#include "tests/unit/unit.h"

static void a_secret_is_known_by_its_name_or_its_value(void **state)
{
    (void)state;
    static const char *const secrets[] = { "api_token=x",
                                           "CI_JOB_JWT=x",
                                           "GH_PAT=x",
                                           "MYSQL_PWD=x",
                                           "A=https://me:x@example.org",
                                           "A=eyJa.b.c",
                                           "A=ghp_x",
                                           "A=github_pat_x",
                                           "A=glpat-x" };
    static const char *const others[] = { "PWD=/src", "OLDPWD=/", "LD_LIBRARY_PATH=/lib",
                                          "A=ghost" };
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        assert_true(variable_may_be_secret(secrets[i]));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(variable_may_be_secret(others[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(
        a_secret_is_known_by_its_name_or_its_value) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
