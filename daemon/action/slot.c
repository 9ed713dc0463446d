#include "daemon/action/slot.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/lock.h"
#include "daemon/action/estimate.h"
#include "daemon/request/activity.h"
#include "daemon/request/printing.h"
#include "daemon/schedule/scheduler.h"

#include <unistd.h>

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

/* Adds to the jobs for which the client's jobserver is asked for tokens. */
static void change_demand(Session *session, int change)
{
    TokenDemand *demand = &session->tokens;
    if (!session->request.has_jobserver)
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
    TokenCount count = { PROTOBUF_BASE(token_count), wanted };
    Error ignored;
    peer_send(session->peer, message_of(session->arena, MSG_WANT_TOKENS, &count.base), &ignored);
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
    activity_publish(
        session, event,
        json_pack("{ss so}", "kind", action->kind->name, "label", json_text(action->label)));
}

/* The load averages are a minute behind, so this goes by the tasks that can run at this moment. */
static bool is_machine_busy(const Session *session)
{
    enum { RUNNABLE_FIELD = 3 };
    LOCAL_ARENA(arena);
    Bytes text;
    if (!file_read("/proc/loadavg", arena, 4096, &text))
        return true;
    Strings fields = text_split(arena, text.data, " /");
    if (fields.count <= RUNNABLE_FIELD)
        return true;
    uint64_t limit = session->settings.of[SETTING_MAX_LOAD].number;
    if (!limit)
        limit = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    /* This thread is one of them. */
    return strtoull(fields.items[RUNNABLE_FIELD], NULL, 10) > limit;
}

bool slot_is_idle(const Session *session)
{
    SchedulerLoad load = scheduler_load(session->services->scheduler);
    return scheduler_load_leaves_slot(&load) && !is_machine_busy(session);
}

/* A token that we could not use would be missed by the build, so one is asked for only while there
 * is room. Nothing tells when the machine's load falls, so this looks again and again: soon at
 * first, since the load may be only that of starting the pass before. */
static bool acquire_beside_other_passes(Session *session, const Action *action, Ticket *ticket)
{
    enum { LONGEST_WAIT_MS = 15 };
    Scheduler *scheduler = session->services->scheduler;
    bool wants_token = false;
    int wait_ms = 0;
    while (!scheduler_await_quota(scheduler, &session->quota, wait_ms) && !*action->is_dropped) {
        SchedulerLoad load = scheduler_load(scheduler);
        bool has_room = action->may_overlap
                     && load.memory_claimed + ticket->memory <= load.memory_limit
                     && slot_is_idle(session);
        change_demand(session, has_room - wants_token);
        wants_token = has_room;
        if (has_room && scheduler_acquire_idle(scheduler, ticket))
            return true;
        if (wait_ms < LONGEST_WAIT_MS)
            wait_ms = 2 * wait_ms + 1;
    }
    change_demand(session, -wants_token);
    return false;
}

/* Each job that gets a ticket counts in the demand for tokens until it ends. */
static bool acquire(Session *session, const Action *action, Ticket *ticket, Error *err)
{
    if (action->kind->work == WORK_PASS) {
        ticket->is_extra_pass = true;
        if (acquire_beside_other_passes(session, action, ticket))
            return true;
        if (*action->is_dropped)
            return fail(err, ERR_CANCELLED, "the pass is no longer wanted");
        ticket->is_extra_pass = false;
        ticket->is_compile = true;
    }
    change_demand(session, 1);
    if (scheduler_acquire(session->services->scheduler, ticket, err))
        return true;
    change_demand(session, -1);
    return false;
}

static bool run_once(Session *session, Action *action, uint64_t memory, Error *err)
{
    Scheduler *scheduler = session->services->scheduler;
    uint64_t limit = scheduler_load(scheduler).memory_limit;
    Ticket ticket = slot_ticket(session, action);
    ticket.memory = memory < limit ? memory : limit;
    if (!acquire(session, action, &ticket, err))
        return false;
    if (session->services->make_room)
        session->services->make_room(session->services);
    slot_publish(session, "job_started", action);
    action->outputs = (Blobs){ 0 };
    action->transcript = (Bytes){ 0 };
    bool ok = action->run(session, action, err);
    action->cost_us = (uint64_t)(monotonic_ns() - ticket.admitted_ns) / 1000;
    Session *reporter = session->owner ? session->owner : session;
    report_add_span(&reporter->report, action->kind->name, action->label, ticket.admitted_ns);
    scheduler_release(scheduler, &ticket);
    change_demand(session, -1);
    slot_publish(session, ok ? "job_finished" : "job_failed", action);
    return ok;
}

bool slot_run(Session *session, Action *action, Error *err)
{
    bool ok = run_once(session, action, estimate_for(session, action).memory, err);
    if (!ok && err->was_killed) {
        session_count(session, COUNTER_MEMORY_RETRIES, 1);
        action->runs_alone = true;
        ok = run_once(session, action, UINT64_MAX, err);
    }
    if (ok)
        estimate_learn(session, action);
    return ok;
}
