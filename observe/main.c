/* syclink-observe: runs a command, and reports which files and variables it and its children used.
 * observed_command() makes its arguments.
 *
 * The command observes itself, through the stub (observe/stub.h), so nothing here needs ptrace.
 * This process answers the stubs' notices one at a time, until the command ends. */
#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "observe/parking.h"
#include "observe/variable_log.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    Recorder recorder;
    AccessLog *log;
    VariableLog *variables; /* may be NULL */
    int listener, signals, report;
    pid_t command;
    Parking parking;
    bool is_stopping; /* the daemon does not want this run of a parked compiler */
    const char *stale_path;
} Observer;

/* The report. */

static Observation observation_of(const Observer *observer, Arena *arena)
{
    const Recorder *recorder = &observer->recorder;
    const VariableLog *log = observer->variables;
    Observation seen = recorder->observation;
    seen.n_programs = recorder->programs.count;
    seen.programs = protobuf_pointers(arena, recorder->programs.items, seen.n_programs,
                                      sizeof(ObservedProgram));
    seen.accesses = protobuf_from_bytes(accesses_encode(&recorder->accesses, arena));
    Strings variables = log ? variable_log_names(log, arena) : (Strings){ 0 };
    protobuf_set_strings(&seen, variables, variables);
    seen.missed_variables = !log || log->is_full || log->hooked_programs != recorder->exec_count;
    return seen;
}

static void write_report(const Observer *observer, Observation seen)
{
    LOCAL_ARENA(arena);
    seen.is_whole = true;
    sighandler_t before = signal(SIGXFSZ, SIG_IGN);
    if (ftruncate(observer->report, 0) == 0)
        lseek(observer->report, 0, SEEK_SET);
    fd_write_all(observer->report, protobuf_pack(arena, &seen.base));
    (void)signal(SIGXFSZ, before);
}

/* No process of the command may be running. */
static void report_run(Observer *observer, int wait_status, uint64_t peak_memory)
{
    LOCAL_ARENA(arena);
    const Parking *parking = &observer->parking;
    recorder_finish(&observer->recorder, observer->log);
    Observation seen = observation_of(observer, arena);
    ParkReport park = { PROTOBUF_BASE(park_report),
                        .wait_status = wait_status,
                        .peak_memory = peak_memory,
                        .parked_memory = parking->line >= 0 ? parking->memory : 0,
                        .parked_after_ms = parking->time_ms,
                        .parked_accesses = (uint32_t)parking->mark.access_count,
                        PROTOBUF_LIST(edited_headers, parking->edited_headers),
                        .stale_path = observer->stale_path };
    seen.park = parking->order.source ? &park : NULL;
    write_report(observer, seen);
}

/* Starting the command. */

static int open_own_file(Arena *arena, const char *name)
{
    const char *directory = path_directory(arena, path_link_target(arena, "/proc/self/exe"));
    return open(path_join(arena, directory, name), O_RDONLY | O_CLOEXEC);
}

/* A compile fills about 1 MB. With a full log, the stubs send notices instead. */
static bool create_log(Observer *observer, Error *err)
{
    enum { LOG_SIZE = 8 << 20 };
    struct rlimit limit = { LOG_SIZE, LOG_SIZE };
    getrlimit(RLIMIT_FSIZE, &limit);
    size_t size = limit.rlim_cur < LOG_SIZE ? limit.rlim_cur : LOG_SIZE;
    if (size < sizeof(AccessLog))
        return fail(err, ERR_SYSTEM, "the limit on file sizes is too low");
    AUTO_CLOSE int memory = memfd_create("syclink-accesses", MFD_CLOEXEC);
    if (memory < 0 || ftruncate(memory, (off_t)size) != 0
        || dup3(memory, ACCESS_LOG_FD, O_CLOEXEC) < 0)
        return fail_errno(err, ERR_SYSTEM, "memfd_create is refused");
    observer->log = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (observer->log == MAP_FAILED)
        return fail_errno(err, ERR_SYSTEM, "shared memory is refused");
    observer->log->observer = getpid();
    if (observer->parking.order.source)
        parking_prepare(&observer->recorder, observer->log);
    observer->log->capacity = (uint32_t)(size - sizeof(AccessLog));
    observer->log->relative_paths_need_notice = observer->recorder.sandbox.users_directory != NULL;
    return true;
}

