/* A library that every observed program preloads, to log the variables that it asks for.
 *
 * Defining getenv is not enough: the C library calls its own directly, and so does a library opened
 * with RTLD_DEEPBIND, as ocloc opens its compiler. So the C library's getenv is also overwritten,
 * in this process's memory, by a jump to ours. A program counts as hooked only once that has
 * worked.
 *
 * Nothing here allocates, since the output of some tools depends on the layout of their heap. */
#include "observe/variable_log.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static VariableLog *shared_log;

static char *value_of(const char *name)
{
    size_t size = strlen(name);
    for (char **variable = environ; size && variable && *variable; variable++)
        if (strncmp(*variable, name, size) == 0 && (*variable)[size] == '=')
            return *variable + size + 1;
    return NULL;
}

static void open_log(void)
{
    const char *path = value_of(VARIABLE_LOG_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    VariableLog *log = mmap(NULL, sizeof *log, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (log != MAP_FAILED)
        shared_log = log;
}

/* FNV-1a, and never 0. */
static uint64_t hash_of(const char *name)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * UINT64_C(0x100000001B3);
    return hash | UINT64_C(1) << 63;
}

static bool is_new(VariableLog *log, const char *name)
{
    uint64_t hash = hash_of(name);
    for (size_t step = 0; step < VARIABLE_LOG_SLOTS; step++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&log->hashes[(hash + step) % VARIABLE_LOG_SLOTS], &found,
                                           hash))
            return true;
        if (found == hash)
            return false;
    }
    log->is_full = true;
    return false;
}

static void add_name(VariableLog *log, const char *name)
{
    size_t size = strlen(name) + 1, at = atomic_fetch_add(&log->size, (unsigned)size);
    if (at + size <= sizeof log->names)
        memcpy(log->names + at, name, size);
    else
        log->is_full = true;
}

static char *logged_getenv(const char *name)
{
    /* Other libraries' constructors run before ours. */
    if (!shared_log)
        open_log();
    if (shared_log && is_new(shared_log, name))
        add_name(shared_log, name);
    return value_of(name);
}

char *getenv(const char *name)
{
    return logged_getenv(name);
}

/* An observed program never gains privileges, so this is the same. */
char *secure_getenv(const char *name)
{
    return logged_getenv(name);
}

static bool redirect(char *function, uintptr_t target)
{
#if defined(__x86_64__)
    /* endbr64; jmp *0(%rip) */
    static const unsigned char jump[] = { 0xF3, 0x0F, 0x1E, 0xFA, 0xFF, 0x25, 0, 0, 0, 0 };
#else
    /* bti c; ldr x16, 8(pc); br x16 */
    static const uint32_t jump[] = { 0xD503245F, 0x58000050, 0xD61F0200 };
#endif
    char *page = function - (uintptr_t)function % (uintptr_t)getpagesize();
    char *end = function + sizeof jump + sizeof target;
    /* The page stays executable, because the C library's mprotect may lie in it. */
    /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec) */
    if (mprotect(page, (size_t)(end - page), PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    memcpy(function, jump, sizeof jump);
    memcpy(function + sizeof jump, &target, sizeof target);
    __builtin___clear_cache(function, end);
    return mprotect(page, (size_t)(end - page), PROT_READ | PROT_EXEC) == 0;
}

__attribute__((constructor)) static void hook(void)
{
    if (!shared_log)
        open_log();
    /* Another preloaded getenv would come next, and must keep its say. */
    char *next = dlsym(RTLD_NEXT, "getenv");
    Dl_info owner;
    if (!shared_log || !next || !dladdr(next, &owner) || !strstr(owner.dli_fname, "/libc.so"))
        return;
    if (redirect(next, (uintptr_t)logged_getenv))
        shared_log->hooked_programs++;
}
