/* Each link leaves a report of the inputs of its keys, and of the time that its jobs took. The
 * causes of a miss are the differences between the key inputs of the last two links of an
 * output. */
#include "daemon/commands/commands.h"

#include "daemon/program/kernel_names.h"
#include "daemon/request/blob.h"
#include "daemon/request/printing.h"

#include "base/files.h"
#include "base/map.h"
#include "daemon/commands/advice.h"
#include "daemon/commands/build_report.h"
#include "daemon/commands/other_checkout.h"
#include "daemon/commands/past_modules.h"
#include "daemon/compile/compile_action.h"
#include "daemon/request/client_files.h"
#include "daemon/request/known_links.h"
#include "daemon/request/outcome.h"
#include <unistd.h>

typedef struct {
    const KeyInput *key_input;
    const char *how;
} Change;

typedef struct {
    LinkReport report; /* with its slowest job first */
    bool is_first;
    VEC(Change) changes;
    KernelChanges kernels;
    KernelNames names;
    SpanList critical_path;
    Build build;        /* that it ended; empty if an output was asked about */
    const char *advice; /* or NULL */
} Explanation;

static const char *key_input_name(Arena *arena, const KeyInput *key_input)
{
    return text_format(arena, "%s %s", key_input->kind, key_input->name);
}

/* The inputs and options that the other link had too. Tools, files and variables have no order:
 * they are noted as jobs happen to meet them. */
static Strings order_of(Arena *arena, const KeyInputs *key_inputs, const Map *other_link)
{
    Strings names = { 0 };
    vec_each (key_input, key_inputs)
        if ((text_equal(key_input->kind, "input") || text_equal(key_input->kind, "option"))
            && map_get(other_link, key_input_name(arena, key_input)))
            vec_push(arena, &names, key_input->name);
    return names;
}

/* A module changes with the input that holds it, which is what the user knows. The remote is
 * explained apart. */
static KeyInputs listed_key_inputs(Arena *arena, const KeyInputs *key_inputs)
{
    KeyInputs kept = { 0 };
    const KeyInput *remote = key_inputs_find(key_inputs, "setting", KEY_INPUT_REMOTE);
    BlobId module;
    vec_each (key_input, key_inputs)
        if (!outcome_code_of(key_input, &module) && !text_equal(key_input->kind, KEY_INPUT_REBUILT)
            && key_input != remote)
            vec_push(arena, &kept, *key_input);
    return kept;
}

static const char *key_input_with_value(Arena *arena, const KeyInput *key_input)
{
    return text_format(arena, "%s\n%s", key_input_name(arena, key_input), key_input->value);
}

/* The names under which `key_inputs` have a value that `others` lack. */
static Map names_with_own_value(Arena *arena, const KeyInputs *key_inputs, const KeyInputs *others)
{
    Map values = { .arena = arena }, names = { .arena = arena };
    vec_each (key_input, others)
        map_put(&values, key_input_with_value(arena, key_input), key_input);
    vec_each (key_input, key_inputs)
        if (!map_get(&values, key_input_with_value(arena, key_input)))
            map_put(&names, key_input_name(arena, key_input), key_input);
    return names;
}

static bool is_indirect(const KeyInput *key_input)
{
    return key_input->is_of_driver || text_equal(key_input->kind, KEY_INPUT_COMMANDS);
}

static KeyInputs direct_ones(Arena *arena, const KeyInputs *key_inputs)
{
    KeyInputs kept = { 0 };
    vec_each (key_input, key_inputs)
        if (!is_indirect(key_input))
            vec_push(arena, &kept, *key_input);
    return kept;
}

