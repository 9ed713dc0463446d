/* System calls without a C library. The stub has none, since the program's own owns the thread
 * pointer and the heap. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

/* Returns -errno for a failure. */
long kernel_call(long number, const long args[6]);

#define KERNEL_ARGUMENTS(a, b, c, d, e, f, ...)                                                    \
    (const long[6])                                                                                \
    {                                                                                              \
        (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)                           \
    }
#define KERNEL(name, ...) kernel_call(SYS_##name, KERNEL_ARGUMENTS(__VA_ARGS__, 0, 0, 0, 0, 0, 0))

static inline bool kernel_failed(long result)
{
    enum { LARGEST_ERRNO = 4095 };
    return result < 0 && result >= -LARGEST_ERRNO;
}

/* For an argument or a result that is an address. */
static inline void *kernel_pointer(long word)
{
    return (void *)word; /* NOLINT(performance-no-int-to-ptr) */
}

/* The kernel's own forms, which differ from the C library's. */
typedef uint64_t SignalSet;

typedef struct {
    void *handler;
    unsigned long flags;
    void (*restorer)(void);
    SignalSet mask;
} SignalAction;

/* The handler blocks no signal, and runs on the program's signal stack if that has one. */
void kernel_handle_signal(int number, void (*handler)(int, siginfo_t *, ucontext_t *));
_Noreturn void kernel_exit(int status);
/* Starts a program as the kernel would, with the stack pointer at its argument count. */
_Noreturn void kernel_enter_program(uintptr_t entry, const uintptr_t *stack);
