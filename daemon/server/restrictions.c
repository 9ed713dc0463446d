#include "daemon/server/restrictions.h"

#include "base/files.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { USUAL_STACK = 8 << 20, NICENESS_MOST = 19, OOM_ADJUSTMENT_MOST = 1000 };

/* One cpu_set_t holds 1,024 CPUs, and the kernel refuses a set smaller than its own. */
typedef struct {
    cpu_set_t parts[8];
} CpuSet;

void restrictions_raise_limit(int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
}

static void shed_limits(void)
{
    static const int raised[] = { RLIMIT_NOFILE, RLIMIT_FSIZE,      RLIMIT_AS,      RLIMIT_DATA,
                                  RLIMIT_CPU,    RLIMIT_NPROC,      RLIMIT_RSS,     RLIMIT_MEMLOCK,
                                  RLIMIT_NICE,   RLIMIT_SIGPENDING, RLIMIT_MSGQUEUE };
    for (size_t i = 0; i < COUNT_OF(raised); i++)
        restrictions_raise_limit(raised[i]);
    /* Not to the hard limit: an unlimited stack changes every tool's memory layout, and makes its
     * threads' stacks smaller. A user who has chosen a large one may need it, though. */
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) != 0 || stack.rlim_cur >= USUAL_STACK)
        return;
    stack.rlim_cur = stack.rlim_max < USUAL_STACK ? stack.rlim_max : USUAL_STACK;
    setrlimit(RLIMIT_STACK, &stack);
}

/* The first process has the CPUs that are for everyone; some may be set aside for other work. */
static void shed_cpu_set(void)
{
    CpuSet ours, common;
    if (sched_getaffinity(0, sizeof ours, ours.parts) != 0)
        return;
    if (sched_getaffinity(1, sizeof common, common.parts) != 0)
        memset(&common, 0xFF, sizeof common);
    CPU_OR_S(sizeof ours, ours.parts, ours.parts, common.parts);
    sched_setaffinity(0, sizeof ours, ours.parts);
}

static void shed_priority(void)
{
    /* RLIMIT_NICE may allow a part of the way. */
    for (int niceness = 0; niceness <= NICENESS_MOST; niceness++)
        if (setpriority(PRIO_PROCESS, 0, niceness) == 0)
            break;
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
    /* glibc has no wrapper. With no class, I/O priority follows niceness. */
    enum { IO_OF_PROCESS = 1, IO_CLASS_NONE = 0 };
    syscall(SYS_ioprio_set, IO_OF_PROCESS, 0, IO_CLASS_NONE);
}

void restrictions_shed(void)
{
    /* Limits first, since one of them decides how far the priority may rise. */
    shed_limits();
    shed_cpu_set();
    shed_priority();
    file_write("/proc/self/oom_score_adj", bytes_of("0"));
}

static bool read_limits(pid_t process, uint64_t *room)
{
    static const struct {
        Room room;
        int resource;
    } limits[] = {
        { ROOM_DESCRIPTORS, RLIMIT_NOFILE }, { ROOM_FILE_SIZE, RLIMIT_FSIZE },
        { ROOM_ADDRESS_SPACE, RLIMIT_AS },   { ROOM_DATA, RLIMIT_DATA },
        { ROOM_CPU_TIME, RLIMIT_CPU },       { ROOM_PROCESSES, RLIMIT_NPROC },
        { ROOM_STACK, RLIMIT_STACK },
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct rlimit limit;
        if (prlimit(process, limits[i].resource, NULL, &limit) != 0)
            return false;
        room[limits[i].room] = limit.rlim_max;
    }
    if (room[ROOM_STACK] > USUAL_STACK)
        room[ROOM_STACK] = USUAL_STACK;
    return true;
}

/* For a number that is 0 by default, and holds a process back as it rises to `most`. */
static uint64_t room_below(long most, long value)
{
    return (uint64_t)(value > 0 ? most - value : most);
}

static bool read_priority(pid_t process, uint64_t *room)
{
    errno = 0;
    int niceness = getpriority(PRIO_PROCESS, (id_t)process);
    int policy = sched_getscheduler(process);
    if (errno)
        return false;
    room[ROOM_PRIORITY] = room_below(NICENESS_MOST, niceness);
    /* Any other policy can always be left. */
    room[ROOM_POLICY] = (policy & ~SCHED_RESET_ON_FORK) != SCHED_IDLE;
    return true;
}

bool restrictions_of(pid_t process, Restrictions *restrictions)
{
    LOCAL_ARENA(arena);
    CpuSet cpus;
    Bytes adjustment;
    if (process <= 0 || sched_getaffinity(process, sizeof cpus, cpus.parts) != 0
        || !file_read(text_format(arena, "/proc/%d/oom_score_adj", process), arena, 4096,
                      &adjustment))
        return false;
    uint64_t *room = restrictions->room;
    room[ROOM_CPUS] = (uint64_t)CPU_COUNT_S(sizeof cpus, cpus.parts);
    room[ROOM_OOM_SAFETY] = room_below(OOM_ADJUSTMENT_MOST, strtol(adjustment.data, NULL, 10));
    return read_priority(process, room) && read_limits(process, room);
}

bool restrictions_are_looser(const Restrictions *theirs, const Restrictions *ours)
{
    bool is_freer_in_one = false;
    for (Room room = 0; room < ROOM_COUNT; room++) {
        if (theirs->room[room] < ours->room[room])
            return false;
        if (theirs->room[room] > ours->room[room])
            is_freer_in_one = true;
    }
    return is_freer_in_one;
}
