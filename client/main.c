/* syclink: the thin client, and under other names its shims. Each command takes the arguments after
 * its name, prints its own errors, and returns the exit status. */
#include "base/config_file.h"
#include "base/files.h"
#include "base/map.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "client/calling_clang.h"
#include "client/daemon.h"
#include "client/doctor.h"
#include "client/hook/exec_hook.h"
#include "client/jobserver.h"
#include "client/launcher.h"
#include "client/speculation.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *shown_value(const Client *client, SettingId id)
{
    Locations locations;
    Error ignored;
    if ((id == SETTING_DIR || id == SETTING_SOCKET)
        && locations_find(&client->settings, client->arena, &locations, &ignored))
        return id == SETTING_DIR ? locations.root : locations.socket;
    return setting_shown(&client->settings, id, client->arena);
}

static void print_all(const Client *client)
{
    const char *path = config_path(client->arena);
    printf("# Config file: %s\n", path ? path : "none");
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        printf("\n# %s\n# %s; from %s\n%s = %s\n", setting_rows[id].help,
               setting_variable(client->arena, id), client->settings.of[id].origin,
               setting_rows[id].key, shown_value(client, id));
}

static bool update(Client *client, SettingId id, const char *value, Error *err)
{
    const char *path = config_path(client->arena);
    if (!path)
        return fail(err, ERR_INPUT, "no place for a config file; set SYCLINK_CONFIG or HOME");
    if (*value && !settings_set(&client->settings, id, value, "syclink config", err))
        return false;
    if (!config_update(path, id, value, client->arena, err))
        return false;
    if (setting_rows[id].scope == SCOPE_DAEMON)
        puts("The daemon reads this when it next starts; `syclink stop` ends the current one.");
    return true;
}

static bool configure(Client *client, const Strings *args, Error *err)
{
    /* Setting a key must work even when the file holds a bad value for it. */
    bool is_update = args->count == 2;
    bool is_loaded = config_load(&client->settings, client->arena, err);
    if (!is_loaded && !is_update)
        return false;
    if (!args->count) {
        print_all(client);
        return true;
    }
    SettingId id = setting_find(args->items[0]);
    if (id == SETTING_COUNT)
        return fail(err, ERR_INPUT, "unknown setting '%s'; `syclink config` lists them",
                    args->items[0]);
    if (args->count > 2)
        return fail(err, ERR_INPUT, "usage: syclink config [KEY [VALUE]]");
    if (is_update)
        return update(client, id, args->items[1], err);
    return puts(shown_value(client, id)) >= 0;
}

/* Loads the settings itself, so that a bad value can be replaced. Returns the exit status. */
static int command_config(Client *client, const Strings *args)
{
    Error err = { .status = 1 };
    if (!configure(client, args, &err))
        return client_fail(&err);
    return 0;
}

static bool only_asks_for_text(const Strings *args)
{
    static const char *const flags[] = { "--help*", "-help*", "-h", "--version", "-version", NULL };
    return args->count == 0 || (args->count == 1 && text_matches_any(args->items[0], flags));
}

/* Without a usable daemon, a private one does the link, uncached. */
static int command_link(Client *client, const Strings *args)
{
    enum { FIRST_CLANG_WITH_CONTAINER_V2 = 23 };
    Answer answer;
    Strings expanded;
    if (!response_files_expand(client->arena, args, &expanded, &answer.err))
        return client_fail(&answer.err);
    bool links = !only_asks_for_text(&expanded);
    /* The shim writes the container that the calling clang reads, unless told otherwise. */
    if (links && text_equal(client->command, "clang-sycl-linker")
        && calling_clang_major(client->arena, &expanded) >= FIRST_CLANG_WITH_CONTAINER_V2) {
        Strings given = expanded;
        expanded = strings_of(client->arena, "--output-format=container-v2");
        strings_append(client->arena, &expanded, &given);
    }
    Request request = request_create(client, "link", &expanded);
    if (links && !client->settings.of[SETTING_DISABLE].number
        && daemon_link(client, &request, &answer))
        return answer.status;
    return daemon_ask_once(client, &request);
}

