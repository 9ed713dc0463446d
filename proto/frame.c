/* A stream socket delivers a frame in any number of pieces, and its descriptors with the first.
 * The assembler reads exactly the header and then exactly the payload, never into the next frame,
 * so descriptors cannot be taken for another's. It owns them until the frame is complete, and
 * closes them if it never is. */
#include "proto/frame.h"

#include "base/files.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define FRAME_MAGIC "SYLK"

enum { SHORTAGE_PAUSE_MS = 10, SHORTAGE_PAUSES = 500 };

typedef union {
    struct cmsghdr alignment;
    char space[CMSG_SPACE(sizeof(int) * FRAME_MAX_FDS)];
} FdControl;

void frame_release(Frame *frame)
{
    for (size_t i = 0; i < frame->fd_count; i++)
        fd_close(&frame->fds[i]);
    free(frame->payload);
    frame->payload = NULL;
    frame->size = frame->fd_count = 0;
}

Reader frame_reader(const Frame *frame)
{
    return (Reader){ .rest = { frame->payload ? frame->payload : "", frame->size } };
}

static bool wait_for(int socket, short event, int cancel_fd, int timeout_ms, Error *err)
{
    struct pollfd watch[] = { { socket, event, 0 }, { cancel_fd, POLLIN, 0 } };
    int ready = poll(watch, COUNT_OF(watch), timeout_ms);
    if (ready == 0)
        return fail(err, ERR_SYSTEM, "no answer for %d s", timeout_ms / 1000);
    if (ready > 0 && watch[1].revents)
        return fail(err, ERR_CANCELLED, "cancelled");
    return true;
}

static int send_patience_ms(int socket)
{
    struct timeval limit = { 0 };
    socklen_t size = sizeof limit;
    getsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, &size);
    return limit.tv_sec ? (int)limit.tv_sec * 1000 : -1;
}

static void attach_fds(struct msghdr *header, FdControl *control, Message message)
{
    size_t size = sizeof(int) * message.fd_count;
    memset(control, 0, CMSG_SPACE(size));
    header->msg_control = control;
    header->msg_controllen = CMSG_SPACE(size);
    control->alignment = (struct cmsghdr){ .cmsg_len = CMSG_LEN(size),
                                           .cmsg_level = SOL_SOCKET,
                                           .cmsg_type = SCM_RIGHTS };
    memcpy(control->space + CMSG_LEN(0), message.fds, size);
}

/* The descriptors that all of a user's processes have in transit count against each one's limit,
 * until they are received. */
static bool is_transient_shortage(int error)
{
    return error == ETOOMANYREFS || error == ENOBUFS || error == ENOMEM;
}

bool frame_send(int socket, Message message, int cancel_fd, Error *err)
{
    if (message.payload.size > FRAME_MAX_PAYLOAD || message.fd_count > FRAME_MAX_FDS)
        return fail(err, ERR_SYSTEM, "a message may hold %d MiB", FRAME_MAX_PAYLOAD >> 20);
    char header[FRAME_HEADER_SIZE + 1];
    Buffer encoded = { .data = header, .capacity = sizeof header };
    buffer_add_text(&encoded, FRAME_MAGIC);
    put_u16(&encoded, PROTOCOL_VERSION);
    put_u16(&encoded, message.type);
    put_u32(&encoded, (uint32_t)message.payload.size);
    put_u32(&encoded, (uint32_t)message.fd_count);

    struct iovec parts[] = { { header, FRAME_HEADER_SIZE },
                             { (void *)message.payload.data, message.payload.size } };
    struct msghdr packet = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };
    FdControl control;
    if (message.fd_count)
        attach_fds(&packet, &control, message);
    unsigned pauses = 0;
    while (parts[0].iov_len + parts[1].iov_len) {
        ssize_t sent = sendmsg(socket, &packet, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && is_transient_shortage(errno) && pauses < SHORTAGE_PAUSES) {
            pauses++;
            poll(NULL, 0, SHORTAGE_PAUSE_MS);
            continue;
        }
        if (sent < 0) {
            if (errno != EAGAIN && errno != EINTR)
                return fail_errno(err, ERR_SYSTEM, "cannot send a message");
            if (!wait_for(socket, POLLOUT, cancel_fd, send_patience_ms(socket), err))
                return false;
            continue;
        }
        packet.msg_control = NULL;
        packet.msg_controllen = 0;
        for (size_t i = 0, left = (size_t)sent; i < COUNT_OF(parts) && left; i++) {
            size_t used = left < parts[i].iov_len ? left : parts[i].iov_len;
            parts[i] = (struct iovec){ (char *)parts[i].iov_base + used, parts[i].iov_len - used };
            left -= used;
        }
    }
    return true;
}

