#include "client/wrapper.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/file_stamp.h"
#include "base/files.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "client/cleanup.h"
#include "client/daemon.h"
#include "client/hook/exec_hook.h"
#include "client/intercept.h"

#include <elf.h>
#include <fcntl.h>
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

/* `variable` tells the library which programs to intercept. With no `value`, none are. */
static bool run_intercepting(Arena *arena, const Strings *command, const char *variable,
                             const char *value, int *status, Error *err)
{
    Strings env = environment_of_process(arena);
    if (value)
        env = intercept_environment(arena, &env, variable, value);
    Spawn spawn = { SPAWN_DEFAULTS, .argv = *command, .env = &env, .dies_with_thread = true };
    pid_t pid;
    if (!process_spawn(&spawn, &pid, err))
        return false;
    cleanup_add_job(pid);
    *status = process_exit_code(process_wait(pid));
    cleanup_remove_job(pid);
    return true;
}

int wrapper_run_intercepting_aot(Arena *arena, const Strings *command)
{
    int status;
    Error err;
    if (!run_intercepting(arena, command, AOT_VARIABLE, "1", &status, &err))
        return client_fail(&err);
    return status;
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
    int status;
    Error err;
    bool has_run = run_intercepting(arena, &compiler->command, MARK_VARIABLE, mark, &status, &err);
    bool has_intercepted_link = mark && !file_exists(mark);
    cleanup_run();
    if (!has_run)
        return client_fail(&err);
    if (has_intercepted_link)
        return status;
    const char *output = status == 0 ? written_output(&outputs) : NULL;
    bool links_by_its_words = compiler->may_link && !compiler->is_compile;
    if (output && (links_by_its_words || is_program_or_library(output))
        && (shows_sycl || has_device_code(output)))
        return daemon_record_uncached(
            client, "passthrough_wrapper", output,
            text_format(arena, "%s linked without a DPC++ driver that syclink could intercept",
                        compiler->command.items[0]),
            started_ns);
    daemon_count_later(client, counter);
    return status;
}

void wrapper_report_link(void)
{
    const char *mark = getenv(MARK_VARIABLE);
    if (mark)
        unlink(mark);
}
