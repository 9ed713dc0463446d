/* LLVM runs in processes of its own, so that a crash or a hang on damaged bitcode costs one job
 * and not the daemon. Idle engines wait in a list. One that has failed, or whose files have
 * changed since its start, is killed and replaced. */
#include "daemon/exec/engine_pool.h"

#include "base/files.h"
#include "base/lock.h"
#include "base/process.h"
#include "daemon/schedule/scheduler.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Engine {
    pid_t pid;
    int socket;
    Digest stamps; /* of the files that it was started from */
    struct Engine *next;
} Engine;

struct EnginePool {
    pthread_mutex_t mutex;
    Engine *idle;
};

EnginePool *engine_pool_create(void)
{
    EnginePool *pool = must_calloc(1, sizeof *pool);
    pthread_mutex_init(&pool->mutex, NULL);
    return pool;
}

static void engine_destroy(Engine *engine)
{
    kill(-engine->pid, SIGKILL);
    process_wait(engine->pid);
    close(engine->socket);
    free(engine);
}

static Engine *take_idle(EnginePool *pool)
{
    LOCK(&pool->mutex);
    Engine *engine = pool->idle;
    if (engine)
        pool->idle = engine->next;
    return engine;
}

static void put_idle(EnginePool *pool, Engine *engine)
{
    LOCK(&pool->mutex);
    engine->next = pool->idle;
    pool->idle = engine;
}

void engine_pool_destroy(EnginePool *pool)
{
    /* Left to end by itself, an engine reaps its workers, and `time` then counts them. */
    enum { PATIENCE_MS = 200 };
    for (Engine *engine; pool && (engine = take_idle(pool)); free(engine)) {
        close(engine->socket);
        process_stop(engine->pid, PATIENCE_MS);
    }
    free(pool);
}

bool engine_identify(Session *session, const Tool **engine, Error *err)
{
    static const ToolKind kind = { .name = "syclink-engine", .is_ours = true };
    if (!SYCLINK_HAS_ENGINE)
        return fail(err, ERR_INPUT,
                    "this syclink was built without LLVM, for the launcher's exact mode only");
    return tool_identify(session, &kind, session->services->engine_path, engine, err);
}

/* Damaged bitcode can ask for any amount. A tiny budget must not stop ordinary jobs, though. */
static uint64_t memory_limit(const Session *session)
{
    uint64_t budget = scheduler_load(session->services->scheduler).memory_limit, least = UINT64_C(1)
                                                                                      << 30;
    return budget > least ? budget : least;
}

static bool engine_start(Session *session, const Tool *tool, Engine **engine, Error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot start an engine");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    Spawn spawn = { .argv =
                        strings_of(session->arena, tool->path, syclink_build_id,
                                   text_format(session->arena, "%" PRIu64, memory_limit(session))),
                    .directory = "/",
                    .fds = { theirs, STDERR_FILENO, -1, -1 },
                    .isolated = true };
    pid_t pid;
    if (!process_spawn(&spawn, &pid, err))
        return false;
    *engine = must_calloc(1, sizeof **engine);
    **engine = (Engine){ .pid = pid, .socket = fd_take(&ours), .stamps = tool->stamps };
    return true;
}

static bool borrow(Session *session, const Tool *tool, Engine **engine, Error *err)
{
    while ((*engine = take_idle(session->services->engines))) {
        if (digest_equal(&(*engine)->stamps, &tool->stamps))
            return true;
        engine_destroy(*engine);
    }
    return engine_start(session, tool, engine, err);
}

void engine_warm_up(Session *session)
{
    const Tool *tool;
    Engine *engine;
    Error ignored;
    if (engine_identify(session, &tool, &ignored) && borrow(session, tool, &engine, &ignored))
        put_idle(session->services->engines, engine);
}

static bool await_answer(Session *session, const Engine *engine, Frame *answer, Error *err)
{
    int seconds = (int)session->services->settings.of[SETTING_ENGINE_TIMEOUT].number;
    struct pollfd watch[] = { { engine->socket, POLLIN, 0 },
                              { session->cancellation.fd, POLLIN, 0 } };
    if (TEMP_FAILURE_RETRY(poll(watch, COUNT_OF(watch), seconds ? seconds * 1000 : -1)) == 0) {
        error_set(
            err, ERR_INPUT,
            "LLVM was stopped after %d s on it; if it is only large, raise SYCLINK_ENGINE_TIMEOUT",
            seconds);
        err->is_transient = true;
        return false;
    }
    return frame_receive(engine->socket, session->cancellation.fd, SILENCE_LIMIT_MS, answer, err);
}

static bool exchange(Session *session, const Tool *tool, Message job, Frame *answer, Error *err)
{
    Engine *engine;
    if (!borrow(session, tool, &engine, err))
        return false;
    bool ok = frame_send(engine->socket, job, session->cancellation.fd, err)
           && await_answer(session, engine, answer, err);
    if (ok && answer->type != ENGINE_CRASHED)
        put_idle(session->services->engines, engine);
    else
        engine_destroy(engine);
    return ok;
}

/* Under --once the limits are the client's own, and there is nothing to fall back on. */
static bool has_own_memory_limit(const Session *session)
{
    static const int resources[] = { RLIMIT_AS, RLIMIT_DATA };
    if (!session->services->store)
        return false;
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        struct rlimit limit;
        if (getrlimit(resources[i], &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
            return true;
    }
    return false;
}

static bool report_crash(Session *session, int status, Error *err)
{
    /* That says nothing about the input. */
    if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM)) {
        error_set(err, ERR_SYSTEM, "the engine was killed; is memory short?");
        err->status = 128 + SIGKILL;
        err->was_killed = true;
        return false;
    }
    session_count(session, COUNTER_ENGINE_CRASHES, 1);
    if (has_own_memory_limit(session))
        return fail(err, ERR_SYSTEM, "LLVM crashed, perhaps for the daemon's limit on memory");
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT) {
        error_set(err, ERR_INPUT, "LLVM crashed on it, or wanted over %s",
                  text_of_size(session->arena, memory_limit(session)));
        err->is_transient = true;
        return false;
    }
    if (WIFSIGNALED(status))
        return fail(err, ERR_INPUT, "LLVM crashed on it (%s)", strsignal(WTERMSIG(status)));
    return fail(err, ERR_INPUT, "LLVM gave up on it (exit status %d)", WEXITSTATUS(status));
}

bool engine_run(Session *session, const Tool *engine, EngineMessage type, Bytes job, Bytes *answer,
                Error *err)
{
    /* Any engine in the pool may have been killed while it was idle. */
    unsigned attempts = scheduler_load(session->services->scheduler).job_limit + 2;
    AUTO_FRAME Frame frame = { 0 };
    while (!exchange(session, engine, (Message){ .type = type, .payload = job }, &frame, err))
        if (err->kind != ERR_SYSTEM || !--attempts)
            return err->kind == ERR_SYSTEM
                && fail_reworded(err, "%s: %s", engine->path, err->message);
    Reader in = frame_reader(&frame);
    if (frame.type == ENGINE_CRASHED)
        return report_crash(session, (int)get_u32(&in), err);
    if (frame.type == ENGINE_REFUSED) {
        ErrorKind kind = get_u32(&in) == ERR_INPUT ? ERR_INPUT : ERR_SYSTEM;
        return fail(err, kind, "%s", get_text(&in));
    }
    *answer = (Bytes){ arena_copy(session->arena, frame.payload, frame.size), frame.size };
    return tool_is_unchanged(engine, err);
}
