/* Each link leaves a journal of the factors in its keys and of the time that its jobs took. The
 * causes of a miss are the differences between the factors of the last two links of an output. */
#include "daemon/commands/explain.h"

#include "base/map.h"
#include "daemon/commands/other_checkout.h"
#include "daemon/request/blob.h"
#include "daemon/request/outcome.h"
#include "daemon/request/report.h"

#include <unistd.h>

enum { SLOWEST_SHOWN = 8, CHANGES_SHOWN = 20 };

typedef struct {
    const Factor *factor;
    const char *how;
} Change;

typedef struct {
    Journal journal;
    bool is_first;
    VEC(Change) changes;
} Explanation;

static const char *factor_name(Arena *arena, const Factor *factor)
{
    return text_format(arena, "%s %s", factor->kind, factor->name);
}

/* Tools, files and variables are noted as jobs happen to meet them. */
static const char *order_of(Arena *arena, const Factors *factors)
{
    Strings names = { 0 };
    vec_each (factor, factors)
        if (text_equal(factor->kind, "input") || text_equal(factor->kind, "option"))
            vec_push(arena, &names, factor->name);
    return strings_join(arena, &names, "\n");
}

/* A module changes with the input that holds it, which is what the user knows. */
static Factors without_modules(Arena *arena, const Factors *factors)
{
    Factors kept = { 0 };
    BlobId module;
    vec_each (factor, factors)
        if (!outcome_code_of(factor, &module))
            vec_push(arena, &kept, *factor);
    return kept;
}

static void find_changes(Arena *arena, const Factors *now, const Factors *before,
                         Explanation *explanation)
{
    Map earlier = { .arena = arena }, later = { .arena = arena };
    vec_each (factor, before)
        map_put(&earlier, factor_name(arena, factor), factor);
    vec_each (factor, now) {
        const char *name = factor_name(arena, factor);
        const Factor *was = map_get(&earlier, name);
        if (!map_get(&later, name) && (!was || !text_equal(was->value, factor->value)))
            vec_push(arena, &explanation->changes, (Change){ factor, was ? "changed" : "added" });
        map_put(&later, name, factor);
    }
    vec_each (factor, before)
        if (!map_get(&later, factor_name(arena, factor)))
            vec_push(arena, &explanation->changes, (Change){ factor, "removed" });
    static const Factor order = { "order", "of the inputs and options", "" };
    if (!explanation->changes.count && !text_equal(order_of(arena, now), order_of(arena, before)))
        vec_push(arena, &explanation->changes, (Change){ &order, "changed" });
}

static bool load(Session *session, const char *output, Explanation *explanation, Error *err)
{
    Store *store = session->services->store;
    Bytes last = bytes_of(output), note;
    Factors earlier;
    if (!*output
        && !store_get_note(store, NOTE_JOURNAL, outcome_note_name(session, ""), session->arena,
                           &last))
        return fail(err, ERR_INPUT, "no link has gone through this store yet");
    if (!store_get_note(store, NOTE_JOURNAL, outcome_note_name(session, last.data), session->arena,
                        &note)
        || !journal_decode(note, session->arena, &explanation->journal, &earlier))
        return fail(err, ERR_INPUT,
                    "no link of %s is on record; `syclink stats` counts those that ran uncached",
                    last.data);
    explanation->is_first = !earlier.count;
    Journal *journal = &explanation->journal;
    Factors now = without_modules(session->arena, &journal->factors);
    Factors before = without_modules(session->arena, &earlier);
    if (earlier.count)
        find_changes(session->arena, &now, &before, explanation);
    if (text_equal(journal->outcome, "miss")) {
        const char *remark = other_checkout_remark(session, journal, &earlier);
        if (remark)
            journal_add_remark(journal, remark);
    }
    return true;
}

static int slowest_first(const void *left, const void *right)
{
    const Span *a = left, *b = right;
    return (a->duration_us < b->duration_us) - (a->duration_us > b->duration_us);
}

static int earliest_first(const void *left, const void *right)
{
    const Span *a = left, *b = right;
    return (a->start_us > b->start_us) - (a->start_us < b->start_us);
}

