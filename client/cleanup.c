#include "client/cleanup.h"

#include "base/files.h"
#include "base/system_calls.h"
#include "base/text.h"
#include "client/jobserver.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Temporary {
    const char *path;
    struct Temporary *next;
} Temporary;

/* Entries are used again and never freed, so a signal handler may walk the list at any time. */
typedef struct RunningJob {
    volatile sig_atomic_t pid; /* 0 for a free entry */
    struct RunningJob *next;
} RunningJob;

static const int fatal_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE };
static Temporary *volatile temporaries;
static RunningJob *volatile jobs;

/* With system calls alone, since a signal handler may not allocate. */
static void remove_at(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;
    int directory = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0)
        return;
    alignas(struct dirent64) char entries[4096];
    for (;;) {
        ssize_t size = system_getdents64(directory, entries, sizeof entries);
        if (size <= 0)
            break;
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                remove_at(directory, entry->d_name);
            at += entry->d_reclen;
        }
    }
    close(directory);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void cleanup_run(void)
{
    for (const Temporary *temporary = temporaries; temporary; temporary = temporary->next)
        remove_at(AT_FDCWD, temporary->path);
}

static bool replace_job(pid_t old, pid_t new)
{
    for (RunningJob *job = jobs; job; job = job->next)
        if (job->pid == old) {
            job->pid = new;
            return true;
        }
    return false;
}

void cleanup_add_job(pid_t pid)
{
    if (replace_job(0, pid))
        return;
    RunningJob *job = must_calloc(1, sizeof *job);
    *job = (RunningJob){ pid, jobs };
    jobs = job;
}

void cleanup_remove_job(pid_t pid)
{
    replace_job(pid, 0);
}

static void on_fatal_signal(int number)
{
    int cause = errno;
    jobserver_return_all();
    for (const RunningJob *job = jobs; job; job = job->next)
        if (job->pid)
            kill(job->pid, number);
    for (const RunningJob *job = jobs; job; job = job->next)
        if (job->pid)
            waitpid(job->pid, NULL, 0);
    cleanup_run();
    raise(number);
    errno = cause;
}

void cleanup_catch_signals(void)
{
    static bool are_caught;
    if (are_caught)
        return;
    are_caught = true;
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction before;
        if (sigaction(fatal_signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(
                fatal_signals[i],
                &(struct sigaction){ .sa_handler = on_fatal_signal, .sa_flags = (int)SA_RESETHAND },
                NULL);
    }
}

void cleanup_add(const char *path)
{
    cleanup_catch_signals();
    Temporary *temporary = must_calloc(1, sizeof *temporary);
    *temporary = (Temporary){ path, temporaries };
    temporaries = temporary;
}

char *cleanup_add_template(Arena *arena)
{
    const char *chosen = getenv("TMPDIR");
    const char *directory = chosen && *chosen ? path_real(arena, chosen) : NULL;
    char *path = (char *)path_join(arena, directory ? directory : "/tmp", "syclink-XXXXXX");
    cleanup_add(path);
    return path;
}
