#include "observe/stub/report.h"

#include "observe/stub/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

Observed observed;

static _Noreturn void die(void)
{
    KERNEL(kill, KERNEL(getpid, 0), SIGKILL);
    kernel_exit(1);
}

void report_open_log(const char *stub_path)
{
    char path[64] = { 0 };
    size_t size = (size_t)(strrchr(stub_path, '/') + 1 - stub_path);
    if (size + 2 > sizeof path)
        kernel_exit(1);
    memcpy(path, stub_path, size);
    path[size] = '0' + ACCESS_LOG_FD;
    long fd = KERNEL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    long log =
        KERNEL(mmap, 0, KERNEL(lseek, fd, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, fd);
    if (kernel_failed(log))
        kernel_exit(1);
    KERNEL(close, fd);
    observed.log = kernel_pointer(log);
    observed.stub_path = stub_path;
}

/* Returns the socket, or -errno. Once the observer has gone, anyone may take its address. */
static long connect_to_observer(void)
{
    long line = KERNEL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC);
    if (line < 0)
        return line;
    struct ucred peer = { 0 };
    socklen_t size = sizeof peer;
    long result = KERNEL(connect, line, &observed.log->address, observed.log->address_size);
    KERNEL(getsockopt, line, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    if (result == 0 && peer.pid != observed.log->observer)
        return -ESRCH;
    return result == 0 ? line : result;
}

/* The observer serves one connection at a time, so a signal handler must not open a second before
 * the first has its notice. The wait for the answer is open to signals, such as that of Ctrl-Z. */
static void exchange(Notice notice, const char *text, void *answer, size_t size)
{
    SignalSet all = ~(SignalSet)0, before;
    KERNEL(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    long line = connect_to_observer();
    if (line < 0) {
        observed.log->notice_error = (int)-line;
        die();
    }
    notice.program = observed.start.program;
    struct iovec parts[] = { { &notice, sizeof notice }, { (char *)text, strlen(text) } };
    struct msghdr packet = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };
    if (KERNEL(sendmsg, line, &packet, MSG_NOSIGNAL) < 0)
        die();
    KERNEL(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    long received;
    do {
        received = KERNEL(read, line, answer, size);
    } while (received == -EINTR);
    if (received <= 0)
        die();
    KERNEL(close, line);
}

void report_start(void)
{
    exchange((Notice){ .kind = NOTICE_START }, "", &observed.start, sizeof observed.start);
}

int report_notice(Notice notice, const char *text)
{
    int error = 0;
    exchange(notice, text, &error, sizeof error);
    return error;
}

void report_unsupported(const char *what)
{
    report_notice((Notice){ .kind = NOTICE_UNSUPPORTED }, what);
    die();
}

/* NULL when the log is full. */
static LoggedAccess *reserve(uint32_t size)
{
    AccessLog *log = observed.log;
    uint32_t at = log->used;
    do {
        if (size > log->capacity - at)
            return NULL;
    } while (!atomic_compare_exchange_weak(&log->used, &at, at + size));
    return (LoggedAccess *)(log->entries + at);
}

/* The observer holds a program back from a file that is still in the tick of its last change. */
static bool is_young(const struct statx *found)
{
    enum { LONGEST_TICK_SECONDS = 2 };
    struct timespec now = { 0 };
    KERNEL(clock_gettime, CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec - found->stx_ctime.tv_sec <= LONGEST_TICK_SECONDS;
}

static bool is_enough_for(const struct statx *found, Look look)
{
    if ((found->stx_mask & FILE_STAMP_FIELDS) != FILE_STAMP_FIELDS || S_ISLNK(found->stx_mode))
        return false;
    return look != LOOK_CONTENT || !is_young(found);
}

/* False unless one statx tells all that path_examine() would. */
static bool log_look(const char *path, Look look)
{
    struct statx found = { 0 };
    long result = KERNEL(statx, AT_FDCWD, path, path_look_flags(look), FILE_STAMP_REQUEST, &found);
    bool is_missing = result == -ENOENT || result == -ENOTDIR;
    if (!is_missing && (result != 0 || !is_enough_for(&found, look)))
        return false;
    size_t found_size = is_missing ? 0 : sizeof found, path_size = strlen(path) + 1;
    size_t size = sizeof(LoggedAccess) + found_size + path_size;
    size += -size % sizeof(uint64_t);
    LoggedAccess *entry = reserve((uint32_t)size);
    if (!entry)
        return false;
    entry->program = observed.start.program;
    entry->look = look;
    entry->is_found = !is_missing;
    memcpy(entry + 1, &found, found_size);
    memcpy((char *)(entry + 1) + found_size, path, path_size);
    entry->size = (uint32_t)size;
    return true;
}

int report_look(int directory, const char *path, Look look)
{
    if (strlen(path) >= PATH_MAX)
        return ENAMETOOLONG;
    bool is_plain_read =
        look == LOOK_EXISTS || look == LOOK_STATUS || look == LOOK_LINK || look == LOOK_CONTENT;
    bool is_placed =
        *path == '/' || (directory == AT_FDCWD && !observed.log->relative_paths_need_notice);
    if (is_plain_read && is_placed && log_look(path, look))
        return 0;
    return report_notice((Notice){ .kind = NOTICE_LOOK, .look = look, .directory = directory },
                         path);
}
