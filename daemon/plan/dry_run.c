/* A dry run prints each command as a quoted program and then its arguments, which are neither
 * quoted nor escaped. The wrapper has split the tools' options at spaces, so we can too, once the
 * paths that we know are taken out. The linker's arguments are found again among the wrapper's own.
 */
#include "daemon/plan/dry_run.h"

#include "base/clock.h"
#include "base/files.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/request/client_jobs.h"

#include <ctype.h>

/* Stands for a space inside a word. */
#define GLUE "\x03"

typedef struct {
    Arena *arena;
    const Job *wrapper;
    Strings named_args;      /* the wrapper's, with the client's paths for temporary files */
    const char *temp_prefix; /* "DIRECTORY/" */
    Map stable_names;
    Strings own_options;
} Parser;

/* Where "-1a2b3c.EXTENSION" starts, or NULL. The name before it may have spaces. */
static const char *find_random_part(const char *name)
{
    for (const char *dash = name; (dash = strchr(dash, '-')); dash++)
        if (strspn(dash + 1, "0123456789abcdef") == 6 && dash[7] == '.') {
            const char *end = dash + 8;
            while (isalnum((unsigned char)*end))
                end++;
            if (strchr(" ,", *end))
                return dash;
        }
    return NULL;
}

static const char *glued(Arena *arena, const char *text)
{
    return text_replace(arena, text, " ", GLUE);
}

static const char *with_stable_names(Parser *parser, const char *line)
{
    Arena *arena = parser->arena;
    Buffer stable = { .arena = arena };
    for (const char *start; (start = strstr(line, parser->temp_prefix));) {
        const char *name = start + strlen(parser->temp_prefix), *random = find_random_part(name);
        if (!random)
            break;
        const char *extension = random + 7, *end = extension + strcspn(extension, " ,");
        const char *path = arena_copy(arena, name, (size_t)(end - name));
        if (!map_get(&parser->stable_names, path))
            map_put(&parser->stable_names, path,
                    (void *)text_format(arena, DRY_RUN_DIRECTORY "/%zu-%.*s%.*s",
                                        parser->stable_names.count, (int)(random - name), name,
                                        (int)(end - extension), extension));
        buffer_add(&stable, line, (size_t)(start - line));
        buffer_add_text(&stable, glued(arena, map_get(&parser->stable_names, path)));
        line = end;
    }
    buffer_add_text(&stable, line);
    return buffer_text(&stable);
}

static void add_words(const Parser *parser, const char *text, Strings *command)
{
    Arena *arena = parser->arena;
    const char *tools = path_directory(arena, parser->wrapper->path);
    Strings words = text_split(arena, text_replace(arena, text, tools, glued(arena, tools)), " ");
    vec_each (word, &words)
        vec_push(arena, command, text_replace(arena, *word, GLUE, " "));
}

/* What follows `word` at the start of `text`, or NULL. The wrapper prints -lm as "-l m". */
static const char *after_word(const char *text, const char *word)
{
    const char *rest = text_after(text, word);
    if (!rest && strlen(word) > 2 && *word == '-' && !strncmp(text, word, 2) && text[2] == ' ')
        rest = text_after(text + 3, word + 2);
    return rest && strchr(" ", *rest) ? rest + (*rest == ' ') : NULL;
}

static bool add_linker_words(Parser *parser, const char *text, Strings *command)
{
    const Strings *args = &parser->wrapper->args;
    size_t next = 0;
    while (*text) {
        if (text_starts_with(text, DRY_RUN_DIRECTORY "/")) {
            size_t size = strcspn(text, " ");
            add_words(parser, arena_copy(parser->arena, text, size), command);
            text += size + (text[size] == ' ');
            continue;
        }
        if (next == args->count)
            return false;
        const char *rest = after_word(text, parser->named_args.items[next]);
        vec_push(parser->arena, rest ? command : &parser->own_options, args->items[next]);
        if (rest)
            text = rest;
        next++;
    }
    Strings unused = strings_tail(args, next);
    strings_append(parser->arena, &parser->own_options, &unused);
    return true;
}

static bool parse_command(Parser *parser, const char *line, bool is_last, Strings *command)
{
    Arena *arena = parser->arena;
    line = with_stable_names(parser, line);
    const char *files = text_after(line, " " DRY_RUN_WRAP ": input: ");
    if (files) {
        *command = strings_of(arena, DRY_RUN_WRAP);
        add_words(parser, text_replace(arena, files, ", output: ", " "), command);
        return command->count == 3;
    }
    const char *program = text_after(line, " \""), *end = program ? strstr(program, "\" ") : NULL;
    if (!end)
        return false;
    *command = strings_of(arena, arena_copy(arena, program, (size_t)(end - program)));
    if (is_last)
        return dpcpp_is_linker(path_base(command->items[0]))
            && add_linker_words(parser, end + 2, command);
    add_words(parser, end + 2, command);
    return true;
}

