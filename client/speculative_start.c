#include "client/speculative_start.h"

#include "base/files.h"

#include <fcntl.h>

void speculative_link_start(Client *client, const Frame *frame)
{
    Error ignored;
    const Speculation *link =
        message_unpack(frame, client->arena, &speculation__descriptor, &ignored);
    if (!link || !link->request)
        return;
    AUTO_CLOSE int payload = fd_from_bytes(frame_reader(frame).rest);
    AUTO_CLOSE int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    AUTO_CLOSE int replacement = open(link->request->replacement, O_RDONLY | O_CLOEXEC);
    if (payload < 0 || nothing < 0 || replacement < 0)
        return;
    Spawn spawn = { .argv = strings_of(client->arena, installed_path(client->arena, "bin/syclink"),
                                       SPECULATE_FLAG),
                    .fds = { payload, nothing, nothing, [REPLACEMENT_FD] = replacement },
                    .isolated = true };
    pid_t pid;
    process_spawn(&spawn, &pid, &ignored);
}
