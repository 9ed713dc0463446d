#include "daemon/action/execute.h"

#include "base/files.h"
#include "base/lock.h"
#include "base/magic.h"
#include "daemon/action/remote_calls.h"
#include "daemon/action/slot.h"
#include "daemon/action/variants.h"
#include "daemon/request/log.h"
#include "daemon/request/snapshot.h"

#include <assert.h>
#include <fcntl.h>
#include <unistd.h>

static bool pin_all(Session *session, const Blobs *blobs, Error *err)
{
    vec_each (blob, blobs)
        if (!blob_pin(session, *blob, err))
            return false;
    return true;
}

/* Bitcode that one step hands to the next is as large as the program, and an edit changes all of
 * it. So the store keeps only its digest, which is enough to look up the next step. A link that
 * does need the bytes, such as one with new options for that step, runs their maker again. */

/* Shared by all the outputs of one action, so that it runs once for them. */
typedef struct {
    BlobMaker maker;
    pthread_mutex_t mutex;
    Action action;
    bool has_run;
} Remake;

/* Whether the store is to keep the bytes of this output, which must be pinned. */
static bool intermediates_are_kept(const Action *action, const Blob *output)
{
    if (!action->has_intermediates)
        return true;
    char head[8] = { 0 };
    AUTO_CLOSE int fd = open(output->path, O_RDONLY | O_CLOEXEC);
    return read(fd, head, sizeof head) < 0 || !is_bitcode((Bytes){ head, sizeof head });
}

static bool run_again(Session *session, Action *action, Error *err)
{
    if (!pin_all(session, &action->inputs, err))
        return false;
    session->did_device_work = true;
    report_count(&session->report, action->kind->name, false);
    return slot_run(session, action, err);
}

static bool make(Session *session, BlobMaker *maker, const BlobId *id, const char **path,
                 Error *err)
{
    Remake *remake = (Remake *)maker;
    LOCK(&remake->mutex);
    if (!remake->has_run) {
        remake->has_run = true;
        /* A failure is met again by the second attempt, which copies its inputs and reports it in
         * its place. */
        if (!run_again(session, &remake->action, err) && err->kind == ERR_CANCELLED)
            return false;
    }
    vec_each (output, &remake->action.outputs)
        if (digest_equal(&(*output)->id.digest, &id->digest)) {
            *path = (*output)->path;
            return true;
        }
    return fail(err, ERR_STALE, "%s did not give the same again", remake->action.label);
}

/* For an action that was found in the store: lets its outputs be made again on demand. */
static void intermediates_offer(Session *session, Action *action)
{
    if (!action->has_intermediates)
        return;
    Remake *remake = arena_new(session->arena, Remake);
    *remake = (Remake){ .maker = { make }, .mutex = PTHREAD_MUTEX_INITIALIZER, .action = *action };
    remake->action.outputs = (Blobs){ 0 };
    remake->action.transcript = (Bytes){ 0 };
    remake->action.discovered = (DiscoveredInputs){ 0 };
    vec_each (output, &action->outputs)
        (*output)->maker = &remake->maker;
}

/* False if the request has met this key before. */
static bool account_for(Session *session, const Action *action)
{
    Accounted *accounted = &session->accounted;
    const char *key = text_copy(session->arena, digest_hex(&action->key).text);
    LOCK(&session->lists_mutex);
    bool is_new = !map_get(&accounted->keys, key);
    map_put(&accounted->keys, key, accounted);
    return is_new;
}

/* Only work that an earlier link paid for saves time, and only once, and only where a build waits
 * for it. Our own bookkeeping is no part of a plain link. */
static void count_saving(Session *session, const Action *action)
{
    bool is_awaited = !session_is_speculative(session) && !session->rechecks;
    if (is_awaited && action->kind->work != WORK_BOOKKEEPING && account_for(session, action))
        session_count(session, COUNTER_TIME_SAVED_MS, (action->cost_us + 500) / 1000);
}

static bool same_outputs(const Blobs *a, const Blobs *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (!digest_equal(&a->items[i]->id.digest, &b->items[i]->id.digest))
            return false;
    return a->count == b->count;
}

