#include "cache/remote/endpoint_settings.h"

#include "base/files.h"
#include "cache/remote/backend.h"
#include "cache/remote/secret.h"

#define X(name, ...) { &name##_backend, (const char *const[]){ __VA_ARGS__, NULL } },
static const struct {
    const RemoteBackend *backend;
    const char *const *schemes;
} backends[] = { REMOTE_BACKENDS(X) };
#undef X

/* The variable wins over the file, and both over the URL. */
static bool read_secret(const char *given, const char *path, const char *cwd, Arena *arena,
                        const char **secret, Error *err)
{
    if (!*given && *path)
        return secret_read(path, cwd, arena, secret, err);
    return secret_parse(bytes_of(*given ? given : *secret), "a secret", arena, secret, err);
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
    if (!endpoint->backend)
        return fail(err, ERR_INPUT, "its scheme must be one of %s",
                    strings_join(arena, &known, ", "));
    return true;
}

bool endpoint_find(const Settings *settings, const Strings *env, const char *cwd, Arena *arena,
                   Endpoint *endpoint, Error *err)
{
    const Setting *of = settings->of;
    *endpoint = endpoint_empty();
    endpoint->shown = setting_shown(settings, SETTING_REMOTE, arena);
    endpoint->ca_file = of[SETTING_REMOTE_CA_FILE].text;
    if (!endpoint_parse_url(endpoint, of[SETTING_REMOTE].text, arena, err)
        || !choose_backend(endpoint, err)
        || !read_secret(of[SETTING_REMOTE_TOKEN].text, of[SETTING_REMOTE_TOKEN_FILE].text, cwd,
                        arena, &endpoint->token, err)
        || !read_secret(of[SETTING_REMOTE_PASSWORD].text, of[SETTING_REMOTE_PASSWORD_FILE].text,
                        cwd, arena, &endpoint->password, err)
        || !endpoint->backend->complete(endpoint, env, cwd, arena, err))
        return false;
    if (*endpoint->ca_file)
        endpoint->ca_file = path_join(arena, cwd, endpoint->ca_file);
    return true;
}
