#include "daemon/request/policy.h"

#include "base/files.h"
#include "base/magic.h"
#include "proto/socket.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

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

bool policy_admits(const Services *services, int socket, uid_t *user)
{
    struct ucred peer;
    if (!socket_peer(socket, &peer))
        return false;
    *user = peer.uid;
    return peer.uid == geteuid()
        || (services->is_shared
            && (peer.uid == 0 || is_in_group(socket, peer.gid, services->group)));
}

bool policy_is_administrator(const Session *session)
{
    return session->user == geteuid() || session->user == 0;
}

bool policy_require_administrator(const Session *session, Error *err)
{
    return policy_is_administrator(session)
        || fail(err, ERR_INPUT, "only the administrator of a shared daemon may do this");
}

static bool is_listed(const Session *session, const char *real)
{
    Strings listed =
        text_split(session->arena, session->services->settings.of[SETTING_TOOLCHAINS].text, ":");
    vec_each (entry, &listed) {
        const char *prefix = path_real(session->arena, *entry);
        const char *rest = real && prefix ? text_after(real, prefix) : NULL;
        if (rest && (!*rest || *rest == '/'))
            return true;
    }
    return false;
}

const char *policy_listed_path(const Session *session, const char *path)
{
    if (!session->services->is_shared)
        return path;
    /* The name itself stays, since tools such as clang act by it. */
    const char *folder = path_real(session->arena, path_directory(session->arena, path));
    const char *fixed = folder ? path_join(session->arena, folder, path_base(path)) : NULL;
    return fixed && !text_equal(path_base(path), "..") && is_listed(session, fixed)
                && is_listed(session, path_real(session->arena, fixed))
             ? fixed
             : NULL;
}

/* clang-format off */
static const char *const safe_flags[] = {
    "-o", "-o=*", "-O*", "-g", "-q", "-c", "-w", "-fPIC", "--target=*", "-arch", "-shared", "--no-undefined",
    /* the bundler, llvm-link and sycl-post-link */
    "-type=o", "-type=aoo", "-targets=*", "-input=*", "-output=*", "-outputs=*", "-unbundle", "-allow-missing-bundles",
    "-base-temp-dir=.", "-only-needed", "--only-needed", "--suppress-warnings", "-split=*", "-split-esimd", "-lower-esimd",
    "-spec-const=*", "-device-globals", "-properties", "-symbols", "-emit-param-info", "-emit-exported-symbols",
    "-emit-imported-symbols", "-emit-only-kernels-as-entry-points", "-emit-kernel-names", "-emit-program-metadata",
    "-allow-device-image-dependencies",
    /* llvm-spirv and the wrapper */
    "-spirv-max-version=*", "-spirv-debug-info-version=*", "-spirv-allow-unknown-intrinsics=*", "-spirv-ext=*",
    "-spirv-allow-extra-diexpressions", "-host", "-host=*", "-target=*", "-kind=sycl", "-batch", "-offload-compress",
    "-offload-compression-level=*", "-offload-compression-threshold=*", "-compile-opts=*", "-link-opts=*",
    /* the AOT compilers, and the words of their option strings */
    "-output", "-file", "-output_no_suffix", "-spirv_input", "-device", "-device_options", "-options", "--device=cpu",
    "-march=*", "--march=*", "--bo=-cl-*", "-cl-mad-enable", "-cl-no-signed-zeros", "-cl-opt-disable",
    "-cl-fast-relaxed-math", "-cl-finite-math-only", "-cl-denorms-are-zero", "-cl-unsafe-math-optimizations",
    "-cl-fp32-correctly-rounded-divide-sqrt", "-cl-poison-unsupported-fp64-kernels", "-cl-intel-enable-auto-large-GRF-mode",
    "-ze-intel-enable-auto-large-GRF-mode", "-ze-opt-large-register-file", "-ze-opt-disable", "-ze-opt-level=*",
    "-ftarget-register-alloc-mode=*", NULL };
/* clang-format on */

/* Without '/', a word can only name a file in the job's own folder. */
static bool is_safe_word(const char *word)
{
    for (const char *c = word; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("_-+=.,:", *c))
            return false;
    return !strstr(word, "..") && (*word != '-' || text_matches_any(word, safe_flags));
}

bool policy_check_arguments(const Session *session, const Strings *args, Error *err)
{
    for (size_t i = 0; session->services->is_shared && i < args->count; i++) {
        const char *arg = args->items[i], *folder = text_after(arg, "--device-lib-dir=");
        /* The launcher names its own lists in0.txt and so on, and has checked that they are lists.
         */
        Strings words =
            text_split(session->arena, text_starts_with(arg, "@in") ? arg + 1 : arg, " ");
        vec_each (word, &words)
            if (folder ? !text_equal(folder, policy_listed_path(session, folder)
                                                 ? policy_listed_path(session, folder)
                                                 : "")
                       : !is_safe_word(*word))
                return decline(err, COUNTER_PASS_NOT_ALLOWED,
                               "the shared daemon does not run the option '%s'", arg);
    }
    return true;
}

bool policy_check_input(const Session *session, const char *tool, const char *path, Error *err)
{
    if (!session->services->is_shared)
        return true;
    char head[8] = "";
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, head, sizeof head) < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot read %s", path);
    Bytes start = { head, sizeof head };
    /* A thin archive names files, and OpenCL C can #include them. */
    bool compiles_source = text_equal(tool, "ocloc") || text_equal(tool, "opencl-aot");
    if (bytes_start_with(start, THIN_ARCHIVE_MAGIC)
        || (compiles_source && !bytes_start_with(start, SPIRV_MAGIC)))
        return decline(err, COUNTER_PASS_NOT_ALLOWED,
                       "the shared daemon does not give %s this kind of file", tool);
    return true;
}