/* The kernel picks an abstract address, so there is no file to make or to remove. */
static bool listen_for_notices(Observer *observer, Error *err)
{
    AccessLog *log = observer->log;
    struct sockaddr *address = (struct sockaddr *)&log->address;
    log->address.sun_family = AF_UNIX;
    log->address_size = sizeof log->address;
    observer->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (observer->listener < 0 || bind(observer->listener, address, sizeof(sa_family_t)) != 0
        || listen(observer->listener, SOMAXCONN) != 0
        || getsockname(observer->listener, address, &log->address_size) != 0)
        return fail_errno(err, ERR_SYSTEM, "abstract Unix sockets are refused");
    return true;
}

/* The end of a child, and the signals that would end us before the command's children. */
static sigset_t awaited_signals(void)
{
    static const int endings[] = { SIGHUP, SIGINT, SIGTERM };
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction now;
        if (sigaction(endings[i], NULL, &now) == 0 && now.sa_handler != SIG_IGN)
            sigaddset(&signals, endings[i]);
    }
    return signals;
}

static bool start_command(Observer *observer, const Strings *command, Error *err)
{
    Arena *arena = observer->arena;
    if (!text_equal(path_link_target(arena, "/proc/self"), text_format(arena, "%d", getpid())))
        return fail(err, ERR_SYSTEM, "/proc is missing, or shows another PID namespace");
    if (!*observer->recorder.first_directory)
        return fail(err, ERR_SYSTEM, "its directory has no path");
    Executable executable = executable_search(arena, command->items[0]);
    if (executable.error)
        return fail(err, ERR_SYSTEM, "%s: %s", executable.path, strerror(executable.error));
    if (executable.needs_kernel)
        return fail(err, ERR_SYSTEM, "only the kernel can load %s", executable.path);
    int stub = open_own_file(arena, "syclink-stub");
    if (stub < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot open syclink-stub");
    if (!create_log(observer, err) || !listen_for_notices(observer, err))
        return false;
    (void)signal(SIGCHLD, SIG_DFL);
    sigset_t signals = awaited_signals();
    observer->signals = signalfd(-1, &signals, SFD_CLOEXEC);
    if (observer->signals < 0)
        return fail_errno(err, ERR_SYSTEM, "signalfd is refused");
    /* Under a low limit on file sizes there is no such log, which must not end us. */
    sighandler_t before = signal(SIGXFSZ, SIG_IGN);
    observer->variables = variable_log_create(arena, open_own_file(arena, "getenv-hook.so"));
    (void)signal(SIGXFSZ, before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    Spawn spawn = { SPAWN_DEFAULTS, .path = text_format(arena, "/proc/%d/fd/%d", getpid(), stub),
                    .argv = *command, .dies_with_thread = true };
    /* An event cannot be opened by a path, so a compiler that wants /dev/stdin fails and says so.
     */
    if (observer->log->parks)
        spawn.fds[STDIN_FILENO] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!process_spawn(&spawn, &observer->command, err))
        return false;
    recorder_expect(&observer->recorder, observer->command, executable);
    return true;
}

/* Following it. The functions that return a bool give false when the command must be killed. */

static void end_run_of_copy(Observer *observer, int wait_status, uint64_t peak_memory)
{
    observer->parking.copy = 0;
    observer->is_stopping = false;
    report_run(observer, wait_status, peak_memory);
    send(STDIN_FILENO, "", 1, MSG_NOSIGNAL);
}

/* Takes `line` if the answer is to come later. */
static bool take_park_notice(Observer *observer, pid_t process, const Notice *notice,
                             const char *path, int *line)
{
    Parking *parking = &observer->parking;
    int answer = 0;
    switch (notice->kind) {
    case NOTICE_IS_EDITED:
        answer = parking_judge_file(parking, &observer->recorder, path);
        break;
    case NOTICE_PARKED:
        if (!parking_begin(parking, &observer->recorder, observer->log, process))
            return false;
        parking->line = fd_take(line);
        if (observer->is_stopping)
            end_run_of_copy(observer, W_EXITCODE(0, SIGKILL), 0);
        else
            parking_resume(parking, &observer->recorder, observer->log);
        return true;
    case NOTICE_COPY_ENDED:
        parking->line = fd_take(line);
        end_run_of_copy(observer, notice->wait_status, notice->peak_memory);
        return true;
    case NOTICE_RESUMED:
        parking_take_copy(parking, process);
        if (observer->is_stopping)
            kill(process, SIGKILL);
        break;
    default:
        observer->stale_path = text_copy(observer->arena, path);
        return false;
    }
    send(*line, &answer, sizeof answer, MSG_NOSIGNAL);
    return true;
}

static bool obey_daemon(Observer *observer)
{
    Parking *parking = &observer->parking;
    char command;
    if (read(STDIN_FILENO, &command, 1) != 1)
        return false;
    /* A command to stop may have crossed the end of its run. */
    if (parking->line >= 0) {
        if (command == PARK_RESUME)
            parking_resume(parking, &observer->recorder, observer->log);
        return true;
    }
    observer->is_stopping = true;
    if (parking->copy)
        kill(parking->copy, SIGKILL);
    return parking->parked || command == PARK_STOP;
}

static bool take_notice(Observer *observer, pid_t process, const Notice *notice, const char *text,
                        int *line)
{
    recorder_read_log(&observer->recorder, observer->log);
    if (notice_is_of_parking(notice->kind))
        return take_park_notice(observer, process, notice, text, line);
    LOCAL_ARENA(arena);
    Bytes answer;
    if (!recorder_take_notice(&observer->recorder, arena, process, notice, text, &answer))
        return false;
    send(*line, answer.data, answer.size, MSG_NOSIGNAL);
    return true;
}

/* The connection of a process that is to be killed stays open, so that it waits. */
static bool serve_notice(Observer *observer)
{
    AUTO_CLOSE int line = accept4(observer->listener, NULL, NULL, SOCK_CLOEXEC);
    if (line < 0)
        return errno == EAGAIN || errno == ECONNABORTED;
    struct ucred peer;
    struct {
        Notice notice;
        char text[PATH_MAX + 1];
    } packet;
    if (getsockopt(line, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) != 0
        || peer.uid != geteuid())
        return true;
    ssize_t size =
        read(line, &packet, sizeof packet.notice + PATH_MAX) - (ssize_t)sizeof packet.notice;
    if (size < 0)
        return true;
    packet.text[size] = '\0';
    if (take_notice(observer, peer.pid, &packet.notice, packet.text, &line))
        return true;
    fd_take(&line);
    return false;
}

/* Orphans come to us too. */
static bool command_has_ended(const Observer *observer, int *wait_status)
{
    for (pid_t child; (child = waitpid(-1, wait_status, WNOHANG)) > 0;)
        if (child == observer->command)
            return true;
    return false;
}

/* Returns the wait status with which to end. */
static int serve_until_end(Observer *observer)
{
    sigset_t signals = awaited_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    struct pollfd watch[] = { { observer->signals, POLLIN, POLLIN },
                              { observer->listener, POLLIN, 0 },
                              { observer->log->parks ? STDIN_FILENO : -1, POLLIN, 0 } };
    for (int status;;) {
        if (watch[0].revents && command_has_ended(observer, &status))
            return status;
        poll(watch, COUNT_OF(watch), -1);
        struct signalfd_siginfo taken;
        if (watch[0].revents && read(observer->signals, &taken, sizeof taken) > 0
            && taken.ssi_signo != SIGCHLD)
            return W_EXITCODE(0, (int)taken.ssi_signo);
        if ((watch[1].revents && !serve_notice(observer))
            || (watch[2].revents && !obey_daemon(observer)))
            return W_EXITCODE(1, 0);
    }
}

/* Each round makes orphans of the next generation. Where the kernel does not list children, what is
 * left dies at its next notice. */
static void kill_descendants(Arena *arena)
{
    enum { LIST_LIMIT = 1 << 20 };
    const char *path = text_format(arena, "/proc/self/task/%d/children", getpid());
    Bytes list;
    while (waitpid(-1, NULL, WNOHANG) >= 0 && file_read(path, arena, LIST_LIMIT, &list)) {
        Strings children = text_split(arena, list.data, " \n");
        vec_each (child, &children) {
            pid_t id = (pid_t)strtol(*child, NULL, 10);
            if (kill(id, SIGKILL) != 0)
                return;
            process_wait(id);
        }
    }
}

/* False when the command has not begun. Whatever it leaves running is killed. */
static bool observe(Observer *observer, const Strings *command, int *wait_status, Error *err)
{
    if (!start_command(observer, command, err))
        return false;
    *wait_status = serve_until_end(observer);
    kill_descendants(observer->arena);
    fd_close(&observer->parking.line);
    int ending = WIFSIGNALED(*wait_status) ? WTERMSIG(*wait_status) : 0;
    if (observer->recorder.exec_count || (ending && ending != SIGSYS))
        return true;
    if (observer->log->filter_error)
        return fail(err, ERR_SYSTEM, "seccomp filters are refused: %s",
                    strerror(observer->log->filter_error));
    return fail(err, ERR_SYSTEM,
                ending ? "seccomp filters are refused" : "syclink-stub does not start");
}

typedef struct {
    WriteSandbox sandbox;
    ObserveMode mode;
    ParkOrder park;
    Strings command;
} Options;

static bool parse_options(Arena *arena, const Strings *args, Options *options)
{
    vec_each (arg, args) {
        const char *value;
        if ((value = text_after(*arg, "--writable="))) {
            vec_push(arena, &options->sandbox.writable, value);
        } else if ((value = text_after(*arg, "--users-directory="))) {
            options->sandbox.users_directory = value;
        } else if (text_equal(*arg, "--single-program")) {
            options->sandbox.is_single_program = true;
        } else if ((value = text_after(*arg, "--park="))) {
            options->park.source = value;
        } else if ((value = text_after(*arg, "--edited-since="))) {
            options->park.edited_since_ns = strtoll(value, NULL, 10);
        } else if (text_equal(*arg, "--pad")) {
            options->park.may_pad = true;
        } else if ((value = text_after(*arg, "--mode="))) {
            options->mode = (ObserveMode)strtol(value, NULL, 10);
        } else {
            options->command = strings_tail(args, (size_t)(arg - args->items) + 1);
            return text_equal(*arg, "--") && options->command.count;
        }
    }
    return false;
}

/* Replaces this process by the command, or ends it as a shell would. */
static _Noreturn void become_command(const Strings *command, const Strings *env)
{
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    char *const none[] = { NULL };
    execvpe(command->items[0], (char *const *)command->items,
            env->count ? (char *const *)env->items : none);
    int status = errno == ENOENT ? 127 : 126;
    fprintf(stderr, "syclink: error: cannot run %s: %s\n", command->items[0], strerror(errno));
    _exit(status);
}

static _Noreturn void end_like(int wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
        (void)signal(WTERMSIG(wait_status), SIG_DFL);
        raise(WTERMSIG(wait_status));
    }
    _exit(WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 1);
}

