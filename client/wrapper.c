#include "client/wrapper.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/file_stamp.h"
#include "base/files.h"
#include "client/catcher.h"
#include "client/cleanup.h"
#include "client/daemon.h"
#include "client/hook/exec_hook.h"

#include <unistd.h>

typedef struct {
    const char *path;
    FileStamp before;
} PossibleOutput;

typedef VEC(PossibleOutput) PossibleOutputs;

/* Only a driver knows its flags, so the one of these that changes is taken for the output. */
static PossibleOutputs find_possible_outputs(Arena *arena, const Strings *words)
{
    Strings paths = { 0 };
    for (size_t i = 1; i < words->count; i++) {
        const char *joined = text_after(words->items[i], "-o");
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

/* NULL when it cannot be made. */
static const char *make_mark(Arena *arena)
{
    const char *chosen = getenv("TMPDIR");
    const char *folder = chosen && *chosen ? path_real(arena, chosen) : NULL;
    char *path = (char *)path_join(arena, folder ? folder : "/tmp", "syclink-XXXXXX");
    cleanup_add(path);
    AUTO_CLOSE int fd = mkstemp(path);
    return fd >= 0 ? path : NULL;
}

static bool run_catching(Arena *arena, const Strings *command, const char *mark, int *wait_status,
                         Error *err)
{
    Strings env = environment_of_process(arena);
    if (mark)
        env = catcher_environment(arena, &env, MARK_VARIABLE, mark);
    Spawn spawn = { SPAWN_DEFAULTS, .argv = *command, .env = &env, .dies_with_thread = true };
    return cleanup_run_job(&spawn, wait_status, err);
}

int wrapper_run(Client *client, const Compiler *compiler)
{
    Arena *arena = client->arena;
    PossibleOutputs outputs = { 0 };
    if (compiler->may_use_sycl && !compiler->is_compile)
        outputs = find_possible_outputs(arena, &compiler->words);
    const char *mark = make_mark(arena);
    int64_t started_ns = wall_ns();
    int wait_status;
    Error err;
    bool has_run = run_catching(arena, &compiler->command, mark, &wait_status, &err);
    bool has_caught_link = mark && !file_exists(mark);
    cleanup_run();
    if (!has_run)
        return client_fail(&err);
    int status = process_exit_code(wait_status);
    if (has_caught_link)
        return status;
    const char *output = status == 0 ? written_output(&outputs) : NULL;
    if (output)
        return daemon_record_uncached(
            client, "passthrough_wrapper", output,
            text_format(arena, "%s linked without a DPC++ driver that syclink could catch",
                        compiler->command.items[0]),
            started_ns);
    daemon_count_later(client, compiler->is_compile ? "passthrough_no_device_link"
                                                    : "passthrough_other_compiler");
    return status;
}

void wrapper_report_link(void)
{
    const char *mark = getenv(MARK_VARIABLE);
    if (mark)
        unlink(mark);
}
