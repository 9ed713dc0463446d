#include "daemon/request/client_paths.h"

#include "base/files.h"
#include "base/lock.h"
#include "daemon/schedule/flights.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/resource.h>

/* Of the limit, for each. A client holds four descriptors, and a tool that is starting nine. */
enum { PER_CLIENT = 8, PER_JOB = 24, PER_BATCHED_FILE = 8 };

/* The limit is the process's, and so is this. */
static pthread_mutex_t claim_mutex = PTHREAD_MUTEX_INITIALIZER;
static size_t claimed_in_all;

static unsigned quota(unsigned per_item)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > UINT_MAX)
        return UINT_MAX / per_item;
    return limit.rlim_cur < per_item ? 1 : (unsigned)limit.rlim_cur / per_item;
}

unsigned descriptors_client_limit(void)
{
    return quota(PER_CLIENT);
}

unsigned descriptors_job_limit(void)
{
    return quota(PER_JOB);
}

/* Room for a batch of at most `wanted` files, and at least one. It never waits. Any thread. */
static size_t descriptors_claim(size_t wanted)
{
    size_t pool = quota(PER_BATCHED_FILE);
    LOCK(&claim_mutex);
    /* Half of what is left, so that a stalled client cannot hold it all. */
    size_t granted = claimed_in_all < pool ? (pool - claimed_in_all) / 2 : 0;
    if (granted > wanted)
        granted = wanted;
    if (granted == 0)
        granted = 1;
    claimed_in_all += granted;
    return granted;
}

static void descriptors_release(size_t claimed)
{
    LOCK(&claim_mutex);
    claimed_in_all -= claimed;
}

/* The client opens its files in batches, since a message holds only so many descriptors, and
 * either side may have room for fewer still. A shortage says nothing about a file, so no visitor
 * ever sees one: the rest of the batch is asked for again, in smaller ones. */

/* Room for a single file can only come from someone else closing theirs. */
enum { SHORTAGE_PAUSE_MS = 20, SHORTAGE_PAUSES = 50 };

typedef struct {
    Session *session;
    const Strings *paths;
    FileVisitor *visit;
    void *context;
    const size_t *indexes; /* what `visit` calls each path; NULL for its position */
    size_t next;           /* the first path not visited yet */
    int shortage;          /* the errno that cut the last batch short, or 0 */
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
    AUTO_FRAME Frame answer = { 0 };
    Message question = message_of_strings(arena, MSG_OPEN, &batch);
    if (!peer_ask(tour->session->peer, question, MSG_OPENED, &answer, err))
        return false;
    /* Even those that did arrive are of no use: they leave a visitor no room to work in. */
    tour->shortage = answer.lost_fds ? EMFILE : 0;
    if (tour->shortage)
        return true;
    const OpenResults *results = message_unpack(&answer, arena, &open_results__descriptor, err);
    for (size_t i = 0, next_fd = 0; i < count; i++) {
        if (!results || i == results->n_errors
            || (!results->errors[i] && next_fd == answer.fd_count))
            return fail(err, ERR_SYSTEM, "the client answered a request for files wrongly");
        int error = results->errors[i];
        if (error_is_shortage(error)) {
            tour->shortage = error;
            return true;
        }
        int fd = error ? -1 : answer.fds[next_fd++];
        size_t index = tour->indexes ? tour->indexes[tour->next] : tour->next;
        if (!tour->visit(tour->context, index, fd, error, err))
            return false;
        tour->next++;
    }
    return true;
}

static bool visit_in_batches(Tour tour, Error *err)
{
    const Strings *paths = tour.paths;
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

bool client_files_visit(Session *session, const Strings *paths, FileVisitor *visit, void *context,
                        Error *err)
{
    return visit_in_batches((Tour){ session, paths, visit, .context = context }, err);
}

bool client_file_copy(Session *session, int fd, const char *path, FileMetadata *metadata,
                      const char **copy, Error *err)
{
    AUTO_CLOSE int to = -1;
    return scratch_file(&session->scratch, session->arena, copy, &to, err)
        && (file_memo_copy(session->services->memo, session->algorithm, fd, to, metadata)
            || fail_errno(err, ERR_SYSTEM, "cannot copy %s", path));
}

bool hashing_identify(Session *session, const char *path, int fd, FileMetadata *metadata,
                      Error *err)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot read %s", path);
    const uint64_t file[] = { status.st_dev, status.st_ino };
    Digest key = digest_of(session->algorithm, (Bytes){ (const char *)file, sizeof file });
    Flight flight;
    if (!flight_begin(session->services->flights, &session->quota, &key, &flight, err))
        return false;
    bool ok = file_memo_identify(session->services->memo, session->algorithm, fd, metadata)
           || fail_errno(err, ERR_SYSTEM, "cannot read %s", path);
    flight_end(&flight);
    return ok;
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
    FileMetadata metadata = { 0 };
    if (!error && !client_file_status(fd, &status)
        && !client_file_copy(wanted->session, fd, wanted->path, &metadata, wanted->copy, err))
        return false;
    return digest_equal(&metadata.id.digest, &wanted->expected->digest)
        || fail(err, ERR_STALE, "%s changed during the link", wanted->path);
}

