/* Unix sockets at paths of any length. Failures return -1 or false and set errno.
 *
 * A daemon that was started on purpose listens on the path that the setting `socket` gives, the
 * *main* socket. One that a client has started listens beside it, on a path that ends in the id of
 * that client's confinement. One of those also links its socket to the main path. */
#pragma once

#include "base/text.h"

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/types.h>

int socket_connect(const char *path);
/* Replaces whatever socket is at `path`. The descriptor does not block. */
int socket_listen(const char *path, mode_t mode);
bool socket_peer(int socket, struct ucred *peer);

const char *socket_of_confinement(Arena *arena, const char *main_socket, uint64_t id);
/* All such paths that exist. A killed daemon leaves its own behind. */
Strings sockets_of_confinements(Arena *arena, const char *main_socket);
