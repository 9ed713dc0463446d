#include "cache/counters.h"

#include "base/text.h"

const CounterRow counter_rows[COUNTER_COUNT] = {
#define X(id, name, help) [COUNTER_##id] = { name, help },
    COUNTERS(X)
#undef X
};

Counter counter_find(const char *name)
{
    for (Counter counter = COUNTER_NONE + 1; counter < COUNTER_COUNT; counter++)
        if (text_equal(counter_rows[counter].name, name))
            return counter;
    return COUNTER_NONE;
}

bool counter_is_passthrough_reason(Counter counter)
{
#define X(id, name, help) [COUNTER_##id] = true,
    static const bool is_reason[COUNTER_COUNT] = { PASSTHROUGH_REASONS(X) };
#undef X
    return is_reason[counter];
}