static void print_text(Session *session, const Explanation *explanation)
{
    const Journal *journal = &explanation->journal;
    session_print(session, STDOUT_FILENO, "%s: %s, in %.3f s\n", journal->output, journal->outcome,
                  (double)journal->duration_us / 1e6);
    vec_each (remark, &journal->remarks)
        session_print(session, STDOUT_FILENO, "%s\n", *remark);
    if (journal_lacks_factors(journal))
        return;
    session_print(session, STDOUT_FILENO, "\n%s\n",
                  explanation->is_first        ? "This is the first link of it on record."
                  : explanation->changes.count ? "Since the link before:"
                                               : "Nothing has changed since the link before.");
    for (size_t i = 0; i < explanation->changes.count && i < CHANGES_SHOWN; i++) {
        const Change *change = &explanation->changes.items[i];
        session_print(session, STDOUT_FILENO, "  %s %s %s\n", change->factor->kind,
                      change->factor->name, change->how);
    }
    if (explanation->changes.count > CHANGES_SHOWN)
        session_print(session, STDOUT_FILENO, "  and %zu more\n",
                      explanation->changes.count - CHANGES_SHOWN);
    session_print(session, STDOUT_FILENO, "\n%-16s %7s %7s\n", "Work", "built", "reused");
    vec_each (tally, &journal->tallies)
        session_print(session, STDOUT_FILENO, "  %-14s %7u %7u\n", tally->kind, tally->built,
                      tally->reused);
    for (size_t i = 0; i < journal->spans.count && i < SLOWEST_SHOWN; i++) {
        const Span *span = &journal->spans.items[i];
        session_print(session, STDOUT_FILENO, "%s%9.3f s  %-10s %s\n", i ? "" : "\nSlowest:\n",
                      (double)span->duration_us / 1e6, span->kind, span->label);
    }
}

static json_t *as_json(const Explanation *explanation)
{
    const Journal *journal = &explanation->journal;
    json_t *changes = json_array(), *remarks = json_array(), *work = json_object(),
           *jobs = json_array();
    vec_each (change, &explanation->changes)
        json_array_append_new(
            changes, json_pack("{so so ss}", "kind", report_json_text(change->factor->kind), "name",
                               report_json_text(change->factor->name), "change", change->how));
    vec_each (remark, &journal->remarks)
        json_array_append_new(remarks, report_json_text(*remark));
    vec_each (tally, &journal->tallies)
        json_object_set_new(work, tally->kind,
                            json_pack("{si si}", "built", tally->built, "reused", tally->reused));
    vec_each (span, &journal->spans)
        json_array_append_new(jobs, json_pack("{so so sf}", "kind", report_json_text(span->kind),
                                              "label", report_json_text(span->label), "seconds",
                                              (double)span->duration_us / 1e6));
    return json_pack("{so so sf sb so so so so}", "output", report_json_text(journal->output),
                     "outcome", report_json_text(journal->outcome), "seconds",
                     (double)journal->duration_us / 1e6, "first", explanation->is_first, "changes",
                     changes, "remarks", remarks, "work", work, "jobs", jobs);
}

static json_t *trace_event(const Span *span, size_t lane)
{
    return json_pack("{so so ss sI sI si si}", "name", report_json_text(span->label), "cat",
                     report_json_text(span->kind), "ph", "X", "ts", (json_int_t)span->start_us,
                     "dur", (json_int_t)span->duration_us, "pid", 1, "tid", (int)lane);
}

/* Chrome's trace format, which Perfetto opens. Jobs that overlap get lanes of their own. */
static bool write_trace(Session *session, Journal *journal, const char *path, Error *err)
{
    json_t *events = json_pack(
        "[o]", trace_event(&(Span){ "link", journal->output, 0, journal->duration_us }, 0));
    uint64_t *busy_until = arena_array(session->arena, uint64_t, journal->spans.count);
    vec_sort(&journal->spans, earliest_first);
    vec_each (span, &journal->spans) {
        size_t lane = 0;
        while (busy_until[lane] > span->start_us)
            lane++;
        busy_until[lane] = span->start_us + span->duration_us;
        json_array_append_new(events, trace_event(span, lane + 1));
    }
    const char *text = report_json_line(session->arena, json_pack("{so}", "traceEvents", events));
    return blob_deliver(session, blob_from_bytes(session, bytes_of(text)), path, 0, err);
}

bool explain_command(Session *session, Error *err)
{
    const Strings *args = &session->request.args;
    const char *output = "", *trace = NULL;
    for (size_t i = 0; i < args->count; i++) {
        const char *arg = args->items[i];
        if (text_equal(arg, "--trace") && i + 1 < args->count)
            trace = args->items[++i];
        else if (text_starts_with(arg, "--trace="))
            trace = text_after(arg, "--trace=");
        else if (*arg != '-' && !*output)
            output = arg;
        else if (!text_equal(arg, "--json"))
            return fail(err, ERR_INPUT, "'explain' takes no '%s'; see syclink --help", arg);
    }
    Explanation explanation = { 0 };
    if (!load(session, output, &explanation, err))
        return false;
    vec_sort(&explanation.journal.spans, slowest_first);
    if (report_has_flag(session, "--json"))
        report_print_json(session, as_json(&explanation));
    else
        print_text(session, &explanation);
    return !trace || write_trace(session, &explanation.journal, trace, err);
}