int main(int argc, char **argv)
{
    Arena *arena = arena_create();
    Strings args = { (const char **)argv + 1, argc ? (size_t)argc - 1 : 0, 0 };
    Options options = { 0 };
    if (!parse_options(arena, &args, &options) || fcntl(OBSERVATION_FD, F_SETFD, FD_CLOEXEC) != 0) {
        fputs("syclink-observe: error: only syclink runs this program\n", stderr);
        _exit(1);
    }
    Strings users_env = environment_of_process(arena);
    sigset_t users_mask;
    sigprocmask(SIG_BLOCK, NULL, &users_mask);
    Observer observer = { arena, .recorder = recorder_create(arena, options.sandbox),
                          .parking = { .order = options.park, .line = -1 } };
    /* The access log takes that number. */
    observer.report = fcntl(OBSERVATION_FD, F_DUPFD_CLOEXEC, 0);
    int wait_status;
    Error err;
    bool has_run = observe(&observer, &options.command, &wait_status, &err);
    sigprocmask(SIG_SETMASK, &users_mask, NULL);
    if (has_run) {
        struct rusage usage = { 0 };
        getrusage(RUSAGE_CHILDREN, &usage);
        report_run(&observer, wait_status, (uint64_t)usage.ru_maxrss * 1024);
        end_like(wait_status);
    }
    write_report(&observer, (Observation){ PROTOBUF_BASE(observation), .refusal = err.message });
    if (options.mode == OBSERVE_OR_SKIP)
        _exit(1);
    become_command(&options.command, &users_env);
}
