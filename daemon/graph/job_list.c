/* The driver prints each command as a line of quoted words, among its warnings and facts about
 * itself. Temporary files get numbers in order of first use, so that two runs of one command
 * give equal lists. */
#include "daemon/graph/job_list.h"

#include "base/files.h"
#include "base/map.h"
#include "daemon/graph/dpcpp.h"

typedef struct {
    Arena *arena;
    const char *temp_prefix, *next_temp; /* "DIRECTORY/" and ",DIRECTORY/" */
    Map stable_names;
} Parser;

static const char *stable_name(Parser *parser, const char *path)
{
    const char *name = map_get(&parser->stable_names, path);
    if (!name) {
        name = text_format(parser->arena, TEMP_OPEN "%zu%s" TEMP_CLOSE, parser->stable_names.count,
                           path_extension(path));
        map_put(&parser->stable_names, path, (void *)name);
    }
    return name;
}

/* A source's name is part of a temporary path, and may hold commas. So a path runs to the next one
 * of a list, to the triple in the packager's --image=file=PATH,triple=..., or else to the end. */
static const char *end_of_path(const Parser *parser, const char *start)
{
    const char *next = strstr(start, parser->next_temp), *triple = strstr(start, ",triple=");
    if (next)
        return next;
    return triple ? triple : strchr(start, '\0');
}

static const char *with_stable_names(Parser *parser, const char *arg)
{
    Buffer stable = { .arena = parser->arena };
    for (const char *start; (start = strstr(arg, parser->temp_prefix));) {
        const char *end = end_of_path(parser, start);
        buffer_add(&stable, arg, (size_t)(start - arg));
        buffer_add_text(
            &stable, stable_name(parser, arena_copy(parser->arena, start, (size_t)(end - start))));
        arg = end;
    }
    buffer_add_text(&stable, arg);
    return buffer_text(&stable);
}

static void add_argument(Parser *parser, Strings *command, const char *arg)
{
    /* These only say where a tool may put its own temporary files. */
    if (text_starts_with(arg, "-base-temp-dir=") || text_starts_with(arg, "--out-dir="))
        return;
    /* An object may record the command line, which must not show that we asked for the list. */
    static const char *const records[] = { "-dwarf-debug-flags", "-record-command-line", NULL };
    if (command->count && text_matches_any(command->items[command->count - 1], records))
        arg = dpcpp_record_without_question(parser->arena, arg);
    vec_push(parser->arena, command, with_stable_names(parser, arg));
}

/* Arguments are in double quotes, and may hold line breaks. Returns the next line, or NULL. */
static const char *parse_command(Parser *parser, const char *at, Strings *command)
{
    while (*(at += strspn(at, " ")) == '"') {
        Buffer arg = { .arena = parser->arena };
        for (at++; *at != '"'; at++) {
            size_t plain = strcspn(at, "\"\\");
            buffer_add(&arg, at, plain);
            at += plain;
            if (*at == '"')
                break;
            if (!*at || !*++at)
                return NULL;
            buffer_add_char(&arg, *at);
        }
        at++;
        add_argument(parser, command, buffer_text(&arg));
    }
    return *at == '\n' ? at + 1 : *at ? NULL : at;
}

/* A command with no space in front is a probe that the driver has already run. Its words are quoted
 * but not escaped, so it ends only with a line that ends in a quote. Returns the next line. */
static const char *skip_probe(const char *at)
{
    while ((at = strchr(at, '"'))) {
        at += 1 + strspn(at + 1, " ");
        if (*at == '\n')
            return at + 1;
    }
    return "";
}

static void parse_other_line(const char *line, JobList *list, Buffer *warnings)
{
    const char *directory = text_after(line, "InstalledDir: ");
    if (directory)
        list->installed_dir = directory;
    else if (!dpcpp_is_banner(line))
        buffer_printf(warnings, "%s\n", line);
}

bool job_list_parse(Bytes text, const char *temp_directory, Arena *arena, JobList *list)
{
    *list = (JobList){ .installed_dir = "" };
    const char *at = arena_copy(arena, text.data, text.size);
    if (strcspn(at, TEMP_OPEN TEMP_CLOSE) != text.size)
        return false;
    Parser parser = { .arena = arena,
                      .temp_prefix = text_format(arena, "%s/", temp_directory),
                      .next_temp = text_format(arena, ",%s/", temp_directory),
                      .stable_names.arena = arena };
    Buffer warnings = { .arena = arena };
    while (*at) {
        if (text_starts_with(at, " \"")) {
            Strings command = { 0 };
            if (!(at = parse_command(&parser, at, &command)) || !command.count)
                return false;
            vec_push(arena, &list->commands, command);
        } else if (*at == '"') {
            at = skip_probe(at);
        } else {
            size_t size = strcspn(at, "\n");
            parse_other_line(arena_copy(arena, at, size), list, &warnings);
            at += size + (at[size] == '\n');
        }
    }
    list->warnings = buffer_text(&warnings);
    return true;
}

void put_job_list(Buffer *out, const JobList *list)
{
    put_text(out, list->warnings);
    put_u32(out, (uint32_t)list->commands.count);
    vec_each (command, &list->commands)
        put_strings(out, command);
}

JobList get_job_list(Reader *in, Arena *arena)
{
    JobList list = { .warnings = get_text(in) };
    for (size_t count = get_count(in, sizeof(uint32_t)); count; count--)
        vec_push(arena, &list.commands, get_strings(in, arena));
    return list;
}

/* Returns the text after the next temporary name, or NULL when there is none. */
static const char *next_temp(Arena *arena, const char *arg, size_t *before, const char **name)
{
    const char *open = strchr(arg, *TEMP_OPEN), *close = open ? strchr(open, *TEMP_CLOSE) : NULL;
    if (!close)
        return NULL;
    *before = (size_t)(open - arg);
    *name = arena_copy(arena, open + 1, (size_t)(close - open - 1));
    return close + 1;
}

void arg_temps(Arena *arena, const char *arg, Strings *names)
{
    size_t before;
    for (const char *name; (arg = next_temp(arena, arg, &before, &name));)
        vec_push(arena, names, name);
}

const char *arg_with_temps_named(Arena *arena, const char *arg, TempNamer *namer, void *context)
{
    Buffer named = { .arena = arena };
    size_t before;
    for (const char *name, *rest; (rest = next_temp(arena, arg, &before, &name)); arg = rest) {
        buffer_add(&named, arg, before);
        buffer_add_text(&named, namer(context, name));
    }
    if (!named.data)
        return arg;
    buffer_add_text(&named, arg);
    return buffer_text(&named);
}

const char *temp_name_in_map(void *context, const char *name)
{
    return map_get(context, name);
}
