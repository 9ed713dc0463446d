/* Each link leaves a report of the inputs of its keys, and of the time that its jobs took. The
 * causes of a miss are the differences between the key inputs of the last two links of an
 * output. */
#include "daemon/commands/explanation.h"

#include "base/map.h"
#include "daemon/commands/advice.h"
#include "daemon/commands/other_checkout.h"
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

bool explanation_load(Session *session, const char *output, Explanation *explanation, Error *err)
{
    Store *store = session->services->store;
    Bytes last = bytes_of(output), note;
    KeyInputs earlier;
    if (!*output
        && !store_get_note(store, NOTE_REPORT, known_link_name(session, ""), session->arena, &last))
        return fail(err, ERR_INPUT, "no link has gone through this store yet");
    if (!store_get_note(store, NOTE_REPORT, known_link_name(session, last.data), session->arena,
                        &note)
        || !report_decode(note, session->arena, &explanation->report, &earlier))
        return fail(err, ERR_INPUT,
                    "no link of %s is on record; `syclink stats` counts those that ran uncached",
                    last.data);
    explanation->is_first = !earlier.count;
    LinkReport *report = &explanation->report;
    KeyInputs now = listed_key_inputs(session->arena, &report->key_inputs);
    KeyInputs before = listed_key_inputs(session->arena, &earlier);
    if (earlier.count && !report_lacks_key_inputs(report)
        && !explain_other_keys(session->arena, &earlier, explanation)) {
        find_changes(session->arena, &now, &before, explanation);
        explanation->kernels = changed_kernels_find(session, &report->key_inputs, &earlier);
    }
    if (text_equal(report->outcome, "miss")) {
        const char *remark = other_checkout_remark(session, report, &earlier);
        if (remark)
            report_add_remark(report, remark);
    }
    vec_sort(&report->spans, slowest_first);
    explanation->critical_path = critical_path_of(session->arena, report);
    explanation->advice = advice_for(session, report, &explanation->critical_path);
    return true;
}
