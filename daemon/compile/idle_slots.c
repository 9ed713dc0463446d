#include "daemon/compile/idle_slots.h"

#include "base/files.h"
#include "daemon/action/slot.h"

#include <unistd.h>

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

bool idle_slots_begin(IdleSlots *slots, Session *session, const char *label, uint64_t memory,
                      size_t pass_count, Error *err)
{
    *slots = (IdleSlots){ .session = session,
                          .tickets = arena_array(session->arena, Ticket, pass_count) };
    for (size_t i = 0; i < pass_count; i++)
        slots->tickets[i] = (Ticket){ .quota = &session->quota,
                                      .memory = memory,
                                      .is_compile = i == 0,
                                      .user = session->user,
                                      .kind = i == 0 ? "compile" : "extra pass",
                                      .label = label,
                                      .output = session->report.output };
    if (!scheduler_acquire(session->services->scheduler, slots->tickets, err))
        return false;
    slot_change_demand(session, 1);
    slots->held = 1;
    return true;
}

static void want_token(IdleSlots *slots, bool is_wanted)
{
    if (is_wanted != slots->wants_token)
        slot_change_demand(slots->session, is_wanted ? 1 : -1);
    slots->wants_token = is_wanted;
}

static bool has_room(const Session *session, const SchedulerLoad *load)
{
    return scheduler_load_leaves_slot(load) && !is_machine_busy(session);
}

bool idle_slots_grow(IdleSlots *slots)
{
    Scheduler *scheduler = slots->session->services->scheduler;
    SchedulerLoad load = scheduler_load(scheduler);
    Ticket *ticket = &slots->tickets[slots->held];
    /* A token that we could not use would be missed by the build. */
    bool has_memory = load.memory_claimed + ticket->memory <= load.memory_limit;
    want_token(slots, has_memory && has_room(slots->session, &load));
    if (!slots->wants_token || !scheduler_acquire_idle(scheduler, ticket))
        return false;
    /* The demand now stands for the new pass. */
    slots->wants_token = false;
    slots->held++;
    return true;
}

void idle_slots_shrink(IdleSlots *slots, size_t count, bool is_waiting)
{
    if (!is_waiting)
        want_token(slots, false);
    while (slots->held > count) {
        scheduler_release(slots->session->services->scheduler, &slots->tickets[--slots->held]);
        slot_change_demand(slots->session, -1);
    }
}

bool idle_slots_are_plenty(const IdleSlots *slots)
{
    SchedulerLoad load = scheduler_load(slots->session->services->scheduler);
    return load.compiles == 1 && has_room(slots->session, &load);
}
