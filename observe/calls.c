#include "observe/calls.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

/* Newer than glibc 2.28. These numbers are the same on every architecture. */
enum {
    NUMBER_IO_URING_SETUP = 425,
    NUMBER_MOVE_MOUNT = 429,
    NUMBER_OPENAT2 = 437,
    NUMBER_FACCESSAT2 = 439,
    NUMBER_FCHMODAT2 = 452,
    FIRST_UNKNOWN_NUMBER = 463,
};

/* clang-format off */
#define AT(number, look, path)    { number, CALL_LOOKS, look, path, NO_ARGUMENT, true }
#define PLAIN(number, look, path) { number, CALL_LOOKS, look, path, NO_ARGUMENT, false }
#define OTHER(number, kind)       { number, kind, LOOK_COUNT, NO_ARGUMENT, NO_ARGUMENT, false }

static const Call unknown_call = OTHER(0, CALL_UNTRACEABLE);

static const Call calls[] = {
    { SYS_openat,     CALL_OPENS,     LOOK_CONTENT, 1, NO_ARGUMENT, true },
    { NUMBER_OPENAT2, CALL_OPENS_HOW, LOOK_CONTENT, 1, NO_ARGUMENT, true },
    AT(SYS_newfstatat, LOOK_STATUS, 1),   AT(SYS_statx, LOOK_STATUS, 1),
    AT(SYS_faccessat, LOOK_EXISTS, 1),    AT(NUMBER_FACCESSAT2, LOOK_EXISTS, 1),
    PLAIN(SYS_chdir, LOOK_EXISTS, 0),     AT(SYS_readlinkat, LOOK_LINK, 1),
    PLAIN(SYS_execve, LOOK_PROGRAM, 0),   AT(SYS_execveat, LOOK_PROGRAM, 1),
    OTHER(SYS_getdents64, CALL_LISTS),

    AT(SYS_mkdirat, LOOK_WRITE, 1),       AT(SYS_mknodat, LOOK_WRITE, 1),
    AT(SYS_unlinkat, LOOK_WRITE, 1),      AT(SYS_symlinkat, LOOK_WRITE, 2),
    AT(SYS_fchmodat, LOOK_WRITE, 1),      AT(NUMBER_FCHMODAT2, LOOK_WRITE, 1),
    AT(SYS_fchownat, LOOK_WRITE, 1),      AT(SYS_utimensat, LOOK_WRITE, 1),
    PLAIN(SYS_setxattr, LOOK_WRITE, 0),   PLAIN(SYS_removexattr, LOOK_WRITE, 0),
    PLAIN(SYS_lsetxattr, LOOK_WRITE, 0),  PLAIN(SYS_lremovexattr, LOOK_WRITE, 0),
    PLAIN(SYS_truncate, LOOK_WRITE, 0),
    { SYS_renameat,  CALL_LOOKS, LOOK_WRITE, 1, 3, true },
    { SYS_renameat2, CALL_LOOKS, LOOK_WRITE, 1, 3, true },
    { SYS_linkat,    CALL_LOOKS, LOOK_WRITE, 1, 3, true },

    OTHER(SYS_write, CALL_WRITES_SIZE),   OTHER(SYS_pwrite64, CALL_WRITES_SIZE),
    OTHER(SYS_writev, CALL_WRITES),       OTHER(SYS_pwritev, CALL_WRITES),
    OTHER(SYS_pwritev2, CALL_WRITES),     OTHER(SYS_sendfile, CALL_WRITES),
    OTHER(SYS_splice, CALL_WRITES),       OTHER(SYS_copy_file_range, CALL_WRITES),
    OTHER(SYS_ftruncate, CALL_WRITES),    OTHER(SYS_fallocate, CALL_WRITES),
    OTHER(SYS_fsync, CALL_WRITES),        OTHER(SYS_fdatasync, CALL_WRITES),
    OTHER(SYS_close, CALL_WRITES),        /* where NFS reports a full disk or quota */

    OTHER(SYS_connect, CALL_CONNECTS),
    OTHER(SYS_mount, CALL_UNTRACEABLE),        OTHER(NUMBER_MOVE_MOUNT, CALL_UNTRACEABLE),
    OTHER(SYS_chroot, CALL_UNTRACEABLE),       OTHER(SYS_pivot_root, CALL_UNTRACEABLE),
    OTHER(SYS_setns, CALL_UNTRACEABLE),        OTHER(SYS_unshare, CALL_UNTRACEABLE),
    OTHER(SYS_open_by_handle_at, CALL_UNTRACEABLE),
    OTHER(NUMBER_IO_URING_SETUP, CALL_UNTRACEABLE),

#ifdef SYS_open /* the older forms, which only x86 still has */
    { SYS_open,   CALL_OPENS, LOOK_CONTENT, 0, NO_ARGUMENT, false },
    { SYS_rename, CALL_LOOKS, LOOK_WRITE, 0, 1, false },
    { SYS_link,   CALL_LOOKS, LOOK_WRITE, 0, 1, false },
    PLAIN(SYS_stat, LOOK_STATUS, 0),      PLAIN(SYS_lstat, LOOK_STATUS, 0),
    PLAIN(SYS_access, LOOK_EXISTS, 0),    PLAIN(SYS_readlink, LOOK_LINK, 0),
    PLAIN(SYS_creat, LOOK_WRITE, 0),      PLAIN(SYS_mkdir, LOOK_WRITE, 0),
    PLAIN(SYS_mknod, LOOK_WRITE, 0),      PLAIN(SYS_rmdir, LOOK_WRITE, 0),
    PLAIN(SYS_unlink, LOOK_WRITE, 0),     PLAIN(SYS_symlink, LOOK_WRITE, 1),
    PLAIN(SYS_chmod, LOOK_WRITE, 0),      PLAIN(SYS_chown, LOOK_WRITE, 0),
    PLAIN(SYS_lchown, LOOK_WRITE, 0),     PLAIN(SYS_utime, LOOK_WRITE, 0),
    PLAIN(SYS_utimes, LOOK_WRITE, 0),     AT(SYS_futimesat, LOOK_WRITE, 1),
    OTHER(SYS_getdents, CALL_LISTS),
#endif
};
/* clang-format on */

