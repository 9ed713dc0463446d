/* The prefix is any command that carries bytes to another machine, and tells us nothing of it.
 * So one loop feeds the job in and reads the answer out, and knows the node only by its lines:
 * before its greeting the job is queued, and after it, silence means that the node is lost. */
#include "daemon/cluster/executor.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/program_search.h"
#include "daemon/cluster/slurm.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { NODE_SILENCE_SECONDS = 15, QUEUE_POLL_MS = 100, EXIT_GRACE_MS = 1000, LINE_LIMIT = 256 };
enum { TO_NODE, FROM_NODE, COMPLAINTS, CANCEL, WATCH_COUNT };

typedef struct {
    Session *session;
    Trip *trip;
    struct pollfd watch[WATCH_COUNT];
    Bytes unsent;
    int answer_file;
    bool is_answering;
    int64_t heard_ns;
    char line[LINE_LIMIT];
    size_t line_size;
    Buffer complaints;
} Exchange;

static bool make_pipes(Exchange *exchange, Spawn *spawn, Error *err)
{
    for (int stream = TO_NODE; stream <= COMPLAINTS; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0)
            return fail_errno(err, ERR_SYSTEM, "cannot make a pipe");
        bool we_write = stream == TO_NODE;
        int ours = we_write ? ends[1] : ends[0];
        fcntl(ours, F_SETFL, O_NONBLOCK);
        exchange->watch[stream] = (struct pollfd){ ours, we_write ? POLLOUT : POLLIN, 0 };
        spawn->fds[stream] = we_write ? ends[0] : ends[1];
    }
    return true;
}

static bool start(Exchange *exchange, const ExecutorCommand *command, pid_t *pid, Error *err)
{
    Session *session = exchange->session;
    const char *program = command->argv.items[0];
    Spawn spawn = { SPAWN_DEFAULTS, .argv = command->argv, .env = &command->env,
                    .directory = session_service_directory(session), .isolated = true };
    spawn.path = program_find(session->arena, program, strings_lookup(&command->env, "PATH"),
                              spawn.directory);
    if (!spawn.path)
        return fail(err, ERR_SYSTEM, "cannot find %s on PATH", program);
    bool ok = make_pipes(exchange, &spawn, err) && process_spawn(&spawn, pid, err);
    for (int stream = TO_NODE; stream <= COMPLAINTS; stream++)
        fd_close(&spawn.fds[stream]);
    return ok;
}

/* The pipe then stays open: its closing tells the node to stop. */
static void feed(Exchange *exchange)
{
    struct pollfd *pipe = &exchange->watch[TO_NODE];
    ssize_t sent = write(pipe->fd, exchange->unsent.data, exchange->unsent.size);
    if (sent > 0)
        exchange->unsent =
            (Bytes){ exchange->unsent.data + sent, exchange->unsent.size - (size_t)sent };
    pipe->events = exchange->unsent.size ? POLLOUT : 0;
    if (pipe->revents & POLLERR)
        fd_close(&pipe->fd);
}

static void take_line(Exchange *exchange)
{
    exchange->line[exchange->line_size] = '\0';
    const char *line = exchange->line, *node = text_after(line, NODE_GREETING);
    if (node)
        exchange->trip->node = text_copy(exchange->session->arena, node);
    exchange->is_answering = exchange->trip->node && text_equal(line, NODE_RESULT);
    exchange->line_size = 0;
}

static bool take_output(Exchange *exchange, Bytes output, Error *err)
{
    exchange->heard_ns = monotonic_ns();
    for (; output.size && !exchange->is_answering; output.data++, output.size--)
        if (*output.data == '\n')
            take_line(exchange);
        else if (exchange->line_size + 1 < LINE_LIMIT)
            exchange->line[exchange->line_size++] = *output.data;
    return fd_write_all(exchange->answer_file, output)
        || fail_errno(err, ERR_SYSTEM, "cannot save the node's answer");
}

static bool drain(Exchange *exchange, int stream, Error *err)
{
    char block[64 * 1024];
    ssize_t got = read(exchange->watch[stream].fd, block, sizeof block);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        fd_close(&exchange->watch[stream].fd);
    if (got > 0 && stream == COMPLAINTS && exchange->complaints.size < sizeof block)
        buffer_add(&exchange->complaints, block, (size_t)got);
    return got <= 0 || stream == COMPLAINTS
        || take_output(exchange, (Bytes){ block, (size_t)got }, err);
}

