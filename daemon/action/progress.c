#include "daemon/action/progress.h"

#include "daemon/request/activity.h"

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
    if (activity_is_followed(session))
        activity_publish(session, "progress",
                         json_pack("{ss si si}", "kind", stage->kind->name, "done", stage->done,
                                   "total", stage->total));
    if (!(session->request.flags & REQUEST_PROGRESS))
        return;
    Buffer payload = { .arena = session->arena };
    put_text(&payload, stage->kind->name);
    put_u32(&payload, stage->done);
    put_u32(&payload, stage->total);
    peer_send_if_ready(session->peer,
                       (Message){ .type = MSG_PROGRESS, .payload = buffer_bytes(&payload) });
}

void progress_add(Progress *progress, const ActionKind *kind)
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

void progress_announce(Progress *progress)
{
    Stage *stage = first_unfinished(progress);
    if (stage && !stage->is_announced)
        report(progress->session, stage);
}

void progress_finish(Progress *progress, const ActionKind *kind)
{
    Stage *stage = stage_of(progress, kind);
    if (!stage)
        return;
    bool is_shown = stage == first_unfinished(progress);
    stage->done++;
    if (is_shown)
        report(progress->session, stage);
}

void progress_end(Progress *progress)
{
    if (progress->stages.count)
        progress->session->shows_progress = false;
}
