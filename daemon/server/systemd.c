#include "daemon/server/systemd.h"

#if SYCLINK_HAS_SYSTEMD

#include <stddef.h>
#include <systemd/sd-daemon.h>

void systemd_notify(const char *state)
{
    sd_notify(0, state);
}

bool systemd_take_listener(int *listener, Error *err)
{
    *listener = sd_listen_fds(true) > 0 ? SD_LISTEN_FDS_START : -1;
    return *listener < 0 || sd_is_socket_unix(*listener, SOCK_STREAM, true, NULL, 0) > 0
        || fail(err, ERR_SYSTEM, "systemd must pass a listening Unix stream socket");
}

#else

void systemd_notify(const char *state)
{
    (void)state;
}

bool systemd_take_listener(int *listener, Error *err)
{
    (void)err;
    *listener = -1;
    return true;
}

#endif