static void count_work(Session *session, const Action *action)
{
    if (action->kind->work == WORK_DEVICE)
        session->did_device_work = true;
    account_for(session, action);
    report_count(&session->report, action->kind->name, false);
}

static void note_prefetched(Session *session, Action *action)
{
    Session *owner = session->owner ? session->owner : session;
    LOCK(&owner->lists_mutex);
    map_set(&owner->accounted.prefetched, digest_bytes(&action->key), action);
}

/* The store lacks the bytes of intermediates, so the prefetch's own files are taken. */
static bool take_prefetched(Session *session, Action *action)
{
    Accounted *accounted = &session->accounted;
    LOCK(&session->lists_mutex);
    const Action *prefetch = map_find(&accounted->prefetched, digest_bytes(&action->key));
    if (!prefetch || !same_outputs(&prefetch->outputs, &action->outputs))
        return false;
    action->outputs = prefetch->outputs;
    map_set(&accounted->prefetched, digest_bytes(&prefetch->key), NULL);
    return true;
}

static void count_reuse(Session *session, Action *action)
{
    action->reused = true;
    if (action->is_prefetch)
        return;
    if (take_prefetched(session, action)) {
        count_work(session, action);
        return;
    }
    report_count(&session->report, action->kind->name, true);
    session_count(session, action->kind->reused, 1);
    count_saving(session, action);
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

static bool is_to_be_rechecked(const Session *session, const Action *action)
{
    return session->rechecks && action->kind->work != WORK_BOOKKEEPING;
}

/* A hit also goes to a remote that lacks it, unless it is in doubt. */
static bool look_up_and_share(Session *session, Action *action)
{
    Record record;
    if (!find_variant(session, action, &record))
        return false;
    Blobs outputs = { 0 };
    vec_each (id, &record.outputs)
        vec_push(session->arena, &outputs, blob_from_id(session, *id));
    Error ignored;
    if (session->copies_inputs && !pin_all(session, &outputs, &ignored))
        return false;
    action->outputs = outputs;
    variant_adopt(session, action, &record);
    intermediates_offer(session, action);
    if (!is_to_be_rechecked(session, action))
        session->services->remote_calls->upload_if_lacking(session, action);
    return true;
}

/* The outputs must be pinned. */
static Record keep_locally(Session *session, const Action *action)
{
    assert(!action->is_unstorable && !action->kind->is_never_stored);
    Record record = variant_record(session, action);
    Strings paths = { 0 };
    vec_each (output, &action->outputs) {
        bool is_kept = intermediates_are_kept(action, *output);
        vec_push(session->arena, &paths, is_kept ? (*output)->path : NULL);
    }
    store_put(session->services->store, &action->local_key, &record, &paths);
    return record;
}

static bool keep(Session *session, Action *action, Error *err)
{
    DiscoveredInputs *discovered = &action->discovered;
    if (!session->services->store || action->is_unstorable || action->kind->is_never_stored)
        return true;
    if (discovered->reads.size
        && !snapshot_state(session, discovered->reads, &discovered->state, err))
        return false;
    if (!pin_all(session, &action->outputs, err))
        return false;
    Record record = keep_locally(session, action);
    session->services->remote_calls->upload(session, action, &record);
    return true;
}

static bool look_up_remotely(Session *session, Action *action, size_t width)
{
    const RemoteCalls *remote_use = session->services->remote_calls;
    if (action->was_sought_remotely || !remote_use->shares(session, action->kind))
        return false;
    action->was_sought_remotely = true;
    if (!remote_use->download(session, action, width))
        return false;
    keep_locally(session, action);
    return true;
}

static bool run_nested(Session *session, Action *action, Error *err)
{
    const RemoteCalls *remote_use = session->services->remote_calls;
    if (!remote_use->shares(session, action->kind))
        return action->run(session, action, err);
    size_t first_part = remote_use->count_parts(session);
    if (!action->run(session, action, err))
        return false;
    if (!action->is_unstorable)
        remote_use->save_parts(session, action, first_part);
    return true;
}

static bool run(Session *session, Action *action, Error *err)
{
    if (action->kind->work == WORK_NESTED)
        return run_nested(session, action, err);
    if (!pin_all(session, &action->inputs, err))
        return false;
    if (action->kind->may_run_on_node
        && session->services->remote_calls->run_on_node(session, action))
        return true;
    return slot_run(session, action, err);
}

static bool build(Session *session, Action *action, Error *err)
{
    if (!run(session, action, err))
        return false;
    if (action->is_prefetch)
        note_prefetched(session, action);
    else
        count_work(session, action);
    session_count(session, action->kind->built, 1);
    return keep(session, action, err);
}

static void report_difference(Session *session, const Action *action, bool is_false_hit)
{
    bool is_first = !atomic_exchange(&session->found_difference, true);
    /* A nested action is only to blame when none of its parts was. */
    if (action->kind->work == WORK_NESTED && !is_first)
        return;
    const char *remark = text_format(session->arena, "%s: the %s for %s",
                                     is_false_hit ? "false hit, now replaced" : "not deterministic",
                                     action->kind->name, action->label);
    session_count(session, is_false_hit ? COUNTER_FALSE_HITS : COUNTER_UNSTABLE, 1);
    report_add_remark(&session->report, remark);
    log_line("%s", remark);
}

/* Runs a hit again. If that differs, a third run tells a wrong entry from a tool that never gives
 * the same twice. */
static bool recheck(Session *session, Action *action, Error *err)
{
    Blobs stored = action->outputs;
    action->outputs = (Blobs){ 0 };
    action->transcript = (Bytes){ 0 };
    action->discovered = (DiscoveredInputs){ 0 };
    action->reused = false;
    if (!run(session, action, err))
        return false;
    session_count(session, COUNTER_RECHECKED, 1);
    Blobs second = action->outputs;
    if (same_outputs(&stored, &second)) {
        session->services->remote_calls->upload_if_lacking(session, action);
        return true;
    }
    if (action->kind->work != WORK_NESTED && !run(session, action, err))
        return false;
    report_difference(session, action, same_outputs(&second, &action->outputs));
    return keep(session, action, err);
}

void action_seek_locally(Session *session, Action *action)
{
    action->local_key = action->key;
    action->remote_key = action->key;
    if (!is_to_be_rechecked(session, action) && look_up_and_share(session, action))
        count_reuse(session, action);
}

/* A flight goes by the variant's key, so users who need different ones do not wait for
 * each other. */
void action_seek_remotely(Session *session, Action *action, size_t width)
{
    Flight flight;
    if (is_to_be_rechecked(session, action))
        return;
    if (!flight_try_begin(session->services->flights, &session->quota, &action->local_key, &flight))
        return;
    if (look_up_remotely(session, action, width))
        count_reuse(session, action);
    flight_end(&flight);
}

bool action_find(Session *session, Action *action)
{
    action->remote_key = action->key;
    return look_up_and_share(session, action)
        || look_up_remotely(session, action, DOWNLOADS_AT_ONCE);
}

/* The store is asked again, since the flight that we waited for may have filled it. */
static bool find_or_build(Session *session, Action *action, Error *err)
{
    bool was_awaited = look_up_and_share(session, action);
    /* Waiting for another's job saves no time. */
    if (was_awaited)
        account_for(session, action);
    bool found = was_awaited || look_up_remotely(session, action, DOWNLOADS_AT_ONCE);
    bool is_derived = !found && action->derive && action->derive(session, action);
    if (!found && !is_derived)
        return build(session, action, err);
    if (is_derived && !keep(session, action, err))
        return false;
    count_reuse(session, action);
    if (is_to_be_rechecked(session, action))
        return recheck(session, action, err);
    return true;
}

bool action_perform_miss(Session *session, Action *action, Error *err)
{
    assert(!action->reused);
    Flight flight;
    if (!flight_begin(session->services->flights, &session->quota, &action->local_key, &flight,
                      err))
        return false;
    bool ok = find_or_build(session, action, err);
    flight_end(&flight);
    return ok;
}

bool action_perform(Session *session, Action *action, Error *err)
{
    action_seek_locally(session, action);
    if (action->reused)
        return true;
    return action_perform_miss(session, action, err);
}
