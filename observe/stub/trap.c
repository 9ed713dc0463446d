/* The handler runs on any thread of the program, between any two of its instructions. It blocks no
 * signal, so a call that waits can be interrupted as usual. The kernel kills a thread that is
 * trapped while it blocks SIGSYS or has no handler, so the program is kept from changing either. */
#include "observe/stub/trap.h"

#include "observe/stub/calls.h"
#include "observe/stub/kernel.h"
#include "observe/stub/park.h"
#include "observe/stub/report.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <ucontext.h>

#define SIGSYS_BIT ((SignalSet)1 << (SIGSYS - 1))

typedef struct {
    const Call *call;
    long number, args[6];
    ucontext_t *context;
} Trap;

static long perform(const Trap *trap)
{
    long result = kernel_call(trap->number, trap->args);
    struct stat *found =
        result == 0 ? kernel_pointer(call_stat_buffer(trap->call, trap->args)) : NULL;
    if (found)
        park_after_stat(found);
    return result;
}

/* Writes. */

static long note_shortage(long result)
{
    long error = -result;
    if (error == ENOSPC || error == EDQUOT || error == EFBIG || error == EIO || error == EROFS
        || error == EMFILE || error == ENFILE || error == ENOMEM || error == ESTALE)
        observed.log->failed_write = (int)error;
    return result;
}

/* A pipe may take less than it is offered. A file does so only when it has no more room. */
static long write_bytes(const Trap *trap)
{
    /* The kernel never takes more than this at once. */
    enum { LARGEST_WRITE = 0x7FFFF000 };
    long result = note_shortage(perform(trap));
    struct stat file = { 0 };
    if (result >= 0 && result < trap->args[2] && result != LARGEST_WRITE
        && KERNEL(fstat, trap->args[0], &file) == 0 && S_ISREG(file.st_mode))
        observed.log->failed_write = WRITE_FELL_SHORT;
    return result;
}

/* Paths. */

/* What follows `prefix`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    for (; text && *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

typedef enum { EXE_NONE, EXE_OWN, EXE_OF_ANOTHER } ExeLink;

/* /proc/PID/exe leads to the stub, and tools find their installation by it. */
static ExeLink exe_link_in(const char *path)
{
    const char *name = after(path, "/proc/");
    if (!name)
        return EXE_NONE;
    const char *rest = name;
    long process = 0;
    for (; *rest >= '0' && *rest <= '9' && process < INT32_MAX; rest++)
        process = process * 10 + (*rest - '0');
    if (!process)
        rest = after(name, "self") ? after(name, "self") : after(name, "thread-self");
    rest = after(rest, "/exe");
    if (!rest || *rest)
        return EXE_NONE;
    return !process || process == KERNEL(getpid, 0) ? EXE_OWN : EXE_OF_ANOTHER;
}

/* Does what readlink would. */
static long copy_executable_path(const Trap *trap)
{
    size_t size = strlen(observed.start.texts), room = (size_t)trap->args[trap->call->path + 2];
    size = size < room ? size : room;
    memcpy(kernel_pointer(trap->args[trap->call->path + 1]), observed.start.texts, size);
    return (long)size;
}

static Look look_of(const Trap *trap)
{
    if (trap->call->kind != CALL_OPENS && trap->call->kind != CALL_OPENS_HOW)
        return trap->call->look;
    long flags = trap->args[trap->call->path + 1];
    if (trap->call->kind == CALL_OPENS_HOW)
        flags = flags ? *(const long *)kernel_pointer(flags) : O_WRONLY;
    if (flags & O_PATH)
        return LOOK_STATUS;
    /* A file with no name leaves nothing behind, and its writes are checked like any others. */
    if ((flags & O_TMPFILE) == O_TMPFILE)
        return LOOK_EXISTS;
    bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & (O_CREAT | O_TRUNC));
    return writes ? LOOK_WRITE : LOOK_CONTENT;
}

/* With no path, the call is about a descriptor. */
static int report_path(const Trap *trap, int position, Look look)
{
    const char *path = position == NO_ARGUMENT ? NULL : kernel_pointer(trap->args[position]);
    if (!path || !*path)
        return look == LOOK_PROGRAM ? ENOENT : 0;
    return report_look(trap->call->is_at ? (int)trap->args[position - 1] : AT_FDCWD, path, look);
}

/* The filter outlives execve and the handler does not, so a new stub must come first. */
static long start_stub(const Trap *trap)
{
    long result = KERNEL(execve, observed.stub_path, trap->args[1], trap->args[2]);
    if (result != -E2BIG && result != -ENOMEM)
        report_unsupported("starts a program with other rights than its own");
    return result;
}

static long use_paths(Trap *trap)
{
    const Call *call = trap->call;
    Look look = look_of(trap);
    bool sees_link = call_sees_link(call, trap->args);
    ExeLink exe = sees_link ? EXE_NONE : exe_link_in(kernel_pointer(trap->args[call->path]));
    if (exe == EXE_OF_ANOTHER)
        report_unsupported("asks /proc for the program of another process");
    if (exe == EXE_OWN && look == LOOK_LINK)
        return copy_executable_path(trap);
    if (exe == EXE_OWN)
        trap->args[call->path] = (long)observed.start.texts;
    const char *path = kernel_pointer(trap->args[call->path]);
    bool is_from_directory = call->is_at && (int)trap->args[call->path - 1] != AT_FDCWD;
    long fd;
    if (look == LOOK_CONTENT && path && !is_from_directory && park_open(path, trap->context, &fd))
        return fd;
    int error = report_path(trap, call->path, look);
    if (!error && call->second_path != NO_ARGUMENT)
        error = report_path(trap, call->second_path, look);
    if (!error && sees_link)
        error = report_path(trap, call->path, LOOK_LINK);
    if (error)
        return -error;
    if (look == LOOK_PROGRAM)
        return start_stub(trap);
    return look == LOOK_WRITE ? note_shortage(perform(trap)) : perform(trap);
}

