/* The client opens its files in batches, since a message holds only so many descriptors, and either
 * side may have room for fewer still. A shortage says nothing about a file, so no visitor ever sees
 * one: the rest of the batch is asked for again, in smaller ones. */
#include "daemon/request/client_open.h"

#include "base/files.h"
#include "daemon/request/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

/* Room for a single file can only come from someone else closing theirs. */
enum { SHORTAGE_PAUSE_MS = 20, SHORTAGE_PAUSES = 50 };

typedef struct {
    Session *session;
    const Strings *paths;
    FileVisitor *visit;
    void *context;
    size_t next;  /* the first path not visited yet */
    int shortage; /* the errno that cut the last batch short, or 0 */
} Tour;

bool error_is_shortage(int error)
{
    return error == EMFILE || error == ENFILE || error == ENOMEM;
}

static bool visit_batch(Tour *tour, size_t count, Error *err)
{
    LOCAL_ARENA(arena);
    Strings batch = strings_tail(tour->paths, tour->next);
    batch.count = count;
    Buffer question = { .arena = arena };
    put_strings(&question, &batch);
    AUTO_FRAME Frame answer = { 0 };
    if (!peer_ask(tour->session->peer,
                  (Message){ .type = MSG_OPEN, .payload = buffer_bytes(&question) }, MSG_OPENED,
                  &answer, err))
        return false;
    /* Even those that did arrive are of no use: they leave a visitor no room to work in. */
    tour->shortage = answer.lost_fds ? EMFILE : 0;
    if (tour->shortage)
        return true;
    Reader in = frame_reader(&answer);
    for (size_t i = 0, next_fd = 0; i < count; i++) {
        int error = (int)get_u32(&in);
        if (in.failed || (!error && next_fd == answer.fd_count))
            return fail(err, ERR_SYSTEM, "the client answered a request for files wrongly");
        if (error_is_shortage(error)) {
            tour->shortage = error;
            return true;
        }
        int fd = error ? -1 : answer.fds[next_fd++];
        if (!tour->visit(tour->context, tour->next, fd, error, err))
            return false;
        tour->next++;
    }
    return true;
}

bool client_files_visit(Session *session, const Strings *paths, FileVisitor *visit, void *context,
                        Error *err)
{
    Tour tour = { .session = session, .paths = paths, .visit = visit, .context = context };
    size_t most = FRAME_MAX_FDS;
    unsigned pauses = 0;
    while (tour.next < paths->count) {
        size_t left = paths->count - tour.next;
        size_t count = descriptors_claim(left < most ? left : most);
        bool ok = visit_batch(&tour, count, err);
        descriptors_release(count);
        if (!ok)
            return false;
        if (!tour.shortage)
            continue;
        if (count > 1) {
            most = count / 2;
        } else if (pauses < SHORTAGE_PAUSES) {
            pauses++;
            poll(NULL, 0, SHORTAGE_PAUSE_MS);
        } else {
            errno = tour.shortage;
            return fail_errno(err, ERR_SYSTEM, "cannot open %s", paths->items[tour.next]);
        }
    }
    return true;
}

bool client_file_copy(Session *session, int fd, const char *path, FileFacts *facts,
                      const char **copy, Error *err)
{
    AUTO_CLOSE int to = -1;
    return scratch_file(&session->scratch, session->arena, copy, &to, err)
        && (file_memo_snapshot(session->services->memo, session->algorithm, fd, to, facts)
            || fail_errno(err, ERR_SYSTEM, "cannot copy %s", path));
}

int client_file_status(int fd, struct stat *status)
{
    /* The memo would answer for a file that the client can only name, not read. */
    int flags = fcntl(fd, F_GETFL);
    if ((flags & O_PATH) || ((flags & O_ACCMODE) != O_RDONLY && (flags & O_ACCMODE) != O_RDWR))
        return EACCES;
    if (fstat(fd, status) != 0)
        return errno;
    if (S_ISREG(status->st_mode))
        return 0;
    return S_ISDIR(status->st_mode) ? EISDIR : ESPIPE;
}

typedef struct {
    Session *session;
    const char *path, **copy;
    const BlobId *expected;
} Retake;

static bool retake(void *context, size_t index, int fd, int error, Error *err)
{
    (void)index;
    const Retake *wanted = context;
    struct stat status;
    FileFacts facts = { 0 };
    if (!error && !client_file_status(fd, &status)
        && !client_file_copy(wanted->session, fd, wanted->path, &facts, wanted->copy, err))
        return false;
    return digest_equal(&facts.id.digest, &wanted->expected->digest)
        || fail(err, ERR_STALE, "%s changed during the link", wanted->path);
}

bool client_file_snapshot(Session *session, const char *path, const BlobId *expected,
                          const char **copy, Error *err)
{
    Strings paths = strings_of(session->arena, path);
    return client_files_visit(session, &paths, retake, &(Retake){ session, path, copy, expected },
                              err);
}
