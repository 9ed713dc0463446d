#include "cache/remote/aws_settings.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "cache/remote/http.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <pwd.h>
#include <strings.h>
#include <unistd.h>

typedef struct {
    const char *section;
    const char *key; /* "s3.endpoint_url" for a key that is indented under "s3 =" */
    const char *value;
} AwsSetting;

typedef struct {
    const char *path;
    bool exists;
    Strings sections; /* their words joined by one space, as in "profile ci" */
    VEC(AwsSetting) settings;
} AwsFile;

typedef struct {
    Arena *arena;
    const Strings *env;
    const char *cwd;
    const char *name;
    AwsFile credentials, config;
} AwsProfile;

/* inih parses the lines, but its buffers are fixed when it is built: 200 bytes for a line, and 50
 * for a section's name. A session token is far longer. So inih gets only the start of each line,
 * and what it finds there is read on in the whole line. It also gets no indentation, which it would
 * take to continue a value, and which here marks the keys of a sub-section. */

enum { FILE_LIMIT = 16 << 20 };

typedef struct {
    Arena *arena;
    AwsFile *file;
    const char *unread;

    const char *line;       /* whole, without the blanks at its ends */
    const char *line_start; /* inih's copy */
    size_t indent;

    const char *section;
    const char *parent; /* the key that opened a sub-section, or NULL */
    size_t parent_indent;
} Parser;

static void begin_section(Parser *parser)
{
    Bytes name = { parser->line + 1, strcspn(parser->line + 1, "]") };
    Strings words = words_split(parser->arena, name);
    /* The name of a profile keeps its case, as it does for the AWS tools. */
    static const char *const keywords[] = { "default", "profile", "services" };
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (words.count && strcasecmp(words.items[0], keywords[i]) == 0)
            words.items[0] = keywords[i];
    parser->section = strings_join(parser->arena, &words, " ");
    parser->parent = NULL;
    vec_push(parser->arena, &parser->file->sections, parser->section);
}

static char *give_line(char *buffer, int capacity, void *context)
{
    Parser *parser = context;
    if (!*parser->unread)
        return NULL;
    parser->indent = strspn(parser->unread, " \t");
    const char *start = parser->unread + parser->indent;
    size_t size = strcspn(start, "\r\n");
    parser->unread = start + size;
    if (*parser->unread == '\r')
        parser->unread++;
    if (*parser->unread == '\n')
        parser->unread++;
    while (size && isspace((unsigned char)start[size - 1]))
        size--;
    parser->line = arena_copy(parser->arena, start, size);
    if (*parser->line == '[')
        begin_section(parser);
    /* A full buffer would make inih ask for the rest of the line. */
    size_t room = (size_t)capacity - 2, given = size < room ? size : room;
    memcpy(buffer, start, given);
    buffer[given] = '\0';
    parser->line_start = buffer;
    return buffer;
}

static int take_setting(void *context, const char *short_section, const char *key,
                        const char *short_value)
{
    (void)short_section;
    Parser *parser = context;
    const char *value = parser->line + (short_value - parser->line_start);
    value += strspn(value, " \t");
    if (*value == '#' || *value == ';')
        value = "";
    AwsSetting setting = { parser->section, text_copy(parser->arena, key), value };
    if (parser->parent && parser->indent > parser->parent_indent) {
        /* A URL on a line of its own would pass for KEY: VALUE. */
        if (!strchr(parser->line, '='))
            return false;
        setting.key = text_format(parser->arena, "%s.%s", parser->parent, key);
    } else {
        parser->parent = *value ? NULL : setting.key;
        parser->parent_indent = parser->indent;
    }
    vec_push(parser->arena, &parser->file->settings, setting);
    return *parser->section != '\0';
}

/* A file that does not exist is empty. Fails with ERR_INPUT, and never quotes a line. */
static bool aws_file_read(const char *path, Arena *arena, AwsFile *file, Error *err)
{
    *file = (AwsFile){ .path = path };
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    Bytes text;
    if (fd < 0 || !fd_read_all(fd, arena, FILE_LIMIT, &text))
        return fail_errno(err, ERR_INPUT, "cannot read %s", path);
    file->exists = true;
    text = text_decode(arena, text);
    Parser parser = { .arena = arena,
                      .file = file,
                      .unread = arena_copy(arena, text.data, text.size),
                      .section = "" };
    if (strlen(parser.unread) != text.size)
        return fail(err, ERR_INPUT, "%s must be text, but has NUL bytes", path);
    int bad_line = ini_parse_stream(give_line, &parser, take_setting, &parser);
    if (bad_line)
        return fail(err, ERR_INPUT, "%s:%d: expected a [section], or KEY = VALUE inside one", path,
                    bad_line);
    return true;
}

