#include "client/speculation.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/map.h"
#include "client/daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The daemon knows a link's environment only if it has served that link itself. */
static void use_own_environment(Client *client, Request *request)
{
    Strings env = environment_of_process(client->arena);
    Strings settings = settings_export(&client->settings, SCOPE_REQUEST, client->arena);
    strings_append(client->arena, &settings, &protobuf_strings(request, settings));
    protobuf_set_strings(request, env, env);
    protobuf_set_strings(request, settings, settings);
}

/* In the link's own directory and environment, and in silence: the real link will say it all. */
static _Noreturn void speculative_link_run(Client *client, Request request)
{
    Locations locations;
    Answer answer;
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0 || !locations_find(&client->settings, client->arena, &locations, &answer.err)
        || chdir(request.cwd) != 0)
        _exit(1);
    client->settings.of[SETTING_DIR].text = locations.root;
    client->settings.of[SETTING_SOCKET].text = locations.socket;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    if (!request.n_env)
        use_own_environment(client, &request);
    protobuf_add_string(client->arena, &request, env, "SYCLINK_DISABLE=1");
    environ = (char **)request.env;
    request.build_id = syclink_build_id;
    request.is_speculative = client->is_speculative = true;
    client->original = protobuf_strings(&request, args);
    daemon_ask(client, &request, &answer);
    _exit(answer.outcome != OUTCOME_DONE || answer.status);
}

/* The kernel sends SIGIO for the first event, and that signal ends a process. */
static void end_when_changed(const char *path)
{
    int changes = inotify_init1(IN_CLOEXEC);
    fcntl(changes, F_SETOWN, getpid());
    fcntl(changes, F_SETFL, O_ASYNC);
    inotify_add_watch(changes, path, IN_MODIFY | IN_DELETE_SELF | IN_MOVE_SELF);
}

int command_speculate(Client *client, const Strings *args)
{
    (void)args;
    Bytes packed;
    const Speculation *link = NULL;
    if (!isatty(STDIN_FILENO)
        && fd_read_all(STDIN_FILENO, client->arena, FRAME_MAX_PAYLOAD, &packed))
        link = protobuf_unpack(client->arena, &speculation__descriptor, packed);
    if (!link || !link->request)
        return client_error("only syclink itself gives %s", SPECULATE_FLAG);
    for (size_t i = 0; i < link->n_watched; i++)
        end_when_changed(link->watched[i]);
    link->request->replacement = text_format(client->arena, "/proc/self/fd/%d", REPLACEMENT_FD);
    speculative_link_run(client, *link->request);
}

/* `syclink watch`: when an input of a known link is rewritten, a child process sends that link
 * again. Ending the child drops its work. */

/* A speculative link is ended only once its successor has had time to join the jobs that both
 * need. */
enum { SETTLE_MS = 20, HANDOVER_MS = 300, REFRESH_MS = 1000, SPECULATION_LIMIT = 64 };

typedef struct {
    Request request;
    const char *output;
    Map inputs;          /* their paths, by "WATCH-NUMBER/NAME" */
    const char *changed; /* an input, since its last speculative link began; or NULL */
} KnownLink;

typedef struct {
    pid_t pid;
    char *output;
    int64_t started_ns;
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
        map_put(&link->inputs, path_join(arena, number, path_base(path)), (void *)*input);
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
    Answer answer = { .outcome = OUTCOME_LOST };
    if (is_first)
        daemon_ask(&asker, &request, &answer);
    else
        daemon_ask_any(&asker, &request, &answer);
    if (answer.outcome != OUTCOME_DONE || answer.status) {
        arena_destroy(asker.arena);
        *err = answer.err;
        return !is_first;
    }
    arena_destroy(watcher->arena);
    watcher->arena = asker.arena;
    memset(&watcher->links, 0, sizeof watcher->links);
    vec_each (known, &answer.links) {
        KnownLink link = { .request = *known->request,
                           .output = known->output,
                           .inputs.arena = watcher->arena };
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
                if (event->mask & IN_Q_OVERFLOW)
                    link->changed = "some input";
                else if (map_get(&link->inputs, name))
                    link->changed = map_get(&link->inputs, name);
            at += (ssize_t)(sizeof *event + event->len);
        }
    }
}

static void start_speculation(Watcher *watcher, KnownLink *link)
{
    SpeculativeLink *unused = NULL;
    for (SpeculativeLink *other = watcher->speculations;
         other < watcher->speculations + SPECULATION_LIMIT; other++)
        if (!other->pid)
            unused = other;
        else if (!other->end_at_ns && text_equal(other->output, link->output))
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
    size_t size = strlen(link->output) + 1;
    free(unused->output);
    *unused = (SpeculativeLink){ .pid = pid,
                                 .output = memcpy(must_calloc(size, 1), link->output, size),
                                 .started_ns = monotonic_ns() };
    printf("%s: %s has changed, so its device work starts\n", link->output, link->changed);
    link->changed = NULL;
}

/* One that has a successor has nothing to tell. */
static void print_end(const SpeculativeLink *speculation, int wait_status)
{
    if (speculation->end_at_ns)
        return;
    if (wait_status == 0)
        printf("%s: ready for its link, after %.1f s\n", speculation->output,
               (double)(monotonic_ns() - speculation->started_ns) / NS_PER_SECOND);
    else
        printf("%s: left to its link, which will say why\n", speculation->output);
}

/* Returns whether any is still running. */
static bool tend_speculations(Watcher *watcher)
{
    bool any = false;
    for (SpeculativeLink *speculation = watcher->speculations;
         speculation < watcher->speculations + SPECULATION_LIMIT; speculation++) {
        int wait_status = 1;
        if (speculation->pid && waitpid(speculation->pid, &wait_status, WNOHANG) != 0) {
            print_end(speculation, wait_status);
            speculation->pid = 0;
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
    for (int64_t refresh_at = monotonic_ns() + REFRESH_MS * NS_PER_MS;;) {
        struct pollfd changes = { watcher.inotify, POLLIN, 0 };
        bool is_speculating = tend_speculations(&watcher);
        fflush(stdout);
        int timeout_ms = is_speculating ? HANDOVER_MS / 3 : ms_until(refresh_at);
        if (poll(&changes, 1, timeout_ms) > 0)
            usleep(SETTLE_MS * 1000);
        if (ms_until(refresh_at) == 0) {
            refresh(&watcher, &err);
            refresh_at = monotonic_ns() + REFRESH_MS * NS_PER_MS;
        }
        read_events(&watcher);
        vec_each (link, &watcher.links)
            if (link->changed)
                start_speculation(&watcher, link);
    }
}
