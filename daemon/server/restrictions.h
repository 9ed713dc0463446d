/* What a process inherits that holds it back: its priority, CPU set and limits.
 *
 * A daemon that a client started serves every later client, so it sheds what it can. The rest,
 * such as niceness and hard limits, goes only with the process: the daemon makes way for a client
 * that is freer, which then starts the next one. That one is at least as free as its client, so
 * each replacement is a step up, and two clients can never take turns.
 *
 * The cgroup can be neither shed nor compared, so its CPU weight and memory limit stay. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum {
    ROOM_CPUS,
    ROOM_PRIORITY,
    ROOM_POLICY,
    ROOM_OOM_SAFETY,
    ROOM_DESCRIPTORS,
    ROOM_FILE_SIZE,
    ROOM_ADDRESS_SPACE,
    ROOM_DATA,
    ROOM_CPU_TIME,
    ROOM_PROCESSES,
    ROOM_STACK,
    ROOM_COUNT,
} Room;

/* In each, more is freer. What a daemon would give up anyway, such as a raised priority, does not
 * count. */
typedef struct {
    uint64_t room[ROOM_COUNT];
} Restrictions;

/* Resets what this process may. Call it before any thread starts: most of these are a thread's. */
void restrictions_shed(void);
/* Raises a soft limit of this process to the hard one. */
void restrictions_raise_limit(int resource);

/* False when the process cannot be seen, as from another PID namespace. */
bool restrictions_of(pid_t process, Restrictions *restrictions);
/* Whether `theirs` is no more restricted than `ours` in anything, and less in something. */
bool restrictions_are_looser(const Restrictions *theirs, const Restrictions *ours);
