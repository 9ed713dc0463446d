/* `syclink explain`: an explanation as text, as JSON, or as a trace. */
#include "daemon/commands/commands.h"

#include "daemon/commands/build_report.h"
#include "daemon/commands/explanation.h"
#include "daemon/compile/compile_action.h"
#include "daemon/request/blob.h"
#include "daemon/request/printing.h"

#include <unistd.h>

enum { PATH_SHOWN = 10, OTHER_JOBS_SHOWN = 3, CHANGES_SHOWN = 20 };

static void print_remainder(Session *session, size_t count)
{
    if (count > CHANGES_SHOWN)
        session_print(session, STDOUT_FILENO, "  and %zu more\n", count - CHANGES_SHOWN);
}

static bool is_only_drivers_news(const Explanation *explanation)
{
    return text_equal(explanation->report.outcome, "hit") && explanation->changes.count
        && explanation->changes.items[0].key_input->is_of_driver;
}

static bool is_built_ahead(const Explanation *explanation)
{
    return explanation->report.was_built_ahead && explanation->changes.count
        && !is_only_drivers_news(explanation);
}

static void print_changes(Session *session, const Explanation *explanation)
{
    const char *noun = explanation->report.is_of_compile ? "compile" : "link";
    if (explanation->is_first)
        session_print(session, STDOUT_FILENO, "\nThis is the first %s of it on record.\n", noun);
    else if (is_only_drivers_news(explanation))
        session_print(session, STDOUT_FILENO, "\nOnly the driver had to be asked again, for:\n");
    else if (is_built_ahead(explanation))
        session_print(session, STDOUT_FILENO,
                      "\nIts device work was done ahead of the link, for:\n");
    else if (explanation->changes.count && text_equal(explanation->report.outcome, "hit"))
        session_print(session, STDOUT_FILENO,
                      "\nThe store already had the result of what is new since the %s before:\n",
                      noun);
    else if (explanation->changes.count)
        session_print(session, STDOUT_FILENO, "\nSince the %s before:\n", noun);
    else if (report_has_remark(&explanation->report, OBJECT_IS_NOT_STORED))
        return;
    else if (text_equal(explanation->report.outcome, "miss"))
        session_print(session, STDOUT_FILENO,
                      "\nNothing that the %s before read has changed. Its result has left the "
                      "store, or a path that it missed now exists.\n",
                      noun);
    else
        session_print(session, STDOUT_FILENO,
                      "\nThe %s, and all that it depends on, is as in the %s before.\n",
                      explanation->report.is_of_compile ? "source" : "device code", noun);
    for (size_t i = 0; i < explanation->changes.count && i < CHANGES_SHOWN; i++) {
        const Change *change = &explanation->changes.items[i];
        session_print(session, STDOUT_FILENO, "  %s %s %s\n", change->key_input->kind,
                      change->key_input->name, change->how);
    }
    print_remainder(session, explanation->changes.count);
}

static void print_kernels(Session *session, const KernelChanges *kernels, const KernelNames *names)
{
    Arena *arena = session->arena;
    for (size_t i = 0; i < kernels->list.count && i < CHANGES_SHOWN; i++) {
        const KernelChange *kernel = &kernels->list.items[i];
        session_print(session, STDOUT_FILENO, "  kernel '%s' %s%s%s\n",
                      kernel_name_among(names, demangle(arena, kernel->name)), kernel->how,
                      kernel->file ? ", in " : "", kernel->file ? kernel->file : "");
    }
    print_remainder(session, kernels->list.count);
    if (kernels->caveat)
        session_print(session, STDOUT_FILENO, "%s\n", kernels->caveat);
    else if (kernels->were_compared && !kernels->list.count)
        session_print(session, STDOUT_FILENO,
                      "No kernel's code changed: only line numbers, debug info, paths or code that "
                      "no kernel uses.\n");
}

static void print_work(Session *session, const LinkReport *report)
{
    session_print(session, STDOUT_FILENO, "\n%-16s %7s %7s\n", "Work", "built", "reused");
    vec_each (tally, &report->tallies)
        session_print(session, STDOUT_FILENO, "  %-14s %7u %7u\n", tally->kind, tally->built,
                      tally->reused);
}

static void print_job(Session *session, const char *kind, const char *label, uint64_t duration_us)
{
    session_print(session, STDOUT_FILENO, "%9.3f s  %-10s %s\n", (double)duration_us / 1e6, kind,
                  label);
}

static void print_jobs(Session *session, const Explanation *explanation)
{
    const LinkReport *report = &explanation->report;
    const SpanList *path = &explanation->critical_path;
    const KernelNames *names = &explanation->names;
    enum { OFF_PATH, ON_PATH, SHOWN_ON_PATH };
    if (!path->count)
        return;
    const Span *spans = report->spans.items;
    int *places = arena_array(session->arena, int, report->spans.count);
    vec_each (span, path)
        places[*span - spans] = ON_PATH;
    /* The spans are sorted, so this picks the slowest. */
    size_t shown = 0;
    for (size_t i = 0; i < report->spans.count && shown < PATH_SHOWN; i++)
        if (places[i] == ON_PATH) {
            places[i] = SHOWN_ON_PATH;
            shown++;
        }
    session_print(session, STDOUT_FILENO, "\nCritical path:\n");
    uint64_t rest_us = 0;
    vec_each (span, path)
        if (places[*span - spans] == SHOWN_ON_PATH)
            print_job(session, (*span)->kind, kernel_label_among(names, (*span)->label),
                      (*span)->duration_us);
        else
            rest_us += (*span)->duration_us;
    if (shown < path->count)
        print_job(session, "other", text_format(session->arena, "%zu more", path->count - shown),
                  rest_us);
    const char *heading = "\nSlowest beside it:\n";
    for (size_t i = 0, others = 0; i < report->spans.count && others < OTHER_JOBS_SHOWN; i++)
        if (places[i] == OFF_PATH) {
            session_print(session, STDOUT_FILENO, "%s", others++ ? "" : heading);
            print_job(session, spans[i].kind, kernel_label_among(names, spans[i].label),
                      spans[i].duration_us);
        }
}

