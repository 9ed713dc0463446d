/* delay-proxy PORT TARGET_PORT ROUND_TRIP_MS: makes a server on the loopback seem far away. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* Small enough to cross a pipe in one piece. */
typedef struct {
    struct timespec due;
    ssize_t size;
    char data[4000];
} Packet;

static struct timespec after_us(long us)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    long ns = time.tv_nsec + us * 1000;
    return (struct timespec){ time.tv_sec + ns / 1000000000, ns % 1000000000 };
}

static int is_child(void)
{
    return fork() == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;
}

/* One process stamps what arrives, and another passes it on when due, so delays do not add up. */
static _Noreturn void relay(int from, int to, long delay_us)
{
    int queue[2];
    Packet packet;
    if (pipe(queue) != 0)
        _exit(1);
    fcntl(queue[1], F_SETPIPE_SZ, 1 << 20);
    if (is_child()) {
        do {
            packet.size = read(from, packet.data, sizeof packet.data);
            packet.due = after_us(delay_us);
        } while (write(queue[1], &packet, sizeof packet) > 0 && packet.size > 0);
        _exit(0);
    }
    while (read(queue[0], &packet, sizeof packet) > 0 && packet.size > 0
           && clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &packet.due, NULL) == 0
           && write(to, packet.data, (size_t)packet.size) == packet.size)
        continue;
    shutdown(to, SHUT_WR);
    _exit(0);
}

static int open_socket(const char *port, struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){ .sin_family = AF_INET,
                                     .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
                                     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) != 0)
        _exit(1);
    return fd;
}

int main(int argc, char **argv)
{
    struct sockaddr_in address;
    if (argc != 4)
        return 2;
    long round_trip_us = strtol(argv[3], NULL, 10) * 1000;
    int listener = open_socket(argv[1], &address);
    (void)signal(SIGCHLD, SIG_IGN);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0
        || listen(listener, 128) != 0)
        return 1;
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
        if (!is_child())
            continue;
        /* The handshake, which the loopback has already answered. */
        struct timespec connected = after_us(round_trip_us);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &connected, NULL);
        int server = open_socket(argv[2], &address);
        if (connect(server, (struct sockaddr *)&address, sizeof address) != 0)
            _exit(1);
        if (is_child())
            relay(client, server, round_trip_us / 2);
        relay(server, client, round_trip_us / 2);
    }
    return 1;
}
