#include "client/outer_ccache.h"

#include "base/files.h"
#include "base/path_metadata.h"

#include <unistd.h>

/* Set for the second ccache, which would come back for ever under CCACHE_PREFIX_CPP=syclink. */
#define RESUMED_VARIABLE "SYCLINK_CCACHE_RESUMED"

bool program_is_ccache(Arena *arena, const char *path)
{
    const char *real = path_real(arena, path);
    return real && text_starts_with(path_base(real), "ccache");
}

/* A link to ccache's program. The process keeps its id when ccache executes the
 * original command. */
static const char *mark_path(Client *client, pid_t process)
{
    Locations locations;
    Error ignored;
    if (!locations_find(&client->settings, client->arena, &locations, &ignored)
        || !locations_prepare(&locations, &ignored))
        return NULL;
    return text_format(client->arena, "%s/ccache-%d", locations.store, process);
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
    for (size_t i = words->count - 1; i > 1; i--)
        if (text_equal(words->items[i - 1], "-o")) {
            const char *object = words->items[i];
            return path_is_regular(object) ? unlink(object) == 0 : !file_exists(object);
        }
    return false;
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
