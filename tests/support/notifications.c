/* notifications SOCKET: prints what a service sends to systemd's NOTIFY_SOCKET. */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

int main(int argc, char **argv)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[argc - 1]);
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return 1;
    char text[4096];
    for (ssize_t size; (size = recv(fd, text, sizeof text, 0)) >= 0; fflush(stdout))
        printf("%.*s\n", (int)size, text);
    return 0;
}
