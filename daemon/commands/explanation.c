/* Each link leaves a report of the inputs of its keys, and of the time that its jobs took. The
 * causes of a miss are the differences between the key inputs of the last two links of an
 * output. */
#include "daemon/commands/explanation.h"

#include "base/files.h"
#include "daemon/commands/build_report.h"
#include "daemon/commands/other_checkout.h"
#include "daemon/request/client_files.h"
#include "daemon/request/known_links.h"
#include "daemon/request/outcome.h"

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

/* Each mode has its own tools and settings, which are no news. A link that falls back to exact mode
 * keeps the setting of the mode, but may lack that of the pieces. */
static void drop_those_of_mode(Explanation *explanation)
{
    bool has_other_mode = false;
    vec_each (change, &explanation->changes)
        has_other_mode |=
            text_equal(change->key_input->kind, "setting")
            && (text_equal(change->key_input->name, "mode") || !text_equal(change->how, "changed"));
    size_t kept = 0;
    vec_each (change, &explanation->changes) {
        bool is_of_a_mode = text_equal(change->key_input->kind, "tool")
                         || text_equal(change->key_input->name, "piece_size");
        if (!has_other_mode || !is_of_a_mode || text_equal(change->how, "changed"))
            explanation->changes.items[kept++] = *change;
    }
    explanation->changes.count = kept;
}

/* What only the driver has read is to blame for a miss only if nothing else is. */
static void find_causes(Arena *arena, const KeyInputs *now, const KeyInputs *before,
                        Explanation *explanation)
{
    KeyInputs direct_now = direct_ones(arena, now), direct_before = direct_ones(arena, before);
    find_changes(arena, &direct_now, &direct_before, explanation);
    drop_those_of_mode(explanation);
    if (!explanation->changes.count)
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
    return report_decode(output_note(session, NOTE_REPORT, output), session->arena, report,
                         earlier);
}

/* NULL where the advice on the link that ended the build stands. */
static const char *advice_on_build(Session *session, const Build *build)
{
    Arena *arena = session->arena;
    vec_each (command, build)
        if (build->count > 1 && text_equal(command->outcome, "uncached"))
            return text_format(arena,
                               "These times lack what ran uncached, which may be most of the wait. "
                               "`syclink explain %s` says why that did.",
                               command->output);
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

bool explanation_load(Session *session, const char *output, Explanation *explanation, Error *err)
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
