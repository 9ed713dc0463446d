#include "daemon/remote/remote_use.h"

#include "base/lock.h"

void remote_use_begin(Session *session)
{
    Setting *ours = session->settings.of;
    session->remote_use = arena_new(session->arena, RemoteUse);
    pthread_mutex_init(&session->remote_use->mutex, NULL);
    pthread_mutex_init(&session->remote_use->parts_mutex, NULL);
    if (!session->services->store)
        ours[SETTING_REMOTE].text = "";
    if (*ours[SETTING_REMOTE].text)
        session->algorithm = DIGEST_SHA256;
}

void remote_use_end(Session *session)
{
    if (session->remote_use)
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
