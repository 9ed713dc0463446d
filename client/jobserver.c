#include "client/jobserver.h"

#include "base/files.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TOKEN_LIMIT = 4096 };

static int source = -1, sink = -1;
static char tokens[TOKEN_LIMIT]; /* make wants the same bytes back */
static unsigned held, wanted_count;

static bool is_pipe(int fd)
{
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* The last mention counts: make adds one to withdraw its pipe. NULL when there is none. */
static const char *find_address(Arena *arena, const char *flags)
{
    const char *address = NULL;
    while (*flags) {
        Buffer text = { .arena = arena };
        /* A backslash escapes the next character, and quotes mean nothing. */
        for (; *flags && *flags != ' '; flags++) {
            if (*flags == '\\' && flags[1])
                flags++;
            buffer_add_char(&text, *flags);
        }
        while (*flags == ' ')
            flags++;
        const char *word = buffer_text(&text);
        /* The variables of make's command line follow. */
        if (text_equal(word, "--"))
            break;
        if (text_starts_with(word, "--jobserver-auth=")
            || text_starts_with(word, "--jobserver-fds="))
            address = strchr(word, '=') + 1;
    }
    return address;
}

void jobserver_find(void)
{
    LOCAL_ARENA(arena);
    const char *flags = getenv("MAKEFLAGS");
    const char *value = flags ? find_address(arena, flags) : NULL;
    if (!value)
        return;
    const char *fifo = text_after(value, "fifo:");
    if (fifo) {
        source = sink = open(fifo, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    } else {
        char *comma;
        int inherited = (int)strtol(value, &comma, 10);
        sink = *comma == ',' ? (int)strtol(comma + 1, NULL, 10) : -1;
        /* Opened again, because O_NONBLOCK on the inherited descriptor would change it for make
         * too. */
        if (is_pipe(inherited) && is_pipe(sink))
            source = open(text_format(arena, "/proc/self/fd/%d", inherited),
                          O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    if (!is_pipe(source))
        fd_close(&source);
}

bool jobserver_is_present(void)
{
    return source >= 0;
}

/* With signals held back, so that the count is right whenever a handler looks at it. */
static void exchange(unsigned wanted)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    while (held > wanted && write(sink, &tokens[held - 1], 1) == 1)
        held--;
    while (held < wanted && read(source, &tokens[held], 1) == 1)
        held++;
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void jobserver_want(unsigned wanted)
{
    if (wanted > TOKEN_LIMIT)
        wanted = TOKEN_LIMIT;
    wanted_count = jobserver_is_present() ? wanted : 0;
}

int jobserver_descriptor(void)
{
    return held < wanted_count ? source : -1;
}

unsigned jobserver_take(void)
{
    exchange(wanted_count);
    return held;
}

void jobserver_return_all(void)
{
    wanted_count = 0;
    if (held)
        exchange(0);
}
