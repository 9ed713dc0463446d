#include "observe/tracee.h"

#include "base/files.h"
#include "base/path_metadata.h"

#include <elf.h>
#include <limits.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

enum { PROC_FILE_LIMIT = 64 << 20, SMALLEST_PAGE = 4096 };

bool tracee_call_state(pid_t thread, CallState *state)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &(struct iovec){ &r, sizeof r }) != 0)
        return false;
#if defined(__x86_64__)
    *state = (CallState){ { r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9 }, (int64_t)r.rax };
#else
    *state = (CallState){ { r.regs[0], r.regs[1], r.regs[2], r.regs[3], r.regs[4], r.regs[5] },
                          (int64_t)r.regs[0] };
#endif
    return true;
}

bool tracee_read(pid_t thread, uint64_t address, void *data, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is one of another process. */
    struct iovec ours = { data, size }, theirs = { (void *)(uintptr_t)address, size };
    return process_vm_readv(thread, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

const char *tracee_text(Arena *arena, pid_t thread, uint64_t address)
{
    enum { USUAL_SIZE = 256 };
    char text[PATH_MAX + USUAL_SIZE];
    for (size_t size = 0; size < PATH_MAX;) {
        /* The page after the text may not be mapped. */
        size_t left_in_page = SMALLEST_PAGE - (address + size) % SMALLEST_PAGE;
        size_t piece = left_in_page < USUAL_SIZE ? left_in_page : USUAL_SIZE;
        if (!tracee_read(thread, address + size, text + size, piece))
            return NULL;
        if (memchr(text + size, '\0', piece))
            return text_copy(arena, text);
        size += piece;
    }
    /* The kernel refuses so long a path, whatever the files are. */
    return "";
}

Strings tracee_texts(Arena *arena, pid_t thread, uint64_t address, size_t limit)
{
    Strings texts = { 0 };
    for (uint64_t item; tracee_read(thread, address, &item, sizeof item); address += sizeof item) {
        if (!item)
            return texts;
        const char *text = tracee_text(arena, thread, item);
        if (!text || texts.count == limit)
            break;
        vec_push(arena, &texts, text);
    }
    return (Strings){ 0 };
}

bool tracee_exit_instead(pid_t thread)
{
#if defined(__x86_64__)
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &r) != 0)
        return false;
    r.orig_rax = SYS_exit_group;
    r.rdi = 0;
    return ptrace(PTRACE_SETREGS, thread, NULL, &r) == 0;
#else
    /* Only DPC++'s bundler is ever left out, and it is built for x86 alone. */
    (void)thread;
    return false;
#endif
}

static const char *proc_path(Arena *arena, pid_t thread, const char *name)
{
    return text_format(arena, "/proc/%d/%s", thread, name);
}

const char *tracee_link(Arena *arena, pid_t thread, const char *name)
{
    return path_link_target(arena, proc_path(arena, thread, name));
}

Strings tracee_list(Arena *arena, pid_t thread, const char *name)
{
    Bytes content;
    Strings list = { 0 };
    if (!file_read(proc_path(arena, thread, name), arena, PROC_FILE_LIMIT, &content))
        return list;
    for (size_t at = 0; at < content.size; at += strlen(content.data + at) + 1)
        vec_push(arena, &list, content.data + at);
    return list;
}
