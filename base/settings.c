#include "base/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#define VARIABLE_PREFIX "SYCLINK_"

/* clang-format off */
const SettingRow setting_rows[SETTING_COUNT] = {
    [SETTING_DIR] = { "dir", SCOPE_CLIENT, TYPE_PATH, "",
        "The store; each has its own daemon. Empty: $XDG_CACHE_HOME/syclink", 0, SHARED_USERS },
    [SETTING_SOCKET] = { "socket", SCOPE_CLIENT, TYPE_PATH, "",
        "The daemon's socket. Empty: one inside the store", 0, SHARED_USERS },
    [SETTING_SOCKET_OWNER] = { "socket_owner", SCOPE_CLIENT, TYPE_TEXT, "syclink",
        "The user, beside you and root, whose daemon is trusted on that socket", 0, SHARED_USERS },
    [SETTING_DISABLE] = { "disable", SCOPE_CLIENT, TYPE_SWITCH, "off",
        "Run the plain compiler, with no daemon and no store", 0, SHARED_USERS },
    [SETTING_COMPILER_LAUNCHER] = { "compiler_launcher", SCOPE_CLIENT, TYPE_COMMAND, "",
        "The launcher hands compiles to this program, such as ccache", 0, SHARED_USERS },
    [SETTING_REQUIRE] = { "require", SCOPE_REQUEST, TYPE_SWITCH, "off",
        "A SYCL link that would run uncached fails instead, with the reason", 0, SHARED_USERS },
    [SETTING_MODE] = { "mode", SCOPE_REQUEST, TYPE_MODE, "exact",
        "incremental for editing, or exact for the plain compiler's bytes; native is incremental with LLVM's back end", 0, SHARED_USERS },
    [SETTING_PIECE_SIZE] = { "piece_size", SCOPE_REQUEST, TYPE_PIECE_SIZE, "auto",
        "How much code a piece holds: auto (5000, where it pays), off, or a number", INT32_MAX, SHARED_USERS },
    [SETTING_COMPILES] = { "compiles", SCOPE_REQUEST, TYPE_COMPILES, "overlap",
        "overlap stores compiles, and parks the compiler between edits; pass leaves them to the driver", 0, SHARED_USERS },
    [SETTING_MAX_LOAD] = { "max_load", SCOPE_REQUEST, TYPE_NUMBER, "0",
        "A compile overlaps only while fewer tasks run on the machine. 0: its CPUs", INT32_MAX, SHARED_USERS },
    [SETTING_TOOL_TIMEOUT] = { "tool_timeout", SCOPE_REQUEST, TYPE_NUMBER, "0",
        "Seconds after which a vendor tool is stopped. 0: never", INT32_MAX, SHARED_USERS },
    [SETTING_RECHECK] = { "recheck", SCOPE_REQUEST, TYPE_NUMBER, "0",
        "Percent of links whose hits are built again and compared", 100, SHARED_USERS },
    [SETTING_IGNORED_VARIABLES] = { "ignored_variables", SCOPE_REQUEST, TYPE_TEXT, "",
        "Variables that never change a result, joined by ':'; NAME* is a prefix", 0, SHARED_OWN },
    [SETTING_IGNORED_PATHS] = { "ignored_paths", SCOPE_REQUEST, TYPE_PATH_LIST, "",
        "Beginnings of paths, joined by ':', whose use by a tool does not count", 0, SHARED_OWN },
    [SETTING_REMOTE] = { "remote", SCOPE_REQUEST, TYPE_TEXT, "",
        "A shared cache: an http(s)://, s3:// or redis(s):// URL", 0, SHARED_OWN },
    [SETTING_REMOTE_NAMESPACE] = { "remote_namespace", SCOPE_REQUEST, TYPE_TEXT, "",
        "Keeps these entries apart from others on the same remote", 0, SHARED_OWN },
    [SETTING_REMOTE_READ_ONLY] = { "remote_read_only", SCOPE_REQUEST, TYPE_SWITCH, "off",
        "Take results from the remote, and upload none", 0, SHARED_EITHER },
    [SETTING_REMOTE_TOKEN] = { "remote_token", SCOPE_REQUEST, TYPE_SECRET, "",
        "A bearer token for an HTTP remote", 0, SHARED_OWN },
    [SETTING_REMOTE_TOKEN_FILE] = { "remote_token_file", SCOPE_REQUEST, TYPE_PATH, "",
        "A file that holds that token", 0, SHARED_OWN },
    [SETTING_REMOTE_PASSWORD] = { "remote_password", SCOPE_REQUEST, TYPE_SECRET, "",
        "The password for Redis, or for the user in an HTTP remote's URL", 0, SHARED_OWN },
    [SETTING_REMOTE_PASSWORD_FILE] = { "remote_password_file", SCOPE_REQUEST, TYPE_PATH, "",
        "A file that holds that password", 0, SHARED_OWN },
    [SETTING_REMOTE_CA_FILE] = { "remote_ca_file", SCOPE_REQUEST, TYPE_PATH, "",
        "The certificates to trust for the remote, as PEM. Empty: the system's", 0, SHARED_OWN },
    [SETTING_REMOTE_MAX_SIZE] = { "remote_max_size", SCOPE_REQUEST, TYPE_SIZE, "2G",
        "Larger results are neither uploaded nor fetched. 0: no limit", 0, SHARED_OWN },
    [SETTING_EXECUTOR] = { "executor", SCOPE_REQUEST, TYPE_COMMAND, "",
        "A command prefix that runs AOT jobs elsewhere, such as srun -n1", 0, SHARED_OWN },
    [SETTING_EXECUTOR_PROGRAM] = { "executor_program", SCOPE_REQUEST, TYPE_PROGRAM, "",
        "The path of syclinkd on the nodes. Empty: the same as here", 0, SHARED_OWN },
    [SETTING_EXECUTOR_MIN_MS] = { "executor_min_ms", SCOPE_REQUEST, TYPE_NUMBER, "1000",
        "AOT jobs that should take fewer milliseconds stay local", INT32_MAX, SHARED_OWN },
    [SETTING_EXECUTOR_QUEUE_TIMEOUT] = { "executor_queue_timeout", SCOPE_REQUEST, TYPE_NUMBER, "30",
        "Seconds after which a job that no node has started takes a free local slot", INT32_MAX, SHARED_OWN },
    [SETTING_EXECUTOR_JOBS] = { "executor_jobs", SCOPE_DAEMON, TYPE_NUMBER, "64",
        "Jobs on the executor at once, over all clients. 0: none", 4096, SHARED_OWN },
    [SETTING_MAX_SIZE] = { "max_size", SCOPE_DAEMON, TYPE_SIZE, "10G",
        "Size limit of the store, such as 500M. 0: none", 0, SHARED_OWN },
    [SETTING_JOBS] = { "jobs", SCOPE_DAEMON, TYPE_NUMBER, "0",
        "Jobs at once, over all clients. 0: what the cgroup allows", 4096, SHARED_OWN },
    [SETTING_MAX_MEMORY] = { "max_memory", SCOPE_DAEMON, TYPE_SIZE, "0",
        "Memory for jobs, over all clients. 0: what the cgroup allows", 0, SHARED_OWN },
    [SETTING_IDLE_TIMEOUT] = { "idle_timeout", SCOPE_DAEMON, TYPE_NUMBER, "1800",
        "Seconds without a request after which the daemon exits. 0: never", INT32_MAX, SHARED_OWN },
    [SETTING_ENGINE_TIMEOUT] = { "engine_timeout", SCOPE_DAEMON, TYPE_NUMBER, "900",
        "Seconds after which LLVM is taken to be stuck on one job. 0: never", 1000000, SHARED_OWN },
    [SETTING_GROUP] = { "group", SCOPE_DAEMON, TYPE_TEXT, "syclink",
        "The group whose members a shared daemon serves", 0, SHARED_OWN },
    [SETTING_TOOLCHAINS] = { "toolchains", SCOPE_DAEMON, TYPE_PATH_LIST, "",
        "The directories or files, joined by ':', from which a shared daemon runs tools", 0, SHARED_OWN },
};
/* clang-format on */

