/* minimal-client SOCKET ARGUMENT...: asks for `syclink link` as another program might, with none of
 * the request's flags. It prints the output, and fails if it is sent anything but one whole file.
 */
#include "base/files.h"
#include "proto/messages.h"
#include "proto/socket.h"

#include <fcntl.h>
#include <unistd.h>

static bool open_files(Arena *arena, int socket, const Frame *question)
{
    Reader in = frame_reader(question);
    Strings paths = get_strings(&in, arena);
    AUTO_FRAME Frame opened = { 0 };
    Buffer errors = { .arena = arena };
    vec_each (path, &paths) {
        opened.fds[opened.fd_count++] = open(*path, O_RDONLY | O_CLOEXEC);
        put_u32(&errors, 0);
    }
    Error err;
    Message answer = { MSG_OPENED, buffer_bytes(&errors), opened.fds, opened.fd_count };
    return frame_send(socket, answer, -1, &err);
}

static bool converse(Arena *arena, int socket)
{
    for (int files = 0;;) {
        AUTO_FRAME Frame frame = { 0 };
        Error err;
        if (!frame_receive(socket, -1, SILENCE_LIMIT_MS, &frame, &err))
            return false;
        Reader in = frame_reader(&frame);
        if (frame.type == MSG_DONE)
            return get_u32(&in) == 0 && files == 1;
        if (frame.type == MSG_OPEN && !open_files(arena, socket, &frame))
            return false;
        if (frame.type == MSG_WRITE && fd_copy(frame.fds[0], STDOUT_FILENO))
            files++;
    }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    LOCAL_ARENA(arena);
    Request request = { .build_id = "", .command = "link", .cwd = "/" };
    for (int i = 2; i < argc; i++)
        vec_push(arena, &request.args, argv[i]);
    AUTO_CLOSE int socket = socket_connect(argv[1]);
    Message message = { .type = MSG_REQUEST, .payload = request_encode(&request, arena) };
    Error err;
    return frame_send(socket, message, -1, &err) && converse(arena, socket) ? 0 : 1;
}
