#include "daemon/server/engine_pool.h"

#include "base/files.h"
#include "base/lock.h"
#include "base/process.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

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
    LL_PREPEND(pool->idle, engine);
}

void engine_pool_destroy(EnginePool *pool)
{
    for (Engine *engine; pool && (engine = take_idle(pool));)
        engine_destroy(engine);
    free(pool);
}

bool engine_identify(Session *session, const Tool **engine, Error *err)
{
    static const ToolKind kind = { .name = "syclink-engine", .is_ours = true };
    return tool_identify(session, &kind, session->services->engine_path, engine, err);
}

static bool engine_start(Session *session, const Tool *tool, Engine **engine, Error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot start an engine");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    Spawn spawn = { .argv = strings_of(session->arena, tool->path, syclink_build_id),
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

static bool exchange(Session *session, const Tool *tool, Message job, Frame *answer, Error *err)
{
    Engine *engine;
    if (!borrow(session, tool, &engine, err))
        return false;
    bool ok = frame_send(engine->socket, job, session->cancel_fd, err)
           && frame_receive(engine->socket, session->cancel_fd, -1, answer, err);
    if (ok && answer->type != ENGINE_CRASHED)
        put_idle(session->services->engines, engine);
    else
        engine_destroy(engine);
    return ok;
}

static int crash_status(const Frame *answer)
{
    Reader in = frame_reader(answer);
    return (int)get_u32(&in);
}

/* An engine that someone killed says nothing about the job, so the job gets another. */
static bool was_killed(bool answered, const Frame *answer, const Error *err)
{
    if (!answered)
        return err->kind == ERR_SYSTEM;
    int status = crash_status(answer);
    return answer->type == ENGINE_CRASHED && WIFSIGNALED(status)
        && (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM);
}

static bool report_crash(Session *session, int status, Error *err)
{
    session_count(session, COUNTER_ENGINE_CRASHES, 1);
    if (WIFSIGNALED(status))
        return fail(err, ERR_INPUT, "LLVM crashed on it (%s)", sigdescr_np(WTERMSIG(status)));
    return fail(err, ERR_INPUT, "LLVM gave up on it (exit status %d)", WEXITSTATUS(status));
}

bool engine_run(Session *session, const Tool *engine, EngineMessage type, Bytes job, Bytes *answer,
                Error *err)
{
    enum { ATTEMPTS = 3 };
    AUTO_FRAME Frame frame = { 0 };
    for (int attempt = 1;; attempt++) {
        bool answered =
            exchange(session, engine, (Message){ .type = type, .payload = job }, &frame, err);
        if (!was_killed(answered, &frame, err)) {
            if (!answered)
                return false;
            break;
        }
        if (attempt == ATTEMPTS)
            return fail(err, ERR_SYSTEM, "%s was stopped %d times; is memory short?", engine->path,
                        ATTEMPTS);
        frame_release(&frame);
    }
    Reader in = frame_reader(&frame);
    if (frame.type == ENGINE_CRASHED)
        return report_crash(session, crash_status(&frame), err);
    if (frame.type == ENGINE_REFUSED) {
        ErrorKind kind = get_u32(&in) == ERR_INPUT ? ERR_INPUT : ERR_SYSTEM;
        return fail(err, kind, "%s", get_text(&in));
    }
    *answer = (Bytes){ arena_copy(session->arena, frame.payload, frame.size), frame.size };
    return tool_is_unchanged(engine, err);
}
