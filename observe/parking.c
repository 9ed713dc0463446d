#include "observe/parking.h"

#include "base/clock.h"
#include "base/files.h"

#include <unistd.h>

enum { PROC_FILE_LIMIT = 4096 };

/* Where the #include lines at the top of a source end; 0 if it has none. This is only a guess at a
 * good place: the stub proves how much the compiler has read. */
static size_t size_of_prefix(Bytes text)
{
    size_t prefix = 0;
    for (const char *line = text.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *word = line + strspn(line, " \t\xEF\xBB\xBF"), *last = end;
        while (last > word && strchr(" \t\r\n", *last))
            last--;
        if (*word == '#' && text_starts_with(word + 1 + strspn(word + 1, " \t"), "include"))
            prefix = (size_t)(end + 1 - text.data);
        else if (prefix && !strchr("#/*", *word) && strchr(";{}", *last))
            break;
    }
    return prefix;
}

static bool is_same_file(const FileStamp *a, const FileStamp *b)
{
    return a->device == b->device && a->inode == b->inode;
}

/* clang has then learnt its real size and inode. */
static bool was_met_before(const Recorder *recorder, const FileStamp *stamp)
{
    vec_each (access, &recorder->accesses)
        if (is_same_file(&access->metadata.stamp, stamp))
            return true;
    return false;
}

static bool is_edited(Parking *parking, const Recorder *recorder, const char *path,
                      const PathMetadata *found)
{
    bool is_source = text_equal(path, parking->order.source);
    parking->has_opened_source |= is_source;
    if (!parking->has_opened_source || !S_ISREG(found->mode) || text_starts_with(path, "/proc/")
        || text_starts_with(path, "/sys/")
        || text_starts_with(path, recorder->sandbox.writable.items[0]))
        return false;
    vec_each (padded, &parking->padded)
        if (is_same_file(padded, &found->stamp))
            return false;
    return is_source ? parking->order.may_pad
                     : found->stamp.changed_ns >= parking->order.edited_since_ns;
}

int parking_judge_file(Parking *parking, Recorder *recorder, const char *path)
{
    LOCAL_ARENA(arena);
    PathMetadata found = path_examine(arena, path, LOOK_CONTENT);
    if (!is_edited(parking, recorder, path, &found))
        return NOT_EDITED;
    if (!text_equal(path, parking->order.source))
        vec_push(recorder->arena, &parking->edited_headers, text_copy(recorder->arena, path));
    Bytes text;
    if (!parking->order.may_pad || parking->padded.count == PARK_PADDED_LIMIT
        || was_met_before(recorder, &found.stamp)
        || !file_read(path, arena, PARK_FILE_LIMIT, &text))
        return 0;
    vec_push(recorder->arena, &parking->padded, found.stamp);
    return (int)size_of_prefix(text);
}

static const char *proc_path(Arena *arena, pid_t process, const char *name)
{
    return text_format(arena, "/proc/%d/%s", process, name);
}

static uint64_t resident_memory(Arena *arena, pid_t process)
{
    Bytes pages;
    if (!file_read(proc_path(arena, process, "statm"), arena, PROC_FILE_LIMIT, &pages))
        return 0;
    return strtoull(pages.data + strcspn(pages.data, " "), NULL, 10) * (uint64_t)getpagesize();
}

static void set_oom_score(Arena *arena, pid_t process, Bytes score)
{
    AUTO_CLOSE int fd = open(proc_path(arena, process, "oom_score_adj"), O_WRONLY | O_CLOEXEC);
    fd_write_all(fd, score);
}

static void read_unique_prefix(const Recorder *recorder, AccessLog *log)
{
    LOCAL_ARENA(arena);
    Bytes text;
    if (file_read(path_join(arena, recorder->sandbox.writable.items[0], PARK_UNIQUE_PREFIX_FILE),
                  arena, sizeof log->unique_prefix - 1, &text))
        memcpy(log->unique_prefix, text.data, text.size + 1);
    else
        *log->unique_prefix = '\0';
}

void parking_prepare(const Recorder *recorder, AccessLog *log)
{
    log->parks = true;
    read_unique_prefix(recorder, log);
    memcpy(log->first_unique_prefix, log->unique_prefix, sizeof log->unique_prefix);
}

bool parking_begin(Parking *parking, Recorder *recorder, const AccessLog *log, pid_t process)
{
    LOCAL_ARENA(arena);
    if (directory_list(arena, proc_path(arena, process, "task")).count != 1)
        return false;
    parking->parked = process;
    parking->memory = resident_memory(arena, process);
    clockid_t clock;
    if (clock_getcpuclockid(process, &clock) == 0)
        parking->time_ms = (uint64_t)(clock_ns(clock) / NS_PER_MS);
    parking->mark = recorder_mark(recorder, log);
    for (int i = 0; i < 2; i++)
        parking->printed[i] = lseek(STDOUT_FILENO + i, 0, SEEK_END);
    /* The kernel then kills it before anything that is of use to someone. */
    set_oom_score(arena, process, bytes_of("1000"));
    return true;
}

void parking_resume(Parking *parking, Recorder *recorder, AccessLog *log)
{
    recorder_rewind(recorder, log, &parking->mark);
    read_unique_prefix(recorder, log);
    for (int i = 0; i < 2; i++)
        if (ftruncate(STDOUT_FILENO + i, parking->printed[i]) == 0)
            lseek(STDOUT_FILENO + i, 0, SEEK_END);
    send(parking->line, &(int){ 0 }, sizeof(int), MSG_NOSIGNAL);
    fd_close(&parking->line);
}

void parking_take_copy(Parking *parking, pid_t copy)
{
    LOCAL_ARENA(arena);
    parking->copy = copy;
    Bytes usual;
    if (file_read("/proc/self/oom_score_adj", arena, PROC_FILE_LIMIT, &usual))
        set_oom_score(arena, copy, usual);
}