static int ask_private_daemon(Client *client, const Strings *args)
{
    Request request = request_create(client, client->command, args);
    return daemon_ask_once(client, &request);
}

static int exit_status_of(const Answer *answer)
{
    return answer->outcome == OUTCOME_DONE ? answer->status : client_fail(&answer->err);
}

static int ask_daemon(Client *client, const Strings *args)
{
    Request request = request_create(client, client->command, args);
    Answer answer;
    daemon_ask(client, &request, &answer);
    return exit_status_of(&answer);
}

enum { NOT_RUNNING = -1 };

/* Asks the first daemon of the store that runs. Returns the exit status, or NOT_RUNNING. */
static int ask_any(Client *client, const Strings *args)
{
    Request request = request_create(client, client->command, args);
    Answer answer;
    return daemon_ask_any(client, &request, &answer) ? exit_status_of(&answer) : NOT_RUNNING;
}

/* Asks every daemon of the store. Returns the highest exit status, or NOT_RUNNING. */
static int ask_each(Client *client, const Strings *args)
{
    Request request = request_create(client, client->command, args);
    Strings sockets = daemon_sockets(client, ALL_DAEMONS);
    int highest = NOT_RUNNING;
    vec_each (socket, &sockets) {
        Answer answer;
        if (!daemon_ask_at(client, *socket, &request, &answer))
            continue;
        int status = exit_status_of(&answer);
        if (status > highest)
            highest = status;
    }
    return highest;
}

/* This and `stop` succeed at once if no daemon runs. */
static int command_flush(Client *client, const Strings *args)
{
    /* Where no daemon runs to refuse it, a misspelt flag would pass for success. */
    vec_each (arg, args)
        if (!text_equal(*arg, "--strict"))
            return client_error("'flush' takes no '%s'; see syclink --help", *arg);
    int status = ask_each(client, args);
    return status == NOT_RUNNING ? 0 : status;
}

static int command_stop(Client *client, const Strings *args)
{
    /* First, so that lost uploads are reported, and other links are served meanwhile. */
    Request flush = request_create(client, "flush", &(Strings){ 0 });
    Answer ignored;
    Strings sockets = daemon_sockets(client, ALL_DAEMONS);
    vec_each (socket, &sockets)
        daemon_ask_at(client, *socket, &flush, &ignored);
    int status = ask_each(client, args);
    return status == NOT_RUNNING ? 0 : status;
}

/* Like fork, but the child is killed when its parent ends. */
static pid_t fork_bound(void)
{
    pid_t parent = getpid(), child = fork();
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(0);
    return child;
}

/* Has one child follow each daemon but our own, also those that start later. */
static _Noreturn void follow_others(Client *client, Request request)
{
    enum { LOOK_AGAIN_MS = 100 };
    Map followers = { .arena = client->arena };
    for (;; poll(NULL, 0, LOOK_AGAIN_MS)) {
        LOCAL_ARENA(arena);
        Client looker = *client;
        looker.arena = arena;
        Strings sockets = daemon_sockets(&looker, OTHER_CONFINEMENTS);
        vec_each (socket, &sockets) {
            pid_t *follower = map_get(&followers, *socket);
            if (!follower) {
                follower = arena_new(client->arena, pid_t);
                map_put(&followers, text_copy(client->arena, *socket), follower);
            }
            if (*follower > 0 && waitpid(*follower, NULL, WNOHANG) == 0)
                continue;
            *follower = fork_bound();
            if (*follower == 0) {
                daemon_ask_at(client, *socket, &request, &(Answer){ 0 });
                _exit(0);
            }
        }
    }
}

