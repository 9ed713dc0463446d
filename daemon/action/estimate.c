/* A job is expected to take what the last one like it took. Its key cannot say which that was,
 * since every edit changes the key. Its label, which mostly names its first kernel, survives an
 * edit, but unrelated jobs share labels such as "llvm-link of the device code". So two jobs are
 * alike only if they also have the same options, and inputs of about the same size; and the figures
 * of the smaller are scaled up for the larger. Any other job is judged by its size alone. */
#include "daemon/action/estimate.h"

enum { MIB = 1 << 20 };
/* Below this, a job's cost is that of starting its tool. */
enum { SMALL_INPUT = 16 << 10 };

typedef struct {
    bool learns;       /* from the last job like it */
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

static uint64_t input_size(const Action *action)
{
    uint64_t size = 0;
    vec_each (input, &action->inputs)
        size += (*input)->id.size;
    return size;
}

/* Each class has sizes up to twice those of the one before. */
static unsigned size_class(uint64_t size)
{
    unsigned class = 0;
    for (size /= SMALL_INPUT; size; size /= 2)
        class++;
    return class;
}

static Bytes note_name(Arena *arena, const Action *action, unsigned class)
{
    Key key = key_start(arena, DIGEST_XXH3, action->kind->name);
    key_text(&key, "label", action->label);
    key_strings(&key, "options", &action->options);
    key_number(&key, "size class", class);
    Digest name = key_finish(&key);
    return bytes_of(text_copy(arena, digest_hex(&name).text));
}

static bool recall_in_class(Session *session, const Action *action, unsigned class, Estimate *known)
{
    LOCAL_ARENA(arena);
    Reader in = { 0 };
    if (!store_get_note(session->services->store, NOTE_COST, note_name(arena, action, class), arena,
                        &in.rest))
        return false;
    uint64_t time_us = get_u64(&in), memory = get_u64(&in), size_then = get_u64(&in);
    uint64_t size = input_size(action);
    double growth = 1;
    if (size > size_then && size > SMALL_INPUT)
        growth = (double)size / (double)(size_then > SMALL_INPUT ? size_then : SMALL_INPUT);
    known->time_us = (uint64_t)((double)time_us * growth);
    known->memory = (uint64_t)((double)memory * growth) + MIB;
    return !in.failed;
}

/* An edit may carry a job over the edge of its class. */
static bool recall(Session *session, const Action *action, Estimate *known)
{
    unsigned class = size_class(input_size(action));
    if (recall_in_class(session, action, class, known))
        return true;
    if (recall_in_class(session, action, class + 1, known))
        return true;
    return class > 0 && recall_in_class(session, action, class - 1, known);
}

static Estimate work_out(Session *session, const Action *action)
{
    const Rates *rule = &rates[action->kind->estimate];
    Estimate known;
    if (rule->learns && recall(session, action, &known))
        return known;
    uint64_t size = input_size(action);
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
    LOCAL_ARENA(arena);
    uint64_t size = input_size(finished);
    Buffer note = { .arena = arena };
    put_u64(&note, finished->cost_us);
    put_u64(&note, finished->peak_memory);
    put_u64(&note, size);
    store_put_note(session->services->store, NOTE_COST,
                   note_name(arena, finished, size_class(size)), buffer_bytes(&note));
}
