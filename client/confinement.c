/* The id is a hash of what the kernel reports. A needless difference costs one more daemon, and a
 * missed one lets a build escape, so what is not known to be harmless counts. */
#include "client/confinement.h"

#include "base/codec.h"
#include "base/files.h"
#include "base/path_metadata.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { PROC_FILE_LIMIT = 1 << 20 };

/* "" when the kernel has no such file, or hides it. */
static const char *read_proc(Arena *arena, const char *process, const char *name)
{
    Bytes content;
    if (!file_read(text_format(arena, "/proc/%s/%s", process, name), arena, PROC_FILE_LIMIT,
                   &content))
        return "";
    return content.data;
}

/* The value of one line of /proc/PID/status, or "". */
static const char *status_field(Arena *arena, const char *status, const char *name)
{
    const char *label = text_format(arena, "\n%s:\t", name), *line = strstr(status, label);
    if (!line)
        return "";
    const char *value = line + strlen(label);
    return arena_copy(arena, value, strcspn(value, "\n"));
}

/* It has the ids, groups and capabilities, the tracer, the CPU set and the number of filters. */
static void put_status(Buffer *out, const char *status)
{
    static const char *const harmless[] = {
        "Name:*",
        "Umask:*",
        "State:*",
        "Tgid:*",
        "Ngid:*",
        "Pid:*",
        "PPid:*",
        "FDSize:*",
        "NS*",
        "Vm*",
        "Rss*",
        "Sig*",
        "ShdPnd:*",
        "HugetlbPages:*",
        "Threads:*",
        "voluntary_ctxt_switches:*",
        "nonvoluntary_ctxt_switches:*",
        NULL,
    };
    Strings lines = text_split(out->arena, status, "\n");
    vec_each (line, &lines)
        if (!text_matches_any(*line, harmless))
            put_text(out, *line);
}

static const char *filter_counts(Arena *arena, const char *status)
{
    return text_format(arena, "%s %s %s", status_field(arena, status, "Seccomp"),
                       status_field(arena, status, "Seccomp_filters"),
                       status_field(arena, status, "NoNewPrivs"));
}

/* The kernel refuses this for a process outside our Landlock domain. */
static bool can_inspect(Arena *arena, const char *process)
{
    return *path_link_target(arena, text_format(arena, "/proc/%s/ns/mnt", process));
}

/* The kernel only counts a process's seccomp filters, and shows nothing of a Landlock ruleset but
 * the no_new_privs that it needs. Both are inherited and can never be removed. So they are known by
 * where they were installed: the topmost ancestor that has as many as we have. */
static void put_filter_origin(Buffer *out, const char *status)
{
    Arena *arena = out->arena;
    if (text_equal(status_field(arena, status, "Seccomp"), "0")
        && text_equal(status_field(arena, status, "NoNewPrivs"), "0"))
        return;
    const char *ours = filter_counts(arena, status), *origin = status_field(arena, status, "Pid");
    for (;;) {
        const char *parent = status_field(arena, status, "PPid");
        status = read_proc(arena, parent, "status");
        if (!text_equal(filter_counts(arena, status), ours) || !can_inspect(arena, parent))
            break;
        origin = parent;
    }
    put_text(out, origin);
    /* Its start time tells it from a later process with that number. */
    enum { START_TIME_AFTER_NAME = 20 };
    const char *after_name = strrchr(read_proc(arena, origin, "stat"), ')');
    Strings fields = text_split(arena, after_name ? after_name : "", " ");
    if (fields.count > START_TIME_AFTER_NAME)
        put_text(out, fields.items[START_TIME_AFTER_NAME]);
}

/* The number of a namespace cannot be reused while a daemon is in it. */
static void put_namespaces(Buffer *out)
{
    Strings kinds = directory_list(out->arena, "/proc/self/ns");
    vec_each (kind, &kinds)
        put_text(out, path_link_target(out->arena, path_join(out->arena, "/proc/self/ns", *kind)));
    struct stat root = { 0 };
    stat("/", &root);
    put_u64(out, root.st_dev);
    put_u64(out, root.st_ino);
}

static void put_limits(Buffer *out)
{
    struct rlimit limit;
    for (int resource = 0; getrlimit(resource, &limit) == 0; resource++) {
        /* Both client and daemon raise the soft limit on open files. */
        if (resource != RLIMIT_NOFILE)
            put_u64(out, limit.rlim_cur);
        put_u64(out, limit.rlim_max);
    }
}

static void put_scheduling(Buffer *out)
{
    put_u32(out, (uint32_t)getpriority(PRIO_PROCESS, 0));
    put_u32(out, (uint32_t)sched_getscheduler(0));
    struct sched_param real_time = { 0 };
    sched_getparam(0, &real_time);
    put_u32(out, (uint32_t)real_time.sched_priority);
    /* glibc wraps neither the I/O priority nor the NUMA policy. */
    enum { IO_OF_PROCESS = 1, NUMA_NODE_LIMIT = 1024 };
    put_u32(out, (uint32_t)syscall(SYS_ioprio_get, IO_OF_PROCESS, 0));
    int numa_mode = 0;
    char nodes[NUMA_NODE_LIMIT / 8] = { 0 };
    syscall(SYS_get_mempolicy, &numa_mode, nodes, (unsigned long)NUMA_NODE_LIMIT, NULL, 0UL);
    put_u32(out, (uint32_t)numa_mode);
    put_bytes(out, (Bytes){ nodes, sizeof nodes });
}

Confinement confinement_of_process(void)
{
    static const char *const whole_files[] = { "cgroup", "oom_score_adj", "attr/current",
                                               "attr/apparmor/current" };
    LOCAL_ARENA(arena);
    Buffer out = { .arena = arena };
    for (size_t i = 0; i < COUNT_OF(whole_files); i++)
        put_text(&out, read_proc(arena, "self", whole_files[i]));
    const char *status = read_proc(arena, "self", "status");
    put_status(&out, status);
    put_filter_origin(&out, status);
    put_namespaces(&out);
    put_limits(&out);
    put_scheduling(&out);
    return (Confinement){ .id = XXH3_64bits(out.data, out.size),
                          .is_traced = !text_equal(status_field(arena, status, "TracerPid"), "0") };
}
