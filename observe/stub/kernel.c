/* All that depends on the processor, and the few functions of <string.h> that the stub needs. */
#include "observe/stub/kernel.h"

#include <string.h>

#if defined(__x86_64__)
__asm__(".text\n"
        ".globl _start, kernel_call, kernel_return_from_signal, kernel_enter_program\n"
        "_start:\n"
        "    mov %rsp, %rdi\n"
        "    call stub_main\n"
        "kernel_call:\n"
        "    mov %rdi, %rax\n"
        "    mov (%rsi), %rdi\n"
        "    mov 16(%rsi), %rdx\n"
        "    mov 24(%rsi), %r10\n"
        "    mov 32(%rsi), %r8\n"
        "    mov 40(%rsi), %r9\n"
        "    mov 8(%rsi), %rsi\n"
        "    syscall\n"
        "    ret\n"
        "kernel_return_from_signal:\n"
        "    mov $15, %rax\n" /* rt_sigreturn */
        "    syscall\n"
        "kernel_enter_program:\n"
        "    mov %rsi, %rsp\n"
        "    xor %edx, %edx\n" /* no function for atexit */
        "    jmp *%rdi\n");
#else
__asm__(".text\n"
        ".globl _start, kernel_call, kernel_return_from_signal, kernel_enter_program\n"
        "_start:\n"
        "    mov x0, sp\n"
        "    bl stub_main\n"
        "kernel_call:\n"
        "    mov x8, x0\n"
        "    ldp x4, x5, [x1, 32]\n"
        "    ldp x2, x3, [x1, 16]\n"
        "    ldp x0, x1, [x1]\n"
        "    svc 0\n"
        "    ret\n"
        "kernel_return_from_signal:\n"
        "    mov x8, 139\n" /* rt_sigreturn */
        "    svc 0\n"
        "kernel_enter_program:\n"
        "    mov sp, x1\n"
        "    mov x16, x0\n"
        "    mov x0, 0\n" /* no function for atexit */
        "    br x16\n");
#endif

void kernel_return_from_signal(void);

void kernel_handle_signal(int number, void (*handler)(int, siginfo_t *, ucontext_t *))
{
    enum { HAS_RESTORER = 0x04000000 };
    /* SA_ONSTACK is for runtimes such as Go's, whose own stacks have no room for a signal. */
    SignalAction action = { (void *)handler, SA_SIGINFO | SA_NODEFER | SA_ONSTACK | HAS_RESTORER,
                            kernel_return_from_signal, 0 };
    KERNEL(rt_sigaction, number, &action, NULL, sizeof(SignalSet));
    KERNEL(rt_sigprocmask, SIG_UNBLOCK, &(SignalSet){ (SignalSet)1 << (number - 1) }, NULL,
           sizeof(SignalSet));
}

void kernel_exit(int status)
{
    for (;;)
        KERNEL(exit_group, status);
}

void *memcpy(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = ((const char *)from)[i];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = (char)byte;
    return to;
}

size_t strlen(const char *text)
{
    size_t size = 0;
    while (text[size])
        size++;
    return size;
}

char *strrchr(const char *text, int character)
{
    for (size_t at = strlen(text) + 1; at-- > 0;)
        if (text[at] == character)
            return (char *)text + at;
    return NULL;
}
