#include "base/config_file.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/response_file.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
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

static bool next_line(Arena *arena, const char **rest, const char **line)
{
    if (!**rest)
        return false;
    size_t size = strcspn(*rest, "\r\n");
    *line = arena_copy(arena, *rest, size);
    *rest += size;
    if (text_starts_with(*rest, "\r\n"))
        *rest += 2;
    else if (**rest)
        *rest += 1;
    return true;
}

typedef struct {
    Arena *arena;
    const char *line;
    const char *section;     /* that this line starts, or NULL */
    const char *key, *value; /* NULL for a blank line, a comment or a [section] */
} Line;

/* Inside a value, # and ; start a comment only after a blank. */
static bool starts_comment(const char *value, size_t at)
{
    return at > 0 && strchr("#;", value[at]) && strchr(" \t", value[at - 1]);
}

static const char *value_without_quotes_or_comment(Arena *arena, const char *value)
{
    const char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (closing)
        return arena_copy(arena, value + 1, (size_t)(closing - value - 1));
    size_t size = 0;
    while (value[size] && !starts_comment(value, size))
        size++;
    while (size && strchr(" \t", value[size - 1]))
        size--;
    return arena_copy(arena, value, size);
}

static const char *trimmed(Arena *arena, const char *text, size_t size)
{
    for (; size && strchr(" \t", *text); size--)
        text++;
    while (size && strchr(" \t", text[size - 1]))
        size--;
    return arena_copy(arena, text, size);
}

static bool parse_line(Line *line)
{
    const char *text = line->line + strspn(line->line, " \t");
    if (!*text || *text == '#' || *text == ';')
        return true;
    size_t size = strcspn(text, *text == '[' ? "]" : "=:");
    if (!text[size])
        return false;
    if (*text == '[') {
        line->section = trimmed(line->arena, text + 1, size - 1);
        return true;
    }
    const char *value = text + size + 1;
    line->key = trimmed(line->arena, text, size);
    line->value = value_without_quotes_or_comment(line->arena, value + strspn(value, " \t"));
    return true;
}

const char *config_section_value(const char *path, const char *section, const char *key,
                                 Arena *arena)
{
    Bytes content;
    if (!file_read(path, arena, CONFIG_MAX_SIZE, &content))
        return NULL;
    bool is_inside = false;
    for (const char *rest = text_decode(arena, content).data, *source;
         next_line(arena, &rest, &source);) {
        Line line = { .arena = arena, .line = source };
        parse_line(&line);
        if (line.section)
            is_inside = text_equal(line.section, section);
        if (is_inside && line.key && strcasecmp(line.key, key) == 0)
            return line.value;
    }
    return NULL;
}

bool config_parse(Settings *settings, Bytes content, const char *path, Arena *arena,
                  Strings *warnings, Error *err)
{
    Bytes text = text_decode(arena, content);
    if (memchr(text.data, '\0', text.size))
        return fail(err, ERR_INPUT, "%s: a config file must be text, but this has NUL bytes", path);
    const char *rest = arena_copy(arena, text.data, text.size), *source;
    for (int number = 1; next_line(arena, &rest, &source); number++) {
        Line line = { .arena = arena, .line = source };
        if (!parse_line(&line))
            return fail(err, ERR_INPUT, "%s:%d: expected 'key = value'", path, number);
        if (!line.key)
            continue;
        const char *origin = text_format(arena, "%s:%d", path, number);
        SettingId id = setting_find(line.key);
        if (id == SETTING_COUNT)
            vec_push(arena, warnings,
                     text_format(arena, "%s: unknown setting '%s'", origin, line.key));
        else if (*line.value && !settings_set(settings, id, line.value, origin, err))
            return false;
    }
    return true;
}

/* A file that is absent, or behind a home folder that we may not enter, is empty. */
static bool read_config(const char *path, Arena *arena, Bytes *content, Error *err)
{
    *content = bytes_of("");
    if (!path || !file_exists(path))
        return true;
    if (!file_read(path, arena, CONFIG_MAX_SIZE, content))
        return fail_errno(err, ERR_INPUT, "cannot read %s", path);
    return true;
}

bool config_load(Settings *settings, Arena *arena, Error *err)
{
    settings_set_defaults(settings);
    const char *path = config_path(arena);
    Strings warnings = { 0 }, variables = environment_of_process(arena);
    Bytes content;
    bool ok = read_config(path, arena, &content, err)
           && config_parse(settings, content, path, arena, &warnings, err)
           && settings_import(settings, &variables, arena, err);
    vec_each (warning, &warnings)
        fprintf(stderr, "syclink: warning: %s\n", *warning);
    return ok;
}

bool config_update(const char *path, SettingId id, const char *value, Arena *arena, Error *err)
{
    const char *quote = strchr(value, '"') ? "'" : "\"";
    if (text_equal(value_without_quotes_or_comment(arena, value), value) && *value != ' ')
        quote = "";
    if (strpbrk(value, "\r\n") || (*quote && strchr(value, *quote)))
        return fail(err, ERR_INPUT, "%s cannot hold this value; use its variable", path);
    Bytes content;
    if (!read_config(path, arena, &content, err))
        return false;
    Buffer updated = { .arena = arena };
    for (const char *rest = text_decode(arena, content).data, *source;
         next_line(arena, &rest, &source);) {
        Line line = { .arena = arena, .line = source };
        if (!parse_line(&line) || !line.key || setting_find(line.key) != id)
            buffer_printf(&updated, "%s\n", source);
    }
    buffer_printf(&updated, "%s = %s%s%s\n", setting_rows[id].key, quote, value, quote);

    const char *real = path_real(arena, path), *target = real ? real : path;
    const char *temporary = text_format(arena, "%s.%d", target, getpid());
    if (directory_create_all(path_directory(arena, target), 0700)
        && file_write(temporary, buffer_bytes(&updated)) && rename(temporary, target) == 0)
        return true;
    error_set_errno(err, ERR_INPUT, "cannot write %s", path);
    unlink(temporary);
    return false;
}
