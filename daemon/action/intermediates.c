#include "daemon/action/intermediates.h"

#include "base/files.h"
#include "base/lock.h"
#include "base/magic.h"
#include "daemon/action/slot.h"

#include <fcntl.h>
#include <unistd.h>

/* Shared by all the outputs of one action, so that it runs once for them. */
typedef struct {
    BlobMaker maker;
    pthread_mutex_t mutex;
    Action action;
    bool has_run;
} Remake;

bool intermediates_are_kept(const Action *action, const Blob *output)
{
    if (!action->has_intermediates)
        return true;
    char head[8] = { 0 };
    AUTO_CLOSE int fd = open(output->path, O_RDONLY | O_CLOEXEC);
    return read(fd, head, sizeof head) < 0 || !is_bitcode((Bytes){ head, sizeof head });
}

static bool run_again(Session *session, Action *action, Error *err)
{
    vec_each (input, &action->inputs)
        if (!blob_pin(session, *input, err))
            return false;
    session->did_device_work = true;
    journal_count(&session->journal, action->kind->name, false);
    return slot_run(session, action, err);
}

static bool make(Session *session, BlobMaker *maker, const BlobId *id, const char **path,
                 Error *err)
{
    Remake *remake = (Remake *)maker;
    LOCK(&remake->mutex);
    if (!remake->has_run) {
        remake->has_run = true;
        /* A failure is met again by the careful attempt, which reports it in its place. */
        if (!run_again(session, &remake->action, err) && err->kind == ERR_CANCELLED)
            return false;
    }
    vec_each (output, &remake->action.outputs)
        if (digest_equal(&(*output)->id.digest, &id->digest)) {
            *path = (*output)->path;
            return true;
        }
    return fail(err, ERR_STALE, "%s did not give the same again", remake->action.label);
}

void intermediates_offer(Session *session, Action *action)
{
    if (!action->has_intermediates)
        return;
    Remake *remake = arena_new(session->arena, Remake);
    *remake = (Remake){ .maker = { make }, .mutex = PTHREAD_MUTEX_INITIALIZER, .action = *action };
    remake->action.outputs = (Blobs){ 0 };
    remake->action.transcript = (Bytes){ 0 };
    remake->action.conditions = (Conditions){ 0 };
    vec_each (output, &action->outputs)
        (*output)->maker = &remake->maker;
}
