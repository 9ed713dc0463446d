#include "observe/stub/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer than glibc 2.28. These numbers are the same on every architecture. */
enum {
    NUMBER_IO_URING_SETUP = 425,
    NUMBER_MOVE_MOUNT = 429,
    NUMBER_CLONE3 = 435,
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
    AT(SYS_readlinkat, LOOK_LINK, 1),     PLAIN(SYS_execve, LOOK_PROGRAM, 0),
    { SYS_chdir, CALL_CHANGES_DIRECTORY, LOOK_EXISTS, 0, NO_ARGUMENT, false },
    OTHER(SYS_fchdir, CALL_CHANGES_DIRECTORY),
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
    OTHER(SYS_close, CALL_CLOSES),        /* where NFS reports a full disk or quota */

    OTHER(SYS_rt_sigprocmask, CALL_MASKS_SIGNALS), OTHER(SYS_rt_sigaction, CALL_HANDLES_SIGNAL),
    OTHER(SYS_exit_group, CALL_EXITS),         OTHER(SYS_execveat, CALL_UNSUPPORTED),
    OTHER(SYS_fstat, CALL_STATS),              OTHER(SYS_mmap, CALL_MAPS),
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

const Call *calls_find(int number)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].number == number)
            return &calls[i];
    return &unknown_call;
}

bool call_sees_link(const Call *call, const long *args)
{
#ifdef SYS_lstat
    if (call->number == SYS_lstat)
        return true;
#endif
    if (call->number == SYS_statx)
        return args[2] & AT_SYMLINK_NOFOLLOW;
    return call->number == SYS_newfstatat && (args[3] & AT_SYMLINK_NOFOLLOW);
}

long call_stat_buffer(const Call *call, const long *args)
{
#ifdef SYS_stat
    if (call->number == SYS_stat || call->number == SYS_lstat)
        return args[1];
#endif
    if (call->number == SYS_fstat)
        return args[1];
    return call->number == SYS_newfstatat ? args[2] : 0;
}

typedef struct sock_filter Instruction;

#define LOAD(field, word)                                                                          \
    (Instruction)                                                                                  \
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field) + 4 * (word))
#define RETURN(action) (Instruction) BPF_STMT(BPF_RET | BPF_K, action)
/* Skips one of two counts of instructions, by whether the loaded value passes the test. */
#define SKIP(test, value, if_true, if_false)                                                       \
    (Instruction) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, if_true, if_false)

/* The number is tested first: the kernel then learns which calls need not run the filter at all. */
unsigned short calls_make_filter(Instruction filter[CALLS_FILTER_LIMIT], bool parks)
{
    enum { TRAP = SECCOMP_RET_TRAP | CALLS_TRAP_MARK, STUB_SIZE = 1 << 20 };
    const Instruction start[] = {
        LOAD(arch, 0),
        SKIP(BPF_JEQ, CALLS_ARCHITECTURE, 1, 0),
        RETURN(TRAP),
        /* clone3 can clear the child's signal handlers. C libraries fall back on clone. */
        LOAD(nr, 0),
        SKIP(BPF_JEQ, NUMBER_CLONE3, 0, 1),
        RETURN(SECCOMP_RET_ERRNO | ENOSYS),
        /* The driver prints its job list to standard error one byte at a time. */
        SKIP(BPF_JEQ, SYS_write, 0, 4),
        LOAD(args[0], 0),
        SKIP(BPF_JEQ, STDERR_FILENO, 0, 1),
        RETURN(SECCOMP_RET_ALLOW),
        LOAD(nr, 0),
        SKIP(BPF_JGE, FIRST_UNKNOWN_NUMBER, COUNT_OF(calls) + 1, 0),
    };
    const Instruction end[] = {
        RETURN(SECCOMP_RET_ALLOW),
        /* A call that matters jumps here. */
        LOAD(instruction_pointer, 1),
        SKIP(BPF_JEQ, 0, 0, 4),
        LOAD(instruction_pointer, 0),
        SKIP(BPF_JGE, STUB_ADDRESS, 0, 2),
        SKIP(BPF_JGE, STUB_ADDRESS + STUB_SIZE, 1, 0),
        RETURN(SECCOMP_RET_ALLOW),
        RETURN(TRAP),
    };
    enum { SIZE = COUNT_OF(start) + COUNT_OF(calls) + COUNT_OF(end) };
    _Static_assert(SIZE <= (int)CALLS_FILTER_LIMIT, "the filter must fit");
    memcpy(filter, start, sizeof start);
    Instruction *rules = filter + COUNT_OF(start);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        bool is_trapped = parks || (calls[i].kind != CALL_STATS && calls[i].kind != CALL_MAPS);
        uint8_t to_end = is_trapped ? (uint8_t)(COUNT_OF(calls) - i) : 0;
        rules[i] = SKIP(BPF_JEQ, (unsigned)calls[i].number, to_end, 0);
    }
    memcpy(rules + COUNT_OF(calls), end, sizeof end);
    return SIZE;
}
