/* Each job has a thread, which collects what it prints and then writes the job's number to a pipe.
 * A job dies with its thread, so none outlives the client. */
#include "client/background_jobs.h"

#include "base/files.h"
#include "proto/messages.h"
#include "proto/observation.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

typedef struct {
    uint32_t number;
    Spawn spawn;
    pthread_t thread;
    bool is_joined;
    int stop; /* the job is ended when this becomes readable */

    /* The thread's own until it is joined. */
    bool has_run;
    RunResult result;
    Error err;
} BackgroundJob;

static Arena *arena;
static VEC(BackgroundJob *) jobs;
static int endings[2] = { -1, -1 }, writings = -1;

static bool begin(const char *directory, Error *err)
{
    arena = arena_create();
    if (pipe2(endings, O_CLOEXEC) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot create a pipe");
    /* Without a watch, the daemon learns of a job's files only when it ends. */
    writings = inotify_init1(IN_CLOEXEC);
    inotify_add_watch(writings, directory, IN_CLOSE_WRITE | IN_MOVED_TO);
    return true;
}

static void *follow(void *argument)
{
    BackgroundJob *job = argument;
    RunLimits limits = { .cancel_fd = job->stop };
    job->has_run = process_run(job->spawn, limits, arena, &job->result, &job->err);
    fd_write_all(endings[1], (Bytes){ (const char *)&job->number, sizeof job->number });
    return NULL;
}

/* The signal handlers expect to run on the main thread. */
static bool start_thread(BackgroundJob *job)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&job->thread, NULL, follow, job);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !errno;
}

bool background_job_start(Spawn spawn, const char *directory, Error *err)
{
    if (!arena && !begin(directory, err))
        return false;
    spawn.isolated = true;
    spawn.stays_in_group = true;
    spawn.dies_with_thread = true;
    /* An event cannot be opened by a path, so a job that wants /dev/stdin fails, and says so. */
    spawn.fds[STDIN_FILENO] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    spawn.fds[OBSERVATION_FD] = fd_from_bytes(bytes_of(""));
    BackgroundJob *job = arena_new(arena, BackgroundJob);
    *job = (BackgroundJob){ .number = (uint32_t)jobs.count,
                            .spawn = spawn,
                            .stop = eventfd(0, EFD_CLOEXEC) };
    if (spawn.fds[STDIN_FILENO] < 0 || spawn.fds[OBSERVATION_FD] < 0 || job->stop < 0
        || !start_thread(job))
        return fail_errno(err, ERR_SYSTEM, "cannot start a job");
    vec_push(arena, &jobs, job);
    return true;
}

static void end(BackgroundJob *job)
{
    if (job->is_joined)
        return;
    eventfd_write(job->stop, 1);
    pthread_join(job->thread, NULL);
    job->is_joined = true;
}

bool background_job_stop(const Frame *order, Error *err)
{
    Reader in = frame_reader(order);
    uint32_t number = get_index(&in, jobs.count);
    if (in.failed)
        return fail(err, ERR_SYSTEM, "the daemon named an unknown job");
    end(jobs.items[number]);
    return true;
}

void background_jobs_stop_all(void)
{
    vec_each (job, &jobs)
        end(*job);
}

static Strings read_written_names(Arena *names_arena)
{
    alignas(struct inotify_event) char events[4096];
    Strings names = { 0 };
    ssize_t size = read(writings, events, sizeof events);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(events + at);
        if (event->len)
            vec_push(names_arena, &names, text_copy(names_arena, event->name));
        at += (ssize_t)(sizeof *event + event->len);
    }
    return names;
}

/* NULL for one that the daemon has stopped. */
static BackgroundJob *take_ended_job(void)
{
    uint32_t number;
    if (read(endings[0], &number, sizeof number) != sizeof number || jobs.items[number]->is_joined)
        return NULL;
    end(jobs.items[number]);
    return jobs.items[number];
}

bool background_jobs_report(int socket, const Frame *question, Error *err)
{
    Reader in = frame_reader(question);
    int timeout_ms = (int)get_u32(&in);
    /* The socket is watched for the end of the daemon, and not for its heartbeats. */
    struct pollfd watch[] = { { endings[0], POLLIN, 0 },
                              { writings, POLLIN, 0 },
                              { socket, POLLRDHUP, 0 } };
    poll(watch, COUNT_OF(watch), timeout_ms ? timeout_ms : -1);
    LOCAL_ARENA(local);
    JobEvent job_event = { .ended = NO_JOB };
    if (watch[1].revents)
        job_event.written = read_written_names(local);
    const BackgroundJob *job = watch[0].revents ? take_ended_job() : NULL;
    if (!job)
        return frame_send(
            socket, (Message){ .type = MSG_EVENT, .payload = job_event_encode(&job_event, local) },
            -1, err);
    if (!job->has_run)
        return fail(err, ERR_SYSTEM, "%s", job->err.message);
    job_event.ended = job->number;
    job_event.result = job->result;
    AUTO_CLOSE int printed = fd_from_bytes(job->result.transcript);
    int fds[] = { printed, job->spawn.fds[OBSERVATION_FD] };
    lseek(fds[1], 0, SEEK_SET);
    return frame_send(
        socket, (Message){ MSG_EVENT, job_event_encode(&job_event, local), fds, COUNT_OF(fds) }, -1,
        err);
}
