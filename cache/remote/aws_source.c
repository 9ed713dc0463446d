#include "cache/remote/aws_source.h"

#include "base/environment.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "cache/remote/aws_address.h"
#include "cache/remote/secret.h"

static bool refuse(const AwsProfile *profile, const char *key, Error *err)
{
    return fail(err, ERR_INPUT,
                "%s in the AWS profile '%s' is not supported: use a profile with "
                "'credential_process = aws configure export-credentials --profile %s'",
                key, profile->name, profile->name);
}

static bool take_variables(Endpoint *endpoint, const Strings *env, Error *err)
{
    endpoint->user = first_variable(env, "AWS_ACCESS_KEY_ID", NULL);
    endpoint->password = first_variable(env, "AWS_SECRET_ACCESS_KEY", NULL);
    endpoint->token = first_variable(env, "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN");
    if (!*endpoint->password)
        return fail(err, ERR_INPUT, "AWS_ACCESS_KEY_ID is set, but not AWS_SECRET_ACCESS_KEY");
    if (strpbrk(endpoint->token, "\r\n") || strpbrk(endpoint->user, "\r\n"))
        return fail(err, ERR_INPUT, "the AWS credentials have a line break in them");
    return true;
}

static bool has_keys(const AwsProfile *profile, const AwsFile *file)
{
    return *aws_profile_value_in(profile, file, "aws_access_key_id");
}

/* All come from one file, since a token belongs to its key. */
static bool take_keys(Endpoint *endpoint, const AwsProfile *profile, const AwsFile *file,
                      Error *err)
{
    endpoint->user = aws_profile_value_in(profile, file, "aws_access_key_id");
    endpoint->password = aws_profile_value_in(profile, file, "aws_secret_access_key");
    endpoint->token = aws_profile_value_in(profile, file, "aws_session_token");
    if (!*endpoint->token)
        endpoint->token = aws_profile_value_in(profile, file, "aws_security_token");
    if (!*endpoint->password)
        return fail(err, ERR_INPUT,
                    "%s: the profile '%s' has aws_access_key_id, but no aws_secret_access_key",
                    file->path, profile->name);
    return true;
}

/* The token is read now, so that a job with another one in the same file gets other keys. */
static bool take_web_identity(Endpoint *endpoint, const AwsProfile *profile, const char *token_file,
                              Error *err)
{
    const char *path = aws_profile_path(profile, token_file);
    if (!secret_read(path, profile->cwd, profile->arena, &endpoint->identity.token, err))
        return false;
    if (!*endpoint->identity.token)
        return fail(err, ERR_INPUT, "the web identity token in %s is empty", path);
    endpoint->identity.role = aws_profile_option(profile, "AWS_ROLE_ARN", "role_arn");
    if (!*endpoint->identity.role)
        return fail(err, ERR_INPUT, "a web identity token needs AWS_ROLE_ARN or role_arn");
    const char *session = aws_profile_option(profile, "AWS_ROLE_SESSION_NAME", "role_session_name");
    endpoint->identity.session = *session ? session : "syclink";
    return aws_address_token_service(endpoint, profile, err);
}

/* Any variable may decide whose keys the program prints, so other variables mean another run. It
 * does not get those that differ between the links of one build. */
static Strings lasting_variables(const Strings *env, Arena *arena)
{
    static const char *const passing[] = {
        "_",          "PWD",    "OLDPWD",    "SHLVL", "MAKEFLAGS", "MAKELEVEL", "MAKEOVERRIDES",
        "MAKE_TERM*", "MFLAGS", "SYCLINK_*", NULL
    };
    Strings lasting = { 0 };
    vec_each (variable, env)
        if (!text_matches_any(variable_name(arena, *variable), passing))
            vec_push(arena, &lasting, *variable);
    strings_sort(&lasting);
    return lasting;
}

static bool take_process(Endpoint *endpoint, const AwsProfile *profile, const char *command,
                         Error *err)
{
    Arena *arena = profile->arena;
    Strings words = words_split(arena, bytes_of(command));
    const char *name = words.count ? words.items[0] : "";
    const char *sought = text_starts_with(name, "~/") ? aws_profile_path(profile, name) : name;
    const char *search_path = first_variable(profile->env, "PATH", NULL);
    const char *program =
        program_find(arena, sought, *search_path ? search_path : "/usr/bin:/bin", profile->cwd);
    if (!program || !words.count)
        return fail(err, ERR_INPUT,
                    "cannot find '%s', the credential_process of the AWS profile '%s'", name,
                    profile->name);
    words.items[0] = program;
    Strings env = lasting_variables(profile->env, arena);
    endpoint->process.command = words_quote(arena, &words);
    endpoint->process.env = words_quote(arena, &env);
    return true;
}

static const char *single_sign_on_key(const AwsProfile *profile)
{
    static const char *const keys[] = { "sso_session", "sso_start_url", "login_session" };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (*aws_profile_value(profile, keys[i]))
            return keys[i];
    return NULL;
}

static bool refuse_container_roles(const Strings *env, Error *err)
{
    static const char *const variables[] = { "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
                                             "AWS_CONTAINER_CREDENTIALS_FULL_URI" };
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (*first_variable(env, variables[i], NULL))
            return fail(err, ERR_INPUT,
                        "%s is not supported: export the role's keys, or use a credential_process",
                        variables[i]);
    return true;
}

bool aws_source_choose(Endpoint *endpoint, const AwsProfile *profile, Error *err)
{
    endpoint->user = endpoint->password = endpoint->token = "";
    endpoint->profile = profile->name;
    if (*first_variable(profile->env, "AWS_ACCESS_KEY_ID", NULL))
        return take_variables(endpoint, profile->env, err);
    const char *token_file =
        aws_profile_option(profile, "AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
    bool has_source_role = *aws_profile_value(profile, "source_profile")
                        || *aws_profile_value(profile, "credential_source");
    if (*aws_profile_value(profile, "role_arn") && (has_source_role || !*token_file))
        return refuse(profile, "role_arn without a web identity token", err);
    if (*token_file)
        return take_web_identity(endpoint, profile, token_file, err);
    if (has_keys(profile, &profile->credentials))
        return take_keys(endpoint, profile, &profile->credentials, err);
    const char *command = aws_profile_command(profile, "credential_process");
    if (*command)
        return take_process(endpoint, profile, command, err);
    if (has_keys(profile, &profile->config))
        return take_keys(endpoint, profile, &profile->config, err);
    const char *unsupported = single_sign_on_key(profile);
    if (unsupported)
        return refuse(profile, unsupported, err);
    if (*first_variable(profile->env, "AWS_ROLE_ARN", NULL))
        return fail(err, ERR_INPUT, "AWS_ROLE_ARN is set, but not AWS_WEB_IDENTITY_TOKEN_FILE");
    return refuse_container_roles(profile->env, err);
}
