#include "daemon/farm/farm.h"

#include "base/environment.h"
#include "base/lock.h"
#include "cache/remote/remote.h"
#include "daemon/request/session.h"

void farm_begin(Session *session)
{
    Setting *ours = session->settings.of;
    /* A user's own remote could poison the common store, and their executor is any command. */
    if (session->services->is_shared) {
        bool wants_read_only = ours[SETTING_REMOTE_READ_ONLY].number;
        for (SettingId id = SETTING_IGNORED_VARIABLES; id <= SETTING_EXECUTOR_QUEUE_TIMEOUT; id++)
            ours[id] = session->services->settings.of[id];
        ours[SETTING_REMOTE_READ_ONLY].number |= wants_read_only;
    }
    if (!session->services->store)
        ours[SETTING_REMOTE].text = "";
    if (*ours[SETTING_REMOTE].text)
        session->algorithm = DIGEST_SHA256;
}

void farm_end(Session *session)
{
    remote_release(session->farm.remote);
}

Strings farm_environment(const Session *session)
{
    return session->services->is_shared ? environment_of_process(session->arena)
                                        : session->request.env;
}

const char *farm_folder(const Session *session)
{
    return session->services->is_shared ? "/" : session->request.cwd;
}

bool farm_open_remote(Session *session, Remote **remote, Error *err)
{
    Endpoint endpoint;
    Strings env = farm_environment(session);
    if (!endpoint_find(&session->settings, &env, farm_folder(session), session->arena, &endpoint,
                       err))
        return fail_reworded(err, "cannot use the remote cache %s: %s", endpoint.shown,
                             err->message);
    *remote = remote_acquire(session->services->remotes, &endpoint);
    return true;
}

static bool seek_remote(Session *session, Remote **remote, Error *err)
{
    Farm *farm = &session->farm;
    LOCK(&farm->mutex);
    bool ok = farm->has_sought_remote || farm_open_remote(session, &farm->remote, err);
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
