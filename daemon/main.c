/* syclinkd: the link server. */
#include "base/config_file.h"
#include "base/files.h"
#include "daemon/cluster/node.h"
#include "daemon/request/log.h"
#include "daemon/server/server.h"
#include "daemon/server/startup.h"
#include "daemon/server/systemd.h"
#include "proto/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "Usage: syclinkd [--shared | --once | --detach | --node]\n\n"
    "The syclink server. The client starts it when needed; run by hand, it stays in the\n"
    "foreground until it gets SIGTERM or `syclink stop`. `syclink config` lists its settings.\n\n"
    "  --shared   Serve every member of a group; see the settings `group` and `toolchains`\n"
    "  --once     Serve the one connection on standard input, with no socket and no store\n"
    "  --detach   Go to the background once ready, log into the store, and exit when idle\n"
    "  --node     Run the one AOT job on standard input, for another machine's `executor`\n"
    "  --version  Print the version\n";

enum { DESCRIPTORS_AT_START = 1024 };

static void prepare_process(void)
{
    umask(077);
    static const int ignored[] = { SIGPIPE, SIGIO, SIGXFSZ, SIGHUP };
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        (void)signal(ignored[i], SIG_IGN);
    (void)signal(SIGCHLD, SIG_DFL);
    mallopt(M_ARENA_MAX, 2);
    /* Each request would otherwise fault its pages in afresh. An idle daemon gives them back. */
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    /* The soft limit is low only for the sake of programs that use select(). */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
    /* Growing the descriptor table stalls a process with threads for milliseconds. */
    AUTO_CLOSE int high __attribute__((unused)) =
        fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, DESCRIPTORS_AT_START - 1);
}

/* Our starter reads standard error to its end: silence means that we are ready. */
static void leave_starter(const Locations *locations)
{
    LOCAL_ARENA(arena);
    const char *path = path_join(arena, locations->store, DAEMON_LOG_FILE);
    AUTO_CLOSE int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    dup2(log >= 0 ? log : STDOUT_FILENO, STDERR_FILENO);
}

/* The end of a job kills its daemon, and nothing else would remove that socket. The client that
 * starts us holds the start-lock, so no other daemon is taking one of these paths. */
static void remove_dead_sockets(const char *main_socket)
{
    LOCAL_ARENA(arena);
    Strings paths = sockets_of_confinements(arena, main_socket);
    vec_push(arena, &paths, main_socket);
    vec_each (path, &paths) {
        AUTO_CLOSE int other = socket_connect(*path);
        struct stat status;
        if (other < 0 && errno == ECONNREFUSED && lstat(*path, &status) == 0
            && S_ISSOCK(status.st_mode))
            unlink(*path);
    }
}

static bool listen_for_clients(const Services *services, ServerOptions *options, Error *err)
{
    if (options->socket)
        remove_dead_sockets(services->locations.socket);
    else
        options->socket = services->locations.socket;
    const char *path = options->socket;
    const Policy *policy = &services->policy;
    if (!systemd_take_listener(&options->listener, err))
        return false;
    options->is_activated = options->listener >= 0;
    if (options->is_activated)
        return true;
    if (policy->admits_group && !*services->settings.of[SETTING_SOCKET].text)
        return fail(err, ERR_INPUT, "--shared needs SYCLINK_SOCKET, outside its private store");
    AUTO_CLOSE int other = socket_connect(path);
    if (other >= 0)
        return fail(err, ERR_SYSTEM, "another daemon is listening on %s", path);
    options->listener = socket_listen(path, policy->admits_group ? 0660 : 0600);
    if (options->listener < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot listen on %s", path);
    if (policy->admits_group && lchown(path, (uid_t)-1, policy->group) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot listen on %s", path);
    return true;
}

static bool serve(Services *services, bool once, bool detach, const char *socket, Error *err)
{
    ServerOptions options = { .listener = -1, .socket = socket };
    if (!once && !listen_for_clients(services, &options, err))
        return false;
    if (chdir("/") != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot enter /");
    const Setting *idle = &services->settings.of[SETTING_IDLE_TIMEOUT];
    if (detach || !text_equal(idle->origin, "default"))
        options.idle_seconds = (unsigned)idle->number;
    if (detach)
        leave_starter(&services->locations);
    else if (!once)
        log_line("listening on %s", services->locations.socket);
    server_run(services, options);
    return true;
}

static bool run(bool once, bool detach, bool shared, const char *socket, Error *err)
{
    LOCAL_ARENA(arena);
    Services services = { .policy = policy_private() };
    if (!config_load(&services.settings, arena, err))
        return false;
    if (shared && !policy_shared(&services.settings, &services.policy, err))
        return false;
    if (!services_start(&services, !once, arena, err))
        return false;
    bool ok = serve(&services, once, detach, socket, err);
    services_stop(&services);
    return ok;
}

/* A node takes no settings of its own: the job brings what it needs. */
static bool run_node(Error *err)
{
    LOCAL_ARENA(arena);
    Services services = { .policy = policy_private() };
    settings_set_defaults(&services.settings);
    if (!services_start(&services, false, arena, err))
        return false;
    bool ok = node_serve(&services, err);
    services_stop(&services);
    return ok;
}

int main(int argc, char **argv)
{
    const char *option = argc > 1 ? argv[1] : "";
    bool once = text_equal(option, "--once"), detach = text_equal(option, "--detach"),
         shared = text_equal(option, "--shared"), node = text_equal(option, "--node");
    if (text_equal(option, "--help") || text_equal(option, "-h"))
        return fputs(usage, stdout) < 0;
    if (text_equal(option, "--version"))
        return printf("syclinkd %s\n", syclink_version) < 0;
    /* A client adds the socket of its confinement. */
    const char *socket = detach && argc == 3 && *argv[2] == '/' ? argv[2] : NULL;
    if ((argc > 2 && !socket) || (argc == 2 && !once && !detach && !shared && !node)) {
        log_line("error: unknown argument '%s'; see syclinkd --help", argv[argc - 1]);
        return 1;
    }
    if (detach) {
        pid_t child = fork();
        if (child != 0)
            _exit(child < 0);
        setsid();
    }
    prepare_process();
    Error err;
    if (node ? run_node(&err) : run(once, detach, shared, socket, &err))
        return 0;
    log_line("error: %s", err.message);
    return 1;
}
