#include "base/config_file.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/ini.h"
#include "base/response_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CONFIG_MAX_SIZE = 1 << 20 };

const char *config_path(Arena *arena)
{
    const char *chosen = getenv("SYCLINK_CONFIG"), *xdg = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    if (chosen && *chosen)
        return chosen;
    if (xdg && *xdg == '/')
        return path_join(arena, xdg, "syclink/config");
    return home && *home ? path_join(arena, home, ".config/syclink/config") : NULL;
}

bool config_parse(Settings *settings, Bytes content, const char *path, Arena *arena,
                  Strings *warnings, Error *err)
{
    IniLines lines;
    if (!ini_parse(content, path, arena, &lines, err))
        return false;
    vec_each (line, &lines) {
        if (line->kind == INI_MALFORMED)
            return fail(err, ERR_INPUT, "%s:%d: expected 'key = value'", path, line->number);
        if (line->kind != INI_SETTING)
            continue;
        const char *origin = text_format(arena, "%s:%d", path, line->number);
        const char *value = ini_plain_value(arena, line->value);
        SettingId id = setting_find(line->name);
        if (id == SETTING_COUNT)
            vec_push(arena, warnings,
                     text_format(arena, "%s: unknown setting '%s'", origin, line->name));
        else if (*value && !settings_set(settings, id, value, origin, err))
            return false;
    }
    return true;
}

/* A file that is absent, or behind a home directory that we may not enter, is empty. */
static bool read_config(const char *path, Arena *arena, Bytes *content, Error *err)
{
    *content = bytes_of("");
    if (!path || !file_exists(path))
        return true;
    if (!file_read(path, arena, CONFIG_MAX_SIZE, content))
        return fail_errno(err, ERR_INPUT, "cannot read %s", path);
    return true;
}

typedef struct {
    Arena *arena;
    const char *about; /* the setting and its origin, for messages */
    bool is_from_file;
} Expansion;

static bool add_variable(const Expansion *expansion, const char *name, Buffer *out, Error *err)
{
    const char *value = getenv(name);
    if (!value || !*value)
        return fail(err, ERR_INPUT, "%s needs the variable %s, which is not set", expansion->about,
                    name);
    buffer_add_text(out, value);
    return true;
}

/* Adds what the $NAME, ${NAME} or $$ at *rest stands for, and moves past it. */
static bool add_reference(const Expansion *expansion, const char **rest, Buffer *out, Error *err)
{
    if (text_starts_with(*rest, "$$")) {
        buffer_add_char(out, '$');
        *rest += 2;
        return true;
    }
    bool has_braces = text_starts_with(*rest, "${");
    const char *name = *rest + 1 + has_braces;
    size_t size = 0;
    while (isalnum((unsigned char)name[size]) || name[size] == '_')
        size++;
    if (!size || (has_braces && name[size] != '}'))
        return fail(err, ERR_INPUT,
                    "%s may have $NAME, ${NAME}, or $$ for a dollar sign, but not '%s'",
                    expansion->about, *rest);
    *rest = name + size + has_braces;
    return add_variable(expansion, arena_copy(expansion->arena, name, size), out, err);
}

/* A variable's value is taken as it is, unless it starts as one that no shell has expanded. */
static bool expand_path(const Expansion *expansion, const char **path, Error *err)
{
    const char *rest = *path;
    if (!expansion->is_from_file && *rest != '~' && *rest != '$')
        return true;
    Buffer out = { .arena = expansion->arena };
    if (*rest == '~') {
        rest++;
        if (*rest && *rest != '/')
            return fail(err, ERR_INPUT,
                        "%s cannot name another user's home directory by ~, as in '%s'",
                        expansion->about, *path);
        if (!add_variable(expansion, "HOME", &out, err))
            return false;
    }
    while (*rest) {
        if (*rest != '$')
            buffer_add_char(&out, *rest++);
        else if (!add_reference(expansion, &rest, &out, err))
            return false;
    }
    *path = buffer_text(&out);
    return true;
}

static bool expand_list(const Expansion *expansion, const char **list, Error *err)
{
    Strings paths = text_split(expansion->arena, *list, ":");
    vec_each (path, &paths)
        if (!expand_path(expansion, path, err))
            return false;
    *list = strings_join(expansion->arena, &paths, ":");
    return true;
}

static bool expand_command(const Expansion *expansion, const char **command, Error *err)
{
    Arena *arena = expansion->arena;
    Strings words = words_split(arena, bytes_of(*command));
    if (!words.count || !strpbrk(words.items[0], "~$"))
        return true;
    if (!expand_path(expansion, &words.items[0], err))
        return false;
    *command = text_replace(arena, words_quote(arena, &words), "\"\n", "\" ");
    return true;
}

