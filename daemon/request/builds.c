#include "daemon/request/builds.h"

#include "base/clock.h"
#include "daemon/request/known_links.h"

/* Between the commands of a build that is typed by hand. */
#define LONGEST_PAUSE_NS (60 * NS_PER_SECOND)

static CommandNote load(Session *session)
{
    const CommandNote *note = output_note(session, NOTE_COMMAND, session->report.output);
    return note ? *note : (CommandNote)COMMAND_NOTE__INIT;
}

static void save(Session *session, const CommandNote *note)
{
    store_put_note(session->services->store, NOTE_COMMAND,
                   known_link_name(session, session->report.output),
                   protobuf_pack(session->arena, &note->base));
}

static int64_t start_of_clients_build(const Session *session)
{
    const char *value = session_getenv(session, BUILD_VARIABLE);
    return value ? strtoll(value, NULL, 10) : 0;
}

void builds_add_command(Session *session)
{
    LinkReport *report = &session->report;
    CommandNote earlier = load(session);
    report->was_built_ahead = earlier.ahead_ns && text_equal(report->outcome, "hit");
    const _Atomic uint64_t *counts = session->counts;
    bool has_groups = counts[COUNTER_GROUPS_BUILT] || counts[COUNTER_GROUPS_REUSED];
    int64_t now = wall_ns();
    save(session,
         &(CommandNote){
             PROTOBUF_BASE(command_note),
             .output = report->output,
             .outcome = report->outcome,
             .is_compile = report->is_of_compile,
             .build_ns = start_of_clients_build(session),
             .started_ns = now - (monotonic_ns() - report->started_ns),
             .ended_ns = now,
             .earlier_ended_ns = earlier.ended_ns,
             .saved_ms = counts[COUNTER_TIME_SAVED_MS],
             .passes_resumed = (uint32_t)counts[COUNTER_PASSES_RESUMED],
             .parts_built =
                 (uint32_t)counts[has_groups ? COUNTER_GROUPS_BUILT : COUNTER_IMAGES_BUILT],
             .parts_reused =
                 (uint32_t)counts[has_groups ? COUNTER_GROUPS_REUSED : COUNTER_IMAGES_REUSED],
         });
}

void builds_add_link_ahead(Session *session)
{
    CommandNote note = load(session);
    note.ahead_ns = wall_ns();
    save(session, &note);
}

static int earliest_end_first(const void *left, const void *right)
{
    const CommandNote *a = left, *b = right;
    return (a->ended_ns > b->ended_ns) - (a->ended_ns < b->ended_ns);
}

static Build all_commands(Session *session)
{
    Build all = { 0 };
    OutputNotes notes = output_notes(session, NOTE_COMMAND, NULL);
    vec_each (found, &notes) {
        const CommandNote *note = found->message;
        if (note && note->ended_ns)
            vec_push(session->arena, &all, *note);
    }
    vec_sort(&all, earliest_end_first);
    return all;
}

static Build commands_under(Arena *arena, const Build *all, int64_t build_ns)
{
    Build build = { 0 };
    vec_each (command, all)
        if (command->build_ns == build_ns)
            vec_push(arena, &build, *command);
    return build;
}

static Build last_with_its_compiles(Arena *arena, const Build *all)
{
    const CommandNote *last = &all->items[all->count - 1];
    Build build = { 0 };
    vec_push(arena, &build, *last);
    int64_t started_ns = last->started_ns;
    for (size_t i = all->count - 1; i > 0; i--) {
        const CommandNote *command = &all->items[i - 1];
        if (command->ended_ns < last->earlier_ended_ns
            || command->ended_ns < started_ns - LONGEST_PAUSE_NS)
            break;
        if (!command->is_compile || command->build_ns)
            continue;
        vec_push(arena, &build, *command);
        if (command->started_ns < started_ns)
            started_ns = command->started_ns;
    }
    vec_sort(&build, earliest_end_first);
    return build;
}

Build build_last(Session *session)
{
    Build all = all_commands(session);
    if (!all.count)
        return all;
    int64_t build_ns = all.items[all.count - 1].build_ns;
    return build_ns ? commands_under(session->arena, &all, build_ns)
                    : last_with_its_compiles(session->arena, &all);
}

Build build_of_client(Session *session)
{
    Build all = all_commands(session);
    return commands_under(session->arena, &all, start_of_clients_build(session));
}
