#include "client/wrapper.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/file_stamp.h"
#include "base/files.h"
#include "base/process.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "client/cleanup.h"
#include "client/daemon.h"
#include "client/hook/exec_hook.h"
#include "client/intercept.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const char *path;
    FileStamp before;
} PossibleOutput;

typedef VEC(PossibleOutput) PossibleOutputs;

/* For a command that is one argument, as after `sh -c`. */
static Strings with_scripts_split(Arena *arena, const Strings *words)
{
    Strings all = { 0 };
    vec_each (word, words) {
        Strings parts = strstr(*word, " -fsycl") ? words_split(arena, bytes_of(*word))
                                                 : strings_of(arena, *word);
        strings_append(arena, &all, &parts);
    }
    return all;
}

static bool mentions_sycl(const Strings *words)
{
    vec_each (word, words)
        if (text_equal(*word, "-fsycl") || text_equal(path_base(*word), "dpcpp"))
            return true;
    return false;
}

/* Only a driver knows its flags, so the one of these that changes is taken for the output. */
static PossibleOutputs find_possible_outputs(Arena *arena, const Strings *words)
{
    Strings paths = { 0 };
    for (size_t i = 1; i < words->count; i++) {
        const char *joined = text_after(words->items[i], "--output=");
        if (!joined)
            joined =
                text_equal(words->items[i], "--output") ? "" : text_after(words->items[i], "-o");
        if (joined && *joined)
            vec_push(arena, &paths, joined);
        else if (joined && i + 1 < words->count)
            vec_push(arena, &paths, words->items[i + 1]);
    }
    if (!strings_contain(words, "-o"))
        vec_push(arena, &paths, "a.out");
    PossibleOutputs outputs = { 0 };
    vec_each (path, &paths)
        vec_push(arena, &outputs, (PossibleOutput){ *path, file_stamp_at(*path) });
    return outputs;
}

static const char *written_output(const PossibleOutputs *outputs)
{
    vec_each (output, outputs) {
        FileStamp now = file_stamp_at(output->path);
        if (!file_stamp_equal(&now, &output->before))
            return output->path;
    }
    return NULL;
}

static bool is_program_or_library(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Elf64_Ehdr header;
    return fd >= 0 && pread(fd, &header, sizeof header, 0) == sizeof header
        && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type != ET_REL;
}

/* Every wrapped device image comes with a call of this function. */
static bool has_device_code(const char *path)
{
    static const char name[] = "__sycl_register_lib";
    AUTO_UNMAP Bytes content = { 0 };
    return file_map(path, &content) && memmem(content.data, content.size, name, sizeof name);
}

/* NULL when it cannot be made. */
static const char *make_mark(Arena *arena)
{
    char *path = cleanup_add_template(arena);
    AUTO_CLOSE int fd = mkstemp(path);
    return fd >= 0 ? path : NULL;
}

static const int passed_signals[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2 };
static volatile sig_atomic_t child, early_signal;

/* Those of the keyboard reach it by themselves, and a second Ctrl-C would cut its cleaning short.
 */
static void pass_signal_on(int number, siginfo_t *sent, void *context)
{
    (void)context;
    int cause = errno;
    if (!child)
        early_signal = number;
    else if (sent->si_code != SI_KERNEL || number == SIGHUP)
        kill(child, number);
    errno = cause;
}

static bool run_passing_signals(const Spawn *spawn, int *wait_status, Error *err)
{
    struct sigaction before[COUNT_OF(passed_signals)];
    const struct sigaction passing = { .sa_sigaction = pass_signal_on, .sa_flags = SA_SIGINFO };
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        if (sigaction(passed_signals[i], NULL, &before[i]) == 0 && before[i].sa_handler != SIG_IGN)
            sigaction(passed_signals[i], &passing, NULL);
    pid_t pid;
    bool has_started = process_spawn(spawn, &pid, err);
    if (has_started) {
        child = pid;
        if (early_signal)
            kill(pid, early_signal);
        *wait_status = process_wait(pid);
    }
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        sigaction(passed_signals[i], &before[i], NULL);
    return has_started;
}

