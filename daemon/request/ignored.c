#include "daemon/request/ignored.h"

#include "base/environment.h"

bool variable_is_ignored(const Settings *settings, const char *name)
{
    static const char *const always[] = { "TMPDIR", "TMP", "TEMP",  "TEMPDIR",   "PWD",
                                          "OLDPWD", "_",   "SHLVL", "SYCLINK_*", NULL };
    const char *chosen = settings->of[SETTING_IGNORED_VARIABLES].text;
    if (text_matches_any(name, always))
        return true;
    if (!*chosen)
        return false;
    LOCAL_ARENA(arena);
    Strings patterns = text_split(arena, chosen, ":, ");
    return text_matches_any(name, patterns.items);
}

/* It tells of the terminal, the login or the CI job, and so differs all the time.
 * It is keyed only for a job that is seen to ask for it. */
static bool variable_is_ignored_unless_read(const char *name)
{
    /* clang-format off */
    static const char *const names[] = {
        /* the login and the terminal */
        "HOME", "USER", "LOGNAME", "USERNAME", "HOSTNAME", "HOST", "MAIL", "SHELL", "SSH_*", "SUDO_*",
        "TERM", "TERM_*", "COLORTERM", "COLUMNS", "LINES", "LS_COLORS", "PS1", "PROMPT_COMMAND", "TMUX*",
        "STY", "WINDOW", "WINDOWID", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "GPG_TTY", "DBUS_*",
        "XDG_SESSION_*", "XDG_RUNTIME_DIR", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID", "VSCODE_*",
        /* build tools */
        "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKE_TERM*", "CARGO_MAKEFLAGS", "NINJA_STATUS",
        /* CI services */
        "CI", "CI_*", "GITHUB_*", "ACTIONS_*", "RUNNER_*", "GITLAB_*", "BUILDKITE*", "CIRCLE*", "TRAVIS*",
        "JENKINS_*", "HUDSON_*", "BUILD_ID", "BUILD_NUMBER", "BUILD_TAG", "BUILD_URL", "BUILD_DISPLAY_NAME",
        "JOB_NAME", "JOB_BASE_NAME", "JOB_URL", "JOB_DISPLAY_URL", "RUN_DISPLAY_URL", "EXECUTOR_NUMBER", "NODE_NAME",
        "NODE_LABELS", "WORKSPACE", "WORKSPACE_TMP", "STAGE_NAME", "BRANCH_NAME", "CHANGE_*", "GIT_*",
        "BUILD_BUILD*", "BUILD_SOURCE*", "AGENT_*", "SYSTEM_*", "TEAMCITY_*", "BITBUCKET_*", "CODEBUILD_*", "DRONE*",
        /* batch systems */
        "SLURM*", "SRUN_*", "PBS_*", "LSB_*", "FLUX_*", "PMI_*", "PMIX_*", "KUBERNETES_*", "AWS_*", NULL };
    /* clang-format on */
    return text_matches_any(name, names);
}

Strings variables_that_may_matter(const Settings *settings, const Strings *env, Arena *arena)
{
    Strings kept = { 0 };
    vec_each (variable, env) {
        const char *name = variable_name(arena, *variable);
        if (!variable_is_ignored_unless_read(name) && !variable_is_ignored(settings, name))
            vec_push(arena, &kept, *variable);
    }
    strings_sort(&kept);
    return kept;
}

Strings ignored_paths(const Settings *settings, Arena *arena)
{
    return text_split(arena, settings->of[SETTING_IGNORED_PATHS].text, ":");
}

bool path_is_always_ignored(const char *path)
{
    /* clang-format off */
    static const char *const paths[] = {
        "/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/stdout", "/dev/stderr",
        "/proc", "/proc/*", "/sys/*", "/selinux*", NULL };
    /* clang-format on */
    return text_matches_any(path, paths);
}

void key_what_is_ignored(Key *key, const Settings *settings)
{
    key_text(key, "ignored variables", settings->of[SETTING_IGNORED_VARIABLES].text);
    key_text(key, "ignored paths", settings->of[SETTING_IGNORED_PATHS].text);
}
