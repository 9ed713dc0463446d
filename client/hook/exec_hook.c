/* A library that a wrapper preloads, so that the programs it starts go through syclink, even by an
 * absolute path. Static programs escape it; the client notices that.
 *
 * These functions are called after vfork, so nothing here allocates. */
#include "client/hook/exec_hook.h"

#include <dlfcn.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* How to start a program: by one of the exec functions, or else by `spawn`. */
typedef struct {
    __typeof__(execve) *exec;
    __typeof__(posix_spawn) *spawn;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    bool searches_path;
} Start;

static __typeof__(execve) *real_execve, *real_execvpe;
static __typeof__(posix_spawn) *real_spawn, *real_spawnp;

__attribute__((constructor)) static void find_real_functions(void)
{
    if (real_execve)
        return;
    real_execvpe = dlsym(RTLD_NEXT, "execvpe");
    real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    real_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
    real_execve = dlsym(RTLD_NEXT, "execve");
}

static const char *value_in(char *const *env, const char *name)
{
    size_t size = strlen(name);
    for (; env && *env; env++)
        if (strncmp(*env, name, size) == 0 && (*env)[size] == '=')
            return *env + size + 1;
    return NULL;
}

static size_t count_of(char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static const char *search_path(const char *name, char found[PATH_MAX])
{
    for (const char *directory = getenv("PATH"); directory;) {
        const char *end = strchrnul(directory, ':');
        /* An empty entry stands for the current directory. */
        int size = snprintf(found, PATH_MAX, "%.*s%s%s", (int)(end - directory), directory,
                            end == directory ? "./" : "/", name);
        if (size < PATH_MAX && access(found, X_OK) == 0)
            return found;
        directory = *end ? end + 1 : NULL;
    }
    return name;
}

static bool is_to_be_intercepted(const char *path, char *const *args, char *const *env)
{
    const char *interceptor = value_in(env, INTERCEPTOR_VARIABLE);
    char real[PATH_MAX];
    if (!interceptor || !args || !args[0] || !strchr(path, '/') || access(interceptor, X_OK) != 0)
        return false;
    /* A driver acts on the name that it is given, and we could not pass another one on. */
    if (strcmp(base_name(path), base_name(args[0])) != 0)
        return false;
    /* syclink starts what it has decided to leave alone. Only a dynamic one gets here. */
    if (realpath("/proc/self/exe", real) && strcmp(real, interceptor) == 0)
        return false;
    if (access(path, X_OK) != 0 || !realpath(path, real))
        return false;
    if (value_in(env, AOT_VARIABLE))
        return is_aot_compiler_name(base_name(real));
    return value_in(env, CALL_SOCKET_VARIABLE) || is_driver_name(base_name(real));
}

static int start_as_given(const Start *how, const char *path, char *const *args, char *const *env)
{
    if (how->exec)
        return how->exec(path, args, env);
    return how->spawn(how->pid, path, how->actions, how->attributes, args, env);
}

/* For ldd, which would list this library among those that a program needs. */
static int start_without_us(const Start *how, const char *path, char *const *args, char *const *env)
{
    static const char assignment[] = "LD_PRELOAD=";
    const char *all = value_in(env, "LD_PRELOAD"), *ours = value_in(env, ENTRY_VARIABLE);
    const char *place = all && ours ? strstr(all, ours) : NULL;
    if (!place)
        return start_as_given(how, path, args, env);
    const char *whole = all - strlen(assignment);
    char others[strlen(whole) + 1];
    memcpy(others, whole, sizeof others);
    /* The loader takes spaces for separators. */
    memset(others + (place - whole), ' ', strlen(ours));
    size_t count = count_of(env);
    char *changed[count + 1];
    for (size_t i = 0; i <= count; i++)
        changed[i] = env[i] == whole ? others : env[i];
    return start_as_given(how, path, args, changed);
}

static int start(const Start *how, const char *program, char *const *args, char *const *env)
{
    if (value_in(env, "LD_TRACE_LOADED_OBJECTS"))
        return start_without_us(how, program, args, env);
    char found[PATH_MAX];
    const char *path = program;
    if (how->searches_path && !strchr(program, '/'))
        path = search_path(program, found);
    if (!is_to_be_intercepted(path, args, env))
        return start_as_given(how, program, args, env);
    size_t count = count_of(args);
    const char *intercepted[count + 3];
    intercepted[0] = value_in(env, INTERCEPTOR_VARIABLE);
    intercepted[1] = INTERCEPTED_FLAG;
    intercepted[2] = path;
    for (size_t i = 1; i <= count; i++)
        intercepted[i + 2] = args[i];
    return start_as_given(how, intercepted[0], (char *const *)intercepted, env);
}

/* For the execl functions. That of execle has the environment after the list's NULL. */
static int start_from_list(const Start *how, const char *program, const char *first, va_list rest,
                           bool has_env)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *arg = first; arg; arg = va_arg(counted, const char *))
        count++;
    va_end(counted);
    const char *args[count + 1];
    args[0] = first;
    for (size_t i = 1; i <= count; i++)
        args[i] = va_arg(rest, const char *);
    return start(how, program, (char *const *)args,
                 has_env ? va_arg(rest, char *const *) : environ);
}

/* AddressSanitizer refuses to start after a preloaded library, unless told that this is safe. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): it looks for this name. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int execve(const char *path, char *const args[], char *const env[])
{
    find_real_functions();
    return start(&(Start){ .exec = real_execve }, path, args, env);
}

int execv(const char *path, char *const args[])
{
    return execve(path, args, environ);
}

int execvpe(const char *program, char *const args[], char *const env[])
{
    find_real_functions();
    return start(&(Start){ .exec = real_execvpe, .searches_path = true }, program, args, env);
}

int execvp(const char *program, char *const args[])
{
    return execvpe(program, args, environ);
}

int execl(const char *path, const char *first, ...)
{
    find_real_functions();
    va_list rest;
    va_start(rest, first);
    int result = start_from_list(&(Start){ .exec = real_execve }, path, first, rest, false);
    va_end(rest);
    return result;
}

int execle(const char *path, const char *first, ...)
{
    find_real_functions();
    va_list rest;
    va_start(rest, first);
    int result = start_from_list(&(Start){ .exec = real_execve }, path, first, rest, true);
    va_end(rest);
    return result;
}

int execlp(const char *program, const char *first, ...)
{
    find_real_functions();
    va_list rest;
    va_start(rest, first);
    Start how = { .exec = real_execvpe, .searches_path = true };
    int result = start_from_list(&how, program, first, rest, false);
    va_end(rest);
    return result;
}

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const args[], char *const env[])
{
    find_real_functions();
    return start(&(Start){ NULL, real_spawn, pid, actions, attributes, false }, path, args, env);
}

int posix_spawnp(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const args[], char *const env[])
{
    find_real_functions();
    return start(&(Start){ NULL, real_spawnp, pid, actions, attributes, true }, program, args, env);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