/* Its exit status. If a signal has ended it, the same ends us, so that a calling shell stops too.
 */
static int end_like(int wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
        (void)signal(WTERMSIG(wait_status), SIG_DFL);
        (void)raise(WTERMSIG(wait_status));
    }
    return process_exit_code(wait_status);
}

/* `variable` tells the library which programs to intercept. With no `value`, none are. */
static bool run_intercepting(Arena *arena, const Strings *command, const char *variable,
                             const char *value, int *wait_status, Error *err)
{
    Strings env = environment_of_process(arena);
    if (value)
        env = intercept_environment(arena, &env, variable, value);
    Spawn spawn = { SPAWN_DEFAULTS, .argv = *command, .env = &env, .dies_with_thread = true };
    return run_passing_signals(&spawn, wait_status, err);
}

int wrapper_run_intercepting_aot(Arena *arena, const Strings *command)
{
    int status;
    Error err;
    if (!run_intercepting(arena, command, AOT_VARIABLE, "1", &status, &err))
        return client_fail(&err);
    return end_like(status);
}

bool wrapper_is_build(Arena *arena, const Compiler *compiler)
{
    static const char *const extensions[] = { ".c", ".cc", ".cpp", ".cxx", ".C", ".cu", NULL };
    Strings words = with_scripts_split(arena, &compiler->words);
    if (compiler->is_driver || compiler->may_use_sycl || mentions_sycl(&words)
        || strings_find_match(&words, (const char *[]){ "-o*", NULL }))
        return false;
    /* A shell has -c too. */
    vec_each (word, &words)
        if (compiler->is_compile && text_matches_any(path_extension(*word), extensions))
            return false;
    return compiler->may_link || compiler->is_compile;
}

/* It may come from any daemon of the store, and none runs if the build has needed none. */
static void print_summary(Client *client)
{
    Request request = request_create(client, "summary", &(Strings){ 0 });
    if (!daemon_ask_any(client, &request, &(Answer){ 0 }))
        fputs("syclink: " NOTHING_SERVED "\n", stderr);
}

int wrapper_run(Client *client, const Compiler *compiler, const char *counter)
{
    Arena *arena = client->arena;
    PossibleOutputs outputs = { 0 };
    Strings words = with_scripts_split(arena, &compiler->words);
    bool shows_sycl = compiler->may_use_sycl || mentions_sycl(&words);
    /* A script may add the flag itself. Only its output tells, which takes time to search. */
    bool searches_output = client->settings.of[SETTING_REQUIRE].number && compiler->path
                        && !program_is_compiled(compiler->path);
    if (shows_sycl || searches_output)
        outputs = find_possible_outputs(arena, &words);
    const char *mark = make_mark(arena);
    int64_t started_ns = wall_ns();
    bool is_build = wrapper_is_build(arena, compiler),
         starts_build = is_build && !getenv(BUILD_VARIABLE);
    if (starts_build)
        setenv(BUILD_VARIABLE, text_format(arena, "%" PRId64, started_ns), 1);
    int status;
    Error err;
    bool has_run = run_intercepting(arena, &compiler->command, MARK_VARIABLE, mark, &status, &err);
    bool has_intercepted_link = mark && !file_exists(mark);
    cleanup_run();
    if (!has_run)
        return client_fail(&err);
    if (starts_build && isatty(STDERR_FILENO) && !WIFSIGNALED(status))
        print_summary(client);
    if (has_intercepted_link)
        return end_like(status);
    const char *output = status == 0 ? written_output(&outputs) : NULL;
    bool links_by_its_words = compiler->may_link && !compiler->is_compile;
    if (output && (links_by_its_words || is_program_or_library(output))
        && (shows_sycl || has_device_code(output)))
        return daemon_record_uncached(
            client, "passthrough_wrapper", output,
            text_format(arena, "%s linked without a DPC++ driver that syclink could intercept",
                        compiler->command.items[0]),
            started_ns);
    if (!is_build)
        daemon_count_later(client, counter);
    return end_like(status);
}

void wrapper_report_link(void)
{
    const char *mark = getenv(MARK_VARIABLE);
    if (mark)
        unlink(mark);
}