static void find_changes(Arena *arena, const KeyInputs *now, const KeyInputs *before,
                         Explanation *explanation)
{
    /* A tool has one value for each role in which a link met it. A role that only one of the links
     * needed is no change, so a value must have gone and another come. */
    Map came = names_with_own_value(arena, now, before);
    Map gone = names_with_own_value(arena, before, now);
    Map earlier = { .arena = arena }, later = { .arena = arena };
    vec_each (key_input, before)
        map_put(&earlier, key_input_name(arena, key_input), key_input);
    vec_each (key_input, now) {
        const char *name = key_input_name(arena, key_input);
        if (map_get(&later, name))
            continue;
        map_put(&later, name, key_input);
        if (!map_get(&earlier, name))
            vec_push(arena, &explanation->changes, (Change){ key_input, "added" });
        else if (map_get(&came, name) && map_get(&gone, name))
            vec_push(arena, &explanation->changes, (Change){ key_input, "changed" });
    }
    vec_each (key_input, before)
        if (!map_get(&later, key_input_name(arena, key_input)))
            vec_push(arena, &explanation->changes, (Change){ key_input, "removed" });
    static const KeyInput order = { .kind = "order",
                                    .name = "of the inputs and options",
                                    .value = "" };
    Strings new_order = order_of(arena, now, &earlier), old_order = order_of(arena, before, &later);
    /* A word such as -Xlinker comes and goes with its value, which is already listed. */
    if (new_order.count != old_order.count && explanation->changes.count)
        return;
    if (!text_equal(strings_join(arena, &new_order, "\n"), strings_join(arena, &old_order, "\n")))
        vec_push(arena, &explanation->changes, (Change){ &order, "changed" });
}

/* What only the driver has read is to blame for a miss only if nothing else is. */
static void find_causes(Arena *arena, const KeyInputs *now, const KeyInputs *before,
                        Explanation *explanation)
{
    KeyInputs direct_now = direct_ones(arena, now), direct_before = direct_ones(arena, before);
    find_changes(arena, &direct_now, &direct_before, explanation);
    if (!explanation->changes.count && !text_equal(explanation->report.outcome, "hit"))
        find_changes(arena, now, before, explanation);
}

/* The plain compiler or another cache may have. */
static bool was_written_since(Session *session, const LinkReport *report)
{
    Strings path = strings_of(session->arena, report->output);
    ClientFile *file;
    Error ignored;
    return *report->object && client_files_identify(session, &path, &file, &ignored) && file->blob
        && !text_equal(digest_hex(&file->blob->id.digest).text, report->object);
}

/* Digests of two hash functions cannot be compared, so nothing else can be said then. */
static bool explain_other_keys(Arena *arena, const KeyInputs *earlier, Explanation *explanation)
{
    const KeyInput *now =
        key_inputs_find(&explanation->report.key_inputs, "setting", KEY_INPUT_REMOTE);
    const KeyInput *was = key_inputs_find(earlier, "setting", KEY_INPUT_REMOTE);
    if (!now || !was || text_equal(now->value, was->value))
        return false;
    vec_push(arena, &explanation->changes, (Change){ now, "changed" });
    report_add_remark(&explanation->report,
                      "Links with a remote use other keys than links without one, so this link "
                      "cannot be compared with the one before.");
    return true;
}

static int slowest_first(const void *left, const void *right)
{
    const Span *a = left, *b = right;
    return (a->duration_us < b->duration_us) - (a->duration_us > b->duration_us);
}

static bool load_report(Session *session, const char *output, LinkReport *report,
                        KeyInputs *earlier)
{
    Bytes note;
    return store_get_note(session->services->store, NOTE_REPORT, known_link_name(session, output),
                          session->arena, &note)
        && report_decode(note, session->arena, report, earlier);
}

/* NULL where the advice on the link that ended the build stands. */
static const char *advice_on_build(Session *session, const Build *build)
{
    Arena *arena = session->arena;
    int percent;
    const CommandNote *slowest = build_largest_part(arena, build, &percent);
    LinkReport report;
    KeyInputs earlier;
    bool is_result = text_equal(slowest->output, build_result(build)->output);
    if ((is_result && !slowest->is_compile)
        || !load_report(session, slowest->output, &report, &earlier))
        return NULL;
    if (slowest->is_compile)
        return text_format(arena, "Compiles took %d%% of this build. The slowest, of %s, %s.",
                           percent, path_base(slowest->output),
                           advice_for_compile(arena, &report, slowest->passes_resumed));
    SpanList path = critical_path_of(arena, &report);
    const char *advice = advice_for(session, &report, &path);
    return text_format(arena, "Links took %d%% of this build, and the slowest was that of %s. %s",
                       percent, slowest->output, advice ? advice : "It was not served.");
}

