#include "client/daemon.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "client/confinement.h"
#include "proto/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { START_PATIENCE_SECONDS = 10, ATTEMPTS = 5 };

/* From /etc/passwd alone, since a static program cannot use other name services. */
static bool is_user(const char *name_or_number, uid_t user)
{
    char *end;
    if (strtoul(name_or_number, &end, 10) == user && end != name_or_number && !*end)
        return true;
    FILE *users = fopen("/etc/passwd", "re");
    if (!users)
        return false;
    bool found = false;
    for (const struct passwd *entry = fgetpwent(users); entry; entry = fgetpwent(users))
        if (entry->pw_uid == user && text_equal(entry->pw_name, name_or_number))
            found = true;
    fclose(users);
    return found;
}

/* The daemon has us read files and run commands, so it must be one that we trust. */
static bool is_trusted(const Settings *settings, uid_t owner)
{
    if (owner == geteuid())
        return true;
    /* Another user's daemon serves only those who name its socket. */
    if (!*settings->of[SETTING_SOCKET].text)
        return false;
    return owner == 0 || is_user(settings->of[SETTING_SOCKET_OWNER].text, owner);
}

/* Fails with ERR_NONE when no daemon listens there. */
static bool try_connect(const Client *client, const char *path, int *socket, Error *err)
{
    *socket = socket_connect(path);
    if (*socket < 0) {
        bool is_absent = errno == ENOENT || errno == ECONNREFUSED;
        return fail_errno(err, is_absent ? ERR_NONE : ERR_SYSTEM, "cannot connect to %s", path);
    }
    struct ucred peer;
    if (socket_peer(*socket, &peer) && is_trusted(&client->settings, peer.uid))
        return true;
    fd_close(socket);
    return fail(err, ERR_SYSTEM,
                "%s belongs to another user; if you trust them, set SYCLINK_SOCKET_OWNER", path);
}

/* Whether the main socket is only another name for that of some confinement. */
static bool is_of_a_confinement(Arena *arena, const char *main_socket)
{
    struct stat main, status;
    if (stat(main_socket, &main) != 0 || main.st_nlink == 1)
        return false;
    Strings paths = sockets_of_confinements(arena, main_socket);
    vec_each (path, &paths)
        if (stat(*path, &status) == 0 && status.st_ino == main.st_ino)
            return true;
    return false;
}

/* Reaches only a daemon that was started on purpose, and so serves every client. */
static bool try_daemon_for_all(const Client *client, const char *main_socket, int *socket,
                               Error *err)
{
    if (is_of_a_confinement(client->arena, main_socket))
        return fail(err, ERR_NONE, "no daemon serves every client");
    if (!try_connect(client, main_socket, socket, err))
        return false;
    /* The daemon of another confinement may have taken the path since we looked. */
    if (!is_of_a_confinement(client->arena, main_socket))
        return true;
    fd_close(socket);
    return fail(err, ERR_NONE, "no daemon serves every client");
}

/* The daemon also serves those who come later, so it gets only its own settings from us. */
static Strings daemon_environment(const Client *client, const Locations *locations)
{
    static const char *const for_debugging[] = { "ASAN_OPTIONS=*", "UBSAN_OPTIONS=*",
                                                 "TSAN_OPTIONS=*", "LSAN_OPTIONS=*", NULL };
    Arena *arena = client->arena;
    Strings env = settings_export(&client->settings, SCOPE_DAEMON, arena);
    if (locations) {
        vec_push(arena, &env, text_format(arena, "SYCLINK_DIR=%s", locations->root));
        vec_push(arena, &env, text_format(arena, "SYCLINK_SOCKET=%s", locations->socket));
    } else if (getenv("TMPDIR")) {
        vec_push(arena, &env, text_format(arena, "TMPDIR=%s", getenv("TMPDIR")));
    }
    for (char **variable = environ; *variable; variable++)
        if (text_matches_any(*variable, for_debugging))
            vec_push(arena, &env, *variable);
    return env;
}

static bool spawn_daemon(Client *client, const Locations *locations, const char *socket,
                         bool is_traced, Error *err)
{
    int ends[2];
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot start the daemon");
    AUTO_CLOSE int complaints = ends[0];
    Strings env = daemon_environment(client, locations);
    /* `strace -f` ends only when all that it traces has ended. */
    if (is_traced) {
        Strings change = strings_of(client->arena, "SYCLINK_IDLE_TIMEOUT=1");
        env = environment_with(client->arena, &env, &change);
    }
    Spawn spawn = { .argv = strings_of(client->arena, installed_path(client->arena, "bin/syclinkd"),
                                       "--detach", socket),
                    .env = &env,
                    .directory = "/",
                    .fds = { nothing, nothing, ends[1], -1 },
                    .isolated = true };
    pid_t pid;
    bool spawned = process_spawn(&spawn, &pid, err);
    close(ends[1]);
    if (!spawned)
        return false;
    process_wait(pid);
    char text[1024] = "";
    if (poll(&(struct pollfd){ complaints, POLLIN, 0 }, 1, START_PATIENCE_SECONDS * 1000) != 1)
        return fail(err, ERR_SYSTEM, "the daemon did not start in %d s", START_PATIENCE_SECONDS);
    if (read(complaints, text, sizeof text - 1) <= 0)
        return true;
    const char *cause = text_after(text, "syclinkd: error: ");
    cause = cause ? cause : text;
    return fail(err, ERR_SYSTEM, "%.*s", (int)strcspn(cause, "\n"), cause);
}

static void interrupt_wait(int number)
{
    (void)number;
}

/* Of many clients that find no daemon, one starts it while the others sleep here. The wait is
 * bounded: if two do start, the one that loses its socket leaves. */
