#include "client/commands.h"

#include "base/response_file.h"
#include "client/calling_clang.h"
#include "client/daemon.h"
#include "client/launcher_checks.h"

#include <stdio.h>

static bool only_asks_for_text(const Strings *args)
{
    static const char *const flags[] = { "--help*", "-help*", "-h", "--version", "-version", NULL };
    return args->count == 0 || (args->count == 1 && text_matches_any(args->items[0], flags));
}

static int ask_to_link(Client *client, const Strings *args)
{
    Request request = request_create(client, "link", args);
    if (!client->settings.of[SETTING_DISABLE].number && !only_asks_for_text(args)) {
        Answer answer;
        daemon_ask(client, &request, START_IF_NEEDED, &answer);
        if (answer.outcome == OUTCOME_DONE)
            return answer.status;
        if (!daemon_report_bypass(client, &answer))
            return 1;
    }
    return daemon_ask_once(client, &request);
}

int command_link(Client *client, const Strings *args)
{
    Error err;
    Strings expanded;
    if (!response_files_expand(client->arena, args, &expanded, &err))
        return client_fail(&err);
    return ask_to_link(client, &expanded);
}

int command_link_for_clang(Client *client, const Strings *args)
{
    enum { FIRST_CLANG_WITH_CONTAINER_V2 = 23 };
    Error err;
    Strings expanded;
    if (!response_files_expand(client->arena, args, &expanded, &err))
        return client_fail(&err);
    if (only_asks_for_text(&expanded)
        || calling_clang_major(client->arena, &expanded) < FIRST_CLANG_WITH_CONTAINER_V2)
        return ask_to_link(client, &expanded);
    /* It comes first, so that a format among the arguments wins. */
    Strings all = strings_of(client->arena, "--output-format=container-v2");
    strings_append(client->arena, &all, &expanded);
    return ask_to_link(client, &all);
}

int command_inspect(Client *client, const Strings *args)
{
    Request request = request_create(client, "inspect", args);
    return daemon_ask_once(client, &request);
}

int command_compare(Client *client, const Strings *args)
{
    Request request = request_create(client, "compare", args);
    return daemon_ask_once(client, &request);
}

enum { NOT_RUNNING = -1 };

/* The exit status, or NOT_RUNNING when no daemon runs and none was to be started. */
static int ask(Client *client, const char *command, const Strings *args, StartPolicy policy)
{
    Request request = request_create(client, command, args);
    Answer answer;
    daemon_ask(client, &request, policy, &answer);
    if (answer.outcome == OUTCOME_DONE)
        return answer.status;
    if (policy == ONLY_IF_RUNNING && answer.err.kind == ERR_NONE)
        return NOT_RUNNING;
    return client_fail(&answer.err);
}

int command_stats(Client *client, const Strings *args)
{
    return ask(client, "stats", args, START_IF_NEEDED);
}

int command_explain(Client *client, const Strings *args)
{
    return ask(client, "explain", args, START_IF_NEEDED);
}

int command_clean(Client *client, const Strings *args)
{
    return ask(client, "clean", args, START_IF_NEEDED);
}

int command_verify(Client *client, const Strings *args)
{
    return ask(client, "verify", args, START_IF_NEEDED);
}

int command_doctor(Client *client, const Strings *args)
{
    Answer answer;
    if (args->count) {
        error_set(&answer.err, ERR_INPUT, "'doctor' takes no arguments");
        return client_fail(&answer.err);
    }
    /* The daemon compares its own settings with these. */
    Strings ours = settings_export(&client->settings, SCOPE_DAEMON, client->arena);
    Request request = request_create(client, "doctor", &ours);
    if (client->settings.of[SETTING_DISABLE].number)
        printf("note     nothing is cached, because %s sets `disable`\n",
               client->settings.of[SETTING_DISABLE].origin);
    bool is_sound = launcher_check(client);
    fflush(stdout);
    daemon_ask(client, &request, START_IF_NEEDED, &answer);
    if (answer.outcome == OUTCOME_DONE)
        return is_sound ? answer.status : 1;
    printf("PROBLEM  there is no daemon, so links run uncached: %s\n"
           "         set SYCLINK_DIR to a folder that you can write, and check SYCLINK_SOCKET\n",
           answer.err.message);
    return 1;
}

int command_start(Client *client, const Strings *args)
{
    return ask(client, "start", args, START_IF_NEEDED);
}

int command_flush(Client *client, const Strings *args)
{
    /* Where no daemon runs to refuse it, a misspelt flag would pass for success. */
    vec_each (arg, args)
        if (!text_equal(*arg, "--strict")) {
            Error err;
            error_set(&err, ERR_INPUT, "'flush' takes no '%s'; see syclink --help", *arg);
            return client_fail(&err);
        }
    int status = ask(client, "flush", args, ONLY_IF_RUNNING);
    return status == NOT_RUNNING ? 0 : status;
}

int command_stop(Client *client, const Strings *args)
{
    /* First, so that lost uploads are reported, and other links are served meanwhile. */
    Request flush = request_create(client, "flush", &(Strings){ 0 });
    Answer ignored;
    daemon_ask(client, &flush, ONLY_IF_RUNNING, &ignored);
    int status = ask(client, "stop", args, ONLY_IF_RUNNING);
    return status == NOT_RUNNING ? 0 : status;
}

int command_status(Client *client, const Strings *args)
{
    StartPolicy policy = strings_contain(args, "--follow") ? START_IF_NEEDED : ONLY_IF_RUNNING;
    int status = ask(client, "status", args, policy);
    if (status != NOT_RUNNING)
        return status;
    puts(strings_contain(args, "--json") ? "{\"running\": false}" : "syclinkd is not running");
    return 1;
}
