/* Times as nanoseconds. Deadlines are by the monotonic clock. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

static inline int64_t timespec_ns(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

static inline struct timespec timespec_of(int64_t ns)
{
    return (struct timespec){ ns / NS_PER_SECOND, ns % NS_PER_SECOND };
}

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return timespec_ns(now);
}

static inline int64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static inline int64_t wall_ns(void)
{
    return clock_ns(CLOCK_REALTIME);
}

/* A timeout for poll(). A deadline of 0 means none. */
static inline int ms_until(int64_t deadline_ns)
{
    if (!deadline_ns)
        return -1;
    int64_t left = (deadline_ns - monotonic_ns() + NS_PER_MS - 1) / NS_PER_MS;
    if (left < 0)
        return 0;
    return left > INT32_MAX ? INT32_MAX : (int)left;
}
