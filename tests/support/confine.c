/* confine RULE COMMAND...: runs the command with one operation denied to it and its children.
 * `mkfifo` is denied by Landlock. A seccomp filter denies the calls in the table below, or
 * `filters`, which is both ways of installing another. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct {
    const char *name;
    unsigned number;
} calls[] = {
    { "setpriority", SYS_setpriority },
    { "ioprio_set", SYS_ioprio_set },
    { "ptrace", SYS_ptrace },
    { "process_vm_readv", SYS_process_vm_readv },
    { "seccomp", SYS_seccomp },
    { "statx", SYS_statx },
    { "prctl", SYS_prctl },
    { "memfd_create", SYS_memfd_create },
};

/* If `first` is not 0, then only with that first argument. */
static bool deny_call(unsigned number, unsigned first)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 2),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first, 1, first ? 0 : 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog filter = { sizeof code / sizeof *code, code };
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

static bool deny_fifos(void)
{
    struct landlock_ruleset_attr denied = { .handled_access_fs = LANDLOCK_ACCESS_FS_MAKE_FIFO };
    long ruleset = syscall(SYS_landlock_create_ruleset, &denied, sizeof denied, 0);
    return ruleset >= 0 && syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

static bool apply(const char *rule)
{
    if (strcmp(rule, "mkfifo") == 0)
        return deny_fifos();
    if (strcmp(rule, "filters") == 0)
        return deny_call(SYS_seccomp, 0) && deny_call(SYS_prctl, PR_SET_SECCOMP);
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (strcmp(rule, calls[i].name) == 0)
            return deny_call(calls[i].number, 0);
    errno = EINVAL;
    return false;
}

int main(int argc, char **argv)
{
    if (argc > 2 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && apply(argv[1]))
        execvp(argv[2], argv + 2);
    perror("confine");
    return 127;
}