static KernelNames names_in(Arena *arena, const Explanation *explanation)
{
    KernelNames names = { .arena = arena };
    vec_each (kernel, &explanation->kernels.all)
        kernel_names_add(&names, demangle(arena, *kernel));
    vec_each (kernel, &explanation->kernels.list)
        kernel_names_add(&names, demangle(arena, kernel->name));
    vec_each (span, &explanation->report.spans)
        kernel_names_add_label(&names, span->label);
    return names;
}

/* A store of an earlier release knows only its last link. */
static bool find_last_output(Session *session, Build *build, const char **output, Error *err)
{
    *build = build_last(session);
    Bytes last;
    if (build->count)
        last = bytes_of(build_result(build)->output);
    else if (!store_get_note(session->services->store, NOTE_REPORT, known_link_name(session, ""),
                             session->arena, &last))
        return fail(err, ERR_INPUT, "no link has gone through this store yet");
    *output = last.data;
    return true;
}

/* Of the last command that made `output`, or with "" of the last build. Fails with ERR_INPUT. */
static bool explanation_load(Session *session, const char *output, Explanation *explanation,
                             Error *err)
{
    KeyInputs earlier;
    if (!*output && !find_last_output(session, &explanation->build, &output, err))
        return false;
    if (!load_report(session, output, &explanation->report, &earlier))
        return fail(
            err, ERR_INPUT,
            "no link or compile of %s is on record; `syclink stats` counts those that ran uncached",
            output);
    explanation->is_first = !earlier.count;
    LinkReport *report = &explanation->report;
    KeyInputs now = listed_key_inputs(session->arena, &report->key_inputs);
    KeyInputs before = listed_key_inputs(session->arena, &earlier);
    if (earlier.count && !report_lacks_key_inputs(report)
        && !explain_other_keys(session->arena, &earlier, explanation)) {
        find_causes(session->arena, &now, &before, explanation);
        explanation->kernels = changed_kernels_find(session, &report->key_inputs, &earlier);
    }
    if (!report->is_of_compile && text_equal(report->outcome, "miss")) {
        const char *remark = other_checkout_remark(session, report, &earlier);
        if (remark)
            report_add_remark(report, remark);
    }
    if (was_written_since(session, report))
        report_add_remark(report, "The file is no longer what this compile wrote. A later one did "
                                  "not reach syclink's daemon, as with a hit of ccache.");
    vec_sort(&report->spans, slowest_first);
    explanation->critical_path = critical_path_of(session->arena, report);
    explanation->names = names_in(session->arena, explanation);
    if (explanation->build.count)
        explanation->advice = advice_on_build(session, &explanation->build);
    if (!explanation->advice && !report->is_of_compile)
        explanation->advice = advice_for(session, report, &explanation->critical_path);
    return true;
}

enum { PATH_SHOWN = 10, OTHER_JOBS_SHOWN = 3, CHANGES_SHOWN = 20 };

static void print_remainder(Session *session, size_t count)
{
    if (count > CHANGES_SHOWN)
        session_print(session, STDOUT_FILENO, "  and %zu more\n", count - CHANGES_SHOWN);
}

static bool is_built_ahead(const Explanation *explanation)
{
    return explanation->report.was_built_ahead && explanation->changes.count;
}

static void print_changes(Session *session, const Explanation *explanation)
{
    const char *noun = explanation->report.is_of_compile ? "compile" : "link";
    if (explanation->is_first)
        session_print(session, STDOUT_FILENO, "\nThis is the first %s of it on record.\n", noun);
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
