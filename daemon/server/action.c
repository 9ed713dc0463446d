#include "daemon/server/action.h"

#include "base/clock.h"
#include "daemon/server/flights.h"
#include "daemon/server/scheduler.h"
#include "daemon/server/workers.h"

Action *action_create(Session *session, const ActionKind *kind, const char *label, ActionRun *run,
                      void *context)
{
    Action *action = arena_new(session->arena, Action);
    *action = (Action){ .kind = kind, .label = label, .run = run, .context = context };
    return action;
}

Key action_key_start(const Session *session, const ActionKind *kind)
{
    return key_start(session->arena, session->algorithm, kind->name);
}

static bool pin_all(Session *session, const Blobs *blobs, Error *err)
{
    vec_each (blob, blobs)
        if (!blob_pin(session, *blob, err))
            return false;
    return true;
}

static bool look_up(Session *session, Action *action)
{
    Record record;
    if (!store_get(session->services->store, &action->key, session->arena, &record))
        return false;
    Blobs outputs = { 0 };
    vec_each (id, &record.outputs)
        vec_push(session->arena, &outputs, blob_from_id(session, *id));
    Error ignored;
    if (session->careful && !pin_all(session, &outputs, &ignored))
        return false;
    action->outputs = outputs;
    action->facts = record.facts;
    action->transcript = record.transcript;
    action->cost_us = record.cost_us;
    action->done = action->reused = true;
    session_count(session, action->kind->reused, 1);
    session_count(session, COUNTER_TIME_SAVED_MS, (record.cost_us + 500) / 1000);
    return true;
}

static bool keep(Session *session, const Action *action, Error *err)
{
    if (!session->services->store)
        return true;
    if (!pin_all(session, &action->outputs, err))
        return false;
    Record record = { .facts = action->facts,
                      .transcript = action->transcript,
                      .cost_us = action->cost_us };
    Strings paths = { 0 };
    vec_each (output, &action->outputs) {
        vec_push(session->arena, &record.outputs, (*output)->id);
        vec_push(session->arena, &paths, (*output)->path);
    }
    store_put(session->services->store, &action->key, &record, &paths);
    return true;
}

static bool run_in_slot(Session *session, Action *action, Error *err)
{
    Scheduler *scheduler = session->services->scheduler;
    if (!pin_all(session, &action->inputs, err) || !scheduler_acquire(scheduler, session, err))
        return false;
    int64_t start = monotonic_ns();
    bool ok = action->run(session, action, err);
    action->cost_us = (uint64_t)(monotonic_ns() - start) / 1000;
    scheduler_release(scheduler, session);
    return ok;
}

static bool run(Session *session, Action *action, Error *err)
{
    if (action->kind->work == WORK_DEVICE)
        session->did_device_work = true;
    action->done = action->kind->work == WORK_NESTED ? action->run(session, action, err)
                                                     : run_in_slot(session, action, err);
    if (action->done)
        session_count(session, action->kind->built, 1);
    return action->done;
}

static bool perform_miss(Session *session, Action *action, Error *err)
{
    Flight flight;
    if (!flight_begin(session, &action->key, &flight, err))
        return false;
    bool ok = look_up(session, action) || (run(session, action, err) && keep(session, action, err));
    flight_end(&flight);
    return ok;
}

bool action_perform(Session *session, Action *action, Error *err)
{
    return look_up(session, action) || perform_miss(session, action, err);
}

typedef struct {
    Session *session;
    Action *action;
    size_t position;
    uint64_t weight;
} Miss;

static int heaviest_first(const void *left, const void *right)
{
    const Miss *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

static bool perform_nth_miss(void *misses, size_t index, Error *err)
{
    const Miss *miss = (Miss *)misses + index;
    return perform_miss(miss->session, miss->action, err);
}

bool actions_perform(Session *session, const Actions *actions, Error *err)
{
    VEC(Miss) misses = { 0 };
    vec_each (action, actions) {
        if (look_up(session, *action))
            continue;
        Miss miss = { session, *action, misses.count, 0 };
        vec_each (input, &(*action)->inputs)
            miss.weight += (*input)->id.size;
        vec_push(session->arena, &misses, miss);
    }
    vec_sort(&misses, heaviest_first);
    /* One more than the slots, so that the next job's inputs are fetched while these run. */
    size_t width = scheduler_load(session->services->scheduler).job_limit + 1;
    return workers_run(misses.count, width, perform_nth_miss, misses.items, err);
}

void action_absorb(Session *session, Action *whole, const Actions *parts)
{
    Buffer transcript = { .arena = session->arena };
    buffer_add(&transcript, whole->transcript.data, whole->transcript.size);
    vec_each (part, parts) {
        buffer_add(&transcript, (*part)->transcript.data, (*part)->transcript.size);
        whole->cost_us += (*part)->cost_us;
    }
    whole->transcript = buffer_bytes(&transcript);
}
