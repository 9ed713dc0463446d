#include "cache/remote/aws_settings.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/ini.h"
#include "base/map.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "cache/remote/http.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <strings.h>
#include <unistd.h>

enum { FILE_LIMIT = 16 << 20 };

/* ~/.aws/config or ~/.aws/credentials. */
typedef struct {
    const char *path;
    bool exists;
    Strings sections; /* their words joined by one space, as in "profile ci" */
    /* The last value of each "SECTION]KEY", as it was written. KEY is in lower case, and is
     * "s3.endpoint_url" for one that is indented under "s3 =". */
    Map values;
} AwsFile;

/* A user's variables, and the profile that those choose. What is not set reads as "". */
typedef struct {
    Arena *arena;
    const Strings *env;
    const char *cwd, *name;
    AwsFile credentials, config;
} Profile;

static const char *section_name(Arena *arena, const char *written)
{
    Strings words = words_split(arena, bytes_of(written));
    /* The name of a profile keeps its case, as it does for the AWS tools. */
    static const char *const keywords[] = { "default", "profile", "services" };
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (words.count && strcasecmp(words.items[0], keywords[i]) == 0)
            words.items[0] = keywords[i];
    return strings_join(arena, &words, " ");
}

static void add_value(AwsFile *file, const char *section, const char *key, const char *value)
{
    char *name = (char *)text_format(file->values.arena, "%s]%s", section, key);
    for (char *c = name + strlen(section); *c; c++)
        *c = (char)tolower((unsigned char)*c);
    map_put(&file->values, name, (void *)value);
}

static bool add_lines(AwsFile *file, const IniLines *lines, Arena *arena, Error *err)
{
    const char *section = "";
    const IniLine *parent = NULL; /* a key without a value, which opens a sub-section */
    vec_each (line, lines) {
        if (line->kind == INI_COMMENT)
            continue;
        if (line->kind == INI_SECTION) {
            section = section_name(arena, line->name);
            vec_push(arena, &file->sections, section);
            parent = NULL;
            continue;
        }
        bool is_nested = parent && line->indent > parent->indent;
        /* A URL on a line of its own would pass for KEY: VALUE. */
        if (line->kind == INI_MALFORMED || !*section || (is_nested && !strchr(line->text, '=')))
            return fail(err, ERR_INPUT, "%s:%d: expected a [section], or KEY = VALUE inside one",
                        file->path, line->number);
        const char *key = line->name;
        const char *value = *line->value == '#' || *line->value == ';' ? "" : line->value;
        if (is_nested)
            key = text_format(arena, "%s.%s", parent->name, key);
        else
            parent = *value ? NULL : line;
        add_value(file, section, key, value);
    }
    return true;
}

static const char *home_directory(const Profile *profile)
{
    const char *home = first_variable(profile->env, "HOME", NULL);
    if (*home)
        return home;
    struct passwd entry, *found = NULL;
    char texts[4096];
    getpwuid_r(geteuid(), &entry, texts, sizeof texts, &found);
    return found ? text_copy(profile->arena, found->pw_dir) : "";
}

static const char *absolute_path(const Profile *profile, const char *path)
{
    if (text_starts_with(path, "~/"))
        path = text_format(profile->arena, "%s%s", home_directory(profile), path + 1);
    return path_join(profile->arena, profile->cwd, path);
}

/* A file that does not exist is empty. */
static bool read_file(const Profile *profile, const char *variable, const char *usual_path,
                      AwsFile *file, Error *err)
{
    Arena *arena = profile->arena;
    const char *path = first_variable(profile->env, variable, NULL);
    path = absolute_path(profile, *path ? path : usual_path);
    *file = (AwsFile){ .path = path, .values.arena = arena };
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    Bytes content;
    if (fd < 0 || !fd_read_all(fd, arena, FILE_LIMIT, &content))
        return fail_errno(err, ERR_INPUT, "cannot read %s", path);
    file->exists = true;
    IniLines lines;
    return ini_parse(content, path, arena, &lines, err) && add_lines(file, &lines, arena, err);
}

static const char *value_in_section(const AwsFile *file, const char *section, const char *key)
{
    const char *value =
        map_get(&file->values, text_format(file->values.arena, "%s]%s", section, key));
    return value ? value : "";
}

/* The config file says [profile NAME] and the other [NAME]. People mix them up, and a section that
 * was passed over could hold a private server's URL, so both count in both. */
static const char *prefixed_section(const Profile *profile)
{
    return text_format(profile->arena, "profile %s", profile->name);
}

