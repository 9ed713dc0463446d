#include "client/cleanup.h"

#include <signal.h>
#include <unistd.h>

typedef struct Temporary {
    const char *path;
    struct Temporary *next;
} Temporary;

static const int fatal_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
static Temporary *volatile temporaries;

void cleanup_run(void)
{
    for (const Temporary *temporary = temporaries; temporary; temporary = temporary->next)
        unlink(temporary->path);
}

static void on_fatal_signal(int number)
{
    cleanup_run();
    raise(number);
}

static void catch_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction before;
        if (sigaction(fatal_signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(
                fatal_signals[i],
                &(struct sigaction){ .sa_handler = on_fatal_signal, .sa_flags = (int)SA_RESETHAND },
                NULL);
    }
}

void cleanup_add(const char *path)
{
    if (!temporaries)
        catch_signals();
    Temporary *temporary = must_calloc(1, sizeof *temporary);
    *temporary = (Temporary){ path, temporaries };
    temporaries = temporary;
}
