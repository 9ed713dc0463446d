/* Any server that takes GET and PUT: nginx's WebDAV, or bazel-remote. */
#include "cache/remote/http.h"

static bool complete(Endpoint *endpoint, const Strings *env, const char *cwd, Arena *arena,
                     Error *err)
{
    (void)cwd, (void)arena;
    http_choose_proxy(endpoint, env);
    if (*endpoint->password && !*endpoint->user)
        return fail(err, ERR_INPUT, "a password needs a user, as in https://USER@HOST");
    return true;
}

static RemoteStatus send_request(Channel *channel, const RemoteRequest *request, Error *err)
{
    LOCAL_ARENA(arena);
    const Endpoint *endpoint = channel->endpoint;
    HttpExchange exchange = http_prepare(channel, request);
    if (*endpoint->token) {
        vec_push(arena, &exchange.headers,
                 text_format(arena, "Authorization: Bearer %s", endpoint->token));
    } else if (*endpoint->user) {
        curl_easy_setopt(channel->curl, CURLOPT_USERNAME, endpoint->user);
        curl_easy_setopt(channel->curl, CURLOPT_PASSWORD, endpoint->password);
    }
    return http_perform(&exchange, err);
}

const RemoteBackend http_backend = { complete, NULL, send_request, UINT64_MAX };
