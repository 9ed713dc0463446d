/* Children start by vfork, and report a failed exec through a pipe that a good one closes. A child
 * is always signalled before it is reaped, so its number cannot have gone to another process. */
#include "base/process.h"

#include "base/clock.h"
#include "base/codec.h"
#include "base/files.h"
#include "base/system_calls.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_FDS = 4, TRANSCRIPT_LIMIT = 64 << 20 };

static bool has_own_group(const Spawn *spawn)
{
    return spawn->isolated && !spawn->stays_in_group;
}

/* Libraries such as libcurl open descriptors without O_CLOEXEC, and others may be inherited. The
 * kernels of many clusters lack close_range, and /proc is too slow to be the only way. */
static bool close_on_exec_from(int first_unwanted_fd)
{
    if (system_close_on_exec_from(first_unwanted_fd) == 0)
        return true;
    int directory = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    alignas(struct dirent64) char entries[4096];
    for (;;) {
        ssize_t size = system_getdents64(directory, entries, sizeof entries);
        if (size <= 0)
            return size == 0;
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            int fd = (int)strtol(entry->d_name, NULL, 10);
            if (fd >= first_unwanted_fd)
                fcntl(fd, F_SETFD, FD_CLOEXEC);
            at += entry->d_reclen;
        }
    }
}

/* None of our handlers may run in the child, which shares our memory. */
static void reset_signals(bool also_ignored, const sigset_t *mask)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) != 0 || now.sa_handler == SIG_DFL)
            continue;
        if (also_ignored || now.sa_handler != SIG_IGN)
            (void)signal(number, SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, mask, NULL);
}

/* Runs between vfork and exec, so it may not allocate. Returns only on failure. */
static void become_child(const Spawn *spawn, pid_t parent, const sigset_t *parents_mask)
{
    sigset_t none;
    sigemptyset(&none);
    /* In our group, it must ignore what we do, as under nohup. */
    reset_signals(has_own_group(spawn), spawn->isolated ? &none : parents_mask);
    int moved[CHILD_FDS] = { -1, -1, -1, -1 };
    /* Out of the way first, since one's place may be where another is now. */
    for (int i = 0; i < CHILD_FDS; i++) {
        if (spawn->fds[i] < 0)
            continue;
        moved[i] = fcntl(spawn->fds[i], F_DUPFD_CLOEXEC, CHILD_FDS);
        if (moved[i] < 0)
            return;
    }
    for (int i = 0; i < CHILD_FDS; i++)
        if (moved[i] >= 0 && dup2(moved[i], i) < 0)
            return;
    if (has_own_group(spawn))
        setpgid(0, 0);
    if (spawn->isolated && !close_on_exec_from(spawn->fds[3] < 0 ? 3 : 4))
        return;
    if (spawn->dies_with_thread && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        return;
    if (spawn->directory && chdir(spawn->directory) != 0)
        return;
    char *const empty[] = { NULL };
    char *const *env = environ;
    if (spawn->env)
        env = spawn->env->count ? (char *const *)spawn->env->items : empty;
    execvpe(spawn->path ? spawn->path : spawn->argv.items[0], (char *const *)spawn->argv.items,
            env);
}

/* The child shares its parent's stack, so it keeps its variables in a frame of its own. */
__attribute__((noinline)) static _Noreturn void run_child(const Spawn *spawn, pid_t parent,
                                                          const sigset_t *signals, int report)
{
    become_child(spawn, parent, signals);
    int cause = errno;
    fd_write_all(report, (Bytes){ (const char *)&cause, sizeof cause });
    _exit(127);
}

/* fork would copy the page tables of a large daemon for every job, and posix_spawn cannot make a
 * child die with its thread. On a failure, the child writes its errno to `report`. */
static pid_t start_child(const Spawn *spawn, int report)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid();
    /* NOLINTBEGIN(*vfork,*.Vfork,bugprone-unsafe-functions): the child makes only system calls. */
    pid_t child = vfork();
    if (child == 0)
        run_child(spawn, parent, &before, report);
    /* NOLINTEND(*vfork,*.Vfork,bugprone-unsafe-functions) */
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return child;
}

