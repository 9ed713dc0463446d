/* Where a remote cache is and how to get in. */
#pragma once

#include "base/text.h"

typedef struct RemoteBackend RemoteBackend;

/* No field is NULL; an absent one is "". */
typedef struct {
    const RemoteBackend *backend;
    const char *shown; /* the URL without credentials, and the only field fit for a message */
    const char *scheme, *host, *port, *path; /* the path has no '/' at its end */
    const char *user, *password, *token;
    const char *ca_file, *proxy, *no_proxy;

    /* Of S3, whose keys may also come from a program, or from a token that is traded for them. */
    const char *region, *profile;
    struct {
        const char *command, *env; /* as words_quote writes them */
    } process;
    struct {
        const char *token, *role, *session;
        const char *url, *proxy; /* of the service that takes the token */
    } identity;
} Endpoint;

/* With no back end, and every text "". */
Endpoint endpoint_empty(void);
/* Sets the scheme, host, port and path, and the credentials if the URL has any. */
bool endpoint_parse_url(Endpoint *endpoint, const char *url, Arena *arena, Error *err);
/* SCHEME://HOST[:PORT] */
const char *endpoint_origin(const Endpoint *endpoint, const char *scheme, Arena *arena);

Endpoint endpoint_copy(const Endpoint *endpoint, Arena *arena);
bool endpoint_equal(const Endpoint *a, const Endpoint *b);

/* The first of these variables that is set and not empty, or "". */
const char *first_variable(const Strings *env, const char *name, const char *other_name);

/* A password or a token is one line, without the blanks around it. `origin` names it in a message,
 * and a relative file is sought in `cwd`. Both fail with ERR_INPUT. */
bool secret_parse(Bytes text, const char *origin, Arena *arena, const char **secret, Error *err);
bool secret_read(const char *path, const char *cwd, Arena *arena, const char **secret, Error *err);
