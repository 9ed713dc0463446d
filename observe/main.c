/* syclink-observe: runs a command, and reports which files and variables it and its children used.
 * observed_command() makes its arguments. Where the kernel does not allow tracing, the report stays
 * empty. */
#include "base/environment.h"
#include "base/files.h"
#include "observe/tracer.h"
#include "observe/variable_log.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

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
        } else if (text_equal(*arg, "--or-skip")) {
            options->mode = OBSERVE_OR_SKIP;
        } else if (text_equal(*arg, "--once-loaded")) {
            options->mode = OBSERVE_ONCE_LOADED;
        } else if (text_equal(*arg, "--effects")) {
            options->mode = OBSERVE_EFFECTS;
        } else {
            options->command = strings_tail(args, (size_t)(arg - args->items) + 1);
            return text_equal(*arg, "--") && options->command.count;
        }
    }
    return false;
}

static void report(Recorder *recorder, const VariableLog *log)
{
    Observation *observation = &recorder->observation;
    observation->missed_variables =
        !log || log->is_full || log->hooked_programs != recorder->exec_count;
    if (log)
        observation->variables = variable_log_names(log, recorder->arena);
    (void)signal(SIGXFSZ, SIG_IGN);
    fd_write_all(OBSERVATION_FD, observation_encode(observation, recorder->arena));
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
