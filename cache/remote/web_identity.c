#include "cache/remote/web_identity.h"

#include "base/clock.h"
#include "cache/remote/aws_reply.h"

#include <poll.h>

enum { ANSWER_LIMIT = 1 << 20, ATTEMPTS = 3, BACKOFF_MS = 200 };

static void add_parameter(Buffer *form, const char *name, const char *value)
{
    char *escaped = curl_easy_escape(NULL, value, 0);
    buffer_printf(form, "&%s=%s", name, escaped);
    curl_free(escaped);
}

static const char *request_form(const Endpoint *endpoint, Arena *arena)
{
    Buffer form = { .arena = arena };
    buffer_add_text(&form, "Action=AssumeRoleWithWebIdentity&Version=2011-06-15");
    add_parameter(&form, "RoleArn", endpoint->identity.role);
    add_parameter(&form, "RoleSessionName", endpoint->identity.session);
    add_parameter(&form, "WebIdentityToken", endpoint->identity.token);
    return buffer_text(&form);
}

static size_t on_body(char *data, size_t unit, size_t size, void *context)
{
    (void)unit;
    Buffer *answer = context;
    buffer_add(answer, data, size);
    return answer->size <= ANSWER_LIMIT ? size : 0;
}

static RemoteStatus post(const Endpoint *endpoint, Deadline *deadline, Buffer *answer, Error *err)
{
    Channel *channel = channel_create(endpoint);
    channel_prepare(channel, endpoint->identity.url);
    curl_easy_setopt(channel->curl, CURLOPT_PROXY, endpoint->identity.proxy);
    curl_easy_setopt(channel->curl, CURLOPT_POSTFIELDS, request_form(endpoint, answer->arena));
    curl_easy_setopt(channel->curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(channel->curl, CURLOPT_WRITEDATA, answer);
    RemoteStatus status = channel_perform(channel, deadline, err);
    long http_code = 0;
    curl_easy_getinfo(channel->curl, CURLINFO_RESPONSE_CODE, &http_code);
    channel_destroy(channel);
    if (status != REMOTE_OK || http_code == 200)
        return status;
    const char *code = aws_reply_code(buffer_text(answer), answer->arena);
    bool is_busy = http_code >= 500 || http_code == 429 || aws_code_is_retryable(code);
    return remote_failure(err, is_busy ? REMOTE_BUSY : REMOTE_BROKEN, "HTTP %ld%s%s", http_code,
                          *code ? ", " : "", code);
}

RemoteStatus web_identity_trade(const Endpoint *endpoint, int cancel_fd, Arena *arena,
                                Credentials *credentials, Error *err)
{
    Deadline deadline = deadline_in(CREDENTIALS_PATIENCE_SECONDS * NS_PER_SECOND, 0, cancel_fd);
    Buffer answer = { .arena = arena };
    RemoteStatus status = post(endpoint, &deadline, &answer, err);
    for (int tried = 1; tried < ATTEMPTS && status == REMOTE_BUSY; tried++) {
        poll(&(struct pollfd){ cancel_fd, POLLIN, 0 }, 1, tried * BACKOFF_MS);
        answer = (Buffer){ .arena = arena };
        status = post(endpoint, &deadline, &answer, err);
    }
    if (status == REMOTE_CANCELLED)
        return status;
    if (status != REMOTE_OK)
        return remote_failure(err, REMOTE_BROKEN, "%s did not take the web identity token: %s",
                              endpoint->identity.url, err->message);
    const char *xml = buffer_text(&answer);
    credentials->key = aws_reply_field(xml, "AccessKeyId", arena);
    credentials->secret = aws_reply_field(xml, "SecretAccessKey", arena);
    credentials->token = aws_reply_field(xml, "SessionToken", arena);
    const char *expiration = aws_reply_field(xml, "Expiration", arena);
    if (!credentials_accept(credentials, expiration, endpoint->identity.url, err))
        return REMOTE_BROKEN;
    return REMOTE_OK;
}
