#include "client/launcher.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "client/daemon.h"
#include "client/hook/exec_hook.h"
#include "client/intercept.h"
#include "client/outer_ccache.h"
#include "client/wrapper.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* Set for the compiler_launcher, which may come back to us, as ccache does with CCACHE_PREFIX. */
#define HANDED_ON_VARIABLE "SYCLINK_HANDED_ON"

static int become(const Strings *command)
{
    execvp(command->items[0], (char *const *)command->items);
    if (errno == ENOENT && !strchr(command->items[0], '/'))
        return client_error("'%s' is neither a command nor a program on PATH; see syclink --help",
                            command->items[0]);
    return client_error("cannot run %s: %s", command->items[0], strerror(errno));
}

/* What the launcher cannot follow may still run an AOT compiler by its name. */
static void put_aot_shims_on_path(Arena *arena)
{
    const char *path = getenv("PATH"), *shims = installed_path(arena, "libexec/syclink/aot-shims");
    if (path)
        setenv("PATH", text_format(arena, "%s:%s", shims, path), 1);
}

static int ask_or_become(Client *client, const char *name, const Strings *args)
{
    Request request = request_create(client, name, args);
    Answer answer;
    if (daemon_link(client, &request, &answer))
        return answer.status;
    if (answer.met_wrapper)
        return wrapper_run_intercepting_aot(client->arena, &client->original);
    if (answer.outcome == OUTCOME_PASSTHROUGH && answer.use_shims)
        put_aot_shims_on_path(client->arena);
    else
        setenv("SYCLINK_DISABLE", "1", 1);
    return become(&client->original);
}

/* Under a wrapper or a compiler_launcher, the syclink that started it counts the command. */
static int pass_command_through(Client *client, const Strings *command, const char *counter)
{
    if (!intercept_is_active() && !getenv(HANDED_ON_VARIABLE))
        daemon_count_later(client, counter);
    intercept_end(client->arena);
    return become(command);
}

static const char *passthrough_counter(const Compiler *compiler)
{
    bool is_dpcpp = compiler->is_driver || is_driver_name(path_base(compiler->words.items[0]));
    return is_dpcpp ? "passthrough_no_device_link" : "passthrough_other_compiler";
}

static int intercept_beneath(Client *client, const Compiler *compiler)
{
    if (intercept_is_active())
        return become(&compiler->command);
    return wrapper_run(client, compiler, passthrough_counter(compiler));
}

static bool is_to_overlap(const Client *client, const Compiler *compiler)
{
    return client->settings.of[SETTING_COMPILES].number == COMPILES_OVERLAP
        && compiler->only_makes_objects && compiler->is_readable && compiler->may_use_sycl;
}

/* A wrapper, and a compile that also links device code or is to overlap, come back to us if the
 * compiler cache misses. */
static int hand_to_compiler_launcher(Client *client, Compiler compiler, Strings launcher)
{
    /* ccache would take its own link for the compiler. */
    if (!program_is_ccache(client->arena, compiler.path ? compiler.path : "")) {
        strings_append(client->arena, &launcher, &compiler.command);
        compiler.command = launcher;
    }
    bool is_disabled = client->settings.of[SETTING_DISABLE].number;
    bool comes_back = !compiler.is_driver || compiler.may_link || is_to_overlap(client, &compiler);
    if (!is_disabled && !comes_back && !intercept_is_active())
        daemon_count_later(client, passthrough_counter(&compiler));
    setenv(HANDED_ON_VARIABLE, "1", 1);
    if (comes_back && !is_disabled)
        return intercept_beneath(client, &compiler);
    intercept_end(client->arena);
    return become(&compiler.command);
}

static int link_with_driver(Client *client, const Compiler *compiler)
{
    if (compiler->is_readable)
        return ask_or_become(client, "launch", &compiler->words);
    const char *output = strings_last_value(&compiler->command, "-o", "a.out");
    int status = daemon_record_uncached(client, "passthrough_driver_error", output,
                                        "a response file is missing, malformed, or no plain file",
                                        wall_ns());
    return status ? status : become(&compiler->command);
}

