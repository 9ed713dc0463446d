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
