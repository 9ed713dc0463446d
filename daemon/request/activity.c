#include "daemon/request/activity.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/process.h"
#include "daemon/request/printing.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

/* Events go through a pipe that does not block, which bounds what a slow follower holds. */
typedef struct Follower {
    const Session *session;
    bool as_json;
    int pipe;
    TAILQ_ENTRY(Follower) place;
} Follower;

static pthread_mutex_t followers_mutex = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, Follower) followers = TAILQ_HEAD_INITIALIZER(followers);

static const char *as_line(Arena *arena, json_t *event, bool as_json)
{
    Buffer line = { .arena = arena };
    if (as_json)
        return json_line(arena, json_incref(event));
    for (void *field = json_object_iter(event); field; field = json_object_iter_next(event, field))
        if (json_is_string(json_object_iter_value(field)))
            buffer_printf(&line, "%s%s", line.size ? "  " : "",
                          json_string_value(json_object_iter_value(field)));
    buffer_add_char(&line, '\n');
    return buffer_text(&line);
}

void activity_publish(Session *session, const char *event, json_t *details)
{
    LOCK(&followers_mutex);
    if (!TAILQ_EMPTY(&followers)) {
        LOCAL_ARENA(arena);
        json_t *whole = json_pack(
            "{ss so sI sb}", "event", event, "output", json_text(session->report.output), "time_ms",
            (json_int_t)(wall_ns() / NS_PER_MS), "ahead_of_build", session_is_speculative(session));
        json_object_update(whole, details);
        list_each (follower, &followers) {
            Bytes line = bytes_of(as_line(arena, whole, follower->as_json));
            /* Up to this size, a write to a pipe is all or nothing. */
            if (follower->session->user == session->user && line.size <= PIPE_BUF)
                fd_write_all(follower->pipe, line);
        }
        json_decref(whole);
    }
    json_decref(details);
}

static void set_following(Follower *follower, bool follows)
{
    LOCK(&followers_mutex);
    if (follows)
        TAILQ_INSERT_TAIL(&followers, follower, place);
    else
        TAILQ_REMOVE(&followers, follower, place);
}

bool activity_follow(Session *session, bool as_json, Error *err)
{
    enum { BACKLOG = 1 << 20 };
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot create a pipe");
    AUTO_CLOSE int events = ends[0];
    Follower follower = { .session = session, .as_json = as_json, .pipe = ends[1] };
    fcntl(events, F_SETPIPE_SZ, BACKLOG);
    set_following(&follower, true);
    bool ok = session_flush_prints(session, err);
    while (ok && !session->cancellation.is_set) {
        struct pollfd watch[] = { { events, POLLIN, 0 }, { session->cancellation.fd, POLLIN, 0 } };
        char text[16384];
        ssize_t size = poll(watch, COUNT_OF(watch), -1) > 0 ? read(events, text, sizeof text) : 0;
        LOCAL_ARENA(arena);
        Buffer printed = { .arena = arena };
        transcript_add(&printed, STDOUT_FILENO, (Bytes){ text, size > 0 ? (size_t)size : 0 });
        ok = peer_send(session->peer,
                       (Message){ .type = MSG_PRINT, .payload = buffer_bytes(&printed) }, err);
    }
    set_following(&follower, false);
    close(follower.pipe);
    return ok;
}
