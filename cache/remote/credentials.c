#include "cache/remote/credentials.h"

#include "base/clock.h"

/* RFC 3339, such as 2030-01-31T12:00:00.5+01:00. */
static bool parse_time(const char *text, int64_t *time_ns)
{
    struct tm date = { 0 }, zone = { 0 };
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &date);
    if (rest && *rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (rest && *rest)
        rest = strptime(rest, "%z", &zone);
    if (!rest || *rest)
        return false;
    /* The year 9999, which some programs print for "never", does not fit in nanoseconds. */
    int64_t seconds = timegm(&date) - zone.tm_gmtoff, latest = INT64_MAX / NS_PER_SECOND;
    if (seconds < 1)
        seconds = 1;
    *time_ns = (seconds < latest ? seconds : latest) * NS_PER_SECOND;
    return true;
}

bool credentials_accept(Credentials *credentials, const char *expiration, const char *source,
                        Error *err)
{
    if (!*credentials->key || !*credentials->secret)
        return fail(err, ERR_SYSTEM, "%s gave no %s", source,
                    *credentials->key ? "SecretAccessKey" : "AccessKeyId");
    if (strpbrk(credentials->key, "\r\n") || strpbrk(credentials->token, "\r\n"))
        return fail(err, ERR_SYSTEM, "%s gave credentials with a line break in them", source);
    credentials->expires_ns = 0;
    if (!*expiration)
        return true;
    if (!parse_time(expiration, &credentials->expires_ns))
        return fail(err, ERR_SYSTEM, "%s gave an Expiration that is not like 2030-01-31T12:00:00Z",
                    source);
    if (credentials->expires_ns <= wall_ns())
        return fail(err, ERR_SYSTEM, "%s gave credentials that expired at %s", source, expiration);
    return true;
}