static void print_text(Session *session, const Explanation *explanation)
{
    const LinkReport *report = &explanation->report;
    session_print(session, STDOUT_FILENO, "%s: %s, in %.3f s\n", report->output,
                  is_built_ahead(explanation) ? "built ahead" : report->outcome,
                  (double)report->duration_us / 1e6);
    vec_each (remark, &report->remarks)
        session_print(session, STDOUT_FILENO, "%s\n",
                      kernel_label_among(&explanation->names, *remark));
    if (!report_lacks_key_inputs(report)) {
        print_changes(session, explanation);
        print_kernels(session, &explanation->kernels, &explanation->names);
        print_work(session, report);
        print_jobs(session, explanation);
    }
    if (explanation->build.count > 1)
        build_print(session, &explanation->build);
    if (explanation->advice)
        session_print(session, STDOUT_FILENO, "\n%s\n", explanation->advice);
}

static json_t *job_json(const Span *span)
{
    return json_pack("{so so sf}", "kind", json_text(span->kind), "label", json_text(span->label),
                     "seconds", (double)span->duration_us / 1e6);
}

static json_t *kernels_json(Arena *arena, const KernelChanges *kernels)
{
    json_t *list = json_array();
    vec_each (kernel, &kernels->list)
        json_array_append_new(
            list, json_pack("{so so ss so}", "name", json_text(demangle(arena, kernel->name)),
                            "symbol", json_text(kernel->name), "change", kernel->how, "file",
                            kernel->file ? json_text(kernel->file) : json_null()));
    return list;
}

static json_t *as_json(Arena *arena, const Explanation *explanation)
{
    const LinkReport *report = &explanation->report;
    json_t *changes = json_array(), *remarks = json_array(), *work = json_object(),
           *jobs = json_array(), *path = json_array();
    vec_each (change, &explanation->changes)
        json_array_append_new(
            changes, json_pack("{so so ss}", "kind", json_text(change->key_input->kind), "name",
                               json_text(change->key_input->name), "change", change->how));
    vec_each (remark, &report->remarks)
        json_array_append_new(remarks, json_text(*remark));
    vec_each (tally, &report->tallies)
        json_object_set_new(work, tally->kind,
                            json_pack("{si si}", "built", tally->built, "reused", tally->reused));
    vec_each (span, &report->spans)
        json_array_append_new(jobs, job_json(span));
    vec_each (span, &explanation->critical_path)
        json_array_append_new(path, job_json(*span));
    if (explanation->kernels.caveat)
        json_array_append_new(remarks, json_text(explanation->kernels.caveat));
    const char *advice = explanation->advice;
    return json_pack(
        "{so so sf sb so so so so so so so sb so}", "output", json_text(report->output), "outcome",
        json_text(report->outcome), "seconds", (double)report->duration_us / 1e6, "first",
        explanation->is_first, "changes", changes, "kernels",
        kernels_json(arena, &explanation->kernels), "remarks", remarks, "work", work, "jobs", jobs,
        "critical_path", path, "advice", advice ? json_text(advice) : json_null(), "built_ahead",
        is_built_ahead(explanation), "build",
        explanation->build.count ? build_json(arena, &explanation->build) : json_null());
}

static int earliest_first(const void *left, const void *right)
{
    const Span *a = left, *b = right;
    return (a->start_us > b->start_us) - (a->start_us < b->start_us);
}

static json_t *trace_event(const Span *span, size_t lane)
{
    return json_pack("{so so ss sI sI si si}", "name", json_text(span->label), "cat",
                     json_text(span->kind), "ph", "X", "ts", (json_int_t)span->start_us, "dur",
                     (json_int_t)span->duration_us, "pid", 1, "tid", (int)lane);
}

/* Chrome's trace format, which Perfetto opens. Jobs that overlap get lanes of their own. */
static bool write_trace(Session *session, LinkReport *report, const char *path, Error *err)
{
    json_t *events = json_pack("[o]", trace_event(&(Span){ .kind = "link",
                                                           .label = report->output,
                                                           .duration_us = report->duration_us },
                                                  0));
    uint64_t *busy_until = arena_array(session->arena, uint64_t, report->spans.count);
    vec_sort(&report->spans, earliest_first);
    vec_each (span, &report->spans) {
        size_t lane = 0;
        while (busy_until[lane] > span->start_us)
            lane++;
        busy_until[lane] = span->start_us + span->duration_us;
        json_array_append_new(events, trace_event(span, lane + 1));
    }
    const char *text = json_line(session->arena, json_pack("{so}", "traceEvents", events));
    return blob_deliver(session, blob_from_bytes(session, bytes_of(text)), path, 0, err);
}

bool explain_command(Session *session, Error *err)
{
    static const char *const flags[] = { "--json", NULL };
    Arguments args = { 0 };
    if (!command_parse(session, (Syntax){ flags, "--trace", 1 }, &args, err))
        return false;
    const char *output = args.operands.count ? args.operands.items[0] : "", *trace = args.value;
    Explanation explanation = { 0 };
    if (!explanation_load(session, output, &explanation, err))
        return false;
    if (command_has_flag(session, "--json"))
        print_json(session, as_json(session->arena, &explanation));
    else
        print_text(session, &explanation);
    return !trace || write_trace(session, &explanation.report, trace, err);
}