/* The wrapper prints a response file's words, which match none of its arguments. */
static bool fail_to_parse(const Parser *parser, Error *err)
{
    static const char *const patterns[] = { "@*", NULL };
    const char *file = strings_find_match(&parser->wrapper->args, patterns);
    if (file)
        return fail(err, ERR_INPUT, "clang-linker-wrapper reads the response file %s", file);
    return fail(err, ERR_INPUT, "the dry run of clang-linker-wrapper is not understood");
}

static bool parse(Parser *parser, const char *printed, JobList *list, Error *err)
{
    Arena *arena = parser->arena;
    Strings lines = text_split(arena, printed, "\n");
    Buffer warnings = { .arena = arena };
    vec_each (line, &lines) {
        Strings command;
        bool is_last = line + 1 == lines.items + lines.count;
        if (**line != ' ' && !is_last && strstr(*line, "warning: "))
            buffer_printf(&warnings, "%s\n", *line);
        else if (!strpbrk(*line, TEMP_OPEN TEMP_CLOSE GLUE)
                 && parse_command(parser, *line, is_last, &command))
            vec_push(arena, &list->commands, command);
        else
            return fail_to_parse(parser, err);
    }
    list->warnings = buffer_text(&warnings);
    return list->commands.count || fail(err, ERR_INPUT, "clang-linker-wrapper gave no job list");
}

static Strings find_code_files(Arena *arena, const FileAccesses *accesses)
{
    Strings paths = { 0 };
    Map seen = { .arena = arena };
    vec_each (access, accesses) {
        bool is_read = access->look == LOOK_CONTENT && S_ISREG(access->metadata.mode);
        bool is_of_system =
            path_is_shared_library(access->path) || text_starts_with(access->path, "/etc/")
            || text_starts_with(access->path, "/proc/") || text_starts_with(access->path, "/sys/");
        if (is_read && !is_of_system && !map_get(&seen, access->path))
            vec_push(arena, &paths, access->path);
        if (is_read)
            map_put(&seen, access->path, access);
    }
    return paths;
}

static bool check_run(const ClientRun *run, Error *err)
{
    if (!run->is_observed)
        return fail(err, ERR_INPUT, "clang-linker-wrapper cannot be observed here");
    if (*run->seen.denied_path)
        return fail(err, ERR_INPUT, "clang-linker-wrapper writes %s", run->seen.denied_path);
    /* It asks the bundler whether an input has the old driver's format. */
    for (size_t i = 1; i < run->seen.n_programs; i++) {
        const ObservedProgram *program = run->seen.programs[i];
        if (program->is_script
            || !text_equal(path_base(program->executable), "clang-offload-bundler"))
            return fail(err, ERR_INPUT, "clang-linker-wrapper starts %s even in a dry run",
                        program->path);
    }
    return run->result.wait_status == 0
        || fail(err, ERR_INPUT, "the dry run of clang-linker-wrapper has failed");
}

static bool ask(Question *question, Probe *probe, Error *err)
{
    ClientSide *client = question->client;
    Session *session = client->session;
    Arena *arena = client->arena;
    const char *directory;
    if (!client_job_directory(session, &directory, err))
        return false;
    Parser parser = { arena, question->wrapper, .temp_prefix = text_format(arena, "%s/", directory),
                      .stable_names.arena = arena };
    vec_each (arg, &parser.wrapper->args)
        vec_push(arena, &parser.named_args, client_side_argument(client, *arg));
    Strings argv = strings_of(arena, parser.wrapper->path, "--dry-run");
    strings_append(arena, &argv, &parser.named_args);
    ClientRun run;
    int64_t started_ns = monotonic_ns();
    if (!client_run_sandboxed_tool(session, &argv, directory, directory, &run, err))
        return false;
    report_add_span(&session->report, "client", PLAN_LABEL, started_ns);
    if (!check_run(&run, err))
        return false;
    bool *is_vendors = arena_array(arena, bool, run.seen.n_programs);
    memset(is_vendors, true, run.seen.n_programs);
    *probe = (Probe){ .is_observed = true, .seen = run.seen, .is_vendors = is_vendors };
    Setup setup = { .temporary = directory, .own_prefixes = strings_of(arena, parser.temp_prefix) };
    if (!accesses_filter(session, &probe->seen, &setup, &probe->filtered, err)
        || !parse(&parser, transcript_text(arena, run.result.transcript, 0), &probe->answer.list,
                  err))
        return false;
    probe->answer.own_options = parser.own_options;
    probe->answer.code_files = find_code_files(arena, &probe->filtered.inputs);
    /* What this command has compiled has another path each time. */
    if (!parser.wrapper->inputs.count)
        question->input_names = parser.wrapper->args;
    return true;
}

bool dry_run_get(ClientSide *client, const Job *wrapper, DriverAnswer *answer, Error *err)
{
    Question question = { client, ask, .wrapper = wrapper };
    return answer_find(&question, answer, err);
}
