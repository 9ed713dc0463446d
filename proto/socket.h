/* Unix sockets at paths of any length. Failures return -1 or false and set errno. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/types.h>

int socket_connect(const char *path);
/* Replaces whatever socket is at `path`. The descriptor does not block. */
int socket_listen(const char *path, mode_t mode);
bool socket_peer(int socket, struct ucred *peer);
