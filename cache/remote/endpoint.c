#include "cache/remote/endpoint.h"

#include "base/files.h"
#include "base/response_file.h"
#include "cache/remote/backend.h"

#include <ctype.h>
#include <fcntl.h>

enum { SECRET_LIMIT = 64 * 1024 };

#define X(name, ...) { &name##_backend, (const char *const[]){ __VA_ARGS__, NULL } },
static const struct {
    const RemoteBackend *backend;
    const char *const *schemes;
} backends[] = { REMOTE_BACKENDS(X) };
#undef X

static const size_t text_fields[] = {
    offsetof(Endpoint, shown),    offsetof(Endpoint, scheme), offsetof(Endpoint, host),
    offsetof(Endpoint, port),     offsetof(Endpoint, path),   offsetof(Endpoint, user),
    offsetof(Endpoint, password), offsetof(Endpoint, token),  offsetof(Endpoint, region),
    offsetof(Endpoint, ca_file),  offsetof(Endpoint, proxy),  offsetof(Endpoint, no_proxy),
};

static const char **text_field(const Endpoint *endpoint, size_t index)
{
    return (const char **)((const char *)endpoint + text_fields[index]);
}

Endpoint endpoint_copy(const Endpoint *endpoint, Arena *arena)
{
    Endpoint copy = *endpoint;
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        *text_field(&copy, i) = text_copy(arena, *text_field(endpoint, i));
    return copy;
}

bool endpoint_equal(const Endpoint *a, const Endpoint *b)
{
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        if (!text_equal(*text_field(a, i), *text_field(b, i)))
            return false;
    return a->backend == b->backend;
}

const char *first_variable(const Strings *env, const char *name, const char *other_name)
{
    const char *value = strings_lookup(env, name);
    if ((!value || !*value) && other_name)
        value = strings_lookup(env, other_name);
    return value ? value : "";
}

static const char *url_part(CURLU *url, CURLUPart part, unsigned flags, const char *otherwise,
                            Arena *arena)
{
    char *text;
    if (curl_url_get(url, part, &text, flags) != CURLUE_OK)
        return otherwise;
    const char *copy = text_copy(arena, text);
    curl_free(text);
    return copy;
}

bool endpoint_parse_url(Endpoint *endpoint, const char *url, Arena *arena, Error *err)
{
    CURLU *parsed = curl_url();
    CURLUcode code = curl_url_set(parsed, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME);
    endpoint->scheme = url_part(parsed, CURLUPART_SCHEME, 0, "", arena);
    endpoint->host = url_part(parsed, CURLUPART_HOST, 0, "", arena);
    endpoint->port = url_part(parsed, CURLUPART_PORT, 0, "", arena);
    endpoint->user = url_part(parsed, CURLUPART_USER, CURLU_URLDECODE, endpoint->user, arena);
    endpoint->password =
        url_part(parsed, CURLUPART_PASSWORD, CURLU_URLDECODE, endpoint->password, arena);
    const char *path = url_part(parsed, CURLUPART_PATH, 0, "", arena);
    bool has_more = url_part(parsed, CURLUPART_QUERY, 0, NULL, arena)
                 || url_part(parsed, CURLUPART_FRAGMENT, 0, NULL, arena) || strchr(path, '@');
    curl_url_cleanup(parsed);
    size_t size = strlen(path);
    while (size && path[size - 1] == '/')
        size--;
    endpoint->path = arena_copy(arena, path, size);
    if (code != CURLUE_OK)
        return fail(err, ERR_INPUT, "it is no URL: %s", curl_url_strerror(code));
    /* Most likely part of a password, which must not reach a server as a path. */
    return !has_more || fail(err, ERR_INPUT, "write '/', '?', '#' and '@' in it as %%XX");
}

const char *endpoint_origin(const Endpoint *endpoint, const char *scheme, Arena *arena)
{
    return text_format(arena, "%s://%s%s%s", scheme, endpoint->host, *endpoint->port ? ":" : "",
                       endpoint->port);
}

/* The variable wins over the file, and both over the URL. */
static bool read_secret(const char *given, const char *path, const char *cwd, Arena *arena,
                        const char **secret, Error *err)
{
    Bytes text = bytes_of(*given ? given : *secret);
    if (!*given && *path) {
        AUTO_CLOSE int fd = open(path_join(arena, cwd, path), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0 || !fd_read_all(fd, arena, SECRET_LIMIT, &text))
            return fail_errno(err, ERR_INPUT, "cannot read %s", path);
        text = text_decode(arena, text);
    }
    while (text.size && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    for (; text.size && isspace((unsigned char)*text.data); text.size--)
        text.data++;
    *secret = arena_copy(arena, text.data, text.size);
    return strcspn(*secret, "\r\n") == text.size
        || fail(err, ERR_INPUT, "%s must be one line", *path && !*given ? path : "a secret");
}

static bool choose_backend(Endpoint *endpoint, Error *err)
{
    LOCAL_ARENA(arena);
    Strings known = { 0 };
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        Strings schemes = strings_from(arena, backends[i].schemes);
        strings_append(arena, &known, &schemes);
        if (strings_contain(&schemes, endpoint->scheme))
            endpoint->backend = backends[i].backend;
    }
    return endpoint->backend
        || fail(err, ERR_INPUT, "its scheme must be one of %s", strings_join(arena, &known, ", "));
}

bool endpoint_find(const Settings *settings, const Strings *env, const char *cwd, Arena *arena,
                   Endpoint *endpoint, Error *err)
{
    const Setting *of = settings->of;
    *endpoint = (Endpoint){ 0 };
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        *text_field(endpoint, i) = "";
    endpoint->shown = setting_shown(settings, SETTING_REMOTE, arena);
    endpoint->ca_file = of[SETTING_REMOTE_CA_FILE].text;
    if (!endpoint_parse_url(endpoint, of[SETTING_REMOTE].text, arena, err)
        || !choose_backend(endpoint, err)
        || !read_secret(of[SETTING_REMOTE_TOKEN].text, of[SETTING_REMOTE_TOKEN_FILE].text, cwd,
                        arena, &endpoint->token, err)
        || !read_secret(of[SETTING_REMOTE_PASSWORD].text, of[SETTING_REMOTE_PASSWORD_FILE].text,
                        cwd, arena, &endpoint->password, err)
        || !endpoint->backend->complete(endpoint, env, arena, err))
        return false;
    if (*endpoint->ca_file)
        endpoint->ca_file = path_join(arena, cwd, endpoint->ca_file);
    return true;
}
