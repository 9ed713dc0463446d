/* `syclink watch`: when an input of a known link is rewritten, a child process sends that link
 * again as a speculative link, which only fills the store. Ending the child drops its work. */
#include "client/watch.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/map.h"
#include "client/daemon.h"
#include "client/speculative_link.h"

#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A speculative link is ended only once its successor has had time to join the jobs that both
 * need. */
enum { SETTLE_MS = 20, HANDOVER_MS = 300, REFRESH_MS = 1000, SPECULATION_LIMIT = 64 };

typedef struct {
    Request request;
    Map inputs;    /* by "WATCH-NUMBER/NAME" */
    bool is_stale; /* an input has changed since its last speculative link began */
} KnownLink;

typedef struct {
    pid_t pid;
    char *link;        /* its directory and arguments */
    int64_t end_at_ns; /* 0 until it has a successor */
} SpeculativeLink;

typedef struct {
    Client *client;
    const char *directory;
    int inotify;
    Arena *arena; /* of the current list of links */
    VEC(KnownLink) links;
    SpeculativeLink speculations[SPECULATION_LIMIT];
} Watcher;

static void watch_inputs(Watcher *watcher, KnownLink *link, const Strings *inputs)
{
    Arena *arena = watcher->arena;
    Map directories = { .arena = arena };
    vec_each (input, inputs) {
        const char *path = path_join(arena, link->request.cwd, *input),
                   *directory = path_directory(arena, path);
        const char *number = map_get(&directories, directory);
        if (!number) {
            /* Only these events, so that a file is never seen half written. */
            int watch =
                inotify_add_watch(watcher->inotify, directory, IN_CLOSE_WRITE | IN_MOVED_TO);
            number = text_format(arena, "%d", watch);
            map_put(&directories, directory, (void *)number);
        }
        map_put(&link->inputs, path_join(arena, number, path_base(path)), link);
    }
}

/* Asks the daemon for the links again. Only the first time does a failure count. */
static bool refresh(Watcher *watcher, Error *err)
{
    bool is_first = !watcher->arena;
    Client asker = *watcher->client;
    asker.arena = arena_create();
    Strings args = strings_of(asker.arena, watcher->directory);
    Request request = request_create(&asker, "links", &args);
    /* A running watcher must not replace the daemon of a newer client. */
    request.is_speculative = !is_first;
    Answer answer;
    daemon_ask(&asker, &request, is_first ? START_IF_NEEDED : ONLY_IF_RUNNING, &answer);
    if (answer.outcome != OUTCOME_DONE || answer.status) {
        arena_destroy(asker.arena);
        *err = answer.err;
        return !is_first;
    }
    arena_destroy(watcher->arena);
    watcher->arena = asker.arena;
    memset(&watcher->links, 0, sizeof watcher->links);
    vec_each (known, &answer.links) {
        KnownLink link = { .request = *known->request, .inputs.arena = watcher->arena };
        watch_inputs(watcher, &link, &protobuf_strings(known, watched));
        vec_push(watcher->arena, &watcher->links, link);
    }
    return true;
}

static void read_events(Watcher *watcher)
{
    alignas(struct inotify_event) char events[16384];
    LOCAL_ARENA(arena);
    for (;;) {
        ssize_t size = read(watcher->inotify, events, sizeof events);
        if (size <= 0)
            return;
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *event = (const void *)(events + at);
            const char *name =
                text_format(arena, "%d/%s", event->wd, event->len ? event->name : "");
            vec_each (link, &watcher->links)
                if ((event->mask & IN_Q_OVERFLOW) || map_get(&link->inputs, name))
                    link->is_stale = true;
            at += (ssize_t)(sizeof *event + event->len);
        }
    }
}

static void start_speculation(Watcher *watcher, KnownLink *link)
{
    const char *args = strings_join(watcher->arena, &protobuf_strings(&link->request, args), "\n");
    const char *name = text_format(watcher->arena, "%s\n%s", link->request.cwd, args);
    SpeculativeLink *unused = NULL;
    for (SpeculativeLink *other = watcher->speculations;
         other < watcher->speculations + SPECULATION_LIMIT; other++)
        if (!other->pid)
            unused = other;
        else if (!other->end_at_ns && text_equal(other->link, name))
            other->end_at_ns = monotonic_ns() + HANDOVER_MS * NS_PER_MS;
    /* Without room or a process, the link stays stale and is tried again. */
    if (!unused)
        return;
    pid_t pid = fork();
    if (pid < 0)
        return;
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        (void)signal(SIGTERM, SIG_DFL);
        speculative_link_run(watcher->client, link->request);
    }
    size_t size = strlen(name) + 1;
    *unused = (SpeculativeLink){ .pid = pid, .link = must_calloc(size, 1) };
    memcpy(unused->link, name, size);
    link->is_stale = false;
}

/* Returns whether any is still running. */
static bool tend_speculations(Watcher *watcher)
{
    bool any = false;
    for (SpeculativeLink *speculation = watcher->speculations;
         speculation < watcher->speculations + SPECULATION_LIMIT; speculation++) {
        if (speculation->pid && waitpid(speculation->pid, NULL, WNOHANG) != 0) {
            free(speculation->link);
            *speculation = (SpeculativeLink){ 0 };
        }
        if (speculation->pid && ms_until(speculation->end_at_ns) == 0)
            kill(speculation->pid, SIGTERM);
        any |= speculation->pid != 0;
    }
    return any;
}

static bool begin(Watcher *watcher, const Strings *args, Error *err)
{
    if (args->count != 1)
        return fail(err, ERR_INPUT, "usage: syclink watch BUILD_DIR");
    watcher->inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (watcher->inotify >= 0)
        watcher->directory = path_real(watcher->client->arena, args->items[0]);
    if (!watcher->directory)
        return fail_errno(err, ERR_INPUT, "cannot watch %s", args->items[0]);
    return refresh(watcher, err);
}

int command_watch(Client *client, const Strings *args)
{
    Watcher watcher = { .client = client };
    Error err;
    if (!begin(&watcher, args, &err))
        return client_fail(&err);
    printf("Watching %zu link%s in %s, and any that are made there from now on\n",
           watcher.links.count, watcher.links.count == 1 ? "" : "s", watcher.directory);
    fflush(stdout);
    for (int64_t refresh_at = monotonic_ns() + REFRESH_MS * NS_PER_MS;;) {
        struct pollfd changes = { watcher.inotify, POLLIN, 0 };
        bool is_speculating = tend_speculations(&watcher);
        int timeout_ms = is_speculating ? HANDOVER_MS / 3 : ms_until(refresh_at);
        if (poll(&changes, 1, timeout_ms) > 0)
            usleep(SETTLE_MS * 1000);
        if (ms_until(refresh_at) == 0) {
            refresh(&watcher, &err);
            refresh_at = monotonic_ns() + REFRESH_MS * NS_PER_MS;
        }
        read_events(&watcher);
        vec_each (link, &watcher.links)
            if (link->is_stale)
                start_speculation(&watcher, link);
    }
}
