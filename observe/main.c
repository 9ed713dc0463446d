/* syclink-observe: runs a command, and reports which files and variables it and its children used.
 * observed_command() makes its arguments. Where the kernel does not allow tracing, the report stays
 * empty.
 *
 * A seccomp filter stops a thread only at the calls that matter, and ptrace lets us read their
 * arguments. Every stop ends in one request that lets the thread go on. The exception is a new
 * thread, which is held until its parent has reported it, since only that tells its program. */
#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "observe/recorder.h"
#include "observe/variable_log.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    Thread thread;
    bool is_announced; /* by its parent */
    bool is_held;      /* at its first stop, until then */
} Tracee;

typedef struct {
    Recorder *recorder;
    Map tracees; /* by thread id */
} Tracer;

enum { SIGNAL_OF_CALL_END = SIGTRAP | 0x80 };

/* Replaces this process by the command, or ends it as a shell would. */
static _Noreturn void become_command(const Strings *command)
{
    execvp(command->items[0], (char *const *)command->items);
    int status = errno == ENOENT ? 127 : 126;
    fprintf(stderr, "syclink: error: cannot run %s: %s\n", command->items[0], strerror(errno));
    _exit(status);
}

static Bytes key_of(const pid_t *id)
{
    return (Bytes){ (const char *)id, sizeof *id };
}

static Tracee *tracee_for(Tracer *tracer, pid_t id)
{
    Tracee *tracee = map_find(&tracer->tracees, key_of(&id));
    if (tracee)
        return tracee;
    tracee = arena_new(tracer->recorder->arena, Tracee);
    tracee->thread = (Thread){ .id = id, .program = NO_PROGRAM };
    map_set(&tracer->tracees, key_of(&tracee->thread.id), tracee);
    return tracee;
}

static void forget(Tracer *tracer, Tracee *tracee)
{
    map_set(&tracer->tracees, key_of(&tracee->thread.id), NULL);
}

static unsigned long event_message(const Tracee *tracee)
{
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, tracee->thread.id, NULL, &message);
    return message;
}

static void resume(const Tracee *tracee, int signal)
{
    ptrace(PTRACE_CONT, tracee->thread.id, NULL, (long)signal);
}

static void announce_child(Tracer *tracer, const Tracee *parent)
{
    pid_t id = (pid_t)event_message(parent);
    if (!id)
        return;
    Tracee *child = tracee_for(tracer, id);
    child->thread.program = parent->thread.program;
    child->is_announced = true;
    if (child->is_held)
        resume(child, 0);
    child->is_held = false;
}

/* A thread that calls exec takes over the id of its process's first thread. */
static void follow_exec(Tracer *tracer, Tracee *tracee)
{
    pid_t former_id = (pid_t)event_message(tracee);
    if (former_id && former_id != tracee->thread.id) {
        Tracee *former = tracee_for(tracer, former_id);
        tracee->thread.exec_path = former->thread.exec_path;
        forget(tracer, former);
    }
    recorder_program_began(tracer->recorder, &tracee->thread);
}

static void follow_pause(Tracee *tracee, int signal)
{
    if (!tracee->is_announced)
        tracee->is_held = true;
    else if (signal == SIGTRAP)
        resume(tracee, 0);
    else /* Ctrl-Z or the like: it stays stopped until SIGCONT. */
        ptrace(PTRACE_LISTEN, tracee->thread.id, NULL, NULL);
}

/* False when the thread has reached the write sandbox; it then stays stopped before its call. */
static bool follow_call(Tracer *tracer, Tracee *tracee)
{
    const Call *call = calls_find(event_message(tracee));
    Verdict verdict = recorder_call_began(tracer->recorder, &tracee->thread, call);
    if (verdict == VERDICT_SHOW_RESULT)
        ptrace(PTRACE_SYSCALL, tracee->thread.id, NULL, NULL);
    else if (verdict == VERDICT_GO_ON)
        resume(tracee, 0);
    return verdict != VERDICT_KILL;
}

static bool follow_stop(Tracer *tracer, Tracee *tracee, int status)
{
    int signal = WSTOPSIG(status), event = status >> 16;
    switch (event) {
    case PTRACE_EVENT_SECCOMP:
        return follow_call(tracer, tracee);
    case PTRACE_EVENT_STOP:
        follow_pause(tracee, signal);
        return true;
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
    case PTRACE_EVENT_CLONE:
        announce_child(tracer, tracee);
        break;
    case PTRACE_EVENT_EXEC:
        follow_exec(tracer, tracee);
        break;
    default:
        if (signal == SIGNAL_OF_CALL_END)
            recorder_call_ended(tracer->recorder, &tracee->thread);
        break;
    }
    bool is_real_signal = !event && signal != SIGNAL_OF_CALL_END;
    resume(tracee, is_real_signal ? signal : 0);
    return true;
}

