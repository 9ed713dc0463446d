#include "client/rehearsal_start.h"

#include "base/files.h"

#include <fcntl.h>

void rehearsal_start(Client *client, const Frame *frame)
{
    Reader in = frame_reader(frame);
    RehearsalOrder order;
    if (!rehearsal_order_decode(in, &order))
        return;
    AUTO_CLOSE int payload = fd_from_bytes(in.rest);
    AUTO_CLOSE int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    AUTO_CLOSE int stand_in = open(order.stand_in, O_RDONLY | O_CLOEXEC);
    if (payload < 0 || nothing < 0 || stand_in < 0)
        return;
    Spawn spawn = { .argv = strings_of(client->arena, installed_path(client->arena, "bin/syclink"),
                                       REHEARSAL_FLAG),
                    .fds = { payload, nothing, nothing, [STAND_IN_FD] = stand_in },
                    .isolated = true };
    pid_t pid;
    Error ignored;
    process_spawn(&spawn, &pid, &ignored);
}
