#include "base/ini.h"

static const char *trimmed(Arena *arena, const char *text, size_t size)
{
    for (; size && strchr(" \t", *text); size--)
        text++;
    while (size && strchr(" \t", text[size - 1]))
        size--;
    return arena_copy(arena, text, size);
}

static IniKind parse_line(Arena *arena, IniLine *line)
{
    line->indent = strspn(line->text, " \t");
    const char *text = line->text + line->indent;
    if (!*text || *text == '#' || *text == ';')
        return INI_COMMENT;
    size_t size = strcspn(text, *text == '[' ? "]" : "=:");
    if (!text[size])
        return INI_MALFORMED;
    if (*text == '[') {
        line->name = trimmed(arena, text + 1, size - 1);
        return INI_SECTION;
    }
    line->name = trimmed(arena, text, size);
    line->value = trimmed(arena, text + size + 1, strlen(text + size + 1));
    return INI_SETTING;
}

bool ini_parse(Bytes content, const char *path, Arena *arena, IniLines *lines, Error *err)
{
    *lines = (IniLines){ 0 };
    content = bytes_without_bom(content);
    const char *rest = arena_copy(arena, content.data, content.size);
    if (strlen(rest) != content.size)
        return fail(err, ERR_INPUT,
                    "%s: a config file must be text, but this has NUL bytes; save it as UTF-8",
                    path);
    for (int number = 1; *rest; number++) {
        size_t size = strcspn(rest, "\r\n");
        IniLine line = { .number = number, .text = arena_copy(arena, rest, size) };
        line.kind = parse_line(arena, &line);
        vec_push(arena, lines, line);
        rest += size;
        if (*rest)
            rest += text_starts_with(rest, "\r\n") ? 2 : 1;
    }
    return true;
}

/* Inside a value, # and ; start a comment only after a blank. */
static bool starts_comment(const char *value, size_t at)
{
    return at > 0 && strchr("#;", value[at]) && strchr(" \t", value[at - 1]);
}

static const char *closing_quote(const char *text)
{
    return *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
}

const char *ini_plain_value(Arena *arena, const char *value)
{
    size_t size = 0;
    while (value[size] && !starts_comment(value, size)) {
        /* An apostrophe inside a word opens nothing. */
        bool may_open = !size || strchr(" \t=", value[size - 1]);
        const char *closing = may_open ? closing_quote(value + size) : NULL;
        size = closing ? (size_t)(closing + 1 - value) : size + 1;
    }
    const char *plain = trimmed(arena, value, size), *closing = closing_quote(plain);
    if (closing && !closing[1])
        return arena_copy(arena, plain + 1, (size_t)(closing - plain - 1));
    return plain;
}
