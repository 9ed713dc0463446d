/* syclink: the thin client, and under other names its shims. */
#include "base/config_file.h"
#include "base/files.h"
#include "client/commands.h"
#include "client/hook/exec_hook.h"
#include "client/jobserver.h"
#include "client/launcher.h"
#include "client/speculative_link.h"
#include "client/speculative_start.h"
#include "client/watch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    const char *name;
    int (*run)(Client *client, const Strings *args);
    const char *arguments, *help;
} Command;

/* clang-format off */
static const Command commands[] = {
    { "explain", command_explain, "[OUTPUT] [--json] [--trace FILE]",
      "Show why a link hit or missed, and what would help" },
    { "stats", command_stats, "[--json|--prometheus] [--zero]", "Show the hit rate, the time saved and the counters" },
    { "doctor", command_doctor, "", "Check the socket, store, tools and settings" },

    { "link", command_link, "ARGS", "Link device code; `syclink link --help` lists the options" },
    { "inspect", command_inspect, "FILE [--extract DIR] [--json]", "Show the images and kernels in a file" },
    { "compare", command_compare, "FILE FILE [--json]", "Say whether both hold the same kernels and properties" },
    { "watch", command_watch, "BUILD_DIR", "Do device work as objects change, ahead of the link" },
    { "config", command_config, "[KEY [VALUE]]", "Show the settings, or save one" },
    { "status", command_status, "[--json] [--follow]", "Show what the daemon is doing; fails if none runs" },
    { "start", command_start, "", "Start the daemon, as any link does" },
    { "stop", command_stop, "", "Let the daemon finish its work, and wait for its exit" },
    { "flush", command_flush, "[--strict]", "Wait for the uploads; --strict fails if any were lost" },
    { "clean", command_clean, "", "Empty the store" },
    { "verify", command_verify, "", "Check the whole store, and remove what is damaged" },
};

/* So many of the first commands are all that most people need. */
enum { EVERYDAY_COMMANDS = 3 };

static const Command launcher = { "COMPILER", command_launch, "ARGS",
    "Run DPC++ or a wrapper around it, with its device link cached" };

static const Command shims[] = {
    { "clang-sycl-linker", command_link_for_clang, NULL, NULL },
    { "ocloc", command_shim, NULL, NULL },
    { "opencl-aot", command_shim, NULL, NULL },
};
/* clang-format on */

static void print_command(FILE *to, Arena *arena, const Command *command)
{
    fprintf(to, "  %-41s %s\n", text_format(arena, "%s %s", command->name, command->arguments),
            command->help);
}

static void print_help(FILE *to, Arena *arena)
{
    fputs(
        "Usage: syclink COMMAND [ARGS]\n\n"
        "A caching link server for SYCL device code. The daemon starts on first use.\n"
        "Link with `syclink icpx -fsycl ...`, or give CMake -DCMAKE_CXX_LINKER_LAUNCHER=syclink.\n"
        "For the quickest edits, also set SYCLINK_MODE=native.\n\n",
        to);
    print_command(to, arena, &launcher);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (i == EVERYDAY_COMMANDS)
            fputs("\nOther commands:\n", to);
        print_command(to, arena, &commands[i]);
    }
    fprintf(to,
            "\nFor builds whose commands cannot change, put one of these directories first:\n"
            "  %s on PATH, for DPC++\n  %s on COMPILER_PATH, for upstream clang\n\nSettings:\n",
            installed_path(arena, "libexec/syclink/compilers"),
            installed_path(arena, "libexec/syclink/shims"));
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        const SettingRow *row = &setting_rows[id];
        fprintf(to, "  %-31s %s%s\n", setting_variable(arena, id), row->help,
                *row->default_text ? text_format(arena, " (default %s)", row->default_text) : "");
    }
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
        return printed < 0 ? 1 : 0;
    }
    Error err;
    if (command->run != command_config && !config_load(&client->settings, client->arena, &err))
        return client_fail(&err);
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
    if (*first != '-')
        return run(&client, &launcher, &args);
    fprintf(stderr, "syclink: error: unknown option '%s'; see syclink --help\n", first);
    return 1;
}
