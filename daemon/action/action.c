#include "daemon/action/action_steps.h"

#include "base/map.h"
#include "daemon/action/slot.h"
#include "daemon/action/variants.h"
#include "daemon/farm/cluster.h"
#include "daemon/farm/downloads.h"
#include "daemon/farm/uploads.h"
#include "daemon/request/log.h"
#include "daemon/request/view.h"
#include "daemon/schedule/flights.h"

Action *action_create(Session *session, const ActionKind *kind, const char *label, ActionRun *run,
                      void *context)
{
    Action *action = arena_new(session->arena, Action);
    *action = (Action){ .kind = kind, .label = label, .run = run, .context = context };
    return action;
}

Key action_key_start(const Session *session, const ActionKind *kind)
{
    /* Results without this field have no conditions, and a tool may have cut them short. */
    enum { RECORD_FORM = 2 };
    Key key = key_start(session->arena, session->algorithm, kind->name);
    key_number(&key, "form", RECORD_FORM);
    return key;
}

static bool pin_all(Session *session, const Blobs *blobs, Error *err)
{
    vec_each (blob, blobs)
        if (!blob_pin(session, *blob, err))
            return false;
    return true;
}

static void count_reuse(Session *session, Action *action)
{
    action->reused = true;
    journal_count(&session->journal, action->kind->name, true);
    session_count(session, action->kind->reused, 1);
    session_count(session, COUNTER_TIME_SAVED_MS, (action->cost_us + 500) / 1000);
}

/* Leaves the action's local key at the variant that holds, or where one for it belongs. */
static bool find_variant(Session *session, Action *action, Record *record)
{
    action->local_key = action->key;
    for (int step = 0; step < VARIANT_LIMIT; step++) {
        if (!store_get(session->services->store, &action->local_key, session->arena, record))
            return false;
        Digest next = action->local_key;
        VariantMatch match = variant_match(session, record, &next);
        if (match != VARIANT_IS_ANOTHERS)
            return match == VARIANT_HOLDS;
        if (step + 1 < VARIANT_LIMIT)
            action->local_key = next;
    }
    return false;
}

static bool look_up(Session *session, Action *action)
{
    Record record;
    if (!find_variant(session, action, &record))
        return false;
    Blobs outputs = { 0 };
    vec_each (id, &record.outputs)
        vec_push(session->arena, &outputs, blob_from_id(session, *id));
    Error ignored;
    if (session->careful && !pin_all(session, &outputs, &ignored))
        return false;
    action->outputs = outputs;
    variant_adopt(action, &record);
    count_reuse(session, action);
    return true;
}

/* The outputs must be pinned. */
static Record keep_locally(Session *session, const Action *action)
{
    Record record = variant_record(session, action);
    Strings paths = { 0 };
    vec_each (output, &action->outputs)
        vec_push(session->arena, &paths, (*output)->path);
    store_put(session->services->store, &action->local_key, &record, &paths);
    return record;
}

static bool keep(Session *session, Action *action, Error *err)
{
    Conditions *conditions = &action->conditions;
    if (!session->services->store || action->is_unstorable)
        return true;
    if (conditions->reads.size && !view_state(session, conditions->reads, &conditions->state, err))
        return false;
    if (!pin_all(session, &action->outputs, err))
        return false;
    Record record = keep_locally(session, action);
    uploads_add(session, action, &record);
    return true;
}

static bool look_up_remotely(Session *session, Action *action, size_t width)
{
    if (action->was_sought_remotely || !action_is_shared(session, action))
        return false;
    action->was_sought_remotely = true;
    if (!download_result(session, action, width))
        return false;
    keep_locally(session, action);
    count_reuse(session, action);
    return true;
}

static bool run(Session *session, Action *action, Error *err)
{
    if (action->kind->work == WORK_NESTED)
        return action->run(session, action, err);
    return pin_all(session, &action->inputs, err)
        && (cluster_run(session, action) || slot_run(session, action, err));
}