/* Fails if no daemon runs, unless --follow is given, which starts one. */
static int command_status(Client *client, const Strings *args)
{
    if (strings_contain(args, "--follow")) {
        if (fork_bound() == 0)
            follow_others(client, request_create(client, "status", args));
        return ask_daemon(client, args);
    }
    /* A script expects one object. */
    bool as_json = strings_contain(args, "--json");
    int status = as_json ? ask_any(client, args) : ask_each(client, args);
    if (status != NOT_RUNNING)
        return status;
    puts(as_json ? "{\"running\": false}" : "syclinkd is not running");
    return 1;
}

typedef struct {
    const char *name;
    int (*run)(Client *client, const Strings *args);
    const char *arguments, *help;
} Command;

/* clang-format off */
static const Command commands[] = {
    { "explain", ask_daemon, "[OUTPUT] [--json] [--trace FILE]",
      "Show where the last build's time went, why, and what would help" },
    { "stats", ask_daemon, "[--json|--prometheus] [--zero]", "Show the hit rate, the time saved and the counters" },
    { "doctor", command_doctor, "", "Check the socket, store, tools and settings" },

    { "link", command_link, "ARGS", "Link device code; `syclink link --help` lists the options" },
    { "inspect", ask_private_daemon, "FILE [--extract DIR] [--json]", "Show a file's images and kernels, and the mode that made it" },
    { "compare", ask_private_daemon, "FILE FILE [--json]", "Say whether both hold the same kernels, by name and properties" },
    { "watch", command_watch, "BUILD_DIR", "Do device work as objects change, ahead of the link" },
    { "config", command_config, "[KEY [VALUE]]", "Show the settings, or save one" },
    { "status", command_status, "[--json] [--follow]", "Show what the daemon is doing; fails if none runs" },
    { "start", ask_daemon, "", "Start the daemon, as any link does" },
    { "stop", command_stop, "", "Let the daemon finish its work, and wait for its exit" },
    { "flush", command_flush, "[--strict]", "Wait for the uploads; --strict fails if any were lost" },
    { "clean", ask_daemon, "", "Empty the store" },
    { "verify", ask_daemon, "", "Check the whole store, and remove what is damaged" },
};

/* So many of the first commands are all that most people need. */
enum { EVERYDAY_COMMANDS = 3 };

static const Command launcher = { "PROGRAM", command_launch, "[ARGS]",
    "Run a build, a compiler or a wrapper, with its SYCL compiles and links served" };

static const SettingId everyday_settings[] = { SETTING_MODE, SETTING_DIR, SETTING_MAX_SIZE, SETTING_REMOTE, SETTING_DISABLE };

static const Command shims[] = {
    { "clang-sycl-linker", command_link, NULL, NULL },
    { "ocloc", command_shim, NULL, NULL },
    { "opencl-aot", command_shim, NULL, NULL },
};
/* clang-format on */

static void print_command(FILE *to, Arena *arena, const Command *command)
{
    fprintf(to, "  %-41s  %s\n", text_format(arena, "%s %s", command->name, command->arguments),
            command->help);
}

static void print_setting(FILE *to, Arena *arena, SettingId id)
{
    const SettingRow *row = &setting_rows[id];
    Strings notes = { 0 };
    if (*row->default_text)
        vec_push(arena, &notes, text_format(arena, "default %s", row->default_text));
    if (row->scope == SCOPE_DAEMON)
        vec_push(arena, &notes, "read when the daemon starts");
    fprintf(to, "  %-31s %s%s\n", setting_variable(arena, id), row->help,
            notes.count ? text_format(arena, " (%s)", strings_join(arena, &notes, "; ")) : "");
}

static void print_help(FILE *to, Arena *arena)
{
    fputs(
        "Usage: syclink COMMAND [ARGS]\n\n"
        "A caching compile and link server for SYCL. Put it in front of your build, as in\n"
        "`syclink make` or `syclink cmake --build build`. Set SYCLINK_MODE=incremental while you\n"
        "edit, and leave it at exact for releases.\n\n",
        to);
    print_command(to, arena, &launcher);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (i == EVERYDAY_COMMANDS)
            fputs("\nOther commands:\n", to);
        print_command(to, arena, &commands[i]);
    }
    fputs("\nSettings, of which `syclink config --help` has more:\n", to);
    for (size_t i = 0; i < COUNT_OF(everyday_settings); i++)
        print_setting(to, arena, everyday_settings[i]);
}