static int follow(Tracer *tracer, pid_t command)
{
    tracee_for(tracer, command)->is_announced = true;
    for (;;) {
        int status;
        pid_t id = TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL));
        if (id < 0)
            return W_EXITCODE(127, 0);
        Tracee *tracee = tracee_for(tracer, id);
        if (WIFSTOPPED(status)) {
            if (!follow_stop(tracer, tracee, status))
                return W_EXITCODE(1, 0);
            continue;
        }
        recorder_thread_ended(tracer->recorder, &tracee->thread, status);
        forget(tracer, tracee);
        if (id == command)
            return status;
    }
}

/* Each side sends one byte when it is ready, and closes the line when it cannot be. */
static bool signal_ready(int line)
{
    return send(line, "", 1, MSG_NOSIGNAL) == 1;
}

static bool await_ready(int line)
{
    char byte;
    return TEMP_FAILURE_RETRY(read(line, &byte, 1)) == 1;
}

static _Noreturn void start_when_traced(const Strings *command, Filter filter, int line)
{
    if (await_ready(line) && calls_install_filter(filter) && signal_ready(line))
        become_command(command);
    _exit(1);
}

/* Runs the command to its end, and gives its wait status. Whatever it has left running dies when
 * this process exits. False when it cannot be traced here; it has then not been started. */
static bool tracer_run(const Strings *command, Filter filter, Recorder *recorder, int *wait_status)
{
    const long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC
                       | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE
                       | PTRACE_O_EXITKILL;
    int ends[2];
    if (!*recorder->first_directory
        || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    AUTO_CLOSE int line = ends[0];
    pid_t child = fork();
    if (child == 0) {
        close(line);
        start_when_traced(command, filter, ends[1]);
    }
    close(ends[1]);
    if (child < 0)
        return false;
    if (ptrace(PTRACE_SEIZE, child, NULL, options) != 0 || !signal_ready(line)) {
        fd_close(&line);
        process_wait(child);
        return false;
    }
    /* From here on any signal stops the child until we let it go on, so we must not wait for its
     * byte first. It is read afterwards, and tells whether the command began at all. */
    *wait_status = follow(&(Tracer){ recorder, { .arena = recorder->arena } }, child);
    return await_ready(line);
}

typedef struct {
    WriteSandbox sandbox;
    ObserveMode mode;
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
        } else if ((value = text_after(*arg, "--mode="))) {
            options->mode = (ObserveMode)strtol(value, NULL, 10);
        } else {
            options->command = strings_tail(args, (size_t)(arg - args->items) + 1);
            return text_equal(*arg, "--") && options->command.count;
        }
    }
    return false;
}

static void report(const Recorder *recorder, const VariableLog *log)
{
    Arena *arena = recorder->arena;
    Observation seen = recorder->observation;
    seen.n_programs = recorder->programs.count;
    seen.programs = protobuf_pointers(arena, recorder->programs.items, seen.n_programs,
                                      sizeof(ObservedProgram));
    seen.accesses = protobuf_from_bytes(accesses_encode(&recorder->accesses, arena));
    Strings variables = log ? variable_log_names(log, arena) : (Strings){ 0 };
    protobuf_set_strings(&seen, variables, variables);
    seen.missed_variables = !log || log->is_full || log->hooked_programs != recorder->exec_count;
    seen.is_whole = true;
    (void)signal(SIGXFSZ, SIG_IGN);
    fd_write_all(OBSERVATION_FD, protobuf_pack(arena, &seen.base));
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
    /* Under a low limit on file sizes there is no log, which must not end us. */
    sighandler_t before = signal(SIGXFSZ, SIG_IGN);
    VariableLog *log = variable_log_create(arena);
    (void)signal(SIGXFSZ, before);

    Recorder recorder = recorder_create(arena, options.sandbox);
    int wait_status;
    bool hook_filters = log && options.mode == OBSERVE_ONCE_LOADED;
    Filter filter = options.mode == OBSERVE_EFFECTS ? FILTER_EFFECTS : FILTER_ALL;
    if (hook_filters) {
        log->filter_is_wanted = true;
        filter = FILTER_LATER;
    }
    if (tracer_run(&options.command, filter, &recorder, &wait_status)) {
        if (!hook_filters || !log->filter_is_wanted)
            report(&recorder, log);
        end_like(wait_status);
    }
    if (options.mode != OBSERVE_IF_POSSIBLE)
        _exit(1);
    if (users_env.count)
        environ = (char **)users_env.items;
    else
        clearenv();
    become_command(&options.command);
}
