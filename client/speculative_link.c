#include "client/speculative_link.h"

#include "base/environment.h"
#include "base/files.h"
#include "client/daemon.h"
#include "client/speculative_start.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

/* The daemon knows a link's environment only if it has served that link itself. */
static void use_own_environment(Client *client, Request *request)
{
    Strings env = environment_of_process(client->arena);
    Strings settings = settings_export(&client->settings, SCOPE_REQUEST, client->arena);
    strings_append(client->arena, &settings, &protobuf_strings(request, settings));
    protobuf_set_strings(request, env, env);
    protobuf_set_strings(request, settings, settings);
}

_Noreturn void speculative_link_run(Client *client, Request request)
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
    if (!request.n_env)
        use_own_environment(client, &request);
    protobuf_add_string(client->arena, &request, env, "SYCLINK_DISABLE=1");
    environ = (char **)request.env;
    request.build_id = syclink_build_id;
    request.is_speculative = client->is_speculative = true;
    client->original = protobuf_strings(&request, args);
    daemon_ask(client, &request, START_IF_NEEDED, &answer);
    _exit(0);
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
    Bytes packed;
    const Speculation *link = NULL;
    if (!isatty(STDIN_FILENO)
        && fd_read_all(STDIN_FILENO, client->arena, FRAME_MAX_PAYLOAD, &packed))
        link = protobuf_unpack(client->arena, &speculation__descriptor, packed);
    if (!link || !link->request) {
        Error err;
        error_set(&err, ERR_INPUT, "only syclink itself gives " SPECULATE_FLAG);
        return client_fail(&err);
    }
    for (size_t i = 0; i < link->n_watched; i++)
        end_when_changed(link->watched[i]);
    link->request->replacement = text_format(client->arena, "/proc/self/fd/%d", REPLACEMENT_FD);
    speculative_link_run(client, *link->request);
}
