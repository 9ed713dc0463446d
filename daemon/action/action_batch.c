/* Many actions at once: which are hits, in what order the others run, and their progress. */
#include "daemon/action/action_steps.h"
#include "daemon/action/estimate.h"
#include "daemon/farm/cluster.h"
#include "daemon/farm/downloads.h"
#include "daemon/request/activity.h"
#include "daemon/schedule/scheduler.h"
#include "daemon/schedule/workers.h"

typedef struct {
    Action *action;
    size_t position;
    uint64_t weight;
} Miss;

typedef struct {
    Session *session;
    VEC(Miss) misses;
    const ActionKind *shown; /* the kind whose progress this batch reports, or NULL */
    atomic_uint done;
} Batch;

/* Short jobs keep their order, so that those which share a module come together. */
static uint64_t weight_of(Session *session, const Action *action)
{
    enum { SHORT_US = 25000 };
    uint64_t time_us = estimate_for(session, action).time_us;
    return time_us < SHORT_US ? 0 : time_us;
}

static int heaviest_first(const void *left, const void *right)
{
    const Miss *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

static void report_progress(Batch *batch, unsigned done)
{
    Session *session = batch->session;
    if (!batch->shown)
        return;
    if (activity_is_followed(session))
        activity_publish(session, "progress",
                         json_pack("{ss si si}", "kind", batch->shown->name, "done", done, "total",
                                   (int)batch->misses.count));
    Buffer payload = { .arena = session->arena };
    put_text(&payload, batch->shown->name);
    put_u32(&payload, done);
    put_u32(&payload, (uint32_t)batch->misses.count);
    if (session->request.flags & REQUEST_PROGRESS)
        peer_send_if_ready(session->peer,
                           (Message){ .type = MSG_PROGRESS, .payload = buffer_bytes(&payload) });
}

static bool perform_nth_miss(void *context, size_t index, Error *err)
{
    Batch *batch = context;
    if (!action_perform_miss(batch->session, batch->misses.items[index].action, err))
        return false;
    report_progress(batch, ++batch->done);
    return true;
}

typedef struct {
    Session *session;
    Actions actions;
} Search;

static bool search_remote(void *context, size_t index, Error *err)
{
    const Search *search = context;
    action_seek_remotely(search->session, search->actions.items[index],
                         1 + DOWNLOADS_AT_ONCE / search->actions.count);
    return session_is_wanted(search->session, err);
}

/* The remote is asked about many at once, since that takes waiting and no slot. */
static bool find_hits(Session *session, const Actions *actions, Error *err)
{
    Search search = { .session = session };
    vec_each (action, actions)
        if (!action_is_hit(session, *action) && action_is_shared(session, *action))
            vec_push(session->arena, &search.actions, *action);
    return workers_run(search.actions.count, DOWNLOADS_AT_ONCE, search_remote, &search, err);
}

bool actions_perform(Session *session, const Actions *actions, Error *err)
{
    if (!find_hits(session, actions, err))
        return false;
    Batch batch = { .session = session };
    size_t extra_width = 0;
    vec_each (action, actions) {
        if ((*action)->reused)
            continue;
        vec_push(session->arena, &batch.misses,
                 (Miss){ *action, batch.misses.count, weight_of(session, *action) });
        if ((*action)->kind->built && !atomic_exchange(&session->shows_progress, true))
            batch.shown = (*action)->kind;
        extra_width = extra_width ? extra_width : cluster_width(session, (*action)->kind);
    }
    vec_sort(&batch.misses, heaviest_first);
    report_progress(&batch, 0);
    /* One more than the slots, so that the next job's inputs are fetched while these run. */
    size_t width = scheduler_load(session->services->scheduler).job_limit + 1 + extra_width;
    bool ok = workers_run(batch.misses.count, width, perform_nth_miss, &batch, err);
    if (batch.shown)
        session->shows_progress = false;
    return ok;
}