static bool keep_fds(FrameAssembler *assembler, struct msghdr *packet)
{
    if (packet->msg_flags & MSG_CTRUNC)
        assembler->frame.lost_fds = true;
    bool all_kept = true;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(packet); part; part = CMSG_NXTHDR(packet, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t at = 0; CMSG_LEN(at) < part->cmsg_len; at += sizeof(int)) {
            int fd;
            memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
            if (assembler->frame.fd_count < FRAME_MAX_FDS) {
                assembler->frame.fds[assembler->frame.fd_count++] = fd;
            } else {
                close(fd);
                all_kept = false;
            }
        }
    }
    return all_kept;
}

static bool parse_header(FrameAssembler *assembler, Error *err)
{
    Frame *frame = &assembler->frame;
    Reader in = { .rest = { assembler->header, FRAME_HEADER_SIZE } };
    if (!bytes_equal(get_raw(&in, strlen(FRAME_MAGIC)), bytes_of(FRAME_MAGIC)))
        return fail(err, ERR_SYSTEM, "this is not the syclink protocol");
    frame->version = get_u16(&in);
    frame->type = get_u16(&in);
    frame->size = get_u32(&in);
    if (frame->size > FRAME_MAX_PAYLOAD)
        return fail(err, ERR_SYSTEM, "a message may hold %d MiB", FRAME_MAX_PAYLOAD >> 20);
    uint32_t announced_fds = get_u32(&in);
    if (!frame->lost_fds && announced_fds != assembler->frame.fd_count)
        return fail(err, ERR_SYSTEM, "a message announced other descriptors than it carried");
    return true;
}

static struct iovec next_space(FrameAssembler *assembler)
{
    if (assembler->received < FRAME_HEADER_SIZE)
        return (struct iovec){ assembler->header + assembler->received,
                               FRAME_HEADER_SIZE - assembler->received };
    Frame *frame = &assembler->frame;
    size_t used = assembler->received - FRAME_HEADER_SIZE;
    if (used == assembler->capacity) {
        size_t wanted = used * 4 + 65536;
        assembler->capacity = wanted < frame->size ? wanted : frame->size;
        char *grown = must_calloc(1, assembler->capacity);
        if (frame->payload)
            memcpy(grown, frame->payload, used);
        free(frame->payload);
        frame->payload = grown;
    }
    return (struct iovec){ frame->payload + used, assembler->capacity - used };
}

FrameProgress frame_assemble(FrameAssembler *assembler, int socket, Frame *frame, Error *err)
{
    while (assembler->received < (size_t)FRAME_HEADER_SIZE + assembler->frame.size) {
        struct iovec space = next_space(assembler);
        FdControl control;
        struct msghdr packet = { .msg_iov = &space,
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control };
        ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC));
        if (got <= 0)
            return got < 0 && errno == EAGAIN ? FRAME_PENDING : FRAME_CLOSED;
        if (!keep_fds(assembler, &packet)) {
            error_set(err, ERR_SYSTEM, "a message may carry %d descriptors", FRAME_MAX_FDS);
            return FRAME_REFUSED;
        }
        assembler->received += (size_t)got;
        if (assembler->received == FRAME_HEADER_SIZE && !parse_header(assembler, err))
            return FRAME_REFUSED;
    }
    *frame = assembler->frame;
    *assembler = (FrameAssembler){ 0 };
    return FRAME_COMPLETE;
}

bool frame_receive(int socket, int cancel_fd, int timeout_ms, Frame *frame, Error *err)
{
    FrameAssembler assembler = { 0 };
    FrameProgress progress;
    do
        progress = frame_assemble(&assembler, socket, frame, err);
    while (progress == FRAME_PENDING && wait_for(socket, POLLIN, cancel_fd, timeout_ms, err));
    frame_release(&assembler.frame);
    if (progress == FRAME_CLOSED)
        return fail(err, ERR_SYSTEM, "the connection was closed");
    if (progress != FRAME_COMPLETE)
        return false;
    if (!frame->lost_fds)
        return true;
    frame_release(frame);
    return fail(err, ERR_SYSTEM, "too many files are open; raise `ulimit -n`");
}
