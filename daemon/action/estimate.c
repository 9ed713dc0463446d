#include "daemon/action/estimate.h"

enum { MIB = 1 << 20 };
/* What starting the back end, or a vendor's compiler, takes. */
enum { LEAST_JOB_US = 5000, LEAST_AOT_US = 250000 };

/* An edit changes a job's key but seldom its label, which names its first kernel. */
static Bytes note_name(Session *session, const Action *action)
{
    return bytes_of(text_format(session->arena, "%s %s", action->kind->name, action->label));
}

Estimate estimate_for(Session *session, const Action *action)
{
    Reader in = { 0 };
    if (action->kind->work == WORK_DEVICE
        && store_get_note(session->services->store, NOTE_COST, note_name(session, action),
                          session->arena, &in.rest)) {
        Estimate known = { .time_us = get_u64(&in) };
        known.memory = get_u64(&in) + MIB;
        if (!in.failed)
            return known;
    }
    uint64_t size = 0;
    vec_each (input, &action->inputs)
        size += (*input)->id.size;
    /* opencl-aot has taken 2 s for 140 KB of SPIR-V, and 1.3 GB for 554 KB. */
    if (action->kind->built == COUNTER_AOT_BUILT)
        return (Estimate){ LEAST_AOT_US + size * 20, 200 * MIB + size * 2000 };
    return (Estimate){ LEAST_JOB_US + size / 4,
                       32 * MIB + (action->kind->work == WORK_DEVICE ? size * 20 : size) };
}

void estimate_learn(Session *session, const Action *finished)
{
    if (finished->kind->work != WORK_DEVICE)
        return;
    Buffer note = { .arena = session->arena };
    put_u64(&note, finished->cost_us);
    put_u64(&note, finished->peak_memory);
    store_put_note(session->services->store, NOTE_COST, note_name(session, finished),
                   buffer_bytes(&note));
}
