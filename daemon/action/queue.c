/* The misses wait in a list, heaviest first. Workers take from it, and whoever finishes an
 * action admits those that it has made ready, so a later stage starts without waiting for the
 * whole of the one before. The caller is one of the workers, and threads are added only as there
 * is work for them.
 *
 * The queue is finished when no miss waits and no worker is busy, since only a busy one can
 * add to it. The lock is never held during a lookup or a run. */
#include "daemon/action/queue.h"

#include "base/lock.h"
#include "daemon/action/estimate.h"
#include "daemon/action/execute.h"
#include "daemon/action/remote_calls.h"
#include "daemon/request/activity.h"
#include "daemon/schedule/workers.h"

#include <assert.h>

/* Tells the client's terminal and `status --follow` how far a queue has come. Where stages
 * overlap, the earliest unfinished one is shown. A request shows one queue at a time, so that
 * the queues inside a nested action keep quiet. One thread at a time. */

typedef struct {
    const ActionKind *kind;
    unsigned done, total;
    bool is_announced;
} Stage;

/* Start one as { .session = session }. */
typedef struct {
    Session *session;
    VEC(Stage) stages; /* none unless this is the queue that is shown */
} Progress;

static Stage *stage_of(const Progress *progress, const ActionKind *kind)
{
    vec_each (stage, &progress->stages)
        if (stage->kind == kind)
            return stage;
    return NULL;
}

static Stage *first_unfinished(const Progress *progress)
{
    vec_each (stage, &progress->stages)
        if (stage->done < stage->total)
            return stage;
    return NULL;
}

static void report(Session *session, Stage *stage)
{
    stage->is_announced = true;
    activity_publish(session, "progress",
                     json_pack("{ss si si}", "kind", stage->kind->name, "done", stage->done,
                               "total", stage->total));
    if (!session->request.wants_progress)
        return;
    StageProgress progress = { PROTOBUF_BASE(stage_progress), .kind = stage->kind->name,
                               .done = stage->done, .total = stage->total };
    peer_send_if_ready(session->peer, message_of(session->arena, MSG_PROGRESS, &progress.base));
}

static void progress_add(Progress *progress, const ActionKind *kind)
{
    if (!kind->shows_progress)
        return;
    if (!progress->stages.count && atomic_exchange(&progress->session->shows_progress, true))
        return;
    Stage *stage = stage_of(progress, kind);
    if (stage)
        stage->total++;
    else
        vec_push(progress->session->arena, &progress->stages, (Stage){ .kind = kind, .total = 1 });
}

/* Call after adding some. */
static void progress_announce(Progress *progress)
{
    Stage *stage = first_unfinished(progress);
    if (stage && !stage->is_announced)
        report(progress->session, stage);
}

static void progress_finish(Progress *progress, const ActionKind *kind)
{
    Stage *stage = stage_of(progress, kind);
    if (!stage)
        return;
    bool is_shown = stage == first_unfinished(progress);
    stage->done++;
    if (is_shown)
        report(progress->session, stage);
}

typedef struct {
    Action *action;
    uint64_t weight;
} Miss;

typedef struct {
    Session *session;
    ActionDone *on_done;
    void *context;

    pthread_mutex_t mutex; /* guards the rest, and is held during on_done */
    pthread_cond_t changed;
    VEC(Miss) misses; /* those that have started, and then those that wait */
    size_t started, busy;
    size_t extra_width; /* workers that wait for other machines, and need no slot here */
    VEC(pthread_t) threads;
    Progress progress;
    bool has_failed;
    size_t failed_turn;
    Error *err;
} Queue;

/* Short jobs keep their order, so that those which share a module come together. */
static uint64_t weight_of(Session *session, Action *action)
{
    enum { SHORT_US = 25000 };
    uint64_t time_us = estimate_for(session, action).time_us;
    return time_us < SHORT_US ? 0 : time_us;
}

static size_t count_waiting(const Queue *queue)
{
    return queue->misses.count - queue->started;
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
    vec_each (action, actions) {
        action_seek_locally(session, *action);
        if (!(*action)->reused && session->services->remote_calls->shares(session, (*action)->kind))
            vec_push(session->arena, &search.actions, *action);
    }
    return workers_run(search.actions.count, DOWNLOADS_AT_ONCE, search_remote, &search, err);
}

static void *work(void *argument);

/* The caller is one of the busy workers, and is about to look for work itself. */
static void add_threads(Queue *queue)
{
    /* One more than the slots, so that the next job's inputs are fetched while these run. */
    size_t width = scheduler_load(queue->session->services->scheduler).job_limit + 1;
    size_t most = width + queue->extra_width, useful = count_waiting(queue) + queue->busy - 1;
    pthread_t thread;
    while (queue->threads.count + 1 < most && queue->threads.count + 1 < useful
           && worker_thread_start(&thread, work, queue))
        vec_push(queue->session->arena, &queue->threads, thread);
}