bool process_spawn(const Spawn *spawn, pid_t *pid, Error *err)
{
    const char *name = spawn->path ? spawn->path : spawn->argv.items[0];
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot run %s", name);
    AUTO_CLOSE int report_in = report[0];
    AUTO_CLOSE int report_out = fcntl(report[1], F_DUPFD_CLOEXEC, CHILD_FDS);
    close(report[1]);

    *pid = -1;
    if (report_out >= 0)
        *pid = start_child(spawn, report_out);
    if (*pid < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot run %s", name);
    fd_close(&report_out);
    int cause;
    if (TEMP_FAILURE_RETRY(read(report_in, &cause, sizeof cause)) != sizeof cause)
        return true;
    process_wait(*pid);
    errno = cause;
    return fail_errno(err, ERR_SYSTEM, "cannot run %s", name);
}

int process_wait(pid_t pid)
{
    int status = W_EXITCODE(127, 0);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status;
}

int process_exit_code(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void transcript_add(Buffer *transcript, int stream, Bytes text)
{
    if (text.size) {
        put_u32(transcript, (uint32_t)stream);
        put_bytes(transcript, text);
    }
}

const char *transcript_text(Arena *arena, Bytes transcript, int stream)
{
    Buffer text = { .arena = arena };
    for (Reader in = { .rest = transcript }; in.rest.size && !in.failed;) {
        int from = (int)get_u32(&in);
        Bytes chunk = get_bytes(&in);
        if (!stream || from == stream)
            buffer_add(&text, chunk.data, chunk.size);
    }
    return buffer_text(&text);
}

Bytes transcript_replace(Arena *arena, Bytes transcript, const char *old, const char *replacement)
{
    Buffer replaced = { .arena = arena };
    for (Reader in = { .rest = transcript }; in.rest.size && !in.failed;) {
        int stream = (int)get_u32(&in);
        Bytes chunk = get_bytes(&in);
        if (strstr(chunk.data, old))
            chunk = bytes_of(text_replace(arena, chunk.data, old, replacement));
        transcript_add(&replaced, stream, chunk);
    }
    return buffer_bytes(&replaced);
}

void transcript_replay(Bytes transcript)
{
    for (Reader in = { .rest = transcript }; in.rest.size && !in.failed;) {
        int stream = get_u32(&in) == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO;
        fd_write_all(stream, get_bytes(&in));
    }
}

static bool capture(Spawn *spawn, int stream, int *read_end, int *write_end)
{
    int ends[2];
    if (spawn->fds[stream] >= 0)
        return true;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *read_end = ends[0];
    *write_end = spawn->fds[stream] = ends[1];
    return true;
}

static void close_pipes(Child *child)
{
    for (int i = 0; i < CHILD_STREAMS; i++)
        fd_close(&child->pipes[i]);
}

bool child_start(Spawn spawn, bool captures, Arena *arena, Child *child, Error *err)
{
    *child = (Child){ .pipes = { -1, -1 },
                      .transcript.arena = arena,
                      .transcript_limit = TRANSCRIPT_LIMIT };
    AUTO_CLOSE int out = -1;
    AUTO_CLOSE int errors = -1;
    bool has_pipes = !captures
                  || (capture(&spawn, STDOUT_FILENO, &child->pipes[0], &out)
                      && capture(&spawn, STDERR_FILENO, &child->pipes[1], &errors));
    if (!has_pipes)
        error_set_errno(err, ERR_SYSTEM, "cannot create a pipe");
    if (!has_pipes || !process_spawn(&spawn, &child->pid, err)) {
        close_pipes(child);
        return false;
    }
    child->everyone = has_own_group(&spawn) ? -child->pid : child->pid;
    return true;
}

void child_watch(const Child *child, struct pollfd watch[CHILD_STREAMS])
{
    for (int i = 0; i < CHILD_STREAMS; i++)
        watch[i] = (struct pollfd){ child->pipes[i], POLLIN, 0 };
}

void child_read(Child *child, const struct pollfd watch[CHILD_STREAMS])
{
    for (int i = 0; i < CHILD_STREAMS; i++) {
        if (!watch[i].revents)
            continue;
        char block[16384];
        ssize_t got = TEMP_FAILURE_RETRY(read(child->pipes[i], block, sizeof block));
        if (got <= 0)
            fd_close(&child->pipes[i]);
        else if (child->transcript.size < child->transcript_limit)
            transcript_add(&child->transcript, STDOUT_FILENO + i, (Bytes){ block, (size_t)got });
    }
}

bool child_has_ended(const Child *child)
{
    siginfo_t info = { 0 };
    return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT | WNOHANG) != 0 || info.si_pid;
}

RunResult child_reap(Child *child)
{
    /* It is not reaped yet, so its number cannot belong to anyone else. */
    kill(child->everyone, SIGKILL);
    RunResult result = { .wait_status = W_EXITCODE(127, 0) };
    struct rusage usage = { 0 };
    TEMP_FAILURE_RETRY(wait4(child->pid, &result.wait_status, 0, &usage));
    result.peak_memory = (uint64_t)usage.ru_maxrss * 1024;
    /* A program that it has left behind may keep the pipes open, so their end is not awaited. */
    while (child->transcript.size < child->transcript_limit) {
        struct pollfd watch[CHILD_STREAMS];
        child_watch(child, watch);
        if (TEMP_FAILURE_RETRY(poll(watch, CHILD_STREAMS, 0)) <= 0)
            break;
        child_read(child, watch);
    }
    close_pipes(child);
    result.transcript = buffer_bytes(&child->transcript);
    return result;
}

typedef enum { RUN_ENDED, RUN_CANCELLED, RUN_TIMED_OUT } RunEnd;

/* The kernels of many clusters have no pidfd. But an exit closes the streams, which ends a poll at
 * once, and waitid sees it a moment later. So the timeouts start short once the streams are closed.
 * Before that, a timeout only notices a child that has left its streams to another process. */
static RunEnd follow(Child *child, RunLimits limits)
{
    enum { SHORTEST_NS = 20000, LONGEST_NS = 2000000, WITH_STREAMS_NS = 20000000 };
    for (int64_t timeout_ns = SHORTEST_NS; !child_has_ended(child);) {
        if (ms_until(limits.deadline_ns) == 0)
            return RUN_TIMED_OUT;
        struct pollfd watch[] = { [CHILD_STREAMS] = { limits.cancel_fd, POLLIN, 0 } };
        child_watch(child, watch);
        bool has_streams = child->pipes[0] >= 0 || child->pipes[1] >= 0;
        struct timespec timeout = timespec_of(has_streams ? WITH_STREAMS_NS : timeout_ns);
        ppoll(watch, COUNT_OF(watch), &timeout, NULL);
        if (watch[CHILD_STREAMS].revents)
            return RUN_CANCELLED;
        child_read(child, watch);
        if (!has_streams && timeout_ns < LONGEST_NS)
            timeout_ns *= 2;
    }
    return RUN_ENDED;
}

static bool ends_within(Child *child, int patience_ms)
{
    return follow(child, (RunLimits){ -1, monotonic_ns() + patience_ms * NS_PER_MS }) == RUN_ENDED;
}

RunResult child_stop(Child *child, int patience_ms)
{
    if (!ends_within(child, patience_ms)) {
        /* A moment to clean up: srun, for one, withdraws its job. */
        kill(child->everyone, SIGTERM);
        ends_within(child, STOP_GRACE_MS);
    }
    return child_reap(child);
}

void process_stop(pid_t pid, int patience_ms)
{
    child_stop(&(Child){ .pid = pid, .everyone = -pid, .pipes = { -1, -1 } }, patience_ms);
}

bool process_run(Spawn spawn, RunLimits limits, Arena *arena, RunResult *result, Error *err)
{
    Child child;
    if (!child_start(spawn, true, arena, &child, err))
        return false;
    RunEnd end = follow(&child, limits);
    *result = child_stop(&child, 0);
    result->timed_out = end == RUN_TIMED_OUT;
    return end != RUN_CANCELLED || fail(err, ERR_CANCELLED, "cancelled");
}
