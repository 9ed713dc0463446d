#include "daemon/remote/farm.h"

#include "base/environment.h"
#include "base/lock.h"

void farm_begin(Session *session)
{
    Setting *ours = session->settings.of;
    session->farm = arena_new(session->arena, FarmUse);
    pthread_mutex_init(&session->farm->mutex, NULL);
    pthread_mutex_init(&session->farm->parts_mutex, NULL);
    if (!session->services->store)
        ours[SETTING_REMOTE].text = "";
    if (*ours[SETTING_REMOTE].text)
        session->algorithm = DIGEST_SHA256;
}

void farm_end(Session *session)
{
    if (session->farm)
        remote_release(session->farm->remote);
}

Strings farm_environment(const Session *session)
{
    if (session->policy->has_own_settings)
        return environment_of_process(session->arena);
    return session->request.env;
}

const char *farm_folder(const Session *session)
{
    return session->policy->has_own_settings ? "/" : session->request.cwd;
}

bool farm_open_remote(Session *session, Remote **remote, Error *err)
{
    Endpoint endpoint;
    Strings env = farm_environment(session);
    if (!endpoint_find(&session->settings, &env, farm_folder(session), session->arena, &endpoint,
                       err))
        return fail_reworded(err, "cannot use the remote cache %s: %s", endpoint.shown,
                             err->message);
    *remote = remote_acquire(session->services->farm->remotes, &endpoint);
    return true;
}

static bool seek_remote(Session *session, Remote **remote, Error *err)
{
    FarmUse *farm = session->farm;
    LOCK(&farm->mutex);
    bool ok = true;
    if (!farm->has_sought_remote)
        ok = farm_open_remote(session, &farm->remote, err);
    farm->has_sought_remote = true;
    *remote = farm->remote;
    return ok;
}

Remote *farm_remote(Session *session)
{
    Remote *remote = NULL;
    Error err;
    if (*session->settings.of[SETTING_REMOTE].text && !seek_remote(session, &remote, &err)) {
        session_count(session, COUNTER_REMOTE_ERRORS, 1);
        session_warn(session, "%s", err.message);
    }
    return remote;
}
