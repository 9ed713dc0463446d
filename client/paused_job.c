/* The job runs under the exec hook, so each program that it starts is a syclink at first. That one
 * sends its command to us on a socket in our directory, and waits. We pass the command to the
 * daemon, and its answer back. If the job starts several at once, the others wait to be
 * accepted. */
#include "client/paused_job.h"

#include "base/files.h"
#include "client/cleanup.h"
#include "client/hook/exec_hook.h"
#include "client/intercept.h"
#include "proto/socket.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    pid_t pid;    /* 0 when there is no job */
    int listener; /* for its calls */
    int caller;   /* the one that waits for the daemon */
} job = { 0, -1, -1 };

static void forget_job(void)
{
    cleanup_set_job(0);
    job.pid = 0;
    fd_close(&job.caller);
    fd_close(&job.listener);
}

void paused_job_abandon(void)
{
    if (!job.pid)
        return;
    kill(job.pid, SIGKILL);
    process_wait(job.pid);
    forget_job();
}

/* `children` becomes readable when a child has ended. */
static bool await_call_or_end(int children, int *wait_status, Error *err)
{
    while (waitpid(job.pid, wait_status, WNOHANG) != job.pid) {
        struct pollfd watch[] = { { job.listener, POLLIN, 0 }, { children, POLLIN, 0 } };
        struct signalfd_siginfo ignored;
        poll(watch, COUNT_OF(watch), -1);
        if (watch[1].revents && read(children, &ignored, sizeof ignored) < 0)
            return fail_errno(err, ERR_SYSTEM, "cannot wait for a job");
        if (!watch[0].revents)
            continue;
        job.caller = accept4(job.listener, NULL, NULL, SOCK_CLOEXEC);
        return job.caller >= 0 || fail_errno(err, ERR_SYSTEM, "cannot take a job's call");
    }
    forget_job();
    return true;
}

static bool run_to_next_pause(int *wait_status, Error *err)
{
    sigset_t ended, before;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    AUTO_CLOSE int children = signalfd(-1, &ended, SFD_CLOEXEC);
    if (children < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot wait for a job");
    cleanup_set_job(job.pid);
    sigprocmask(SIG_BLOCK, &ended, &before);
    bool ok = await_call_or_end(children, wait_status, err);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ok;
}

static bool report_next_pause(int daemon, Error *err)
{
    LOCAL_ARENA(arena);
    AUTO_FRAME Frame call = { 0 };
    Message pause = { .type = MSG_PAUSED };
    int wait_status = 0;
    if (!run_to_next_pause(&wait_status, err))
        return false;
    if (job.pid) {
        if (!frame_receive(job.caller, -1, -1, &call, err))
            return false;
        pause.payload = frame_reader(&call).rest;
    } else {
        JobPause end = { .exit_status = (uint32_t)process_exit_code(wait_status) };
        pause.payload = job_pause_encode(&end, arena);
    }
    return frame_send(daemon, pause, -1, err);
}

bool paused_job_start(Spawn spawn, const char *directory, int daemon, Error *err)
{
    LOCAL_ARENA(arena);
    paused_job_abandon();
    const char *socket = path_join(arena, directory, "calls");
    job.listener = socket_listen(socket, 0600);
    if (job.listener < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot listen on %s", socket);
    Strings env = intercept_environment(arena, spawn.env, CALL_SOCKET_VARIABLE, socket);
    spawn.env = &env;
    spawn.dies_with_thread = true;
    pid_t pid;
    if (!process_spawn(&spawn, &pid, err))
        return false;
    job.pid = pid;
    return report_next_pause(daemon, err);
}

bool paused_job_resume(const Frame *question, int daemon, Error *err)
{
    if (job.caller < 0)
        return fail(err, ERR_SYSTEM, "the daemon resumed a job that is not paused");
    Message answer = { .type = MSG_RESUME, .payload = frame_reader(question).rest };
    if (!frame_send(job.caller, answer, -1, err))
        return false;
    fd_close(&job.caller);
    return report_next_pause(daemon, err);
}

int paused_job_report_call(Arena *arena, const Strings *call)
{
    AUTO_CLOSE int client = socket_connect(getenv(CALL_SOCKET_VARIABLE));
    AUTO_FRAME Frame frame = { 0 };
    Message pause = { .type = MSG_PAUSED,
                      .payload = job_pause_encode(&(JobPause){ .call = *call }, arena) };
    CallAnswer answer;
    Error ignored;
    if (client < 0)
        return -1;
    /* The job has been abandoned, and the client says why. */
    if (!frame_send(client, pause, -1, &ignored) || !frame_receive(client, -1, -1, &frame, &ignored)
        || !call_answer_decode(frame_reader(&frame), &answer))
        return 1;
    transcript_replay(answer.transcript);
    return answer.is_done ? 0 : -1;
}
