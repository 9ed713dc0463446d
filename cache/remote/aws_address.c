#include "cache/remote/aws_address.h"

#include "cache/remote/http.h"

#include <strings.h>

static const char *own_s3_server(const AwsProfile *profile)
{
    return aws_profile_server(profile, "s3", "AWS_ENDPOINT_URL_S3");
}

static bool wants_fips(const AwsProfile *profile)
{
    return aws_profile_is_on(profile, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint");
}

static bool wants_dual_stack(const AwsProfile *profile)
{
    return aws_profile_is_on(profile, "AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint");
}

static const char *amazon_url(const char *service, const char *region, Arena *arena)
{
    const char *domain = text_starts_with(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    return text_format(arena, "https://%s.%s.%s", service, region, domain);
}

static bool choose_amazon(const AwsProfile *profile, const char *region, const char **server,
                          Error *err)
{
    if (!profile->config.exists && *first_variable(profile->env, "AWS_CONFIG_FILE", NULL))
        return fail(err, ERR_INPUT, "AWS_CONFIG_FILE names %s, which does not exist",
                    profile->config.path);
    const char *service = text_format(profile->arena, "s3%s%s", wants_fips(profile) ? "-fips" : "",
                                      wants_dual_stack(profile) ? ".dualstack" : "");
    *server = amazon_url(service, region, profile->arena);
    return true;
}

static bool choose_style(const AwsProfile *profile, const char *bucket, bool *is_in_path,
                         Error *err)
{
    const char *style = aws_profile_value(profile, "s3.addressing_style");
    if (strcasecmp(style, "path") == 0)
        *is_in_path = true;
    else if (strcasecmp(style, "virtual") == 0)
        *is_in_path = false;
    else if (!*style || strcasecmp(style, "auto") == 0)
        /* Amazon's certificate does not cover a host name with more dots. */
        *is_in_path = *own_s3_server(profile) || strchr(bucket, '.');
    else
        return fail(
            err, ERR_INPUT,
            "addressing_style in the AWS profile '%s' must be auto, path or virtual, not '%s'",
            profile->name, style);
    return true;
}

/* The server checks a signature against the path with all but letters, digits and "-._~/" escaped,
 * and libcurl signs the path as it is sent. */
static const char *path_as_signed(const char *path, Arena *arena)
{
    int size = 0;
    char *plain = curl_easy_unescape(NULL, path, 0, &size);
    char *escaped = curl_easy_escape(NULL, plain, size);
    const char *result = text_replace(arena, text_copy(arena, escaped), "%2F", "/");
    curl_free(plain);
    curl_free(escaped);
    return result;
}

static bool parse_server(Endpoint *endpoint, const char *url, const char *service, Arena *arena,
                         Error *err)
{
    if (!endpoint_parse_url(endpoint, url, arena, err))
        return fail_reworded(err,
                             "AWS_ENDPOINT_URL, endpoint_url or the region is wrong for %s: %s",
                             service, err->message);
    if (!text_equal(endpoint->scheme, "http") && !text_equal(endpoint->scheme, "https"))
        return fail(err, ERR_INPUT, "the endpoint URL for %s must start with http:// or https://",
                    service);
    return true;
}

bool aws_address_bucket(Endpoint *endpoint, const AwsProfile *profile, Error *err)
{
    Arena *arena = profile->arena;
    const char *bucket = endpoint->host, *prefix = endpoint->path;
    if (*endpoint->port)
        return fail(err, ERR_INPUT, "write s3://BUCKET/PREFIX, and the server in AWS_ENDPOINT_URL");
    endpoint->region = first_variable(profile->env, "AWS_REGION", NULL);
    if (!*endpoint->region)
        endpoint->region = aws_profile_option(profile, "AWS_DEFAULT_REGION", "region");
    if (!*endpoint->region)
        endpoint->region = "us-east-1";
    const char *server = own_s3_server(profile);
    if (!*server && !choose_amazon(profile, endpoint->region, &server, err))
        return false;
    bool is_in_path;
    if (!choose_style(profile, bucket, &is_in_path, err)
        || !parse_server(endpoint, server, "S3", arena, err))
        return false;
    if (is_in_path)
        endpoint->path = text_format(arena, "%s/%s", endpoint->path, bucket);
    else
        endpoint->host = text_format(arena, "%s.%s", bucket, endpoint->host);
    endpoint->path = path_as_signed(text_format(arena, "%s%s", endpoint->path, prefix), arena);
    http_choose_proxy(endpoint, profile->env);
    return true;
}

bool aws_address_token_service(Endpoint *endpoint, const AwsProfile *profile, Error *err)
{
    const char *url = aws_profile_server(profile, "sts", "AWS_ENDPOINT_URL_STS");
    if (!*url && *own_s3_server(profile))
        return fail(err, ERR_INPUT,
                    "S3 has an endpoint URL of its own, so the web identity token is not sent to "
                    "Amazon: name its server in AWS_ENDPOINT_URL_STS");
    if (!*url && (wants_fips(profile) || wants_dual_stack(profile)))
        return fail(err, ERR_INPUT,
                    "with use_fips_endpoint or use_dualstack_endpoint, a web identity token needs "
                    "AWS_ENDPOINT_URL_STS");
    if (!*url)
        url = amazon_url("sts", endpoint->region, profile->arena);
    Endpoint service = endpoint_empty();
    if (!parse_server(&service, url, "STS", profile->arena, err))
        return false;
    http_choose_proxy(&service, profile->env);
    endpoint->identity.url =
        text_format(profile->arena, "%s%s/",
                    endpoint_origin(&service, service.scheme, profile->arena), service.path);
    endpoint->identity.proxy = service.proxy;
    return true;
}
