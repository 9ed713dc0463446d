/* syclinkd: the link server. */
#include "base/config_file.h"
#include "base/files.h"
#include "daemon/farm/node.h"
#include "daemon/request/log.h"
#include "daemon/server/restrictions.h"
#include "daemon/server/server.h"
#include "daemon/server/startup.h"
#include "daemon/server/systemd.h"
#include "proto/socket.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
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
    restrictions_raise_limit(RLIMIT_NOFILE);
    /* Growing the descriptor table stalls a process with threads for milliseconds. */
    AUTO_CLOSE int high __attribute__((unused)) =
        fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, DESCRIPTORS_AT_START - 1);
}

/* Our starter reads standard error to its end: silence means that we are ready. */
static void leave_starter(const Locations *locations, Arena *arena)
{
    const char *path = path_join(arena, locations->store, DAEMON_LOG_FILE);
    AUTO_CLOSE int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    dup2(log >= 0 ? log : STDOUT_FILENO, STDERR_FILENO);
}

static bool listen_for_clients(const Services *services, ServerOptions *options, Error *err)
{
    const char *path = services->locations.socket;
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

static bool prepare_to_serve(Services *services, bool once, bool shared, ServerOptions *options,
                             Arena *arena, Error *err)
{
    if (!config_load(&services->settings, arena, err))
        return false;
    if (shared && !policy_shared(&services->settings, &services->policy, err))
        return false;
    if (!services_start(services, !once, arena, err))
        return false;
    if (!once && !listen_for_clients(services, options, err))
        return false;
    return chdir("/") == 0 || fail_errno(err, ERR_SYSTEM, "cannot enter /");
}

static bool run(bool once, bool detach, bool shared, Error *err)
{
    LOCAL_ARENA(arena);
    Services services = { .policy = policy_private() };
    ServerOptions options = { .listener = -1, .client = once ? STDIN_FILENO : -1 };
    bool ok = prepare_to_serve(&services, once, shared, &options, arena, err);
    if (ok) {
        const Setting *idle = &services.settings.of[SETTING_IDLE_TIMEOUT];
        if (detach || !text_equal(idle->origin, "default"))
            options.idle_seconds = (unsigned)idle->number;
        /* Read once: if someone lowers our priority later, they mean it. */
        options.yields_to_freer_client = detach && restrictions_of(getpid(), &options.restrictions);
        if (detach)
            leave_starter(&services.locations, arena);
        else if (!once)
            log_line("listening on %s", services.locations.socket);
        server_run(&services, options);
    }
    services_stop(&services);
    return ok;
}

/* A node takes no settings of its own: the job brings what it needs. */
static bool run_node(Error *err)
{
    LOCAL_ARENA(arena);
    Services services = { .policy = policy_private() };
    settings_set_defaults(&services.settings);
    bool ok = services_start(&services, false, arena, err) && node_serve(&services, err);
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
    if (argc > 2 || (argc == 2 && !once && !detach && !shared && !node)) {
        log_line("error: unknown argument '%s'; see syclinkd --help", argv[argc - 1]);
        return 1;
    }
    if (detach) {
        pid_t child = fork();
        if (child != 0)
            _exit(child < 0);
        setsid();
        restrictions_shed();
    }
    prepare_process();
    Error err;
    if (node ? run_node(&err) : run(once, detach, shared, &err))
        return 0;
    log_line("error: %s", err.message);
    return 1;
}
