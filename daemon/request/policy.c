#include "daemon/request/policy.h"

#include "base/files.h"
#include "base/magic.h"
#include "cache/counters.h"
#include "proto/socket.h"

#include <ctype.h>
#include <fcntl.h>
#include <grp.h>
#include <unistd.h>

Policy policy_private(void)
{
    return (Policy){ .algorithm = DIGEST_XXH3,
                     .lends_users_surroundings = true,
                     .trusts_client = true,
                     .makes_way = true };
}

static bool find_group(const char *name, gid_t *group, Error *err)
{
    const struct group *entry = getgrnam(name);
    if (entry) {
        *group = entry->gr_gid;
        return true;
    }
    char *end;
    *group = (gid_t)strtoul(name, &end, 10);
    if (end == name || *end)
        return fail(err, ERR_INPUT, "there is no group '%s'; create it, or set SYCLINK_GROUP",
                    name);
    return true;
}

bool policy_shared(const Settings *settings, Policy *policy, Error *err)
{
    *policy = (Policy){ .admits_group = true,
                        .algorithm = DIGEST_SHA256,
                        .toolchains = settings->of[SETTING_TOOLCHAINS].text,
                        .confines_jobs = true,
                        .has_own_settings = true };
    return find_group(settings->of[SETTING_GROUP].text, &policy->group, err);
}

static bool is_in_group(int socket, gid_t primary, gid_t wanted)
{
    static gid_t groups[65536]; /* only the loop thread admits */
    socklen_t size = sizeof groups;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) != 0)
        size = 0;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == wanted)
            return true;
    return primary == wanted;
}

bool policy_admits(const Policy *policy, int socket, uid_t *user)
{
    struct ucred peer;
    if (!socket_peer(socket, &peer))
        return false;
    *user = peer.uid;
    if (peer.uid == geteuid())
        return true;
    return policy->admits_group && (peer.uid == 0 || is_in_group(socket, peer.gid, policy->group));
}

bool policy_require_administrator(uid_t user, Error *err)
{
    if (user != geteuid() && user != 0)
        return fail(err, ERR_INPUT, "only the administrator of a shared daemon may do this");
    return true;
}

void policy_overrule_settings(const Policy *policy, const Settings *own, Settings *users)
{
    if (!policy->has_own_settings)
        return;
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        SettingWhenShared rule = setting_rows[id].when_shared;
        if (rule == SHARED_OWN || (rule == SHARED_EITHER && own->of[id].number))
            users->of[id] = own->of[id];
    }
}

static bool is_listed(const Policy *policy, const char *real, Arena *arena)
{
    Strings listed = text_split(arena, policy->toolchains, ":");
    vec_each (entry, &listed) {
        const char *prefix = path_real(arena, *entry);
        const char *rest = prefix ? text_after(real, prefix) : NULL;
        if (rest && (!*rest || *rest == '/'))
            return true;
    }
    return false;
}

const char *policy_listed_path(const Policy *policy, const char *path, Arena *arena)
{
    if (!policy->toolchains)
        return path;
    const char *directory = path_real(arena, path_directory(arena, path));
    if (!directory || text_equal(path_base(path), ".."))
        return NULL;
    /* The name itself stays, since tools such as clang act by it. */
    const char *fixed = path_join(arena, directory, path_base(path));
    const char *real = path_real(arena, fixed);
    if (!real || !is_listed(policy, fixed, arena) || !is_listed(policy, real, arena))
        return NULL;
    return fixed;
}

/* Without '/', a word can only name a file in the job's own directory. */
static bool is_safe_word(const char *word, const char *const *safe_flags)
{
    for (const char *c = word; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("_-+=.,:", *c))
            return false;
    if (strstr(word, ".."))
        return false;
    return *word != '-' || text_matches_any(word, safe_flags);
}

static bool is_safe_argument(const Policy *policy, const char *arg, const char *const *safe_flags)
{
    LOCAL_ARENA(arena);
    const char *directory = text_after(arg, "--device-lib-dir=");
    if (directory) {
        const char *listed = policy_listed_path(policy, directory, arena);
        return listed && text_equal(listed, directory);
    }
    /* The launcher names its own lists in0.txt and so on, and has checked that they are lists. */
    if (text_starts_with(arg, "@in"))
        arg++;
    Strings words = text_split(arena, arg, " ");
    vec_each (word, &words)
        if (!is_safe_word(*word, safe_flags))
            return false;
    return true;
}

bool policy_check_arguments(const Policy *policy, const char *const *safe_flags,
                            const Strings *args, Error *err)
{
    if (!policy->confines_jobs)
        return true;
    vec_each (arg, args)
        if (!is_safe_argument(policy, *arg, safe_flags))
            return pass_through(err, COUNTER_PASSTHROUGH_NOT_ALLOWED,
                                "the shared daemon does not run the option '%s'", *arg);
    return true;
}

bool policy_check_input(const Policy *policy, const char *tool, bool compiles_source,
                        const char *path, Error *err)
{
    if (!policy->confines_jobs)
        return true;
    char head[8] = "";
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, head, sizeof head) < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot read %s", path);
    Bytes start = { head, sizeof head };
    /* A thin archive names files, and OpenCL C can #include them. */
    bool may_be_source = compiles_source && !bytes_start_with(start, SPIRV_MAGIC);
    if (may_be_source || bytes_start_with(start, THIN_ARCHIVE_MAGIC))
        return pass_through(err, COUNTER_PASSTHROUGH_NOT_ALLOWED,
                            "the shared daemon does not give %s this kind of file", tool);
    return true;
}
