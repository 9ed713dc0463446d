/* An output is made of scraps: heads, images and padding. A large scrap is a part by itself, and
 * runs of small ones are joined by an action that is keyed by their digests. Whether a run ends
 * after a scrap depends on that scrap's content and not on its position. So an edit changes the
 * part that holds it and at most the next, and the others are found in the store. */
#include "daemon/standalone/parts.h"

#include "base/files.h"
#include "daemon/action/queue.h"
#include "daemon/schedule/scheduler.h"
#include "daemon/schedule/workers.h"

enum { USUAL_PART_SIZE = 512 * 1024, LARGE_SCRAP_SIZE = 2 * USUAL_PART_SIZE };
enum { WRITE_BLOCK = 64 * 1024 };

static const ActionKind part_kind = { .name = "output part", .work = WORK_BOOKKEEPING };

static bool fail_write(Error *err)
{
    return fail_errno(err, ERR_SYSTEM, "cannot write a temporary file");
}

static bool add_content(Session *session, Blob *scrap, Buffer *block, Error *err)
{
    LOCAL_ARENA(arena);
    Bytes content;
    if (!blob_read(session, scrap, arena, &content, err))
        return false;
    buffer_add(block, content.data, content.size);
    return true;
}

static bool join_scraps(Session *session, Action *action, Error *err)
{
    const Blobs *scraps = action->context;
    const char *path;
    AUTO_CLOSE int fd = -1;
    if (!scratch_file(&session->scratch, session->arena, &path, &fd, err))
        return false;
    LOCAL_ARENA(arena);
    Buffer block = { .arena = arena };
    for (size_t i = 0; i < scraps->count; i++) {
        if (!add_content(session, scraps->items[i], &block, err))
            return false;
        if (block.size < WRITE_BLOCK && i + 1 < scraps->count)
            continue;
        if (!fd_write_all(fd, buffer_bytes(&block)))
            return fail_write(err);
        block.size = 0;
    }
    Blob *part;
    if (!blob_from_scratch(session, path, &part, err))
        return false;
    vec_push(session->arena, &action->outputs, part);
    return true;
}

static Action *join_action(Session *session, Blobs *scraps)
{
    Action *action = action_create(session, &part_kind, "the output", join_scraps, scraps);
    LOCAL_ARENA(arena);
    Key key = key_start(arena, session->algorithm, part_kind.name);
    vec_each (scrap, scraps)
        key_digest(&key, "", &(*scrap)->id.digest);
    action->key = key_finish(&key);
    return action;
}

static bool is_large(const Blob *scrap)
{
    return scrap->id.size >= LARGE_SCRAP_SIZE;
}

/* The chance is in proportion to the scrap's size, so that runs have the usual size on average. */
static bool ends_run(const Blob *scrap)
{
    Reader in = { .rest = { (const char *)scrap->id.digest.value, sizeof(uint32_t) } };
    return get_u32(&in) % USUAL_PART_SIZE < scrap->id.size;
}

typedef VEC(Blobs) Runs;

static Runs cut_into_runs(Arena *arena, const Blobs *scraps)
{
    Runs runs = { 0 };
    const Blob *previous = NULL;
    vec_each (scrap, scraps) {
        if (!previous || ends_run(previous) || is_large(*scrap))
            vec_push(arena, &runs, (Blobs){ 0 });
        vec_push(arena, &runs.items[runs.count - 1], *scrap);
        previous = *scrap;
    }
    return runs;
}

typedef struct {
    Session *session;
    const Blobs *parts;
} Pinning;

static bool pin_part(void *context, size_t index, Error *err)
{
    const Pinning *pinning = context;
    return blob_pin(pinning->session, pinning->parts->items[index], err);
}

/* Storing the link would pin them one after another, and that reads and checks the whole output. */
static bool pin_parts(Session *session, const Blobs *parts, Error *err)
{
    size_t width = scheduler_load(session->services->scheduler).job_limit;
    return workers_run(parts->count, width, pin_part, &(Pinning){ session, parts }, err);
}

bool parts_gather(Session *session, const Blobs *scraps, Blobs *parts, Error *err)
{
    Runs runs = cut_into_runs(session->arena, scraps);
    Actions joins = { 0 };
    vec_each (run, &runs)
        if (run->count > 1)
            vec_push(session->arena, &joins, join_action(session, run));
    if (!actions_perform(session, &joins, err))
        return false;
    vec_each (join, &joins)
        *(Blobs *)(*join)->context = (*join)->outputs;
    vec_each (run, &runs)
        vec_push(session->arena, parts, run->items[0]);
    return pin_parts(session, parts, err);
}

bool parts_deliver(Session *session, const Blobs *parts, const char *path, Error *err)
{
    if (parts->count == 1 || session_is_rehearsal(session))
        return blob_deliver(session, parts->items[0], path, 0, err);
    /* The client copies one part while we check the next. */
    for (size_t i = 0; i < parts->count; i++) {
        uint32_t flags = i > 0 ? WRITE_CONTINUES : 0;
        if (i + 1 < parts->count)
            flags |= WRITE_MORE_FOLLOWS;
        if (!blob_deliver(session, parts->items[i], path, flags, err))
            return false;
    }
    return true;
}
