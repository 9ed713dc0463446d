#include "daemon/request/printing.h"

#include <unistd.h>

bool command_check_flags(const Session *session, const char *const *allowed, Error *err)
{
    vec_each (arg, &session->args)
        if (!text_matches_any(*arg, allowed))
            return fail(err, ERR_INPUT, "'%s' takes no '%s'; see syclink --help",
                        session->request.command, *arg);
    return true;
}

bool command_has_flag(const Session *session, const char *flag)
{
    return strings_contain(&session->args, flag);
}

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

void print_finding(Session *session, const char *verdict, const char *finding, const char *remedy)
{
    session_print(session, STDOUT_FILENO, "%-8s %s\n", verdict, finding);
    if (remedy)
        session_print(session, STDOUT_FILENO, "         %s\n", remedy);
    session->reply.status |= text_equal(verdict, "PROBLEM");
}
