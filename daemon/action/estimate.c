#include "daemon/action/estimate.h"

enum { MIB = 1 << 20 };

typedef struct {
    bool learns;       /* from the last job of its kind and label */
    uint64_t least_us; /* what merely starting takes */
    double us_per_byte;
    uint64_t least_memory, memory_per_byte;
} Rates;

static const Rates rates[] = {
    [ESTIMATE_AS_SCAN] = { false, 5000, 0.25, 32 * MIB, 1 },
    [ESTIMATE_AS_COMPILE] = { true, 5000, 0.25, 32 * MIB, 20 },
    /* opencl-aot has taken 2 s for 140 KB of SPIR-V, and 1.3 GB for 554 KB. */
    [ESTIMATE_AS_AOT] = { true, 250000, 20, 200 * MIB, 2000 },
};

/* An edit changes a job's key but seldom its label, which names its first kernel. */
static Bytes note_name(Session *session, const Action *action)
{
    return bytes_of(text_format(session->arena, "%s %s", action->kind->name, action->label));
}

static bool recall(Session *session, const Action *action, Estimate *known)
{
    Reader in = { 0 };
    if (!store_get_note(session->services->store, NOTE_COST, note_name(session, action),
                        session->arena, &in.rest))
        return false;
    known->time_us = get_u64(&in);
    known->memory = get_u64(&in) + MIB;
    return !in.failed;
}

static Estimate work_out(Session *session, const Action *action)
{
    const Rates *rule = &rates[action->kind->estimate];
    Estimate known;
    if (rule->learns && recall(session, action, &known))
        return known;
    uint64_t size = 0;
    vec_each (input, &action->inputs)
        size += (*input)->id.size;
    return (Estimate){ rule->least_us + (uint64_t)((double)size * rule->us_per_byte),
                       rule->least_memory + size * rule->memory_per_byte };
}

Estimate estimate_for(Session *session, Action *action)
{
    if (!action->estimate.memory)
        action->estimate = work_out(session, action);
    return action->estimate;
}

void estimate_learn(Session *session, const Action *finished)
{
    if (!rates[finished->kind->estimate].learns)
        return;
    Buffer note = { .arena = session->arena };
    put_u64(&note, finished->cost_us);
    put_u64(&note, finished->peak_memory);
    store_put_note(session->services->store, NOTE_COST, note_name(session, finished),
                   buffer_bytes(&note));
}
