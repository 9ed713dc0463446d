#include "cache/remote/endpoint.h"

#include "base/files.h"

#include <ctype.h>
#include <curl/curl.h>
#include <fcntl.h>

static const size_t text_fields[] = {
    offsetof(Endpoint, shown),         offsetof(Endpoint, scheme),
    offsetof(Endpoint, host),          offsetof(Endpoint, port),
    offsetof(Endpoint, path),          offsetof(Endpoint, user),
    offsetof(Endpoint, password),      offsetof(Endpoint, token),
    offsetof(Endpoint, region),        offsetof(Endpoint, ca_file),
    offsetof(Endpoint, proxy),         offsetof(Endpoint, no_proxy),
    offsetof(Endpoint, profile),       offsetof(Endpoint, process.command),
    offsetof(Endpoint, process.env),   offsetof(Endpoint, identity.token),
    offsetof(Endpoint, identity.role), offsetof(Endpoint, identity.session),
    offsetof(Endpoint, identity.url),  offsetof(Endpoint, identity.proxy),
};

static const char **text_field(const Endpoint *endpoint, size_t index)
{
    return (const char **)((const char *)endpoint + text_fields[index]);
}

Endpoint endpoint_empty(void)
{
    Endpoint endpoint = { 0 };
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        *text_field(&endpoint, i) = "";
    return endpoint;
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
    if (has_more)
        return fail(err, ERR_INPUT, "write '/', '?', '#' and '@' in it as %%XX");
    return true;
}

const char *endpoint_origin(const Endpoint *endpoint, const char *scheme, Arena *arena)
{
    return text_format(arena, "%s://%s%s%s", scheme, endpoint->host, *endpoint->port ? ":" : "",
                       endpoint->port);
}

enum { SECRET_LIMIT = 64 * 1024 };

bool secret_parse(Bytes text, const char *origin, Arena *arena, const char **secret, Error *err)
{
    while (text.size && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    for (; text.size && isspace((unsigned char)*text.data); text.size--)
        text.data++;
    *secret = arena_copy(arena, text.data, text.size);
    if (strcspn(*secret, "\r\n") != text.size)
        return fail(err, ERR_INPUT, "%s must be one line of UTF-8", origin);
    return true;
}

bool secret_read(const char *path, const char *cwd, Arena *arena, const char **secret, Error *err)
{
    AUTO_CLOSE int fd = open(path_join(arena, cwd, path), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Bytes text;
    if (fd < 0 || !fd_read_all(fd, arena, SECRET_LIMIT, &text))
        return fail_errno(err, ERR_INPUT, "cannot read %s", path);
    return secret_parse(bytes_without_bom(text), path, arena, secret, err);
}
