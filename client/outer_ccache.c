#include "client/outer_ccache.h"

#include "base/files.h"
#include "base/path_metadata.h"
#include "client/daemon.h"

#include <unistd.h>

/* Set for the second ccache, which would come back for ever under CCACHE_PREFIX_CPP=syclink. */
#define RESUMED_VARIABLE "SYCLINK_CCACHE_RESUMED"

bool program_is_ccache(Arena *arena, const char *path)
{
    const char *real = path_real(arena, path);
    return real && text_starts_with(path_base(real), "ccache");
}

/* The mark is a symbolic link to ccache's program. It is named by the process, which keeps its id
 * when ccache executes the original command. */
static const char *mark_path(Client *client, pid_t process)
{
    return daemon_store_file(client, text_format(client->arena, "ccache-%d", process));
}

static void leave_mark(Client *client, const char *ccache)
{
    const char *mark = getenv(RESUMED_VARIABLE) ? NULL : mark_path(client, getppid());
    /* Without the mark, the compile only runs uncached. */
    if (mark && symlink(ccache, mark) != 0)
        unlink(mark);
}

/* ccache gives the object's name last, and as a word of its own. */
static bool remove_object(const Strings *words)
{
    const char *object = strings_last_value(words, "-o", NULL);
    return object && (path_is_regular(object) ? unlink(object) == 0 : !file_exists(object));
}

bool outer_ccache_turn_away(Client *client, const Compiler *compiler, int *status)
{
    Arena *arena = client->arena;
    bool preprocesses = strings_contain(&compiler->words, "-E");
    /* With CCACHE_PREFIX=syclink, ccache knows the real compiler, and does not preprocess by us. */
    bool compiles = compiler->was_our_link && compiler->only_makes_objects;
    if (client->is_intercepted || (!preprocesses && !compiles))
        return false;
    const char *parent = path_real(arena, text_format(arena, "/proc/%d/exe", getppid()));
    if (!parent || !program_is_ccache(arena, parent))
        return false;
    /* In depend mode ccache does not preprocess. It would pass a failed compile on to the build,
     * but it gives up on one that succeeds and makes no object. */
    if (!preprocesses && !remove_object(&compiler->words))
        return false;
    leave_mark(client, parent);
    *status = preprocesses ? 1 : 0;
    return true;
}

const char *outer_ccache_resume(Client *client, const Compiler *compiler)
{
    /* ccache sets this for whatever it runs. */
    const char *mark = getenv("CCACHE_DISABLE") ? mark_path(client, getpid()) : NULL;
    const char *ccache = mark ? path_real(client->arena, mark) : NULL;
    if (!ccache)
        return NULL;
    unlink(mark);
    unsetenv("CCACHE_DISABLE");
    /* Its `compiler` setting may be what named our link. */
    if (compiler->path && !program_is_ccache(client->arena, compiler->path))
        setenv("CCACHE_COMPILER", compiler->path, 1);
    setenv(RESUMED_VARIABLE, "1", 1);
    return ccache;
}
