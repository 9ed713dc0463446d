#include "client/rehearsal.h"

#include "client/daemon.h"

#include <fcntl.h>
#include <unistd.h>

/* A remembered request has no secrets, and a remote cache needs them. */
static void add_own_secrets(Arena *arena, Strings *variables, const Strings *own)
{
    vec_each (variable, own)
        if (variable_may_be_secret(*variable))
            vec_push(arena, variables, *variable);
}

_Noreturn void rehearse(Client *client, Request request)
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
    Request own = request_create(client, request.command, &request.args);
    add_own_secrets(client->arena, &request.env, &own.env);
    add_own_secrets(client->arena, &request.settings, &own.settings);
    vec_push(client->arena, &request.env, "SYCLINK_DISABLE=1");
    environ = (char **)request.env.items;
    request.build_id = "";
    request.flags = REQUEST_REHEARSAL | REQUEST_OBSERVES;
    client->original = request.args;
    daemon_ask(client, &request, START_IF_NEEDED, &answer);
    _exit(0);
}