static int wait_for_turn(Arena *arena, const Locations *locations)
{
    int lock =
        open(path_join(arena, locations->store, "start-lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct sigaction before;
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt_wait }, &before);
    alarm(START_PATIENCE_SECONDS);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    alarm(0);
    sigaction(SIGALRM, &before, NULL);
    return lock;
}

/* Connects to the daemon that serves this client, which it starts if there is none. */
static bool reach(Client *client, int *socket, Error *err)
{
    Locations locations;
    if (!locations_find(&client->settings, client->arena, &locations, err))
        return false;
    if (try_daemon_for_all(client, locations.socket, socket, err))
        return true;
    if (err->kind != ERR_NONE)
        return false;
    Confinement confinement = confinement_of_process();
    const char *own = socket_of_confinement(client->arena, locations.socket, confinement.id);
    if (try_connect(client, own, socket, err))
        return true;
    if (err->kind != ERR_NONE || !locations_prepare(&locations, err))
        return false;
    AUTO_CLOSE int turn __attribute__((unused)) = wait_for_turn(client->arena, &locations);
    if (try_connect(client, own, socket, err))
        return true;
    if (!spawn_daemon(client, &locations, own, confinement.is_traced, err))
        return false;
    return try_connect(client, own, socket, err);
}

Strings daemon_sockets(Client *client, DaemonChoice choice)
{
    Arena *arena = client->arena;
    Locations locations;
    Error ignored;
    Strings paths = { 0 };
    if (!locations_find(&client->settings, arena, &locations, &ignored))
        return paths;
    const char *own = socket_of_confinement(arena, locations.socket, confinement_of_process().id);
    if (choice == ALL_DAEMONS && !is_of_a_confinement(arena, locations.socket))
        vec_push(arena, &paths, locations.socket);
    if (choice == ALL_DAEMONS)
        vec_push(arena, &paths, own);
    Strings all = sockets_of_confinements(arena, locations.socket);
    vec_each (path, &all)
        if (!text_equal(*path, own))
            vec_push(arena, &paths, *path);
    return paths;
}

bool daemon_ask_at(Client *client, const char *path, const Request *request, Answer *answer)
{
    *answer = (Answer){ .outcome = OUTCOME_LOST };
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        AUTO_CLOSE int socket = -1;
        bool is_connected = path ? try_connect(client, path, &socket, &answer->err)
                                 : reach(client, &socket, &answer->err);
        if (!is_connected)
            break;
        converse(client, socket, request, answer);
        if (answer->outcome != OUTCOME_TURNED_AWAY)
            return true;
    }
    answer->outcome = OUTCOME_LOST;
    return answer->err.kind != ERR_NONE;
}

void daemon_ask(Client *client, const Request *request, Answer *answer)
{
    daemon_ask_at(client, NULL, request, answer);
}

bool daemon_ask_any(Client *client, const Request *request, Answer *answer)
{
    Strings paths = daemon_sockets(client, ALL_DAEMONS);
    vec_each (path, &paths)
        if (daemon_ask_at(client, *path, request, answer))
            return true;
    return false;
}

int daemon_ask_once(Client *client, const Request *request)
{
    Answer answer;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return client_error("cannot create a socket: %s", strerror(errno));
    Strings env = daemon_environment(client, NULL);
    Spawn spawn = { .argv = strings_of(client->arena, installed_path(client->arena, "bin/syclinkd"),
                                       "--once"),
                    .env = &env,
                    .fds = { ends[1], -1, -1, -1 },
                    .isolated = true };
    pid_t pid;
    bool spawned = process_spawn(&spawn, &pid, &answer.err);
    close(ends[1]);
    if (!spawned) {
        close(ends[0]);
        return client_fail(&answer.err);
    }
    converse(client, ends[0], request, &answer);
    close(ends[0]);
    process_wait(pid);
    if (answer.outcome != OUTCOME_DONE)
        return client_fail(&answer.err);
    return answer.status;
}

const char *daemon_store_file(Client *client, const char *name)
{
    Locations locations;
    Error ignored;
    if (!locations_find(&client->settings, client->arena, &locations, &ignored)
        || !locations_prepare(&locations, &ignored))
        return NULL;
    return path_join(client->arena, locations.store, name);
}

void daemon_count_later(Client *client, const char *counter)
{
    const char *path = daemon_store_file(client, PENDING_COUNTS_FILE);
    AUTO_CLOSE int fd = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    if (fd >= 0)
        fd_write_all(fd, bytes_of(text_format(client->arena, "%s\n", counter)));
}

bool daemon_link(Client *client, const Request *request, Answer *answer)
{
    daemon_ask(client, request, answer);
    if (answer->outcome == OUTCOME_DONE || answer->outcome == OUTCOME_PASSTHROUGH)
        return answer->outcome == OUTCOME_DONE;
    if (client->settings.of[SETTING_REQUIRE].number) {
        answer->status =
            client_error(REQUIRE_REFUSAL "%s\n  run syclink doctor", answer->err.message);
        return true;
    }
    fprintf(stderr, "syclink: warning: linking without the cache: %s\n", answer->err.message);
    if (answer->outcome == OUTCOME_LOST)
        daemon_count_later(client, "passthrough_no_daemon");
    return false;
}

int daemon_record_uncached(Client *client, const char *counter, const char *output,
                           const char *reason, int64_t started_ns)
{
    Strings args = strings_of(client->arena, counter, output, reason,
                              text_format(client->arena, "%lld", (long long)started_ns));
    Request request = request_create(client, "uncached", &args);
    Answer answer;
    return daemon_link(client, &request, &answer) ? answer.status : 0;
}