static bool expand_value(const Expansion *expansion, SettingType type, const char **value,
                         Error *err)
{
    if (type == TYPE_PATH || type == TYPE_PROGRAM)
        return expand_path(expansion, value, err);
    if (type == TYPE_PATH_LIST)
        return expand_list(expansion, value, err);
    if (type == TYPE_COMMAND)
        return expand_command(expansion, value, err);
    return true;
}

/* `of_file` are the settings before variables replaced some. Builds run in many directories, so a
 * relative path in the file starts from the file's own. */
static bool expand_settings(Settings *settings, const Settings *of_file, const char *path,
                            Arena *arena, Error *err)
{
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        Setting *setting = &settings->of[id];
        const SettingRow *row = &setting_rows[id];
        if (setting->text == row->default_text)
            continue;
        Expansion expansion = { arena, text_format(arena, "%s: %s", setting->origin, row->key),
                                setting->text == of_file->of[id].text };
        if (!expand_value(&expansion, row->type, &setting->text, err))
            return false;
        if (row->type != TYPE_PATH || !expansion.is_from_file || *setting->text == '/')
            continue;
        const char *directory = path_real(arena, path_directory(arena, path));
        if (!directory)
            return fail_errno(err, ERR_INPUT, "cannot find the directory of %s", path);
        setting->text = path_join(arena, directory, setting->text);
    }
    return true;
}

bool config_load(Settings *settings, Arena *arena, Error *err)
{
    settings_set_defaults(settings);
    const char *path = config_path(arena);
    Strings warnings = { 0 }, variables = environment_of_process(arena);
    Bytes content;
    bool ok = read_config(path, arena, &content, err)
           && config_parse(settings, content, path, arena, &warnings, err);
    vec_each (warning, &warnings)
        fprintf(stderr, "syclink: warning: %s\n", *warning);
    Settings of_file = *settings;
    return ok && settings_import(settings, &variables, arena, err)
        && expand_settings(settings, &of_file, path, arena, err);
}

/* A relative path that the user types starts from the current directory. */
static bool prepare_value(SettingId id, const char **value, Arena *arena, Error *err)
{
    const SettingRow *row = &setting_rows[id];
    Expansion expansion = { arena, row->key, true };
    const char *expanded = *value;
    if (!expand_value(&expansion, row->type, &expanded, err))
        return false;
    if (row->type != TYPE_PATH || !*expanded || *expanded == '/')
        return true;
    const char *directory = path_real(arena, ".");
    if (!directory)
        return fail_errno(err, ERR_SYSTEM, "cannot tell the current directory");
    *value = path_join(arena, text_replace(arena, directory, "$", "$$"), *value);
    return true;
}

/* Others may have to read the file, as a shared daemon's clients do. A new one is private. */
static bool copy_owner_and_mode(const char *from, const char *to)
{
    struct stat status;
    if (stat(from, &status) != 0)
        return errno == ENOENT;
    return chown(to, status.st_uid, status.st_gid) == 0 && chmod(to, status.st_mode & 0777) == 0;
}

bool config_update(const char *path, SettingId id, const char *value, Arena *arena, Error *err)
{
    if (!prepare_value(id, &value, arena, err))
        return false;
    const char *quote = strchr(value, '"') ? "'" : "\"";
    if (text_equal(ini_plain_value(arena, value), value))
        quote = "";
    if (strpbrk(value, "\r\n") || (*quote && strchr(value, *quote)))
        return fail(err, ERR_INPUT, "%s cannot hold this value; use its variable", path);
    Bytes content;
    IniLines lines;
    if (!read_config(path, arena, &content, err) || !ini_parse(content, path, arena, &lines, err))
        return false;
    Buffer updated = { .arena = arena };
    vec_each (line, &lines)
        if (line->kind != INI_SETTING || setting_find(line->name) != id)
            buffer_printf(&updated, "%s\n", line->text);
    buffer_printf(&updated, "%s = %s%s%s\n", setting_rows[id].key, quote, value, quote);

    const char *real = path_real(arena, path), *target = real ? real : path;
    const char *temporary = text_format(arena, "%s.%d", target, getpid());
    if (directory_create_all(path_directory(arena, target), 0700)
        && file_write(temporary, buffer_bytes(&updated)) && copy_owner_and_mode(target, temporary)
        && rename(temporary, target) == 0)
        return true;
    error_set_errno(err, ERR_INPUT, "cannot write %s", path);
    unlink(temporary);
    return false;
}
