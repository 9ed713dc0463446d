/* Each setting is a key in the config file and a SYCLINK_* variable, which wins. */
#pragma once

#include "base/text.h"

typedef enum {
    SETTING_DIR,
    SETTING_SOCKET,
    SETTING_SOCKET_OWNER,
    SETTING_DISABLE,
    SETTING_COMPILER_LAUNCHER,
    SETTING_REQUIRE,
    SETTING_MODE,
    SETTING_PIECE_SIZE,
    SETTING_COMPILES,
    SETTING_MAX_LOAD,
    SETTING_TOOL_TIMEOUT,
    SETTING_RECHECK,
    SETTING_IGNORED_VARIABLES,
    SETTING_IGNORED_PATHS,
    SETTING_REMOTE,
    SETTING_REMOTE_NAMESPACE,
    SETTING_REMOTE_READ_ONLY,
    SETTING_REMOTE_TOKEN,
    SETTING_REMOTE_TOKEN_FILE,
    SETTING_REMOTE_PASSWORD,
    SETTING_REMOTE_PASSWORD_FILE,
    SETTING_REMOTE_CA_FILE,
    SETTING_REMOTE_MAX_SIZE,
    SETTING_EXECUTOR,
    SETTING_EXECUTOR_PROGRAM,
    SETTING_EXECUTOR_MIN_MS,
    SETTING_EXECUTOR_QUEUE_TIMEOUT,
    SETTING_EXECUTOR_JOBS,
    SETTING_MAX_SIZE,
    SETTING_JOBS,
    SETTING_MAX_MEMORY,
    SETTING_IDLE_TIMEOUT,
    SETTING_ENGINE_TIMEOUT,
    SETTING_GROUP,
    SETTING_TOOLCHAINS,
    SETTING_COUNT
} SettingId;

typedef enum {
    SCOPE_CLIENT,  /* decides which daemon is asked */
    SCOPE_DAEMON,  /* read once, when the daemon starts */
    SCOPE_REQUEST, /* travels with each request, and governs only that one */
} SettingScope;

typedef enum {
    TYPE_TEXT,
    /* config_load expands ~ and variables in these four. */
    TYPE_PATH,      /* in the config file, it may be relative to that file */
    TYPE_PATH_LIST, /* joined by ':' */
    TYPE_PROGRAM,   /* a path, or a name to seek on PATH */
    TYPE_COMMAND,   /* a program, and arguments that are left as they are */
    TYPE_SECRET,
    TYPE_SWITCH,
    TYPE_SIZE,
    TYPE_NUMBER,
    TYPE_MODE,
    TYPE_PIECE_SIZE,
    TYPE_COMPILES,
} SettingType;

/* These numbers are also in the notes of programs. */
typedef enum { MODE_EXACT, MODE_INCREMENTAL, MODE_NATIVE } LinkMode;
extern const char *const mode_names[];
enum { COMPILES_PASS, COMPILES_OVERLAP };

/* What piece_size = auto stands for, where there are pieces at all. */
enum { USUAL_PIECE_SIZE = 5000 };

/* Whose value of a request's setting a shared daemon uses. */
typedef enum {
    SHARED_USERS,
    SHARED_OWN,    /* a user's could poison the common store, or run any command as the daemon */
    SHARED_EITHER, /* a switch that is on if either has it on */
} SettingWhenShared;

typedef struct {
    const char *key;
    SettingScope scope;
    SettingType type;
    const char *default_text;
    const char *help;
    uint64_t maximum; /* of a number */
    SettingWhenShared when_shared;
} SettingRow;

extern const SettingRow setting_rows[SETTING_COUNT];

typedef struct {
    const char *text;   /* never NULL */
    uint64_t number;    /* the value of a switch, size or number */
    const char *origin; /* "default", a variable's name, or FILE:LINE */
} Setting;

typedef struct {
    Setting of[SETTING_COUNT];
} Settings;

/* Ignores letter case, '-' for '_', and a leading SYCLINK_. SETTING_COUNT when unknown. */
SettingId setting_find(const char *name);
const char *setting_variable(Arena *arena, SettingId id);

void settings_set_defaults(Settings *settings);
/* Fails with ERR_INPUT, naming `origin`, when the text does not suit the setting. */
bool settings_set(Settings *settings, SettingId id, const char *text, const char *origin,
                  Error *err);
/* Takes the non-empty SYCLINK_* entries of a list of NAME=VALUE. */
bool settings_import(Settings *settings, const Strings *variables, Arena *arena, Error *err);
/* The settings of one scope as NAME=VALUE. */
Strings settings_export(const Settings *settings, SettingScope scope, Arena *arena);

/* Set for all that runs under a build command such as `syclink make`: the time of its start. */
#define BUILD_VARIABLE "SYCLINK_BUILD_STARTED"
#define NOTHING_SERVED "no SYCL compile or link ran"

/* How each refusal under the setting `require` starts. */
#define REQUIRE_REFUSAL "SYCLINK_REQUIRE is on, and this link cannot be cached: "

/* Whether piece_size is auto, under which a JIT target is not cut at USUAL_PIECE_SIZE. */
bool settings_choose_piece_size(const Settings *settings);

/* The value as it may be shown: without a secret, or a URL's credentials. */
const char *setting_shown(const Settings *settings, SettingId id, Arena *arena);
