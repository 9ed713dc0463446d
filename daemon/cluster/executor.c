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
enum { COMPLAINTS_LIMIT = 64 * 1024 };
/* The first two are the child's streams. */
enum { FROM_NODE, COMPLAINTS, TO_NODE, CANCEL, WATCH_COUNT };

typedef struct {
    Session *session;
    Trip *trip;
    Child child; /* its transcript takes the complaints on its stderr */
    struct pollfd watch[WATCH_COUNT];
    Bytes unsent;
    int answer_file;
    bool is_answering;
    int64_t heard_ns;
    char line[LINE_LIMIT];
    size_t line_size;
} Exchange;

static bool start(Exchange *exchange, const ExecutorCommand *command, Error *err)
{
    Session *session = exchange->session;
    const char *program = command->argv.items[0];
    Spawn spawn = { SPAWN_DEFAULTS, .argv = command->argv, .env = &command->env,
                    .directory = session_service_directory(session), .isolated = true };
    spawn.path = program_find(session->arena, program, strings_lookup(&command->env, "PATH"),
                              spawn.directory);
    if (!spawn.path)
        return fail(err, ERR_SYSTEM, "cannot find %s on PATH", program);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot make a pipe");
    AUTO_CLOSE int theirs = ends[0];
    AUTO_CLOSE int ours = ends[1];
    fcntl(ours, F_SETFL, O_NONBLOCK);
    spawn.fds[STDIN_FILENO] = theirs;
    if (!child_start(spawn, true, session->arena, &exchange->child, err))
        return false;
    exchange->child.transcript_limit = COMPLAINTS_LIMIT;
    exchange->watch[TO_NODE] = (struct pollfd){ fd_take(&ours), POLLOUT, 0 };
    exchange->watch[CANCEL] = (struct pollfd){ session->cancellation.fd, POLLIN, 0 };
    return true;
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

static bool take_output(Exchange *exchange, Error *err)
{
    char block[64 * 1024];
    ssize_t got = TEMP_FAILURE_RETRY(read(exchange->child.pipes[FROM_NODE], block, sizeof block));
    if (got <= 0) {
        fd_close(&exchange->child.pipes[FROM_NODE]);
        return true;
    }
    Bytes output = { block, (size_t)got };
    exchange->heard_ns = monotonic_ns();
    for (; output.size && !exchange->is_answering; output.data++, output.size--)
        if (*output.data == '\n')
            take_line(exchange);
        else if (exchange->line_size + 1 < LINE_LIMIT)
            exchange->line[exchange->line_size++] = *output.data;
    return fd_write_all(exchange->answer_file, output)
        || fail_errno(err, ERR_SYSTEM, "cannot save the node's answer");
}

static bool pump(Exchange *exchange, Error *err)
{
    Trip *trip = exchange->trip;
    struct pollfd *watch = exchange->watch;
    int64_t queued_until_ns = monotonic_ns() + trip->queue_patience_ns;
    while (exchange->child.pipes[FROM_NODE] >= 0) {
        child_watch(&exchange->child, watch);
        int64_t silent_at_ns = exchange->heard_ns + NODE_SILENCE_SECONDS * NS_PER_SECOND;
        int wait_ms = ms_until(trip->node ? silent_at_ns : queued_until_ns);
        poll(watch, WATCH_COUNT, trip->node || wait_ms > QUEUE_POLL_MS ? wait_ms : QUEUE_POLL_MS);
        if (!session_is_wanted(exchange->session, err))
            return false;
        if (watch[FROM_NODE].revents && !take_output(exchange, err))
            return false;
        child_read(&exchange->child, (struct pollfd[]){ [COMPLAINTS] = watch[COMPLAINTS] });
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
static void finish(Exchange *exchange)
{
    fd_close(&exchange->watch[TO_NODE].fd);
    bool is_ending = exchange->trip->node || exchange->child.pipes[FROM_NODE] < 0;
    child_stop(&exchange->child, is_ending ? EXIT_GRACE_MS : 0);
}

static bool fail_unanswered(const Exchange *exchange, Error *err)
{
    Arena *arena = exchange->session->arena;
    Bytes printed = buffer_bytes(&exchange->child.transcript);
    Strings lines = text_split(arena, transcript_text(arena, printed, STDERR_FILENO), "\r\n");
    lines = strings_tail(&lines, lines.count > 2 ? lines.count - 2 : 0);
    return fail(err, ERR_SYSTEM, "%s%s%.400s",
                exchange->trip->node ? "it was lost"
                                     : "the executor ended before any node answered",
                lines.count ? ": " : "", strings_join(arena, &lines, "; "));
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
        .session = session, .trip = trip, .unsent = packed, .answer_file = answer_file
    };
    ExecutorCommand command;
    bool ok = executor_command_prepare(session, trip->memory, &command, err)
           && start(&exchange, &command, err);
    if (ok) {
        ok = pump(&exchange, err);
        finish(&exchange);
    }
    allocation_slot_release(&command.slot);
    if (!ok)
        return false;
    if (!exchange.is_answering)
        return fail_unanswered(&exchange, err);
    lseek(answer_file, 0, SEEK_SET);
    return job_archive_read(session, answer_file, answer, err);
}