static long change_directory(Trap *trap)
{
    observed.log->relative_paths_need_notice = true;
    return trap->call->path == NO_ARGUMENT ? perform(trap) : use_paths(trap);
}

static void report_connection(const Trap *trap)
{
    struct sockaddr_un address = { 0 };
    size_t size = (socklen_t)trap->args[2];
    memcpy(&address, kernel_pointer(trap->args[1]),
           size < sizeof address ? size : sizeof address - 1);
    report_notice((Notice){ .kind = NOTICE_CONNECT },
                  address.sun_family == AF_UNIX ? address.sun_path : "");
}

/* Signals. */

/* Returning from this handler restores the mask in its context, so the new one must go there. */
static long mask_signals(Trap trap)
{
    SignalSet set;
    if (trap.args[1]) {
        set = *(const SignalSet *)kernel_pointer(trap.args[1]) & ~SIGSYS_BIT;
        trap.args[1] = (long)&set;
    }
    long result = perform(&trap);
    KERNEL(rt_sigprocmask, SIG_BLOCK, NULL, &trap.context->uc_sigmask, sizeof set);
    return result;
}

static long handle_signal(Trap trap)
{
    if ((int)trap.args[0] == SIGSYS) {
        if (trap.args[2])
            memset(kernel_pointer(trap.args[2]), 0, sizeof(SignalAction));
        return 0;
    }
    SignalAction action;
    if (trap.args[1]) {
        action = *(const SignalAction *)kernel_pointer(trap.args[1]);
        action.mask &= ~SIGSYS_BIT;
        trap.args[1] = (long)&action;
    }
    return perform(&trap);
}

static long serve(Trap trap)
{
    long result;
    switch (trap.call->kind) {
    case CALL_LOOKS:
    case CALL_OPENS:
    case CALL_OPENS_HOW:
        return use_paths(&trap);
    case CALL_CHANGES_DIRECTORY:
        return change_directory(&trap);
    case CALL_WRITES:
        return note_shortage(perform(&trap));
    case CALL_WRITES_SIZE:
        return write_bytes(&trap);
    case CALL_MASKS_SIGNALS:
        return mask_signals(trap);
    case CALL_HANDLES_SIGNAL:
        return park_sigaction(trap.args, &result) ? result : handle_signal(trap);
    case CALL_MAPS:
        return park_mmap(trap.args, &result) ? result : perform(&trap);
    case CALL_CLOSES:
        park_before_close(trap.args[0]);
        return note_shortage(perform(&trap));
    case CALL_STATS:
        break;
    case CALL_LISTS:
        report_look((int)trap.args[0], "", LOOK_NAMES);
        break;
    case CALL_CONNECTS:
        report_connection(&trap);
        break;
    case CALL_EXITS:
        if (observed.start.tells_success && (int)trap.args[0] == 0)
            report_notice((Notice){ .kind = NOTICE_SUCCESS }, "");
        break;
    case CALL_UNTRACEABLE:
        report_notice((Notice){ .kind = NOTICE_UNTRACEABLE }, "");
        break;
    case CALL_UNSUPPORTED:
        report_unsupported("starts a program by its descriptor");
    }
    return perform(&trap);
}

/* The signal came from kill(), or from a filter of the machine's. */
static void die_of_signal(void)
{
    KERNEL(rt_sigaction, SIGSYS, &(SignalAction){ 0 }, NULL, sizeof(SignalSet));
    KERNEL(tgkill, KERNEL(getpid, 0), KERNEL(gettid, 0), SIGSYS);
}

static void on_trap(int number, siginfo_t *info, ucontext_t *context)
{
    (void)number;
    if (info->si_errno != CALLS_TRAP_MARK)
        die_of_signal();
    if (info->si_arch != CALLS_ARCHITECTURE)
        report_unsupported("makes a 32-bit system call");
    const Call *call = calls_find(info->si_syscall);
#if defined(__x86_64__)
    greg_t *r = context->uc_mcontext.gregs;
    r[REG_RAX] =
        serve((Trap){ call,
                      info->si_syscall,
                      { r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9] },
                      context });
#else
    long *r = (long *)context->uc_mcontext.regs;
    r[0] = serve((Trap){ call, info->si_syscall, { r[0], r[1], r[2], r[3], r[4], r[5] }, context });
#endif
}

static long install_filter(void)
{
    struct sock_filter instructions[CALLS_FILTER_LIMIT];
    struct sock_fprog filter = { calls_make_filter(instructions, observed.log->parks),
                                 instructions };
    long result = KERNEL(prctl, PR_SET_NO_NEW_PRIVS, 1);
    if (result != 0)
        return result;
    /* Without this flag, some kernels slow the program down with guards meant for sandboxes. */
    enum { KEEP_SPECULATION = 4 };
    if (KERNEL(seccomp, SECCOMP_SET_MODE_FILTER, KEEP_SPECULATION, &filter) == 0)
        return 0;
    /* The older way, which a policy that refuses the seccomp call may still allow. */
    return KERNEL(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

void trap_install(void)
{
    kernel_handle_signal(SIGSYS, on_trap);
    if (observed.log->has_filter)
        return;
    observed.log->filter_error = (int)-install_filter();
    if (observed.log->filter_error)
        kernel_exit(1);
    observed.log->has_filter = true;
}
