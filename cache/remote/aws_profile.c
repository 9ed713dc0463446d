#include "cache/remote/aws_profile.h"

#include "base/files.h"
#include "cache/remote/endpoint.h"

#include <pwd.h>
#include <strings.h>
#include <unistd.h>

static const char *home_directory(const AwsProfile *profile)
{
    const char *home = first_variable(profile->env, "HOME", NULL);
    if (*home)
        return home;
    struct passwd entry, *found = NULL;
    char texts[4096];
    getpwuid_r(geteuid(), &entry, texts, sizeof texts, &found);
    return found ? text_copy(profile->arena, found->pw_dir) : "";
}

const char *aws_profile_path(const AwsProfile *profile, const char *path)
{
    if (text_starts_with(path, "~/"))
        path = text_format(profile->arena, "%s%s", home_directory(profile), path + 1);
    return path_join(profile->arena, profile->cwd, path);
}

/* The config file says [profile NAME] and the other [NAME]. People mix them up, and a section that
 * was passed over could hold a private server's URL, so both count in both. */
static const char *prefixed_section(const AwsProfile *profile)
{
    return text_format(profile->arena, "profile %s", profile->name);
}

static bool has_profile(const AwsProfile *profile, const AwsFile *file)
{
    return strings_contain(&file->sections, prefixed_section(profile))
        || strings_contain(&file->sections, profile->name);
}

static const char *written_value(const AwsProfile *profile, const AwsFile *file, const char *key)
{
    const char *value = aws_file_value(file, prefixed_section(profile), key);
    return *value ? value : aws_file_value(file, profile->name, key);
}

static const char *without_quotes_or_comment(Arena *arena, const char *value)
{
    const char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (closing)
        return arena_copy(arena, value + 1, (size_t)(closing - value - 1));
    size_t size = strcspn(value, " \t");
    for (;;) {
        size_t next_word = size + strspn(value + size, " \t");
        if (!value[next_word] || value[next_word] == '#' || value[next_word] == ';')
            return arena_copy(arena, value, size);
        size = next_word + strcspn(value + next_word, " \t");
    }
}

const char *aws_profile_value_in(const AwsProfile *profile, const AwsFile *file, const char *key)
{
    return without_quotes_or_comment(profile->arena, written_value(profile, file, key));
}

const char *aws_profile_command(const AwsProfile *profile, const char *key)
{
    const char *value = written_value(profile, &profile->credentials, key);
    return *value ? value : written_value(profile, &profile->config, key);
}

const char *aws_profile_value(const AwsProfile *profile, const char *key)
{
    return without_quotes_or_comment(profile->arena, aws_profile_command(profile, key));
}

const char *aws_profile_option(const AwsProfile *profile, const char *variable, const char *key)
{
    const char *value = first_variable(profile->env, variable, NULL);
    return *value ? value : aws_profile_value(profile, key);
}

bool aws_profile_is_on(const AwsProfile *profile, const char *variable, const char *key)
{
    return strcasecmp(aws_profile_option(profile, variable, key), "true") == 0;
}

static const char *services_section(const AwsProfile *profile)
{
    return text_format(profile->arena, "services %s", aws_profile_value(profile, "services"));
}

const char *aws_profile_server(const AwsProfile *profile, const char *service, const char *variable)
{
    if (aws_profile_is_on(profile, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
                          "ignore_configured_endpoint_urls"))
        return "";
    const char *key = text_format(profile->arena, "%s.endpoint_url", service);
    const char *url = first_variable(profile->env, variable, "AWS_ENDPOINT_URL");
    if (!*url)
        url = without_quotes_or_comment(
            profile->arena, aws_file_value(&profile->config, services_section(profile), key));
    /* Profiles that are older than [services] have the sub-section in the profile itself. */
    if (!*url)
        url = aws_profile_value(profile, key);
    if (!*url)
        url = aws_profile_value(profile, "endpoint_url");
    return url;
}

static bool read_file(const AwsProfile *profile, const char *variable, const char *usual_path,
                      AwsFile *file, Error *err)
{
    const char *path = first_variable(profile->env, variable, NULL);
    return aws_file_read(aws_profile_path(profile, *path ? path : usual_path), profile->arena, file,
                         err);
}

bool aws_profile_load(const Strings *env, const char *cwd, Arena *arena, AwsProfile *profile,
                      Error *err)
{
    const char *name = first_variable(env, "AWS_PROFILE", "AWS_DEFAULT_PROFILE");
    *profile =
        (AwsProfile){ .arena = arena, .env = env, .cwd = cwd, .name = *name ? name : "default" };
    if (!read_file(profile, "AWS_CONFIG_FILE", "~/.aws/config", &profile->config, err)
        || !read_file(profile, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials",
                      &profile->credentials, err))
        return false;
    bool exists =
        has_profile(profile, &profile->config) || has_profile(profile, &profile->credentials);
    if (!exists && !text_equal(profile->name, "default"))
        return fail(err, ERR_INPUT, "the AWS profile '%s' is in neither %s nor %s", name,
                    profile->config.path, profile->credentials.path);
    if (*aws_profile_value(profile, "services")
        && !strings_contain(&profile->config.sections, services_section(profile)))
        return fail(err, ERR_INPUT, "%s has no [%s], which the profile '%s' names",
                    profile->config.path, services_section(profile), profile->name);
    return true;
}