const Call *calls_find(unsigned long filter_data)
{
    return filter_data < COUNT_OF(calls) ? &calls[filter_data] : &unknown_call;
}

bool call_sees_link(const Call *call, const uint64_t *args)
{
#ifdef SYS_lstat
    if (call->number == SYS_lstat)
        return true;
#endif
    if (call->number == SYS_statx)
        return args[2] & AT_SYMLINK_NOFOLLOW;
    return call->number == SYS_newfstatat && (args[3] & AT_SYMLINK_NOFOLLOW);
}

typedef struct sock_filter Instruction;

#define LOAD(field)                                                                                \
    (Instruction) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) (Instruction) BPF_STMT(BPF_RET | BPF_K, action)
/* Skips the next `count` instructions unless the loaded value passes the test. */
#define ONLY_IF(test, value, count)                                                                \
    (Instruction) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, count)
#define ONLY_UNLESS(test, value, count)                                                            \
    (Instruction) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, count, 0)

/* A program that checks its own writes also hears of a failed close. */
static bool may_have_effect(const Call *call)
{
    if (call->kind == CALL_LOOKS)
        return call->look == LOOK_WRITE || call->look == LOOK_PROGRAM;
    return call->kind != CALL_LISTS && call->number != SYS_close;
}

enum { LONGEST_RULE = 5 };

/* Returns the end of the rule. */
static Instruction *add_rule(Instruction *next, const Call *call, Filter which)
{
    Instruction stop = RETURN(SECCOMP_RET_TRACE | (unsigned)(call - calls));
    if (which == FILTER_EFFECTS && !may_have_effect(call))
        return next;
    if (which == FILTER_EFFECTS && call->kind == CALL_OPENS) {
        *next++ = ONLY_IF(BPF_JEQ, (unsigned)call->number, LONGEST_RULE - 1);
        *next++ = call->is_at ? LOAD(args[2]) : LOAD(args[1]);
        *next++ = ONLY_IF(BPF_JSET, O_ACCMODE | O_CREAT | O_TRUNC, 1);
        *next++ = stop;
        *next++ = RETURN(SECCOMP_RET_ALLOW);
        return next;
    }
    *next++ = ONLY_IF(BPF_JEQ, (unsigned)call->number, 1);
    *next++ = stop;
    return next;
}

bool calls_install_filter(Filter which)
{
    if (which == FILTER_LATER)
        return true;
    enum { STOP_AS_UNKNOWN = SECCOMP_RET_TRACE | COUNT_OF(calls) };
    const Instruction start[] = {
        LOAD(arch),
        ONLY_UNLESS(BPF_JEQ, OWN_ARCHITECTURE, 1),
        RETURN(STOP_AS_UNKNOWN),
        LOAD(nr),
        ONLY_IF(BPF_JGE, FIRST_UNKNOWN_NUMBER, 1),
        RETURN(STOP_AS_UNKNOWN),
        /* The driver prints its job list to standard error one byte at a time. */
        ONLY_IF(BPF_JEQ, SYS_write, 4),
        LOAD(args[0]),
        ONLY_IF(BPF_JEQ, STDERR_FILENO, 1),
        RETURN(SECCOMP_RET_ALLOW),
        LOAD(nr),
    };
    Instruction filter[COUNT_OF(start) + LONGEST_RULE * COUNT_OF(calls) + 1];
    memcpy(filter, start, sizeof start);
    Instruction *next = filter + COUNT_OF(start);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        next = add_rule(next, &calls[i], which);
    *next++ = RETURN(SECCOMP_RET_ALLOW);
    struct sock_fprog program = { (unsigned short)(next - filter), filter };
    /* Without the second, some kernels slow the program down with guards meant for sandboxes. */
    enum { EVERY_THREAD = 1, KEEP_SPECULATION = 4 };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return false;
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, EVERY_THREAD | KEEP_SPECULATION, &program)
            == 0
        || syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, EVERY_THREAD, &program) == 0;
}