static bool names_match(const char *name, const char *key)
{
    for (; *name && *key; name++, key++)
        if ((*name == '-' ? '_' : tolower((unsigned char)*name)) != *key)
            return false;
    return *name == *key;
}

SettingId setting_find(const char *name)
{
    if (strncasecmp(name, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) == 0)
        name += strlen(VARIABLE_PREFIX);
    SettingId id = 0;
    while (id < SETTING_COUNT && !names_match(name, setting_rows[id].key))
        id++;
    return id;
}

const char *setting_variable(Arena *arena, SettingId id)
{
    Buffer name = { .arena = arena };
    buffer_add_text(&name, VARIABLE_PREFIX);
    for (const char *c = setting_rows[id].key; *c; c++)
        buffer_add_char(&name, (char)toupper((unsigned char)*c));
    return buffer_text(&name);
}

const char *const mode_names[] = {
    [MODE_EXACT] = "exact", [MODE_INCREMENTAL] = "incremental", [MODE_NATIVE] = "native", NULL
};
static const char *const compiles_names[] = { [COMPILES_PASS] = "pass",
                                              [COMPILES_OVERLAP] = "overlap",
                                              NULL };

static bool parse_choice(const char *text, const char *const *names, uint64_t *value)
{
    for (*value = 0; names[*value]; ++*value)
        if (strcasecmp(text, names[*value]) == 0)
            return true;
    return false;
}

