/* Each link leaves a journal of the factors in its keys and of the time that its jobs took. The
 * causes of a miss are the differences between the factors of the last two links of an output. */
#include "daemon/commands/explanation.h"

#include "base/map.h"
#include "daemon/commands/advice.h"
#include "daemon/commands/other_checkout.h"
#include "daemon/request/known_links.h"
#include "daemon/request/outcome.h"

static const char *factor_name(Arena *arena, const Factor *factor)
{
    return text_format(arena, "%s %s", factor->kind, factor->name);
}

/* The inputs and options that the other link had too. Tools, files and variables have no order:
 * they are noted as jobs happen to meet them. */
static Strings order_of(Arena *arena, const Factors *factors, const Map *other_link)
{
    Strings names = { 0 };
    vec_each (factor, factors)
        if ((text_equal(factor->kind, "input") || text_equal(factor->kind, "option"))
            && map_get(other_link, factor_name(arena, factor)))
            vec_push(arena, &names, factor->name);
    return names;
}

/* A module changes with the input that holds it, which is what the user knows. The remote is
 * explained apart. */
static Factors listed_factors(Arena *arena, const Factors *factors)
{
    Factors kept = { 0 };
    const Factor *remote = factors_find(factors, "setting", FACTOR_REMOTE);
    BlobId module;
    vec_each (factor, factors)
        if (!outcome_code_of(factor, &module) && !text_equal(factor->kind, FACTOR_REBUILT)
            && factor != remote)
            vec_push(arena, &kept, *factor);
    return kept;
}

static const char *factor_with_value(Arena *arena, const Factor *factor)
{
    return text_format(arena, "%s\n%s", factor_name(arena, factor), factor->value);
}

/* The names under which `factors` have a value that `others` lack. */
static Map names_with_own_value(Arena *arena, const Factors *factors, const Factors *others)
{
    Map values = { .arena = arena }, names = { .arena = arena };
    vec_each (factor, others)
        map_put(&values, factor_with_value(arena, factor), factor);
    vec_each (factor, factors)
        if (!map_get(&values, factor_with_value(arena, factor)))
            map_put(&names, factor_name(arena, factor), factor);
    return names;
}

static void find_changes(Arena *arena, const Factors *now, const Factors *before,
                         Explanation *explanation)
{
    /* A tool has one value for each role in which a link met it. A role that only one of the links
     * needed is no change, so a value must have gone and another come. */
    Map came = names_with_own_value(arena, now, before);
    Map gone = names_with_own_value(arena, before, now);
    Map earlier = { .arena = arena }, later = { .arena = arena };
    vec_each (factor, before)
        map_put(&earlier, factor_name(arena, factor), factor);
    vec_each (factor, now) {
        const char *name = factor_name(arena, factor);
        if (map_get(&later, name))
            continue;
        map_put(&later, name, factor);
        if (!map_get(&earlier, name))
            vec_push(arena, &explanation->changes, (Change){ factor, "added" });
        else if (map_get(&came, name) && map_get(&gone, name))
            vec_push(arena, &explanation->changes, (Change){ factor, "changed" });
    }
    vec_each (factor, before)
        if (!map_get(&later, factor_name(arena, factor)))
            vec_push(arena, &explanation->changes, (Change){ factor, "removed" });
    static const Factor order = { "order", "of the inputs and options", "" };
    Strings new_order = order_of(arena, now, &earlier), old_order = order_of(arena, before, &later);
    /* A word such as -Xlinker comes and goes with its value, which is already listed. */
    if (new_order.count != old_order.count && explanation->changes.count)
        return;
    if (!text_equal(strings_join(arena, &new_order, "\n"), strings_join(arena, &old_order, "\n")))
        vec_push(arena, &explanation->changes, (Change){ &order, "changed" });
}

/* Digests of two hash functions cannot be compared, so nothing else can be said then. */
static bool explain_other_keys(Arena *arena, const Factors *earlier, Explanation *explanation)
{
    const Factor *now = factors_find(&explanation->journal.factors, "setting", FACTOR_REMOTE);
    const Factor *was = factors_find(earlier, "setting", FACTOR_REMOTE);
    if (!now || !was || text_equal(now->value, was->value))
        return false;
    vec_push(arena, &explanation->changes, (Change){ now, "changed" });
    journal_add_remark(&explanation->journal,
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
    Factors earlier;
    if (!*output
        && !store_get_note(store, NOTE_JOURNAL, known_link_name(session, ""), session->arena,
                           &last))
        return fail(err, ERR_INPUT, "no link has gone through this store yet");
    if (!store_get_note(store, NOTE_JOURNAL, known_link_name(session, last.data), session->arena,
                        &note)
        || !journal_decode(note, session->arena, &explanation->journal, &earlier))
        return fail(err, ERR_INPUT,
                    "no link of %s is on record; `syclink stats` counts those that ran uncached",
                    last.data);
    explanation->is_first = !earlier.count;
    Journal *journal = &explanation->journal;
    Factors now = listed_factors(session->arena, &journal->factors);
    Factors before = listed_factors(session->arena, &earlier);
    if (earlier.count && !journal_lacks_factors(journal)
        && !explain_other_keys(session->arena, &earlier, explanation)) {
        find_changes(session->arena, &now, &before, explanation);
        explanation->kernels = changed_kernels_find(session, &journal->factors, &earlier);
    }
    if (text_equal(journal->outcome, "miss")) {
        const char *remark = other_checkout_remark(session, journal, &earlier);
        if (remark)
            journal_add_remark(journal, remark);
    }
    vec_sort(&journal->spans, slowest_first);
    explanation->critical_path = critical_path_of(session->arena, journal);
    explanation->advice = advice_for(session, journal, &explanation->critical_path);
    return true;
}
