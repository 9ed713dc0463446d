#include "daemon/request/printing.h"

#include <unistd.h>

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    LOCAL_ARENA(arena);
    char *ascii = arena_copy(arena, text, strlen(text));
    for (char *c = ascii; *c; c++)
        if (*c & 0x80)
            *c = '?';
    return json_string(ascii);
}

const char *json_line(Arena *arena, json_t *value)
{
    char *text = json_dumps(value, JSON_REAL_PRECISION(12));
    const char *line = text_format(arena, "%s\n", text ? text : "null");
    free(text);
    json_decref(value);
    return line;
}

void print_json(Session *session, json_t *value)
{
    session_print(session, STDOUT_FILENO, "%s", json_line(session->arena, value));
}