/* The last value of the key, in any letter case, as it was written; or "". */
static const char *aws_file_value(const AwsFile *file, const char *section, const char *key)
{
    const char *value = "";
    vec_each (setting, &file->settings)
        if (text_equal(setting->section, section) && strcasecmp(setting->key, key) == 0)
            value = setting->value;
    return value;
}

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

/* Makes a path absolute; it may start with "~/". */
static const char *aws_profile_path(const AwsProfile *profile, const char *path)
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

/* The same, from one of the two. */
static const char *aws_profile_value_in(const AwsProfile *profile, const AwsFile *file,
                                        const char *key)
{
    return without_quotes_or_comment(profile->arena, written_value(profile, file, key));
}

/* The same as it was written, since quotes and '#' mean something in a command. */
static const char *aws_profile_command(const AwsProfile *profile, const char *key)
{
    const char *value = written_value(profile, &profile->credentials, key);
    return *value ? value : written_value(profile, &profile->config, key);
}

/* From the credentials file, or else the config file. It has no quotes and no comment. */
static const char *aws_profile_value(const AwsProfile *profile, const char *key)
{
    return without_quotes_or_comment(profile->arena, aws_profile_command(profile, key));
}

/* The variable wins over the key. */
static const char *aws_profile_option(const AwsProfile *profile, const char *variable,
                                      const char *key)
{
    const char *value = first_variable(profile->env, variable, NULL);
    return *value ? value : aws_profile_value(profile, key);
}

static bool aws_profile_is_on(const AwsProfile *profile, const char *variable, const char *key)
{
    return strcasecmp(aws_profile_option(profile, variable, key), "true") == 0;
}

static const char *services_section(const AwsProfile *profile)
{
    return text_format(profile->arena, "services %s", aws_profile_value(profile, "services"));
}

/* The URL that stands in for Amazon's `service`, such as "s3", whose own variable is `variable`. */
static const char *aws_profile_server(const AwsProfile *profile, const char *service,
                                      const char *variable)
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

/* Fails with ERR_INPUT when a file is bad, or lacks the profile or the services that are named. */
static bool aws_profile_load(const Strings *env, const char *cwd, Arena *arena, AwsProfile *profile,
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

static const char *own_s3_server(const AwsProfile *profile)
{
    return aws_profile_server(profile, "s3", "AWS_ENDPOINT_URL_S3");
}

static bool wants_fips(const AwsProfile *profile)
{
    return aws_profile_is_on(profile, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint");
}

static bool wants_dual_stack(const AwsProfile *profile)
{
    return aws_profile_is_on(profile, "AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint");
}

static const char *amazon_url(const char *service, const char *region, Arena *arena)
{
    const char *domain = text_starts_with(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    return text_format(arena, "https://%s.%s.%s", service, region, domain);
}

static bool choose_amazon(const AwsProfile *profile, const char *region, const char **server,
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

static bool choose_style(const AwsProfile *profile, const char *bucket, bool *is_in_path,
                         Error *err)
{
    const char *style = aws_profile_value(profile, "s3.addressing_style");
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
static bool aws_address_bucket(Endpoint *endpoint, const AwsProfile *profile, Error *err)
{
    Arena *arena = profile->arena;
    const char *bucket = endpoint->host, *prefix = endpoint->path;
    if (*endpoint->port)
        return fail(err, ERR_INPUT, "write s3://BUCKET/PREFIX, and the server in AWS_ENDPOINT_URL");
    endpoint->region = first_variable(profile->env, "AWS_REGION", NULL);
    if (!*endpoint->region)
        endpoint->region = aws_profile_option(profile, "AWS_DEFAULT_REGION", "region");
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

/* Then, where to trade a web identity token for keys. */
static bool aws_address_token_service(Endpoint *endpoint, const AwsProfile *profile, Error *err)
{
    const char *url = aws_profile_server(profile, "sts", "AWS_ENDPOINT_URL_STS");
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

/* Sets the endpoint's keys, its `process` or its `identity`; or none, for a public bucket. A source
 * that is not supported fails with ERR_INPUT. The bucket must have been addressed. */
static bool aws_source_choose(Endpoint *endpoint, const AwsProfile *profile, Error *err)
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

bool aws_settings_apply(Endpoint *endpoint, const Strings *env, const char *cwd, Arena *arena,
                        Error *err)
{
    AwsProfile profile;
    if (!aws_profile_load(env, cwd, arena, &profile, err))
        return false;
    const char *ca_bundle = aws_profile_option(&profile, "AWS_CA_BUNDLE", "ca_bundle");
    if (!*endpoint->ca_file && *ca_bundle)
        endpoint->ca_file = aws_profile_path(&profile, ca_bundle);
    return aws_address_bucket(endpoint, &profile, err)
        && aws_source_choose(endpoint, &profile, err);
}