static bool parse_switch(const char *text, uint64_t *value)
{
    const char *const words[] = { "off", "on", "0", "1", "false", "true", "no", "yes", NULL };
    bool is_known = parse_choice(text, words, value);
    *value %= 2;
    return is_known;
}

static bool parse_size(const char *text, uint64_t *value)
{
    static const char units[] = "KMGT";
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double size = strtod(text, &end);
    if (!digits || end != text + digits)
        return false;
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (double)(UINT64_C(1024) << (10 * (unit - units)));
        end += 1 + (tolower((unsigned char)end[1]) == 'i');
    }
    if ((*end && strcasecmp(end, "B") != 0) || size >= (double)(UINT64_C(1) << 62))
        return false;
    *value = (uint64_t)size;
    return true;
}

static bool parse_number(const char *text, uint64_t maximum, uint64_t *value)
{
    char *end;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && *value <= maximum;
}

static bool parse_piece_size(const char *text, uint64_t maximum, uint64_t *value)
{
    if (strcasecmp(text, "auto") == 0)
        *value = USUAL_PIECE_SIZE;
    else if (strcasecmp(text, "off") == 0)
        *value = 0;
    else
        return parse_number(text, maximum, value);
    return true;
}

bool settings_choose_piece_size(const Settings *settings)
{
    return strcasecmp(settings->of[SETTING_PIECE_SIZE].text, "auto") == 0;
}

bool settings_set(Settings *settings, SettingId id, const char *text, const char *origin,
                  Error *err)
{
    const SettingRow *row = &setting_rows[id];
    Setting setting = { text, 0, origin };
    if (row->type == TYPE_SWITCH && !parse_switch(text, &setting.number))
        return fail(err, ERR_INPUT, "%s: %s must be on or off, not '%s'", origin, row->key, text);
    if (row->type == TYPE_MODE && !parse_choice(text, mode_names, &setting.number))
        return fail(err, ERR_INPUT, "%s: %s must be exact, incremental or native, not '%s'", origin,
                    row->key, text);
    if (row->type == TYPE_COMPILES && !parse_choice(text, compiles_names, &setting.number))
        return fail(err, ERR_INPUT, "%s: %s must be pass or overlap, not '%s'", origin, row->key,
                    text);
    if (row->type == TYPE_SIZE && !parse_size(text, &setting.number))
        return fail(err, ERR_INPUT, "%s: %s must be a size such as 500M or 10G, not '%s'", origin,
                    row->key, text);
    if (row->type == TYPE_NUMBER && !parse_number(text, row->maximum, &setting.number))
        return fail(err, ERR_INPUT, "%s: %s must be a whole number from 0 to %" PRIu64 ", not '%s'",
                    origin, row->key, row->maximum, text);
    if (row->type == TYPE_PIECE_SIZE && !parse_piece_size(text, row->maximum, &setting.number))
        return fail(err, ERR_INPUT,
                    "%s: %s must be auto, off or a whole number up to %" PRIu64 ", not '%s'",
                    origin, row->key, row->maximum, text);
    settings->of[id] = setting;
    return true;
}

void settings_set_defaults(Settings *settings)
{
    Error err;
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        if (!settings_set(settings, id, setting_rows[id].default_text, "default", &err))
            abort();
}

bool settings_import(Settings *settings, const Strings *variables, Arena *arena, Error *err)
{
    vec_each (variable, variables) {
        const char *equals = strchr(*variable, '=');
        if (!text_starts_with(*variable, VARIABLE_PREFIX) || !equals || !equals[1])
            continue;
        const char *name = arena_copy(arena, *variable, (size_t)(equals - *variable));
        SettingId id = setting_find(name);
        if (id != SETTING_COUNT && !settings_set(settings, id, equals + 1, name, err))
            return false;
    }
    return true;
}

Strings settings_export(const Settings *settings, SettingScope scope, Arena *arena)
{
    Strings variables = { 0 };
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        if (setting_rows[id].scope == scope && *settings->of[id].text)
            vec_push(
                arena, &variables,
                text_format(arena, "%s=%s", setting_variable(arena, id), settings->of[id].text));
    return variables;
}

const char *setting_shown(const Settings *settings, SettingId id, Arena *arena)
{
    const char *text = settings->of[id].text, *at = strrchr(text, '@');
    if (setting_rows[id].type == TYPE_SECRET && *text)
        return "(hidden)";
    if (id != SETTING_REMOTE || !at)
        return text;
    const char *slashes = strstr(text, "://");
    int kept = slashes && slashes < at ? (int)(slashes + 3 - text) : 0;
    return text_format(arena, "%.*s(hidden)%s", kept, text, at);
}