static bool build(Session *session, Action *action, Error *err)
{
    if (action->kind->work == WORK_DEVICE)
        session->did_device_work = true;
    if (!run(session, action, err))
        return false;
    journal_count(&session->journal, action->kind->name, false);
    session_count(session, action->kind->built, 1);
    return keep(session, action, err);
}

static bool same_outputs(const Blobs *a, const Blobs *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (!digest_equal(&a->items[i]->id.digest, &b->items[i]->id.digest))
            return false;
    return a->count == b->count;
}

/* Runs a hit again. If that differs, a third run tells a wrong entry from a tool that never gives
 * the same twice. A nested action is only to blame when none of its parts was. */
static bool recheck(Session *session, Action *action, Error *err)
{
    Blobs stored = action->outputs;
    action->outputs = (Blobs){ 0 };
    action->transcript = (Bytes){ 0 };
    action->conditions = (Conditions){ 0 };
    action->reused = false;
    if (!run(session, action, err))
        return false;
    session_count(session, COUNTER_RECHECKED, 1);
    Blobs second = action->outputs;
    bool is_nested = action->kind->work == WORK_NESTED;
    if (same_outputs(&stored, &second))
        return true;
    if (!is_nested && !run(session, action, err))
        return false;
    if (!atomic_exchange(&session->found_difference, true) || !is_nested) {
        bool is_false = same_outputs(&second, &action->outputs);
        const char *remark = text_format(session->arena, "%s: the %s for %s",
                                         is_false ? "false hit, now replaced" : "not deterministic",
                                         action->kind->name, action->label);
        session_count(session, is_false ? COUNTER_FALSE_HITS : COUNTER_UNSTABLE, 1);
        journal_add_remark(&session->journal, remark);
        log_line("%s", remark);
    }
    return keep(session, action, err);
}

static bool is_to_be_rechecked(const Session *session, const Action *action)
{
    return session->rechecks && action->kind->work != WORK_BOOKKEEPING;
}

bool action_is_hit(Session *session, Action *action)
{
    return !is_to_be_rechecked(session, action) && look_up(session, action);
}

/* Two users who are known to need different variants need not wait for each other. */
static const Digest *flight_key(const Action *action)
{
    return action->local_key.algorithm ? &action->local_key : &action->key;
}

bool action_perform_miss(Session *session, Action *action, Error *err)
{
    Flight flight;
    if (!flight_begin(session, flight_key(action), &flight, err))
        return false;
    bool ok = look_up(session, action) || look_up_remotely(session, action, DOWNLOADS_AT_ONCE)
                ? !is_to_be_rechecked(session, action) || recheck(session, action, err)
                : build(session, action, err);
    flight_end(&flight);
    return ok;
}

void action_seek_remotely(Session *session, Action *action, size_t width)
{
    Flight flight;
    if (is_to_be_rechecked(session, action)
        || !flight_try_begin(session, flight_key(action), &flight))
        return;
    if (!look_up(session, action))
        look_up_remotely(session, action, width);
    flight_end(&flight);
}

bool action_perform(Session *session, Action *action, Error *err)
{
    return action_is_hit(session, action) || action_perform_miss(session, action, err);
}

void action_absorb(Session *session, Action *whole, const Actions *parts)
{
    Buffer transcript = { .arena = session->arena };
    buffer_add(&transcript, whole->transcript.data, whole->transcript.size);
    Reads reads = { 0 };
    Map absorbed = { .arena = session->arena };
    reads_decode(whole->conditions.reads, session->arena, &reads);
    vec_each (item, parts) {
        const Action *part = *item;
        buffer_add(&transcript, part->transcript.data, part->transcript.size);
        whole->cost_us += part->cost_us;
        whole->is_unstorable |= part->is_unstorable;
        /* The runs of one tool nearly always read the same. */
        if (part->conditions.reads.size && !map_find(&absorbed, part->conditions.reads)) {
            map_set(&absorbed, part->conditions.reads, *item);
            reads_decode(part->conditions.reads, session->arena, &reads);
        }
    }
    whole->transcript = buffer_bytes(&transcript);
    if (absorbed.count)
        whole->conditions.reads = reads_encode(&reads, session->arena);
}
