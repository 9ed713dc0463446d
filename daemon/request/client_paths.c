#include "daemon/request/client_paths.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>

/* Well within one message, even with long paths and folder lists. */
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
    Buffer payload = { .arena = session->arena };
    put_u32(&payload, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        put_u32(&payload, questions[i]->look);
        put_text(&payload, questions[i]->path);
    }
    AUTO_FRAME Frame answer = { 0 };
    Message message = { .type = MSG_EXAMINE, .payload = buffer_bytes(&payload) };
    if (!peer_ask(session->peer, message, MSG_EXAMINED, &answer, err))
        return false;
    Reader in = { .rest = { arena_copy(session->arena, answer.payload, answer.size),
                            answer.size } };
    for (size_t i = 0; i < count; i++)
        questions[i]->facts = get_path_facts(&in);
    return !in.failed
        || fail(err, ERR_SYSTEM, "the client answered a question about paths wrongly");
}

static bool examine(Session *session, const PathQuestions *questions, Error *err)
{
    PathQuestions theirs = { 0 };
    vec_each (item, questions) {
        PathQuestion *question = *item;
        if (is_for_client(session, question->path))
            vec_push(session->arena, &theirs, question);
        else
            question->facts =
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

/* The client is asked for some of the paths, and the visitor counts all of them. */
typedef struct {
    FileVisitor *visit;
    void *context;
    VEC(size_t) indexes;
} Renumbering;

static bool visit_renumbered(void *context, size_t index, int fd, int error, Error *err)
{
    const Renumbering *renumbering = context;
    return renumbering->visit(renumbering->context, renumbering->indexes.items[index], fd, error,
                              err);
}

static bool visit_all(Session *session, const Strings *paths, FileVisitor *visit, void *context,
                      Error *err)
{
    Renumbering renumbering = { .visit = visit, .context = context };
    Strings theirs = { 0 };
    for (size_t i = 0; i < paths->count; i++) {
        if (is_for_client(session, paths->items[i])) {
            vec_push(session->arena, &theirs, paths->items[i]);
            vec_push(session->arena, &renumbering.indexes, i);
            continue;
        }
        AUTO_CLOSE int fd =
            open(own_path(session, paths->items[i]), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (!visit(context, i, fd, fd < 0 ? errno : 0, err))
            return false;
    }
    return client_files_visit(session, &theirs, visit_renumbered, &renumbering, err);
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