/* The command that a slip of the keyboard was meant for, or NULL. `stat` is a program too. */
static const char *command_meant_by(Arena *arena, const Strings *words)
{
    Strings names = { 0 }, args = strings_tail(words, 1);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        vec_push(arena, &names, commands[i].name);
    const char *name = words->items[0], *meant = text_nearest(arena, name, &names);
    if (!meant || strchr(name, '/'))
        return NULL;
    bool has_operand = false;
    vec_each (arg, &args)
        has_operand |= **arg != '-';
    bool is_cut_short = text_starts_with(meant, name) && !has_operand;
    return is_cut_short || !program_find(arena, name, getenv("PATH"), ".") ? meant : NULL;
}

static const Command *find(const Command *table, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(table[i].name, name))
            return &table[i];
    return NULL;
}

static int run(Client *client, const Command *command, const Strings *args)
{
    /* The others pass --help on to what they stand for. */
    bool has_own_help = command->help && command != &launcher && command->run != command_link;
    if (has_own_help && strings_contain(args, "--help")) {
        int printed = printf("Usage: syclink %s %s\n\n%s\n", command->name, command->arguments,
                             command->help);
        if (command->run == command_config)
            puts("\nEach variable is also a key, in lower case and without its prefix:");
        for (SettingId id = 0; command->run == command_config && id < SETTING_COUNT; id++)
            print_setting(stdout, client->arena, id);
        return printed < 0 ? 1 : 0;
    }
    Error err;
    if (command->run != command_config && !config_load(&client->settings, client->arena, &err))
        return client_fail(&err);
    client->command = command->name;
    return command->run(client, args);
}

/* With one of these closed, the socket would take its number and get our messages. */
static void open_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    fd_close(&fd);
}

int main(int argc, char **argv)
{
    static Client client;
    client.arena = arena_create();
    open_standard_descriptors();
    jobserver_find();
    (void)signal(SIGCHLD, SIG_DFL);
    Strings all = { (const char **)argv, (size_t)argc, 0 }, args = strings_tail(&all, 1);
    const Command *command = argc ? find(shims, COUNT_OF(shims), path_base(argv[0])) : NULL;
    if (command)
        return run(&client, command, command->run == command_shim ? &all : &args);

    if (argc && is_driver_name(path_base(argv[0])))
        return run(&client, &launcher, &all);

    const char *first = argc > 1 ? argv[1] : "";
    if (text_equal(first, INTERCEPTED_FLAG) && argc > 2) {
        args = strings_tail(&all, 2);
        client.is_intercepted = true;
        if (getenv(CALL_SOCKET_VARIABLE))
            return command_tool_call(&client, &args);
        if (getenv(AOT_VARIABLE))
            return run(&client, &(Command){ .run = command_intercepted_aot }, &args);
        return run(&client, &launcher, &args);
    }
    if (text_equal(first, SPECULATE_FLAG))
        return run(&client, &(Command){ .run = command_speculate }, &args);
    command = find(commands, COUNT_OF(commands), first);
    if (command) {
        args = strings_tail(&all, 2);
        return run(&client, command, &args);
    }
    if (text_equal(first, "--version")) {
        int printed = printf("syclink %s\n", syclink_version);
        return printed < 0 ? 1 : 0;
    }
    if (text_equal(first, "--help") || text_equal(first, "-h") || text_equal(first, "help")) {
        print_help(stdout, client.arena);
        return 0;
    }
    if (!*first) {
        print_help(stderr, client.arena);
        return 1;
    }
    if (*first == '-')
        return client_error("unknown option '%s'; see syclink --help", first);
    const char *meant = command_meant_by(client.arena, &args);
    if (meant)
        return client_error("'%s' is no command of syclink; did you mean '%s'?", first, meant);
    return run(&client, &launcher, &args);
}
