#include "client/speculative_start.h"

#include "base/files.h"

#include <fcntl.h>

void speculative_link_start(Client *client, const Frame *frame)
{
    Reader in = frame_reader(frame);
    SpeculationOrder order;
    if (!speculation_order_decode(in, &order))
        return;
    AUTO_CLOSE int payload = fd_from_bytes(in.rest);
    AUTO_CLOSE int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    AUTO_CLOSE int replacement = open(order.replacement, O_RDONLY | O_CLOEXEC);
    if (payload < 0 || nothing < 0 || replacement < 0)
        return;
    Spawn spawn = { .argv = strings_of(client->arena, installed_path(client->arena, "bin/syclink"),
                                       SPECULATE_FLAG),
                    .fds = { payload, nothing, nothing, [REPLACEMENT_FD] = replacement },
                    .isolated = true };
    pid_t pid;
    Error ignored;
    process_spawn(&spawn, &pid, &ignored);
}
