#include "cache/remote/credential_process.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/response_file.h"

#include <fcntl.h>
#include <jansson.h>
#include <unistd.h>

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
        text_decode(arena, bytes_of(transcript_text(arena, result->transcript, STDOUT_FILENO)));
    json_t *answer = json_loadb(output.data, output.size, 0, NULL);
    bool ok = read_answer(answer, source, arena, credentials, err);
    json_decref(answer);
    return ok;
}

RemoteStatus credential_process_run(const Endpoint *endpoint, int cancel_fd, Arena *arena,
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
