#include "client/speculative_link.h"

#include "base/files.h"
#include "client/daemon.h"
#include "client/speculative_start.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

/* The daemon knows a link's environment only if it has served that link itself. */
static void use_own_environment(Client *client, Request *request)
{
    Request own = request_create(client, request->command, &request->args);
    strings_append(client->arena, &own.settings, &request->settings);
    request->env = own.env;
    request->settings = own.settings;
}

/* `replacement` is empty, or an object and its replacement. */
static _Noreturn void send_speculatively(Client *client, Request request, Strings replacement)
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
    if (!request.env.count)
        use_own_environment(client, &request);
    vec_push(client->arena, &request.env, "SYCLINK_DISABLE=1");
    environ = (char **)request.env.items;
    request.build_id = syclink_build_id;
    request.flags = REQUEST_SPECULATIVE;
    client->is_speculative = true;
    client->original = strings_from(client->arena, request.args.items);
    if (replacement.count)
        request.flags |= REQUEST_REPLACES_OBJECT;
    strings_append(client->arena, &request.args, &replacement);
    daemon_ask(client, &request, START_IF_NEEDED, &answer);
    _exit(0);
}

_Noreturn void speculative_link_run(Client *client, Request request)
{
    send_speculatively(client, request, (Strings){ 0 });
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
    Reader in = { 0 };
    SpeculationOrder order;
    Request request;
    if (isatty(STDIN_FILENO)
        || !fd_read_all(STDIN_FILENO, client->arena, FRAME_MAX_PAYLOAD, &in.rest)
        || !speculation_order_decode(in, &order)
        || !request_decode((Reader){ .rest = order.request }, client->arena, &request)) {
        Error err;
        error_set(&err, ERR_INPUT, "only syclink itself gives " SPECULATE_FLAG);
        return client_fail(&err);
    }
    end_when_changed(order.source);
    const char *replacement = text_format(client->arena, "/proc/self/fd/%d", REPLACEMENT_FD);
    send_speculatively(client, request, strings_of(client->arena, order.object, replacement));
}
