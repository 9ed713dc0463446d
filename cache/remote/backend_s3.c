/* Amazon S3 and its likes: s3://BUCKET/PREFIX, signed with SigV4 by libcurl. */
#include "base/config_file.h"
#include "cache/digest.h"
#include "cache/remote/http.h"

/* `file_variable` names the file; by default it is `file_name` in ~/.aws. */
static const char *profile_value(const Strings *env, const char *file_variable,
                                 const char *file_name, const char *key, Arena *arena)
{
    const char *path = first_variable(env, file_variable, NULL);
    const char *profile = first_variable(env, "AWS_PROFILE", NULL);
    if (!*path)
        path = text_format(arena, "%s/.aws/%s", first_variable(env, "HOME", NULL), file_name);
    if (!*profile)
        profile = "default";
    else if (text_equal(file_name, "config") && !text_equal(profile, "default"))
        profile = text_format(arena, "profile %s", profile);
    const char *value = config_section_value(path, profile, key, arena);
    return value ? value : "";
}

static const char *saved_credential(const Strings *env, const char *key, Arena *arena)
{
    return profile_value(env, "AWS_SHARED_CREDENTIALS_FILE", "credentials", key, arena);
}

static void find_credentials(Endpoint *endpoint, const Strings *env, Arena *arena)
{
    endpoint->user = first_variable(env, "AWS_ACCESS_KEY_ID", NULL);
    endpoint->password = first_variable(env, "AWS_SECRET_ACCESS_KEY", NULL);
    endpoint->token = first_variable(env, "AWS_SESSION_TOKEN", NULL);
    if (*endpoint->user)
        return;
    endpoint->user = saved_credential(env, "aws_access_key_id", arena);
    endpoint->password = saved_credential(env, "aws_secret_access_key", arena);
    endpoint->token = saved_credential(env, "aws_session_token", arena);
}

static const char *find_option(const Strings *env, const char *variable, const char *other_variable,
                               const char *key, Arena *arena)
{
    const char *value = first_variable(env, variable, other_variable);
    return *value ? value : profile_value(env, "AWS_CONFIG_FILE", "config", key, arena);
}

static const char *amazon_url(const char *bucket, bool is_in_path, const char *region, Arena *arena)
{
    const char *domain = text_starts_with(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    if (is_in_path)
        return text_format(arena, "https://s3.%s.%s", region, domain);
    return text_format(arena, "https://%s.s3.%s.%s", bucket, region, domain);
}

static bool complete(Endpoint *endpoint, const Strings *env, Arena *arena, Error *err)
{
    const char *bucket = endpoint->host, *prefix = endpoint->path;
    const char *region = find_option(env, "AWS_REGION", "AWS_DEFAULT_REGION", "region", arena);
    const char *server =
        find_option(env, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "endpoint_url", arena);
    if (!*region)
        region = "us-east-1";
    endpoint->region = region;
    if (*endpoint->port)
        return fail(err, ERR_INPUT, "write s3://BUCKET/PREFIX, and the server in AWS_ENDPOINT_URL");
    /* Amazon's certificate does not cover a host name with more dots. */
    bool is_in_path = *server || strchr(bucket, '.');
    if (!*server)
        server = amazon_url(bucket, is_in_path, region, arena);
    if (!endpoint_parse_url(endpoint, server, arena, err))
        return fail_reworded(err, "AWS_ENDPOINT_URL or the region is wrong: %s", err->message);
    if (is_in_path)
        endpoint->path = text_format(arena, "%s/%s%s", endpoint->path, bucket, prefix);
    else
        endpoint->path = prefix;
    if (!*endpoint->ca_file)
        endpoint->ca_file = find_option(env, "AWS_CA_BUNDLE", NULL, "ca_bundle", arena);
    http_choose_proxy(endpoint, env);
    find_credentials(endpoint, env, arena);
    if (strpbrk(endpoint->token, "\r\n") || strpbrk(endpoint->user, "\r\n"))
        return fail(err, ERR_INPUT, "the AWS credentials have a line break in them");
    if (*endpoint->user && !*endpoint->password)
        return fail(err, ERR_INPUT, "AWS_ACCESS_KEY_ID is set, but not AWS_SECRET_ACCESS_KEY");
    return true;
}

static void sign(HttpExchange *exchange, Arena *arena)
{
    const Endpoint *endpoint = exchange->channel->endpoint;
    CURL *curl = exchange->channel->curl;
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4,
                     text_format(arena, "aws:amz:%s:s3", endpoint->region));
    curl_easy_setopt(curl, CURLOPT_USERNAME, endpoint->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, endpoint->password);
    Digest body = digest_of(DIGEST_SHA256, exchange->request->content);
    vec_push(arena, &exchange->headers,
             text_format(arena, "x-amz-content-sha256: %s", digest_hex(&body).text));
    if (*endpoint->token)
        vec_push(arena, &exchange->headers,
                 text_format(arena, "x-amz-security-token: %s", endpoint->token));
}

/* S3 says what it means in the body. Only the code is taken, since the rest can echo a token. */
static RemoteStatus refine(const HttpExchange *exchange, RemoteStatus status, Arena *arena,
                           Error *err)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    const char *tag = strstr(exchange->complaint, "<Code>"), *start = tag ? tag + 6 : "";
    const char *code = arena_copy(arena, start, strspn(start, letters));
    if (status == REMOTE_OK || !*code || text_equal(code, "NoSuchKey"))
        return status;
    if (text_equal(code, "RequestTimeout"))
        status = REMOTE_BUSY;
    else if (text_equal(code, "EntityTooLarge"))
        status = REMOTE_UNFIT;
    else if (exchange->code / 100 == 4 && exchange->code != 429)
        status = REMOTE_BROKEN;
    const char *hint = "";
    if (text_equal(code, "AccessDenied"))
        hint = "; it needs s3:GetObject, s3:ListBucket and, to upload, s3:PutObject";
    else if (exchange->code == 301)
        hint = "; set AWS_REGION to the bucket's";
    return remote_failure(err, status, "%s got HTTP %ld, %s%s",
                          exchange->request->receiver ? "GET" : "PUT", exchange->code, code, hint);
}

static RemoteStatus send_request(Channel *channel, const RemoteRequest *request, Error *err)
{
    LOCAL_ARENA(arena);
    HttpExchange exchange = http_prepare(channel, request);
    if (*channel->endpoint->user)
        sign(&exchange, arena);
    RemoteStatus status = http_perform(&exchange, err);
    return refine(&exchange, status, arena, err);
}

/* The most that one PUT may carry. */
const RemoteBackend s3_backend = { complete, send_request, UINT64_C(5000000000) };
