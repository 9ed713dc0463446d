#include "client/launcher.h"

#include "base/files.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "client/daemon.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int become(const Strings *command)
{
    execvp(command->items[0], (char *const *)command->items);
    Error err;
    bool is_missing = errno == ENOENT;
    error_set_errno(&err, ERR_INPUT, "cannot run %s", command->items[0]);
    if (is_missing && !strchr(command->items[0], '/'))
        error_reword(&err, "'%s' is neither a command nor a program on PATH; see syclink --help",
                     command->items[0]);
    return client_fail(&err);
}

static int ask_or_become(Client *client, const char *name, const Strings *args)
{
    Request request = request_create(client, name, args);
    Answer answer;
    daemon_ask(client, &request, START_IF_NEEDED, &answer);
    if (answer.outcome == OUTCOME_DONE)
        return answer.status;
    if (!daemon_report_bypass(client, &answer))
        return 1;
    const char *path = getenv("PATH");
    if (answer.outcome == OUTCOME_DECLINED && answer.use_shims && path)
        setenv("PATH",
               text_format(client->arena, "%s:%s",
                           installed_path(client->arena, "libexec/syclink/aot-shims"), path),
               1);
    else
        setenv("SYCLINK_DISABLE", "1", 1);
    return become(&client->original);
}

static bool is_dpcpp_name(const char *program)
{
    const char *name = path_base(program);
    return strstr(name, "icpx") || strstr(name, "icx") || strstr(name, "dpcpp")
        || strstr(name, "clang");
}

/* Reading a pipe would take its text away from the compiler. */
static bool expand_if_safe(Arena *arena, const Strings *command, Strings *expanded)
{
    struct stat status;
    vec_each (arg, command)
        if (**arg == '@' && (stat(*arg + 1, &status) != 0 || !S_ISREG(status.st_mode)))
            return false;
    Error ignored;
    return response_files_expand(arena, command, expanded, &ignored);
}

/* NULL when the command may hold a device link. */
static const char *reason_to_pass(const Strings *command, bool is_compile)
{
    static const char *const sycl[] = { "-fsycl", "-fsycl-targets=*", "-fsycl-link*", NULL };
    static const char *const links_early[] = { "-fno-sycl-rdc", "-fno-gpu-rdc", "-fsycl-link*",
                                               NULL };
    static const char *const stops_early[] = {
        "-E", "-S", "-M", "-MM", "-fsyntax-only", "-fsycl-device-only", NULL
    };
    if (!is_dpcpp_name(command->items[0]))
        return "passthrough_other_compiler";
    bool uses_sycl =
        strings_find_match(command, sycl) || strstr(path_base(command->items[0]), "dpcpp");
    if (!uses_sycl || strings_find_match(command, stops_early)
        || (is_compile && !strings_find_match(command, links_early)))
        return "passthrough_no_device_link";
    return NULL;
}

int command_launch(Client *client, const Strings *command)
{
    Arena *arena = client->arena;
    client->original = *command;
    Strings expanded;
    bool is_readable = expand_if_safe(arena, command, &expanded);
    bool is_compile = strings_contain(is_readable ? &expanded : command, "-c");
    const char *reason =
        is_readable ? reason_to_pass(&expanded, is_compile) : "passthrough_driver_error";
    if (!client->settings.of[SETTING_DISABLE].number) {
        if (!reason)
            return ask_or_become(client, "launch", &expanded);
        daemon_count_later(client, reason);
    }
    Strings prefixed = { 0 };
    if (is_compile && reason) {
        const char *launcher = client->settings.of[SETTING_COMPILER_LAUNCHER].text;
        prefixed = words_split(arena, bytes_of(launcher));
    }
    strings_append(arena, &prefixed, command);
    return become(&prefixed);
}

int command_shim(Client *client, const Strings *command)
{
    Arena *arena = client->arena;
    const char *name = path_base(command->items[0]), *path = getenv("PATH");
    const char *real = program_find(arena, name, path, ".");
    if (!real) {
        fprintf(stderr,
                "syclink: error: cannot find the real %s\n  sought on PATH: %s\n  add its folder "
                "after the shims\n",
                name, path ? path : "(not set)");
        return 1;
    }
    Strings rest = strings_tail(command, 1), args = strings_of(arena, name);
    client->original = strings_of(arena, real);
    strings_append(arena, &client->original, &rest);
    strings_append(arena, &args, &rest);
    if (client->settings.of[SETTING_DISABLE].number)
        return become(&client->original);
    return ask_or_become(client, "shim", &args);
}
