/* raw-client SOCKET: sends standard input to the socket, then prints what comes back until the
 * daemon hangs up. It knows nothing of the protocol, so tests can spell out the bytes. */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (argc != 2 || fd < 0)
        return 2;
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        perror(argv[1]);
        return 1;
    }
    char block[65536];
    ssize_t size;
    while ((size = read(STDIN_FILENO, block, sizeof block)) > 0)
        if (send(fd, block, (size_t)size, MSG_NOSIGNAL) < 0)
            break;
    while ((size = read(fd, block, sizeof block)) > 0)
        fwrite(block, 1, (size_t)size, stdout);
    return 0;
}