bool client_file_copy_by_path(Session *session, const char *path, const BlobId *expected,
                              const char **copy, Error *err)
{
    Strings paths = strings_of(session->arena, path);
    return client_files_visit(session, &paths, retake, &(Retake){ session, path, copy, expected },
                              err);
}

/* Well within one message, even with long paths and directory lists. */
enum { QUESTIONS_AT_ONCE = 4096 };

static bool is_for_client(const Session *session, const char *path)
{
    if (!session->peer || session->peer->gone)
        return false;
    return session->policy->trusts_client || *path != '/';
}

static const char *own_path(const Session *session, const char *path)
{
    return path_join(session->arena, session->request.cwd, path);
}

static bool ask(Session *session, PathQuestion *const *questions, size_t count, Error *err)
{
    LOCAL_ARENA(arena);
    FileAccesses accesses = { .items = arena_array(arena, FileAccess, count), .count = count };
    for (size_t i = 0; i < count; i++)
        accesses.items[i] = (FileAccess){ .look = questions[i]->look, .path = questions[i]->path };
    AUTO_FRAME Frame answer = { 0 };
    Message message = { .type = MSG_EXAMINE, .payload = accesses_encode(&accesses, arena) };
    if (!peer_ask(session->peer, message, MSG_EXAMINED, &answer, err))
        return false;
    if (!accesses_decode(frame_reader(&answer).rest, session->arena, &accesses)
        || accesses.count != count)
        return fail(err, ERR_SYSTEM, "the client answered a question about paths wrongly");
    for (size_t i = 0; i < count; i++)
        questions[i]->metadata = accesses.items[i].metadata;
    return true;
}

static bool examine(Session *session, const PathQuestions *questions, Error *err)
{
    PathQuestions theirs = { 0 };
    vec_each (item, questions) {
        PathQuestion *question = *item;
        if (is_for_client(session, question->path))
            vec_push(session->arena, &theirs, question);
        else
            question->metadata =
                path_examine(session->arena, own_path(session, question->path), question->look);
    }
    for (size_t first = 0; first < theirs.count; first += QUESTIONS_AT_ONCE) {
        size_t left = theirs.count - first;
        if (!ask(session, theirs.items + first, left < QUESTIONS_AT_ONCE ? left : QUESTIONS_AT_ONCE,
                 err))
            return false;
    }
    return true;
}

static bool visit_all(Session *session, const Strings *paths, FileVisitor *visit, void *context,
                      Error *err)
{
    VEC(size_t) indexes = { 0 };
    Strings theirs = { 0 };
    for (size_t i = 0; i < paths->count; i++) {
        if (is_for_client(session, paths->items[i])) {
            vec_push(session->arena, &theirs, paths->items[i]);
            vec_push(session->arena, &indexes, i);
            continue;
        }
        AUTO_CLOSE int fd =
            open(own_path(session, paths->items[i]), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (!visit(context, i, fd, fd < 0 ? errno : 0, err))
            return false;
    }
    return visit_in_batches((Tour){ session, &theirs, visit, context, .indexes = indexes.items },
                            err);
}

/* Another client may be waiting for the result of a job whose own has left in mid-question. */
static bool has_client_left(const Session *session)
{
    return session->peer && session->peer->gone && !session->cancellation.is_set;
}

bool client_paths_examine(Session *session, const PathQuestions *questions, Error *err)
{
    if (examine(session, questions, err))
        return true;
    return has_client_left(session) && examine(session, questions, err);
}

bool client_paths_visit(Session *session, const Strings *paths, FileVisitor *visit, void *context,
                        Error *err)
{
    if (visit_all(session, paths, visit, context, err))
        return true;
    return has_client_left(session) && visit_all(session, paths, visit, context, err);
}