/* A compile that the daemon does not take loses no cache, so it passes through with no warning. */
static int compile_with_driver(Client *client, const Compiler *compiler)
{
    Request request = request_create(client, "launch", &compiler->words);
    request.wants_progress = false;
    request.is_compile = true;
    Answer answer;
    daemon_ask(client, &request, &answer);
    if (answer.outcome == OUTCOME_DONE)
        return answer.status;
    if (answer.outcome == OUTCOME_LOST)
        daemon_count_later(client, passthrough_counter(compiler));
    return become(&compiler->command);
}

/* The program that is to cache this compile, or nothing. */
static Strings compiler_launcher_for(Client *client, const Compiler *compiler)
{
    const char *ccache = compiler->is_compile ? outer_ccache_resume(client, compiler) : NULL;
    if (ccache)
        return strings_of(client->arena, ccache);
    if (!compiler->is_compile || getenv(HANDED_ON_VARIABLE)
        || wrapper_is_build(client->arena, compiler))
        return (Strings){ 0 };
    return words_split(client->arena,
                       bytes_of(client->settings.of[SETTING_COMPILER_LAUNCHER].text));
}

int command_launch(Client *client, const Strings *command)
{
    Arena *arena = client->arena;
    Compiler compiler = compiler_examine(arena, command);
    int status;
    if (outer_ccache_turn_away(client, &compiler, &status))
        return status;
    bool is_disabled = client->settings.of[SETTING_DISABLE].number;
    if (!is_disabled)
        compiler_ask_if_unsure(arena, &compiler);
    Strings launcher = compiler_launcher_for(client, &compiler);
    if (launcher.count)
        return hand_to_compiler_launcher(client, compiler, launcher);
    if (!compiler.path || is_disabled) {
        wrapper_report_link();
        intercept_end(arena);
        return become(&compiler.command);
    }
    /* A wrapper's words prove nothing: the -c of `bash -c` makes no compile. */
    if (!compiler.is_driver)
        return intercept_beneath(client, &compiler);
    bool overlaps = is_to_overlap(client, &compiler);
    bool links = compiler.may_link && compiler.may_use_sycl;
    if (!overlaps && !links)
        return pass_command_through(client, &compiler.command, passthrough_counter(&compiler));
    wrapper_report_link();
    intercept_end(arena);
    client->original = compiler.command;
    return overlaps ? compile_with_driver(client, &compiler) : link_with_driver(client, &compiler);
}

int command_tool_call(Client *client, const Strings *command)
{
    int status = intercept_report_call(client->arena, command);
    if (status >= 0)
        return status;
    intercept_end(client->arena);
    put_aot_shims_on_path(client->arena);
    return become(command);
}

static int run_aot_compiler(Client *client, const char *path, const Strings *command)
{
    Strings args = strings_tail(command, 1);
    client->original = strings_of(client->arena, path);
    strings_append(client->arena, &client->original, &args);
    intercept_end(client->arena);
    if (client->settings.of[SETTING_DISABLE].number)
        return become(&client->original);
    return ask_or_become(client, "shim", &client->original);
}

int command_intercepted_aot(Client *client, const Strings *command)
{
    /* The link has been counted as one with a wrapper already. */
    if (!program_is_compiled(command->items[0]))
        return become(command);
    return run_aot_compiler(client, command->items[0], command);
}

int command_shim(Client *client, const Strings *command)
{
    Arena *arena = client->arena;
    const char *name = path_base(command->items[0]), *path = getenv("PATH");
    const char *real = program_find(arena, name, path, ".");
    if (!real)
        return client_error("cannot find the real %s\n  sought on PATH: %s\n"
                            "  add its directory after the shims",
                            name, path ? path : "(not set)");
    return run_aot_compiler(client, real, command);
}
