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

const char *counter_way_out(Counter reason)
{
    static const char *const ways_out[COUNTER_COUNT] = {
        [COUNTER_PASSTHROUGH_FAULT] = "run syclink doctor, and read daemon.log in the store",
        [COUNTER_PASSTHROUGH_DRIVER_ERROR] =
            "mend what the compiler or the line above complains of",
        [COUNTER_PASSTHROUGH_UNKNOWN_JOB] =
            "leave out the target or flag that adds this job; the command with -### shows them all",
        [COUNTER_PASSTHROUGH_SIDE_FILES] =
            "leave out the flag or variable that prints or keeps more",
        [COUNTER_PASSTHROUGH_WRAPPER] =
            "have the wrapper run `syclink icpx`, or vouch for a tool's wrapper in ignored_paths",
        [COUNTER_PASSTHROUGH_NEW_DRIVER] =
            "use --no-offload-new-driver, or for upstream clang put libexec/syclink/shims on PATH",
        [COUNTER_PASSTHROUGH_NOT_ALLOWED] =
            "ask the daemon's administrator, or use a daemon of your own by unsetting the socket",
    };
    return ways_out[reason];
}
