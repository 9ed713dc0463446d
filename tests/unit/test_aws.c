/* Addresses and the sources of keys are only worked out here. Nothing is sent. */
#include "base/clock.h"
#include "cache/remote/credentials.h"
#include "cache/remote/remote.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

typedef struct {
    const char *config, *credentials;
    const char *variables; /* joined by spaces */
    const char *expected;  /* a part of the description, or of the error */
} Case;

static const char *describe(const Case *given, Arena *arena)
{
    char home[] = "/tmp/syclink-aws-XXXXXX";
    assert_non_null(mkdtemp(home));
    assert_true(directory_create_all(path_join(arena, home, ".aws"), 0700));
    assert_true(file_write(path_join(arena, home, ".aws/config"), bytes_of(given->config)));
    assert_true(
        file_write(path_join(arena, home, ".aws/credentials"), bytes_of(given->credentials)));
    assert_true(file_write(path_join(arena, home, "token"), bytes_of("jwt\r\n")));
    Strings env = text_split(arena, given->variables, " ");
    vec_push(arena, &env, text_format(arena, "HOME=%s", home));
    Settings settings;
    settings_set_defaults(&settings);
    settings.of[SETTING_REMOTE].text = "s3://builds";
    Endpoint found;
    Error err;
    bool ok = endpoint_find(&settings, &env, home, arena, &found, &err);
    tree_remove(home);
    if (!ok)
        return text_replace(arena, text_copy(arena, err.message), home, "~");
    return text_format(arena, "%s%s keys=%s,%s,%s; token=%s to %s; process=%s",
                       endpoint_origin(&found, found.scheme, arena), found.path, found.user,
                       found.password, found.token, found.identity.token, found.identity.url,
                       found.process.command);
}

static void check_cases(const Case *cases, size_t count)
{
    LOCAL_ARENA(arena);
    for (size_t i = 0; i < count; i++) {
        const char *description = describe(&cases[i], arena);
        if (!strstr(description, cases[i].expected))
            assert_string_equal(description, cases[i].expected);
    }
}

#define SERVICES                                                                                   \
    "[default]\nservices = own\nendpoint_url = http://all\n"                                       \
    "[services own]\nsts =\n  endpoint_url = http://sts\ns3 =\n  endpoint_url = http://s3\n"       \
    "sqs =\n  endpoint_url = http://sqs\n"

static void a_private_server_is_never_passed_over(void **state)
{
    (void)state;
    static const Case cases[] = {
        { SERVICES, "", "", "http://s3/builds " },
        { SERVICES, "", "AWS_ENDPOINT_URL=http://env", "http://env/builds " },
        { SERVICES, "", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=True",
          "https://builds.s3.us-east-1." },
        { "[default]\ns3 =\n  use_x = 1\nendpoint_url = http://all\n", "", "",
          "http://all/builds " },
        { "[default]\nsqs =\n  endpoint_url = http://sqs\ns3 =\n\tendpoint_url = http://s3\n", "",
          "", "http://s3/builds " },
        { "", "[default]\nendpoint_url = http://all\n", "", "http://all/builds " },
        { "[profile default]\nendpoint_url = http://all\n", "", "", "http://all/builds " },
        { "[ci]\nendpoint_url = http://all\n", "", "AWS_DEFAULT_PROFILE=ci", "http://all/builds " },
        { "\xEF\xBB\xBF[ Profile  \"c i\" ]\r\n[ Profile ci ] # ours\r\n  Region = x\r\n  "
          "Endpoint_URL = http://all ; ours \r\n",
          "", "AWS_PROFILE=ci", "http://all/builds " },
        { "[default]\nendpoint_url = http://all\ns3 =\n addressing_style = virtual\n", "", "",
          "http://builds.all " },
        { "[default]\nuse_fips_endpoint = true\n", "", "AWS_USE_DUALSTACK_ENDPOINT=true",
          "https://builds.s3-fips.dualstack.us-east-1.amazonaws.com " },
        { "", "", "AWS_PROFILE=ci", "profile 'ci' is in neither ~/.aws/config nor ~/.aws/cred" },
        { "[default]\nservices = own\n", "", "", "~/.aws/config has no [services own]" },
        { "[default]\n\nendpoint_url\n", "", "", "~/.aws/config:3: expected" },
        { "[default]\nendpoint_url =\n  http://all\n", "", "", "~/.aws/config:3: expected" },
        { "endpoint_url = http://all\n", "", "", "~/.aws/config:1: expected" },
        { "", "", "AWS_CONFIG_FILE=~/absent", "names ~/absent, which does not exist" },
        { "", "", "AWS_CONFIG_FILE=.aws", "cannot read ~/.aws" },
        { "", "", "AWS_ENDPOINT_URL=ftp://all", "must start with http://" },
    };
    check_cases(cases, COUNT_OF(cases));
}