static bool has_profile(const Profile *profile, const AwsFile *file)
{
    return strings_contain(&file->sections, prefixed_section(profile))
        || strings_contain(&file->sections, profile->name);
}

static const char *value_in_file(const Profile *profile, const AwsFile *file, const char *key)
{
    const char *value = value_in_section(file, prefixed_section(profile), key);
    return *value ? value : value_in_section(file, profile->name, key);
}

/* With its quotes and '#', which mean something in a command. */
static const char *written_value(const Profile *profile, const char *key)
{
    const char *value = value_in_file(profile, &profile->credentials, key);
    return *value ? value : value_in_file(profile, &profile->config, key);
}

static const char *value_of(const Profile *profile, const char *key)
{
    return ini_plain_value(profile->arena, written_value(profile, key));
}

/* The variable wins over the key. */
static const char *option_of(const Profile *profile, const char *variable, const char *key)
{
    const char *value = first_variable(profile->env, variable, NULL);
    return *value ? value : value_of(profile, key);
}

static bool is_on(const Profile *profile, const char *variable, const char *key)
{
    return strcasecmp(option_of(profile, variable, key), "true") == 0;
}

static const char *services_section(const Profile *profile)
{
    return text_format(profile->arena, "services %s", value_of(profile, "services"));
}

/* The URL that stands in for Amazon's `service`, such as "s3", whose own variable is `variable`. */
static const char *server_for(const Profile *profile, const char *service, const char *variable)
{
    if (is_on(profile, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls"))
        return "";
    const char *key = text_format(profile->arena, "%s.endpoint_url", service);
    const char *url = first_variable(profile->env, variable, "AWS_ENDPOINT_URL");
    if (!*url)
        url = ini_plain_value(profile->arena,
                              value_in_section(&profile->config, services_section(profile), key));
    /* Profiles that are older than [services] have the sub-section in the profile itself. */
    if (!*url)
        url = value_of(profile, key);
    if (!*url)
        url = value_of(profile, "endpoint_url");
    return url;
}

static bool load_profile(Profile *profile, Error *err)
{
    const char *name = first_variable(profile->env, "AWS_PROFILE", "AWS_DEFAULT_PROFILE");
    profile->name = *name ? name : "default";
    if (!read_file(profile, "AWS_CONFIG_FILE", "~/.aws/config", &profile->config, err)
        || !read_file(profile, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials",
                      &profile->credentials, err))
        return false;
    bool exists =
        has_profile(profile, &profile->config) || has_profile(profile, &profile->credentials);
    if (!exists && !text_equal(profile->name, "default"))
        return fail(err, ERR_INPUT, "the AWS profile '%s' is in neither %s nor %s", name,
                    profile->config.path, profile->credentials.path);
    if (*value_of(profile, "services")
        && !strings_contain(&profile->config.sections, services_section(profile)))
        return fail(err, ERR_INPUT, "%s has no [%s], which the profile '%s' names",
                    profile->config.path, services_section(profile), profile->name);
    return true;
}

static const char *own_s3_server(const Profile *profile)
{
    return server_for(profile, "s3", "AWS_ENDPOINT_URL_S3");
}

static bool wants_fips(const Profile *profile)
{
    return is_on(profile, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint");
}

static bool wants_dual_stack(const Profile *profile)
{
    return is_on(profile, "AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint");
}

static const char *amazon_url(const char *service, const char *region, Arena *arena)
{
    const char *domain = text_starts_with(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    return text_format(arena, "https://%s.%s.%s", service, region, domain);
}

static bool choose_amazon(const Profile *profile, const char *region, const char **server,
                          Error *err)
{
    if (!profile->config.exists && *first_variable(profile->env, "AWS_CONFIG_FILE", NULL))
        return fail(err, ERR_INPUT, "AWS_CONFIG_FILE names %s, which does not exist",
                    profile->config.path);
    const char *service = text_format(profile->arena, "s3%s%s", wants_fips(profile) ? "-fips" : "",
                                      wants_dual_stack(profile) ? ".dualstack" : "");
    *server = amazon_url(service, region, profile->arena);
    return true;
}

static bool choose_style(const Profile *profile, const char *bucket, bool *is_in_path, Error *err)
{
    const char *style = value_of(profile, "s3.addressing_style");
    if (strcasecmp(style, "path") == 0)
        *is_in_path = true;
    else if (strcasecmp(style, "virtual") == 0)
        *is_in_path = false;
    else if (!*style || strcasecmp(style, "auto") == 0)
        /* Amazon's certificate does not cover a host name with more dots. */
        *is_in_path = *own_s3_server(profile) || strchr(bucket, '.');
    else
        return fail(
            err, ERR_INPUT,
            "addressing_style in the AWS profile '%s' must be auto, path or virtual, not '%s'",
            profile->name, style);
    return true;
}

/* The server checks a signature against the path with all but letters, digits and "-._~/" escaped,
 * and libcurl signs the path as it is sent. */
static const char *path_as_signed(const char *path, Arena *arena)
{
    int size = 0;
    char *plain = curl_easy_unescape(NULL, path, 0, &size);
    char *escaped = curl_easy_escape(NULL, plain, size);
    const char *result = text_replace(arena, text_copy(arena, escaped), "%2F", "/");
    curl_free(plain);
    curl_free(escaped);
    return result;
}

static bool parse_server(Endpoint *endpoint, const char *url, const char *service, Arena *arena,
                         Error *err)
{
    if (!endpoint_parse_url(endpoint, url, arena, err))
        return fail_reworded(err,
                             "AWS_ENDPOINT_URL, endpoint_url or the region is wrong for %s: %s",
                             service, err->message);
    if (!text_equal(endpoint->scheme, "http") && !text_equal(endpoint->scheme, "https"))
        return fail(err, ERR_INPUT, "the endpoint URL for %s must start with http:// or https://",
                    service);
    return true;
}

/* Turns s3://BUCKET/PREFIX into an HTTP address, and sets the region. */
static bool address_bucket(Endpoint *endpoint, const Profile *profile, Error *err)
{
    Arena *arena = profile->arena;
    const char *bucket = endpoint->host, *prefix = endpoint->path;
    if (*endpoint->port)
        return fail(err, ERR_INPUT, "write s3://BUCKET/PREFIX, and the server in AWS_ENDPOINT_URL");
    endpoint->region = first_variable(profile->env, "AWS_REGION", NULL);
    if (!*endpoint->region)
        endpoint->region = option_of(profile, "AWS_DEFAULT_REGION", "region");
    if (!*endpoint->region)
        endpoint->region = "us-east-1";
    const char *server = own_s3_server(profile);
    if (!*server && !choose_amazon(profile, endpoint->region, &server, err))
        return false;
    bool is_in_path;
    if (!choose_style(profile, bucket, &is_in_path, err)
        || !parse_server(endpoint, server, "S3", arena, err))
        return false;
    if (is_in_path)
        endpoint->path = text_format(arena, "%s/%s", endpoint->path, bucket);
    else
        endpoint->host = text_format(arena, "%s.%s", bucket, endpoint->host);
    endpoint->path = path_as_signed(text_format(arena, "%s%s", endpoint->path, prefix), arena);
    http_choose_proxy(endpoint, profile->env);
    return true;
}

/* Where to trade a web identity token for keys. */
static bool address_token_service(Endpoint *endpoint, const Profile *profile, Error *err)
{
    const char *url = server_for(profile, "sts", "AWS_ENDPOINT_URL_STS");
    if (!*url && *own_s3_server(profile))
        return fail(err, ERR_INPUT,
                    "S3 has an endpoint URL of its own, so the web identity token is not sent to "
                    "Amazon: name its server in AWS_ENDPOINT_URL_STS");
    if (!*url && (wants_fips(profile) || wants_dual_stack(profile)))
        return fail(err, ERR_INPUT,
                    "with use_fips_endpoint or use_dualstack_endpoint, a web identity token needs "
                    "AWS_ENDPOINT_URL_STS");
    if (!*url)
        url = amazon_url("sts", endpoint->region, profile->arena);
    Endpoint service = endpoint_empty();
    if (!parse_server(&service, url, "STS", profile->arena, err))
        return false;
    http_choose_proxy(&service, profile->env);
    endpoint->identity.url =
        text_format(profile->arena, "%s%s/",
                    endpoint_origin(&service, service.scheme, profile->arena), service.path);
    endpoint->identity.proxy = service.proxy;
    return true;
}

/* A new profile without the server's URL would send a private store's requests to Amazon. */
static bool refuse(const Profile *profile, const char *key, Error *err)
{
    return fail(err, ERR_INPUT,
                "%s in the AWS profile '%s' is not supported: use a profile with "
                "'credential_process = aws configure export-credentials --profile %s', "
                "and with this one's region and endpoint_url",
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

/* The token is read now, so that a job with another one in the same file gets other keys. */
static bool take_web_identity(Endpoint *endpoint, const Profile *profile, const char *token_file,
                              Error *err)
{
    const char *path = absolute_path(profile, token_file);
    if (!secret_read(path, profile->cwd, profile->arena, &endpoint->identity.token, err))
        return false;
    if (!*endpoint->identity.token)
        return fail(err, ERR_INPUT, "the web identity token in %s is empty", path);
    endpoint->identity.role = option_of(profile, "AWS_ROLE_ARN", "role_arn");
    if (!*endpoint->identity.role)
        return fail(err, ERR_INPUT, "a web identity token needs AWS_ROLE_ARN or role_arn");
    const char *session = option_of(profile, "AWS_ROLE_SESSION_NAME", "role_session_name");
    endpoint->identity.session = *session ? session : "syclink";
    return address_token_service(endpoint, profile, err);
}

/* Any variable may decide whose keys the program prints, so other variables mean another run. It
 * does not get those that differ between the links of one build. */
static Strings lasting_variables(const Strings *env, Arena *arena)
{
    static const char *const transient[] = {
        "_",          "PWD",    "OLDPWD",    "SHLVL", "MAKEFLAGS", "MAKELEVEL", "MAKEOVERRIDES",
        "MAKE_TERM*", "MFLAGS", "SYCLINK_*", NULL
    };
    Strings lasting = { 0 };
    vec_each (variable, env)
        if (!text_matches_any(variable_name(arena, *variable), transient))
            vec_push(arena, &lasting, *variable);
    strings_sort(&lasting);
    return lasting;
}

static bool take_process(Endpoint *endpoint, const Profile *profile, const char *command,
                         Error *err)
{
    Arena *arena = profile->arena;
    Strings words = words_split(arena, bytes_of(command));
    const char *name = words.count ? words.items[0] : "";
    const char *sought = text_starts_with(name, "~/") ? absolute_path(profile, name) : name;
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

/* Sources that the AWS tools would use must not end in unsigned requests. */
static bool refuse_other_sources(const Profile *profile, Error *err)
{
    static const char *const keys[] = { "aws_access_key_id", "sso_session", "sso_start_url",
                                        "login_session" };
    static const char *const variables[] = { "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
                                             "AWS_CONTAINER_CREDENTIALS_FULL_URI" };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (*value_of(profile, keys[i]))
            return refuse(profile, keys[i], err);
    if (*first_variable(profile->env, "AWS_ROLE_ARN", NULL))
        return fail(err, ERR_INPUT, "AWS_ROLE_ARN is set, but not AWS_WEB_IDENTITY_TOKEN_FILE");
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (*first_variable(profile->env, variables[i], NULL))
            return fail(err, ERR_INPUT,
                        "%s is not supported: export the role's keys, or use a credential_process",
                        variables[i]);
    return true;
}

/* In the order of the AWS tools. The bucket must have been addressed. */
static bool choose_source_of_keys(Endpoint *endpoint, const Profile *profile, Error *err)
{
    endpoint->user = endpoint->password = endpoint->token = "";
    endpoint->profile = profile->name;
    if (*first_variable(profile->env, "AWS_ACCESS_KEY_ID", NULL))
        return take_variables(endpoint, profile->env, err);
    const char *token_file =
        option_of(profile, "AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
    bool has_source_role =
        *value_of(profile, "source_profile") || *value_of(profile, "credential_source");
    if (*value_of(profile, "role_arn") && (has_source_role || !*token_file))
        return refuse(profile, "role_arn without a web identity token", err);
    if (*token_file)
        return take_web_identity(endpoint, profile, token_file, err);
    /* Keys in the credentials file would win over the program, which may be another identity. */
    const char *command = written_value(profile, "credential_process");
    if (*command && !*value_in_file(profile, &profile->credentials, "aws_access_key_id"))
        return take_process(endpoint, profile, command, err);
    return refuse_other_sources(profile, err);
}

bool aws_settings_apply(Endpoint *endpoint, const Strings *env, const char *cwd, Arena *arena,
                        Error *err)
{
    Profile profile = { .arena = arena, .env = env, .cwd = cwd };
    if (!load_profile(&profile, err))
        return false;
    const char *ca_bundle = option_of(&profile, "AWS_CA_BUNDLE", "ca_bundle");
    if (!*endpoint->ca_file && *ca_bundle)
        endpoint->ca_file = absolute_path(&profile, ca_bundle);
    return address_bucket(endpoint, &profile, err)
        && choose_source_of_keys(endpoint, &profile, err);
}
