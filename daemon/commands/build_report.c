#include "daemon/commands/build_report.h"

#include "base/clock.h"

#include <unistd.h>

static double seconds_of(const CommandNote *command)
{
    return (double)(command->ended_ns - command->started_ns) / NS_PER_SECOND;
}

static int slowest_first(const void *left, const void *right)
{
    double a = seconds_of(left), b = seconds_of(right);
    return (a < b) - (a > b);
}

static int earliest_first(const void *left, const void *right)
{
    const CommandNote *a = left, *b = right;
    return (a->started_ns > b->started_ns) - (a->started_ns < b->started_ns);
}

typedef enum { LINKS = 1, COMPILES = 2, BOTH = LINKS | COMPILES } Kinds;

static Build sorted(Arena *arena, const Build *build, Kinds kinds,
                    int (*order)(const void *, const void *))
{
    Build chosen = { 0 };
    vec_each (command, build)
        if (kinds & (command->is_compile ? COMPILES : LINKS))
            vec_push(arena, &chosen, *command);
    vec_sort(&chosen, order);
    return chosen;
}

/* For how long at least one of them ran. */
static double busy_seconds(Arena *arena, const Build *build, Kinds kinds)
{
    Build commands = sorted(arena, build, kinds, earliest_first);
    int64_t total_ns = 0, until_ns = 0;
    vec_each (command, &commands)
        if (command->ended_ns > until_ns) {
            total_ns += command->ended_ns
                      - (command->started_ns > until_ns ? command->started_ns : until_ns);
            until_ns = command->ended_ns;
        }
    return (double)total_ns / NS_PER_SECOND;
}

static double saved_seconds(const Build *build)
{
    uint64_t saved_ms = 0;
    vec_each (command, build)
        saved_ms += command->saved_ms;
    return (double)saved_ms / 1000;
}

static bool is_resumed(const CommandNote *command)
{
    return command->is_compile && command->passes_resumed && text_equal(command->outcome, "miss");
}

static void add_count(Arena *arena, Strings *list, size_t count, const char *what)
{
    if (count)
        vec_push(arena, list, text_format(arena, "%zu %s", count, what));
}

static void describe(Arena *arena, const Build *build, Kinds kind, Strings *descriptions)
{
    Build commands = sorted(arena, build, kind, earliest_first);
    size_t hits = 0, uncached = 0, failed = 0, resumed = 0, parts = 0, parts_reused = 0;
    vec_each (command, &commands) {
        hits += text_equal(command->outcome, "hit");
        uncached += text_equal(command->outcome, "uncached");
        failed += text_equal(command->outcome, "error");
        if (!text_equal(command->outcome, "miss"))
            continue;
        resumed += is_resumed(command);
        parts += command->parts_built + command->parts_reused;
        parts_reused += command->parts_reused;
    }
    Strings details = { 0 };
    add_count(arena, &details, hits, "from the store");
    add_count(arena, &details, resumed, "resumed");
    add_count(arena, &details, parts_reused, text_format(arena, "of %zu parts reused", parts));
    add_count(arena, &details, uncached, "uncached");
    add_count(arena, &details, failed, "failed");
    add_count(arena, descriptions, commands.count,
              text_format(arena, "%s%s (%s)", kind == LINKS ? "link" : "compile",
                          commands.count == 1 ? "" : "s",
                          details.count ? strings_join(arena, &details, ", ") : "built anew"));
}

const char *build_summary(Arena *arena, const Build *build)
{
    Strings descriptions = { 0 };
    describe(arena, build, COMPILES, &descriptions);
    describe(arena, build, LINKS, &descriptions);
    if (!descriptions.count)
        return NOTHING_SERVED;
    return text_format(arena, "%s; %.1f s saved", strings_join(arena, &descriptions, " and "),
                       saved_seconds(build));
}

static const char *kind_of(const CommandNote *command)
{
    return command->is_compile ? "compile" : "link";
}

void build_print(Session *session, const Build *build)
{
    enum { SHOWN = 5 };
    Arena *arena = session->arena;
    session_print(session, STDOUT_FILENO, "\nThe whole build, in %.3f s: %s\n",
                  busy_seconds(arena, build, BOTH), build_summary(arena, build));
    Build commands = sorted(arena, build, BOTH, slowest_first);
    for (size_t i = 0; i < commands.count && i < SHOWN; i++)
        session_print(session, STDOUT_FILENO, "%9.3f s  %-10s %s: %s\n",
                      seconds_of(&commands.items[i]), kind_of(&commands.items[i]),
                      commands.items[i].output,
                      is_resumed(&commands.items[i]) ? "resumed" : commands.items[i].outcome);
}

json_t *build_json(Arena *arena, const Build *build)
{
    json_t *list = json_array();
    Build commands = sorted(arena, build, BOTH, slowest_first);
    vec_each (command, &commands)
        json_array_append_new(list, json_pack("{ss so so sf}", "kind", kind_of(command), "output",
                                              json_text(command->output), "outcome",
                                              json_text(command->outcome), "seconds",
                                              seconds_of(command)));
    return json_pack("{sf sf so}", "seconds", busy_seconds(arena, build, BOTH), "seconds_saved",
                     saved_seconds(build), "commands", list);
}

const CommandNote *build_result(const Build *build)
{
    const CommandNote *result = &build->items[build->count - 1];
    vec_each (command, build)
        if (!command->is_compile)
            result = command;
    return result;
}

const CommandNote *build_largest_part(Arena *arena, const Build *build, int *percent)
{
    double compiling = busy_seconds(arena, build, COMPILES),
           linking = busy_seconds(arena, build, LINKS);
    if (compiling + linking <= 0) {
        *percent = 100;
        return build->items;
    }
    double larger = compiling > linking ? compiling : linking;
    *percent = (int)(100 * larger / busy_seconds(arena, build, BOTH) + 0.5);
    return sorted(arena, build, compiling > linking ? COMPILES : LINKS, slowest_first).items;
}
