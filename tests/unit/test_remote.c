#include "base/clock.h"
#include "cache/remote/channel.h"
#include "cache/remote/remote.h"
#include "tests/unit/unit.h"

static const char *address_of(Arena *arena, const char *url, const char *variable)
{
    Settings settings;
    Endpoint endpoint;
    Error err;
    settings_set_defaults(&settings);
    settings.of[SETTING_REMOTE].text = url;
    Strings env = strings_of(arena, variable, "HOME=/nowhere");
    if (!endpoint_find(&settings, &env, "/", arena, &endpoint, &err))
        return text_copy(arena, err.message);
    return text_format(arena, "%s%s%s%s", endpoint_origin(&endpoint, endpoint.scheme, arena),
                       endpoint.path, *endpoint.proxy ? " through " : "", endpoint.proxy);
}

/* No test may contact these, so they are only worked out. */
static void urls_become_addresses(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        { "s3://builds", "", "https://builds.s3.us-east-1.amazonaws.com" },
        { "s3://builds/a/b/", "AWS_DEFAULT_REGION=eu-west-1",
          "https://builds.s3.eu-west-1.amazonaws.com/a/b" },
        { "s3://our.builds/a", "AWS_REGION=cn-north-1",
          "https://s3.cn-north-1.amazonaws.com.cn/our.builds/a" },
        { "s3://builds", "AWS_ENDPOINT_URL_S3=http://[::1]:9000/", "http://[::1]:9000/builds" },
        { "HTTPS://cache.example/x//", "HTTPS_PROXY=gate:3128",
          "https://cache.example/x through gate:3128" },
        { "http://cache.example", "HTTPS_PROXY=gate:3128", "http://cache.example" },
        { "redis://:secret@cache.example", "", "redis://cache.example:6379" },
        { "s3://builds", "AWS_ACCESS_KEY_ID=key",
          "AWS_ACCESS_KEY_ID is set, but not AWS_SECRET_ACCESS_KEY" },
    };
    LOCAL_ARENA(arena);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(address_of(arena, cases[i][0], cases[i][1]), cases[i][2]);
}

/* Of 100 MB with a minute to spend, this much came in the first two seconds. */
static bool may_go_on(size_t received)
{
    Deadline deadline = deadline_in(10 * NS_PER_SECOND, 48 * NS_PER_SECOND, -1);
    deadline.size = 100000000;
    deadline.started_ns -= 2 * NS_PER_SECOND;
    deadline_note_data(&deadline, received);
    return ms_until(deadline.at_ns) > 0;
}

static void a_hopeless_download_is_dropped_early(void **state)
{
    (void)state;
    assert_false(may_go_on(2000000));
    assert_true(may_go_on(20000000));
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(urls_become_addresses),
                                        cmocka_unit_test(a_hopeless_download_is_dropped_early) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
