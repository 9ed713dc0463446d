/* Amazon S3 and its likes: s3://BUCKET/PREFIX, signed with SigV4 by libcurl. */
#include "cache/digest.h"
#include "cache/remote/aws_credentials.h"
#include "cache/remote/aws_settings.h"
#include "cache/remote/http.h"

static void sign(HttpExchange *exchange, Arena *arena)
{
    const Credentials *credentials = &exchange->request->credentials;
    CURL *curl = exchange->channel->curl;
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4,
                     text_format(arena, "aws:amz:%s:s3", exchange->channel->endpoint->region));
    curl_easy_setopt(curl, CURLOPT_USERNAME, credentials->key);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, credentials->secret);
    Digest body = digest_of(DIGEST_SHA256, exchange->request->content);
    vec_push(arena, &exchange->headers,
             text_format(arena, "x-amz-content-sha256: %s", digest_hex(&body).text));
    if (*credentials->token)
        vec_push(arena, &exchange->headers,
                 text_format(arena, "x-amz-security-token: %s", credentials->token));
}

static const char *hint_for(const HttpExchange *exchange, const char *code, Arena *arena)
{
    bool is_denied = exchange->code == 401 || exchange->code == 403;
    if (is_denied && !*exchange->request->credentials.key)
        return text_format(arena,
                           "; no AWS credentials were found in the variables or the profile '%s', "
                           "and instance roles are not supported",
                           exchange->channel->endpoint->profile);
    if (text_equal(code, "AccessDenied"))
        return "; it needs s3:GetObject, s3:ListBucket and, to upload, s3:PutObject";
    if (exchange->code == 301 || text_equal(code, "AuthorizationHeaderMalformed"))
        return "; set AWS_REGION to the bucket's";
    return "";
}

/* S3 says what it means in the body. */
static RemoteStatus refine(const HttpExchange *exchange, RemoteStatus status, Arena *arena,
                           Error *err)
{
    const char *code = aws_reply_code(exchange->complaint, arena);
    if (status == REMOTE_OK || !*code || text_equal(code, "NoSuchKey"))
        return status;
    if (aws_code_is_retryable(code))
        status = REMOTE_BUSY;
    else if (text_equal(code, "EntityTooLarge"))
        status = REMOTE_UNFIT;
    else if (exchange->code / 100 == 4 && status != REMOTE_BUSY)
        status = REMOTE_BROKEN;
    return remote_failure(err, status, "%s got HTTP %ld, %s%s",
                          exchange->request->receiver ? "GET" : "PUT", exchange->code, code,
                          hint_for(exchange, code, arena));
}

static RemoteStatus send_request(Channel *channel, const RemoteRequest *request, Error *err)
{
    LOCAL_ARENA(arena);
    HttpExchange exchange = http_prepare(channel, request);
    if (*request->credentials.key)
        sign(&exchange, arena);
    RemoteStatus status = http_perform(&exchange, err);
    return refine(&exchange, status, arena, err);
}

/* The limit is the most that one PUT may carry. */
const RemoteBackend s3_backend = { aws_settings_apply, aws_credentials_fetch, send_request,
                                   UINT64_C(5000000000) };
