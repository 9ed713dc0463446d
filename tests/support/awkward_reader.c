/* awkward-reader WAY FILE: prints the start of FILE, having opened it in a way that is hard on
 * an observer. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char *file;

/* Without the C library's wrapper, which a preloaded library could replace. */
static void print_file(void)
{
    char text[256];
    long size = read((int)syscall(SYS_openat, AT_FDCWD, file, O_RDONLY), text, sizeof text);
    if (size <= 0 || write(STDOUT_FILENO, text, (size_t)size) != size)
        _exit(1);
}

static void *in_thread(void *unused)
{
    print_file();
    return unused;
}

static void in_handler(int number)
{
    (void)number;
    print_file();
}

static void block_all_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
}

static bool is_blocked(int number)
{
    sigset_t now;
    sigprocmask(SIG_BLOCK, NULL, &now);
    return sigismember(&now, number);
}

/* Each way returns whether all went as it should. */

static bool by_thread(void)
{
    pthread_t thread;
    block_all_signals();
    return pthread_create(&thread, NULL, in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0
        && is_blocked(SIGUSR1);
}

static bool by_handler(void)
{
    struct sigaction action = { .sa_handler = in_handler };
    sigfillset(&action.sa_mask);
    return signal(SIGSYS, SIG_IGN) != SIG_ERR && sigaction(SIGUSR1, &action, NULL) == 0
        && raise(SIGUSR1) == 0;
}

/* The child has no variables and none of our descriptors but the first three. */
static bool by_child(void)
{
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
        close(fd);
    pid_t child;
    int status;
    return posix_spawn(&child, "/proc/self/exe", NULL, NULL,
                       (char *[]){ "again", "thread", file, NULL }, (char *[]){ NULL })
            == 0
        && waitpid(child, &status, 0) == child && status == 0;
}

static bool after_many_others(void)
{
    char other[2048] = { 0 };
    memset(other, '/', sizeof other - 2);
    other[sizeof other - 2] = '?';
    for (int i = 0; i < 5000; i++)
        if (access(other, F_OK) == 0)
            return false;
    print_file();
    return true;
}

static bool from_its_directory(void)
{
    char *slash = strrchr(file, '/');
    *slash = '\0';
    int directory = open(file, O_RDONLY | O_DIRECTORY);
    if (directory < 0 || fchdir(directory) != 0)
        return false;
    file = slash + 1;
    print_file();
    return true;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*run)(void);
    } ways[] = {
        { "thread", by_thread },       { "handler", by_handler },       { "child", by_child },
        { "late", after_many_others }, { "moved", from_its_directory },
    };
    for (size_t i = 0; argc == 3 && i < sizeof ways / sizeof *ways; i++) {
        file = argv[2];
        if (strcmp(argv[1], ways[i].name) == 0)
            return !ways[i].run();
    }
    return 2;
}
