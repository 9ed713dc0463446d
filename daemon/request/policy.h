/* What a daemon lets its clients do. A private one serves only its own user and allows everything;
 * docs/manual.md has the trust model of a shared one. Refusals are ERR_PASSTHROUGH. */
#pragma once

#include "base/settings.h"
#include "cache/digest.h"

#include <sys/types.h>

typedef struct {
    bool admits_group; /* beside its own user: root, and the members of `group` */
    gid_t group;
    DigestAlgorithm algorithm; /* one that no user can forge, where they do not trust each other */
    const char *toolchains;    /* the directories that it runs tools from; NULL for any */
    /* No flag, table or input may lead a tool or the engine to a file that the user did
     * not send. */
    bool confines_jobs;
    /* Tools get the user's variables, and may use the user's directory. */
    bool lends_users_surroundings;
    /* It believes what the client says of absolute paths, and stores what the client has made. */
    bool trusts_client;
    /* Its own settings and variables, not a user's, name the remote cache and the executor. */
    bool has_own_settings;
    bool makes_way; /* for a client of another build, which then starts the next daemon */
} Policy;

Policy policy_private(void);
/* Fails with ERR_INPUT when there is no such group. */
bool policy_shared(const Settings *settings, Policy *policy, Error *err);

bool policy_admits(const Policy *policy, int socket, uid_t *user);
/* Whether the user may stop the daemon or change its store. Fails with ERR_INPUT. */
bool policy_require_administrator(uid_t user, Error *err);
/* Puts the daemon's own values in place of those that it does not take from a user. */
void policy_overrule_settings(const Policy *policy, const Settings *own, Settings *users);

/* The path with its directory's links resolved, if it lies in a listed toolchain; else NULL. */
const char *policy_listed_path(const Policy *policy, const char *path, Arena *arena);
/* A tool may only be given words that are known to name no file and load no code. */
bool policy_check_arguments(const Policy *policy, const char *const *safe_flags,
                            const Strings *args, Error *err);
/* A tool may only be given files that cannot make it open others. */
bool policy_check_input(const Policy *policy, const char *tool, bool compiles_source,
                        const char *path, Error *err);
