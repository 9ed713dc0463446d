#include "daemon/schedule/machine.h"

#include "base/files.h"

#include <uv.h>

/* The numbers on the first line of a cgroup file; none for "max" or a missing file. */
static size_t read_numbers(Arena *arena, const char *directory, const char *name, double numbers[2])
{
    Bytes text;
    if (!file_read(path_join(arena, directory, name), arena, 4096, &text))
        return 0;
    size_t count = 0;
    for (char *end; count < 2; text.data = end, count++)
        if ((numbers[count] = strtod(text.data, &end)) <= 0)
            break;
    return count;
}

static double cpu_limit_of(Arena *arena, const char *directory)
{
    double quota[2], period[2];
    if (read_numbers(arena, directory, "cpu.max", quota) == 2)
        return quota[0] / quota[1];
    if (read_numbers(arena, directory, "cpu.cfs_quota_us", quota)
        && read_numbers(arena, directory, "cpu.cfs_period_us", period))
        return quota[0] / period[0];
    return 0;
}

/* The tightest limit from our cgroup up to the root, in either cgroup version. */
static double tightest(const char *controller, double (*limit_of)(Arena *, const char *),
                       double least)
{
    LOCAL_ARENA(arena);
    Bytes text = bytes_of("");
    file_read("/proc/self/cgroup", arena, 1 << 16, &text);
    Strings lines = text_split(arena, text.data, "\n");
    vec_each (line, &lines) {
        const char *group = strchr(*line, '/');
        bool unified = text_starts_with(*line, "0::");
        Strings fields = text_split(arena, *line, ":,");
        if (!group || (!unified && !strings_contain(&fields, controller)))
            continue;
        for (;; group = path_directory(arena, group)) {
            double limit = limit_of(
                arena, text_format(arena, "/sys/fs/cgroup/%s%s", unified ? "" : controller, group));
            least = limit > 0 && limit < least ? limit : least;
            if (text_equal(group, "/"))
                break;
        }
    }
    return least;
}

unsigned machine_cpus(void)
{
    return (unsigned)(tightest("cpu", cpu_limit_of, uv_available_parallelism()) + 0.999);
}

static double memory_limit_of(Arena *arena, const char *directory)
{
    double limit[2];
    return read_numbers(arena, directory, "memory.max", limit)
                || read_numbers(arena, directory, "memory.limit_in_bytes", limit)
             ? limit[0]
             : 0;
}

uint64_t machine_memory(void)
{
    return (uint64_t)tightest("memory", memory_limit_of, (double)uv_get_total_memory());
}
