#include "daemon/remote/remote_use.h"

#include "base/lock.h"

void remote_use_begin(Session *session)
{
    Setting *ours = session->settings.of;
    session->remote_use = arena_new(session->arena, RemoteUse);
    pthread_mutex_init(&session->remote_use->mutex, NULL);
    if (!session->services->store)
        ours[SETTING_REMOTE].text = "";
    if (*ours[SETTING_REMOTE].text)
        session->algorithm = DIGEST_SHA256;
}

void remote_use_end(Session *session)
{
    remote_release(session->remote_use->remote);
}

bool remote_use_open(Session *session, Remote **remote, Error *err)
{
    Endpoint endpoint;
    Strings env = session_service_environment(session);
    if (!endpoint_find(&session->settings, &env, session_service_directory(session), session->arena,
                       &endpoint, err))
        return fail_reworded(err, "cannot use the remote cache %s: %s", endpoint.shown,
                             err->message);
    *remote = remote_acquire(session->services->remote_service->remotes, &endpoint);
    return true;
}

static bool seek_remote(Session *session, Remote **remote, Error *err)
{
    RemoteUse *remote_use = session->remote_use;
    LOCK(&remote_use->mutex);
    bool ok = true;
    if (!remote_use->has_sought_remote)
        ok = remote_use_open(session, &remote_use->remote, err);
    remote_use->has_sought_remote = true;
    *remote = remote_use->remote;
    return ok;
}

Remote *remote_in_use(Session *session)
{
    Remote *remote = NULL;
    Error err;
    if (*session->settings.of[SETTING_REMOTE].text && !seek_remote(session, &remote, &err)) {
        session_count(session, COUNTER_REMOTE_ERRORS, 1);
        session_warn(session, "%s", err.message);
    }
    return remote;
}

SharedPart shared_part_of(const Action *action)
{
    return (SharedPart){ action->key, action->local_key, action->kind->work == WORK_NESTED };
}

void shared_parts_add(Session *session, const Action *action)
{
    LOCK(&session->remote_use->mutex);
    vec_push(session->arena, &session->remote_use->parts, shared_part_of(action));
}

size_t shared_parts_count(Session *session)
{
    LOCK(&session->remote_use->mutex);
    return session->remote_use->parts.count;
}

/* The list is an entry of its own, so that a hit need not read it. */
static Digest key_of_list(const Digest *local_key, Arena *arena)
{
    Key key = key_start(arena, local_key->algorithm, "shared parts");
    key_digest(&key, "of", local_key);
    return key_finish(&key);
}

static Bytes encode_parts(RemoteUse *remote_use, size_t first, Arena *arena)
{
    LOCK(&remote_use->mutex);
    Buffer list = { .arena = arena };
    for (size_t i = first; i < remote_use->parts.count; i++) {
        const SharedPart *part = &remote_use->parts.items[i];
        put_digest(&list, &part->key);
        put_digest(&list, &part->local_key);
        put_u16(&list, part->is_nested);
    }
    return buffer_bytes(&list);
}

void shared_parts_save(Session *session, const Action *whole, size_t first)
{
    LOCAL_ARENA(arena);
    Record list = { .metadata = encode_parts(session->remote_use, first, arena) };
    Digest key = key_of_list(&whole->local_key, arena);
    if (list.metadata.size)
        store_put(session->services->store, &key, &list, &(Strings){ 0 });
}

SharedParts shared_parts_load(Store *store, const SharedPart *whole, Arena *arena)
{
    SharedParts parts = { 0 };
    Digest key = key_of_list(&whole->local_key, arena);
    Record list;
    if (!whole->is_nested || !store_get(store, &key, arena, &list))
        return parts;
    Reader in = { .rest = list.metadata };
    while (in.rest.size) {
        SharedPart part;
        part.key = get_digest(&in);
        part.local_key = get_digest(&in);
        part.is_nested = get_u16(&in);
        if (in.failed)
            break;
        vec_push(arena, &parts, part);
    }
    return parts;
}

/* The first few requests also pay for connecting. */
enum { ROUND_TRIP_SAMPLES = 4 };

bool sharing_takes(const Session *session, const ActionKind *kind)
{
    return kind->is_shared && *session->settings.of[SETTING_REMOTE].text;
}

bool outweighs_round_trip(Remote *remote, bool is_nested, uint64_t cost_us)
{
    return is_nested
        || cost_us >= (uint64_t)remote_round_trip_ns(remote, ROUND_TRIP_SAMPLES) / 1000;
}

bool record_fits_remote(const Record *record, uint64_t max_size)
{
    uint64_t room = max_size ? max_size : INT64_MAX;
    vec_each (output, &record->outputs) {
        if (output->size > room)
            return false;
        room -= output->size;
    }
    return true;
}