static void add_miss(Queue *queue, Action *action, uint64_t weight)
{
    Session *session = queue->session;
    size_t extra = session->services->remote_calls->extra_slots(session, action->kind);
    if (extra > queue->extra_width)
        queue->extra_width = extra;
    /* Only a long job overtakes others, and beside its run that costs nothing. */
    Miss miss = { action, weight };
    size_t at = queue->misses.count;
    vec_push(session->arena, &queue->misses, miss);
    for (; at > queue->started && queue->misses.items[at - 1].weight < weight; at--)
        queue->misses.items[at] = queue->misses.items[at - 1];
    queue->misses.items[at] = miss;
    progress_add(&queue->progress, action->kind);
}

static bool report_done(Queue *queue, Action *action, Actions *ready, Error *err)
{
    return !queue->on_done || queue->on_done(queue->context, action, ready, err);
}

/* A hit is done at once, and what that makes ready comes back in `next`. */
static bool sort_out(Queue *queue, const Actions *actions, Actions *next, Error *err)
{
    Session *session = queue->session;
    if (!find_hits(session, actions, err))
        return false;
    uint64_t *weights = arena_array(session->arena, uint64_t, actions->count);
    for (size_t i = 0; i < actions->count; i++)
        if (!actions->items[i]->reused)
            weights[i] = weight_of(session, actions->items[i]);
    LOCK(&queue->mutex);
    for (size_t i = 0; i < actions->count; i++) {
        Action *action = actions->items[i];
        if (!action->reused)
            add_miss(queue, action, weights[i]);
        else if (!report_done(queue, action, next, err))
            return false;
    }
    progress_announce(&queue->progress);
    add_threads(queue);
    pthread_cond_broadcast(&queue->changed);
    return true;
}

static bool admit(Queue *queue, Actions ready, Error *err)
{
    while (ready.count) {
        Actions next = { 0 };
        if (!sort_out(queue, &ready, &next, err))
            return false;
        ready = next;
    }
    return true;
}

/* NULL when the queue is finished. Otherwise the worker is busy until it calls end_turn. */
static Action *begin_turn(Queue *queue, size_t *turn)
{
    LOCK(&queue->mutex);
    while (!queue->has_failed && !count_waiting(queue) && queue->busy)
        pthread_cond_wait(&queue->changed, &queue->mutex);
    if (queue->has_failed || !count_waiting(queue))
        return NULL;
    queue->busy++;
    *turn = ++queue->started;
    return queue->misses.items[*turn - 1].action;
}

/* `failure` is NULL after a success. */
static void end_turn(Queue *queue, size_t turn, const Error *failure)
{
    LOCK(&queue->mutex);
    assert(queue->busy);
    queue->busy--;
    if (failure && (!queue->has_failed || turn < queue->failed_turn)) {
        queue->has_failed = true;
        queue->failed_turn = turn;
        *queue->err = *failure;
    }
    if (failure || !queue->busy)
        pthread_cond_broadcast(&queue->changed);
}

static bool finish_miss(Queue *queue, Action *action, Actions *ready, Error *err)
{
    LOCK(&queue->mutex);
    progress_finish(&queue->progress, action->kind);
    return report_done(queue, action, ready, err);
}

static void *work(void *argument)
{
    Queue *queue = argument;
    size_t turn;
    for (Action *action = begin_turn(queue, &turn); action; action = begin_turn(queue, &turn)) {
        Actions ready = { 0 };
        Error err;
        bool ok = action_perform_miss(queue->session, action, &err)
               && finish_miss(queue, action, &ready, &err) && admit(queue, ready, &err);
        end_turn(queue, turn, ok ? NULL : &err);
    }
    return NULL;
}

/* A worker that is still busy after a failure may add threads, so the list is read as it grows. */
static bool nth_thread(Queue *queue, size_t index, pthread_t *thread)
{
    LOCK(&queue->mutex);
    if (index == queue->threads.count)
        return false;
    *thread = queue->threads.items[index];
    return true;
}

bool actions_perform_growing(Session *session, const Actions *first, ActionDone *on_done,
                             void *context, Error *err)
{
    /* Admitting the first actions is the caller's turn 0. */
    Queue queue = { .session = session,
                    .on_done = on_done,
                    .context = context,
                    .mutex = PTHREAD_MUTEX_INITIALIZER,
                    .changed = PTHREAD_COND_INITIALIZER,
                    .busy = 1,
                    .progress.session = session,
                    .err = err };
    Error failure;
    bool ok = admit(&queue, *first, &failure);
    end_turn(&queue, 0, ok ? NULL : &failure);
    work(&queue);
    pthread_t thread;
    for (size_t i = 0; nth_thread(&queue, i, &thread); i++)
        pthread_join(thread, NULL);
    assert(!queue.busy && (queue.has_failed || !count_waiting(&queue)));
    if (queue.progress.stages.count)
        session->shows_progress = false;
    return !queue.has_failed;
}

bool actions_perform(Session *session, const Actions *actions, Error *err)
{
    return actions_perform_growing(session, actions, NULL, NULL, err);
}