#define KEYS(name) "[default]\naws_access_key_id=" name "\naws_secret_access_key=secret\n"
#define PROCESS "[default]\ncredential_process = /bin/echo \"a # b\"\n"
#define IDENTITY "AWS_WEB_IDENTITY_TOKEN_FILE=token AWS_ROLE_ARN=role"

static void keys_come_from_one_source_or_are_refused_by_name(void **state)
{
    (void)state;
    static const Case cases[] = {
        { KEYS("config"), "", "", "aws_access_key_id in the AWS profile 'default' is not" },
        { "", KEYS("saved"), "", "'credential_process = aws configure export-credentials --pro" },
        { PROCESS, KEYS("saved"), "", "aws_access_key_id in the AWS profile 'default' is not" },
        { PROCESS KEYS("config"), "", "", "process=\"/bin/echo\"\n\"a # b\"" },
        { "", KEYS("saved"), "AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY=s", "keys=env,s,;" },
        { "", KEYS("saved"), IDENTITY,
          "keys=,,; token=jwt to https://sts.us-east-1.amazonaws.com/" },
        { SERVICES, "", IDENTITY, "token=jwt to http://sts/" },
        { "[default]\nrole_arn = r\nweb_identity_token_file = ~/token\n", "", "", "token=jwt" },
        { "", "", IDENTITY " AWS_ENDPOINT_URL_S3=http://s3", "is not sent to Amazon" },
        { "", "", "AWS_WEB_IDENTITY_TOKEN_FILE=token", "needs AWS_ROLE_ARN" },
        { "", "", "AWS_WEB_IDENTITY_TOKEN_FILE=absent", "cannot read ~/absent" },
        { "", "", "AWS_ROLE_ARN=role", "but not AWS_WEB_IDENTITY_TOKEN_FILE" },
        { "[default]\nsso_session = x\n", "", "",
          "sso_session in the AWS profile 'default' is not" },
        { "[default]\nrole_arn = r\nsource_profile = default\n", KEYS("saved"), "",
          "role_arn with" },
        { "[default]\ncredential_process = no-such-program\n", "", "", "find 'no-such-program'" },
        { "", "", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=/x", "RELATIVE_URI is not supported" },
    };
    check_cases(cases, COUNT_OF(cases));
}

static void lines_and_names_may_have_any_length(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    const char *argument = text_format(arena, "%05000d=", 7);
    const char *file = text_format(
        arena, "[%060d]\ncredential_process = /bin/echo %s\n[%060d]\ncredential_process = other\n",
        1, argument, 2);
    check_cases(&(Case){ "", file, text_format(arena, "AWS_PROFILE=%060d", 1), argument }, 1);
}

static RemoteStatus fetch_for_an_hour(const Endpoint *endpoint, int cancel_fd, Arena *arena,
                                      Credentials *credentials, Error *err)
{
    (void)endpoint, (void)cancel_fd, (void)arena, (void)err;
    *credentials = (Credentials){ "key", "secret", "", wall_ns() + 3600 * NS_PER_SECOND };
    return REMOTE_OK;
}

static RemoteStatus fetch_in_vain(const Endpoint *endpoint, int cancel_fd, Arena *arena,
                                  Credentials *credentials, Error *err)
{
    (void)endpoint, (void)cancel_fd, (void)arena, (void)credentials;
    return remote_failure(err, REMOTE_BROKEN, "no keys");
}

static RemoteStatus get(CredentialCache *cache, CredentialsFetch *fetch)
{
    LOCAL_ARENA(arena);
    Error err;
    return credential_cache_get(cache, fetch, NULL, -1, arena, &(Credentials){ 0 }, &err);
}

static void old_keys_serve_until_they_expire(void **state)
{
    (void)state;
    CredentialCache cache = CREDENTIAL_CACHE_EMPTY;
    assert_int_equal(get(&cache, fetch_for_an_hour), REMOTE_OK);
    assert_true(cache.renew_ns == cache.current.expires_ns - 300 * NS_PER_SECOND);
    cache.renew_ns = 0;
    assert_int_equal(get(&cache, fetch_in_vain), REMOTE_OK);
    cache.renew_ns = cache.current.expires_ns = 1;
    assert_int_equal(get(&cache, fetch_in_vain), REMOTE_BROKEN);
    assert_int_equal(get(&cache, fetch_for_an_hour), REMOTE_OK);
    credential_cache_clear(&cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_private_server_is_never_passed_over),
        cmocka_unit_test(keys_come_from_one_source_or_are_refused_by_name),
        cmocka_unit_test(lines_and_names_may_have_any_length),
        cmocka_unit_test(old_keys_serve_until_they_expire),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
