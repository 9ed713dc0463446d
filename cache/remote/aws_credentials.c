#include "cache/remote/aws_credentials.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/response_file.h"

#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <unistd.h>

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

/* Takes the fields of an answer, of which a missing one is "". `source` names who gave it. */
static bool credentials_accept(Credentials *credentials, const char *expiration, const char *source,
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

/* The text of the first such element, or "". Keys, tokens and times have nothing to unescape. */
static const char *aws_reply_field(const char *xml, const char *name, Arena *arena)
{
    const char *tag = text_format(arena, "<%s>", name), *found = strstr(xml, tag);
    if (!found)
        return "";
    const char *text = found + strlen(tag);
    text += strspn(text, " \t\r\n");
    return arena_copy(arena, text, strcspn(text, "< \t\r\n"));
}

const char *aws_reply_code(const char *xml, Arena *arena)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    const char *code = aws_reply_field(xml, "Code", arena);
    return arena_copy(arena, code, strspn(code, letters));
}

bool aws_code_is_retryable(const char *code)
{
    static const char *const retryable[] = { "RequestTimeout*",
                                             "SlowDown*",
                                             "Throttl*",
                                             "RequestThrottled*",
                                             "RequestLimitExceeded",
                                             "BandwidthLimitExceeded",
                                             "PriorRequestNotComplete",
                                             "IDPCommunicationError",
                                             NULL };
    return text_matches_any(code, retryable);
}

static const char *text_field(const json_t *object, const char *name, Arena *arena)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text_copy(arena, text) : "";
}

/* No message quotes the output, which holds the secret. */
static bool read_answer(const json_t *answer, const char *source, Arena *arena,
                        Credentials *credentials, Error *err)
{
    if (!json_is_object(answer))
        return fail(err, ERR_SYSTEM, "%s did not print a JSON object", source);
    if (json_integer_value(json_object_get(answer, "Version")) != 1)
        return fail(err, ERR_SYSTEM, "%s did not print \"Version\": 1", source);
    const json_t *expiration = json_object_get(answer, "Expiration");
    if (expiration && !json_is_null(expiration) && !json_is_string(expiration))
        return fail(err, ERR_SYSTEM, "%s gave an Expiration that is not a string", source);
    credentials->key = text_field(answer, "AccessKeyId", arena);
    credentials->secret = text_field(answer, "SecretAccessKey", arena);
    credentials->token = text_field(answer, "SessionToken", arena);
    return credentials_accept(credentials, text_field(answer, "Expiration", arena), source, err);
}

static bool read_result(const RunResult *result, const char *source, Arena *arena,
                        Credentials *credentials, Error *err)
{
    if (result->timed_out)
        return fail(err, ERR_SYSTEM, "%s did not finish in %d s", source,
                    CREDENTIALS_PATIENCE_SECONDS);
    int status = process_exit_code(result->wait_status);
    if (status) {
        Strings lines =
            text_split(arena, transcript_text(arena, result->transcript, STDERR_FILENO), "\r\n");
        return fail(err, ERR_SYSTEM, "%s failed with status %d%s%.200s", source, status,
                    lines.count ? ": " : "", lines.count ? lines.items[lines.count - 1] : "");
    }
    Bytes output =
        bytes_without_bom(bytes_of(transcript_text(arena, result->transcript, STDOUT_FILENO)));
    json_t *answer = json_loadb(output.data, output.size, 0, NULL);
    bool ok = read_answer(answer, source, arena, credentials, err);
    json_decref(answer);
    return ok;
}

static RemoteStatus credential_process_run(const Endpoint *endpoint, int cancel_fd, Arena *arena,
                                           Credentials *credentials, Error *err)
{
    Strings argv = words_split(arena, bytes_of(endpoint->process.command));
    Strings env = words_split(arena, bytes_of(endpoint->process.env));
    const char *source = text_format(arena, "the credential_process %s", argv.items[0]);
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    /* Its keys outlive the link that first asked for them, and may outlive that link's
     * directory. */
    Spawn spawn = { .path = argv.items[0],
                    .argv = argv,
                    .env = &env,
                    .directory = "/",
                    .fds = { nothing, -1, -1, -1 },
                    .isolated = true,
                    .dies_with_thread = true };
    RunLimits limits = { .cancel_fd = cancel_fd,
                         .deadline_ns =
                             monotonic_ns() + CREDENTIALS_PATIENCE_SECONDS * NS_PER_SECOND };
    RunResult result;
    if (!process_run(spawn, limits, arena, &result, err)) {
        if (err->kind == ERR_CANCELLED)
            return REMOTE_CANCELLED;
        return remote_failure(err, REMOTE_BROKEN, "credential_process: %s", err->message);
    }
    return read_result(&result, source, arena, credentials, err) ? REMOTE_OK : REMOTE_BROKEN;
}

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

static RemoteStatus web_identity_trade(const Endpoint *endpoint, int cancel_fd, Arena *arena,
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

RemoteStatus aws_credentials_fetch(const Endpoint *endpoint, int cancel_fd, Arena *arena,
                                   Credentials *credentials, Error *err)
{
    if (*endpoint->process.command)
        return credential_process_run(endpoint, cancel_fd, arena, credentials, err);
    if (*endpoint->identity.token)
        return web_identity_trade(endpoint, cancel_fd, arena, credentials, err);
    *credentials = (Credentials){ endpoint->user, endpoint->password, endpoint->token, 0 };
    return REMOTE_OK;
}
