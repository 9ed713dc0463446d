#include "client/jobs.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "client/background_jobs.h"
#include "client/cleanup.h"
#include "client/paused_job.h"
#include "proto/observation.h"

#include <fcntl.h>
#include <unistd.h>

bool jobs_make_directory(Client *client, int socket, const char **directory, Error *err)
{
    const char *chosen = getenv("TMPDIR"),
               *parent = chosen && *chosen ? path_real(client->arena, chosen) : NULL;
    char *path = (char *)path_join(client->arena, parent ? parent : "/tmp", "syclink-XXXXXX");
    /* Registered first, so that no signal finds the directory made but unknown. */
    cleanup_add(path);
    if (!mkdtemp(path))
        return fail_errno(err, ERR_SYSTEM, "cannot create %s", path);
    *directory = path;
    Buffer answer = { .arena = client->arena };
    put_text(&answer, path);
    return frame_send(
        socket, (Message){ .type = MSG_DIRECTORY_MADE, .payload = buffer_bytes(&answer) }, -1, err);
}

/* What a job leaves for the daemon to read: files with no name, or -1. */
typedef struct {
    int printed, report;
} Captures;

static void captures_close(Captures *captures)
{
    fd_close(&captures->printed);
    fd_close(&captures->report);
}

static Strings command_for(const Client *client, const char *directory, const JobOrder *order)
{
    Arena *arena = client->arena;
    Strings command = order->words;
    if (order->flags & RUN_PROBE) {
        Strings rest = strings_tail(&client->original, 1);
        command = strings_of(arena, client->original.items[0]);
        strings_append(arena, &command, &order->words);
        strings_append(arena, &command, &rest);
    }
    /* Any flag may name a file to write, as the linker's -Map does. So a job that the user has not
     * asked for runs in a write sandbox, or not at all. */
    if (client->is_speculative) {
        WriteSandbox sandbox = { .writable =
                                     strings_of(arena, text_format(arena, "%s/", directory)) };
        ObserveMode mode = order->flags & RUN_OBSERVED ? OBSERVE_OR_SKIP : OBSERVE_EFFECTS;
        return observed_command(arena, &command, &sandbox, mode);
    }
    if (!(order->flags & RUN_OBSERVED))
        return command;
    ObserveMode mode = order->flags & RUN_IN_BACKGROUND ? OBSERVE_EFFECTS : OBSERVE_IF_POSSIBLE;
    return observed_command(arena, &command, &(WriteSandbox){ .writable = order->writable }, mode);
}

static bool run_on_terminal(Spawn spawn, RunResult *result, Error *err)
{
    *result = (RunResult){ 0 };
    return cleanup_run_job(&spawn, &result->wait_status, err);
}

static void end_group_with_us(pid_t leader)
{
    cleanup_set_job(-leader);
}

static bool run_captured(Arena *arena, Spawn spawn, const JobOrder *order, int printed,
                         RunResult *result, Error *err)
{
    /* Outside the terminal's group, it would be stopped for reading from it. */
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    spawn.fds[STDIN_FILENO] = nothing;
    spawn.isolated = true;
    spawn.dies_with_thread = true;
    RunLimits limits = { .cancel_fd = -1, .on_start = end_group_with_us };
    if (order->timeout_seconds)
        limits.deadline_ns = monotonic_ns() + order->timeout_seconds * NS_PER_SECOND;
    bool ok = process_run(spawn, limits, arena, result, err);
    cleanup_set_job(0);
    if (ok && !fd_write_all(printed, result->transcript))
        return fail_errno(err, ERR_SYSTEM, "cannot capture a job's output");
    return ok;
}

static Strings environment_for(Arena *arena, const char *directory, const JobOrder *order)
{
    Strings own = environment_of_process(arena), changes = order->env_changes;
    /* Whatever a killed job leaves in its TMPDIR then goes with our directory. */
    vec_push(arena, &changes, text_format(arena, "TMPDIR=%s", directory));
    return environment_with(arena, &own, &changes);
}

static bool run(Client *client, const char *directory, const JobOrder *order,
                const Captures *captures, RunResult *result, Error *err)
{
    Arena *arena = client->arena;
    Strings env = environment_for(arena, directory, order);
    Spawn spawn = { SPAWN_DEFAULTS, .argv = command_for(client, directory, order), .env = &env };
    spawn.fds[OBSERVATION_FD] = captures->report;
    if (order->flags & RUN_CAPTURED)
        return run_captured(arena, spawn, order, captures->printed, result, err);
    spawn.fds[STDOUT_FILENO] = spawn.fds[STDERR_FILENO] = captures->printed;
    return run_on_terminal(spawn, result, err);
}

static bool open_capture(bool is_wanted, int *fd, Error *err)
{
    if (!is_wanted)
        return true;
    *fd = fd_from_bytes(bytes_of(""));
    if (*fd < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot capture a job's output");
    return true;
}

static bool start_in_background(const Client *client, const char *directory, const JobOrder *order,
                                Error *err)
{
    Arena *arena = client->arena;
    Strings *env = arena_new(arena, Strings);
    *env = environment_for(arena, directory, order);
    Spawn spawn = { SPAWN_DEFAULTS, .argv = command_for(client, directory, order), .env = env };
    return background_job_start(spawn, directory, err);
}

bool jobs_run(Client *client, int socket, const char *directory, const Frame *question, Error *err)
{
    /* A background job needs its words after the frame has gone. */
    Reader in = { .rest = { arena_copy(client->arena, question->payload, question->size),
                            question->size } };
    JobOrder order;
    if (!job_order_decode(in, client->arena, &order) || !directory
        || ((order.flags & RUN_PROBE) && !client->original.count))
        return fail(err, ERR_SYSTEM, "the daemon sent a malformed job");
    if (order.flags & RUN_IN_BACKGROUND)
        return start_in_background(client, directory, &order, err);
    if (order.flags & RUN_INTERCEPTING) {
        Strings env = environment_for(client->arena, directory, &order);
        return paused_job_start((Spawn){ SPAWN_DEFAULTS, .argv = order.words, .env = &env },
                                directory, socket, err);
    }
    __attribute__((cleanup(captures_close))) Captures captures = { -1, -1 };
    RunResult result;
    bool is_observed = (order.flags & RUN_OBSERVED) || client->is_speculative;
    if (!open_capture(order.flags & (RUN_PROBE | RUN_CAPTURED), &captures.printed, err)
        || !open_capture(is_observed, &captures.report, err)
        || !run(client, directory, &order, &captures, &result, err))
        return false;
    int fds[] = { captures.printed, captures.report };
    size_t count = 0;
    for (; count < COUNT_OF(fds) && fds[count] >= 0; count++)
        lseek(fds[count], 0, SEEK_SET);
    return frame_send(socket,
                      (Message){ MSG_RAN, job_outcome_encode(&result, client->arena), fds, count },
                      -1, err);
}

bool jobs_examine_paths(int socket, const Frame *question, Error *err)
{
    LOCAL_ARENA(arena);
    Reader in = frame_reader(question);
    Buffer answer = { .arena = arena };
    for (size_t count = get_count(&in, ENCODED_TEXT_MIN); count; count--) {
        Look look = (Look)get_index(&in, LOOK_COUNT);
        PathMetadata metadata = path_examine(arena, get_text(&in), look);
        put_path_metadata(&answer, &metadata);
    }
    if (in.failed)
        return fail(err, ERR_SYSTEM, "the daemon sent a malformed list of paths");
    return frame_send(socket, (Message){ .type = MSG_EXAMINED, .payload = buffer_bytes(&answer) },
                      -1, err);
}
