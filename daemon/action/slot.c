#include "daemon/action/slot.h"

#include "base/clock.h"
#include "base/lock.h"
#include "daemon/action/estimate.h"
#include "daemon/request/activity.h"
#include "daemon/request/printing.h"
#include "daemon/schedule/scheduler.h"

/* Every client has one job without a token: its own place in the build. */
void slot_set_tokens(Session *session, unsigned held)
{
    unsigned wanted = session->tokens.wanted;
    quota_set_allowance(&session->quota, 1 + (held < wanted ? held : wanted));
}

static unsigned tokens_for(unsigned jobs, unsigned job_limit)
{
    unsigned at_once = jobs < job_limit ? jobs : job_limit;
    return at_once ? at_once - 1 : 0;
}

void slot_change_demand(Session *session, int change)
{
    TokenDemand *demand = &session->tokens;
    if (!(session->request.flags & REQUEST_JOBSERVER))
        return;
    LOCK(&demand->mutex);
    demand->jobs += (unsigned)change;
    unsigned wanted =
        tokens_for(demand->jobs, scheduler_load(session->services->scheduler).job_limit);
    if (wanted == demand->wanted)
        return;
    demand->wanted = wanted;
    if (session->quota.allowance > 1 + wanted)
        quota_set_allowance(&session->quota, 1 + wanted);
    Buffer payload = { .arena = session->arena };
    put_u32(&payload, wanted);
    Error ignored;
    peer_send(session->peer,
              (Message){ .type = MSG_WANT_TOKENS, .payload = buffer_bytes(&payload) }, &ignored);
}

Ticket slot_ticket(Session *session, const Action *action)
{
    return (Ticket){ .quota = &session->quota,
                     .user = session->user,
                     .kind = action->kind->name,
                     .label = action->label,
                     .output = session->report.output };
}

void slot_publish(Session *session, const char *event, const Action *action)
{
    if (activity_is_followed(session))
        activity_publish(
            session, event,
            json_pack("{ss so}", "kind", action->kind->name, "label", json_text(action->label)));
}

static bool run_once(Session *session, Action *action, uint64_t memory, Error *err)
{
    Scheduler *scheduler = session->services->scheduler;
    uint64_t limit = scheduler_load(scheduler).memory_limit;
    Ticket ticket = slot_ticket(session, action);
    ticket.memory = memory < limit ? memory : limit;
    if (!scheduler_acquire(scheduler, &ticket, err))
        return false;
    slot_publish(session, "job_started", action);
    action->outputs = (Blobs){ 0 };
    action->transcript = (Bytes){ 0 };
    bool ok = action->run(session, action, err);
    action->cost_us = (uint64_t)(monotonic_ns() - ticket.admitted_ns) / 1000;
    report_add_span(&session->report, action->kind->name, action->label, ticket.admitted_ns);
    scheduler_release(scheduler, &ticket);
    slot_publish(session, ok ? "job_finished" : "job_failed", action);
    return ok;
}

bool slot_run(Session *session, Action *action, Error *err)
{
    slot_change_demand(session, 1);
    bool ok = run_once(session, action, estimate_for(session, action).memory, err);
    if (!ok && err->was_killed) {
        session_count(session, COUNTER_MEMORY_RETRIES, 1);
        action->runs_alone = true;
        ok = run_once(session, action, UINT64_MAX, err);
    }
    slot_change_demand(session, -1);
    if (ok)
        estimate_learn(session, action);
    return ok;
}