static bool pump(Exchange *exchange, Error *err)
{
    Trip *trip = exchange->trip;
    struct pollfd *watch = exchange->watch;
    int64_t queued_until_ns = monotonic_ns() + trip->queue_patience_ns;
    while (watch[FROM_NODE].fd >= 0) {
        int64_t silent_at_ns = exchange->heard_ns + NODE_SILENCE_SECONDS * NS_PER_SECOND;
        int wait_ms = ms_until(trip->node ? silent_at_ns : queued_until_ns);
        poll(watch, WATCH_COUNT, trip->node || wait_ms > QUEUE_POLL_MS ? wait_ms : QUEUE_POLL_MS);
        if (!session_is_wanted(exchange->session, err)
            || (watch[COMPLAINTS].revents && !drain(exchange, COMPLAINTS, err))
            || (watch[FROM_NODE].revents && !drain(exchange, FROM_NODE, err)))
            return false;
        if (watch[TO_NODE].revents)
            feed(exchange);
        if (trip->node && !watch[FROM_NODE].revents && ms_until(silent_at_ns) == 0)
            return fail(err, ERR_SYSTEM, "it was silent for %d s", NODE_SILENCE_SECONDS);
        trip->left_queue =
            !trip->node && ms_until(queued_until_ns) == 0
            && (!trip->should_leave_queue || trip->should_leave_queue(exchange->session));
        if (trip->left_queue)
            return fail(err, ERR_SYSTEM, "no node started the job in %d s",
                        (int)(trip->queue_patience_ns / NS_PER_SECOND));
    }
    return true;
}

/* A node that is running gets a moment to remove its files; srun itself would kill it outright. */
static void finish(Exchange *exchange, pid_t pid)
{
    Error ignored;
    fd_close(&exchange->watch[TO_NODE].fd);
    bool is_ending = exchange->trip->node || exchange->watch[FROM_NODE].fd < 0;
    if (pid > 0)
        process_stop(pid, is_ending ? EXIT_GRACE_MS : 0);
    if (exchange->watch[COMPLAINTS].fd >= 0)
        drain(exchange, COMPLAINTS, &ignored);
    fd_close(&exchange->watch[FROM_NODE].fd);
    fd_close(&exchange->watch[COMPLAINTS].fd);
}

static bool fail_unanswered(const Exchange *exchange, Error *err)
{
    Strings lines =
        text_split(exchange->session->arena, buffer_text(&exchange->complaints), "\r\n");
    lines = strings_tail(&lines, lines.count > 2 ? lines.count - 2 : 0);
    return fail(err, ERR_SYSTEM, "%s%s%.400s",
                exchange->trip->node ? "it was lost"
                                     : "the executor ended before any node answered",
                lines.count ? ": " : "", strings_join(exchange->session->arena, &lines, "; "));
}

bool executor_send(Session *session, Trip *trip, const JobArchive *job, JobArchive *answer,
                   Error *err)
{
    const char *job_path, *answer_path;
    AUTO_CLOSE int job_file = -1;
    AUTO_CLOSE int answer_file = -1;
    AUTO_UNMAP Bytes packed = { 0 };
    if (!scratch_file(&session->scratch, session->arena, &job_path, &job_file, err)
        || !scratch_file(&session->scratch, session->arena, &answer_path, &answer_file, err)
        || !job_archive_write(session, job, job_file, err))
        return false;
    if (!file_map(job_path, &packed))
        return fail_errno(err, ERR_SYSTEM, "cannot read %s", job_path);
    unlink(job_path);
    unlink(answer_path);
    Exchange exchange = {
        .session = session,
        .trip = trip,
        .watch = { { .fd = -1 },
                   { .fd = -1 },
                   { .fd = -1 },
                   { session->cancellation.fd, POLLIN, 0 } },
        .unsent = packed,
        .answer_file = answer_file,
        .complaints.arena = session->arena,
    };
    pid_t pid = -1;
    ExecutorCommand command;
    bool started = executor_command_prepare(session, trip->memory, &command, err)
                && start(&exchange, &command, &pid, err);
    bool ok = started && pump(&exchange, err);
    finish(&exchange, started ? pid : -1);
    allocation_slot_release(&command.slot);
    if (!ok)
        return false;
    if (!exchange.is_answering)
        return fail_unanswered(&exchange, err);
    lseek(answer_file, 0, SEEK_SET);
    return job_archive_read(session, answer_file, answer, err);
}
