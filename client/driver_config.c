#include "client/driver_config.h"

#include "base/files.h"
#include "base/path_facts.h"
#include "base/response_file.h"

enum { CONFIG_SIZE_MAX = 1 << 20, INCLUDE_DEPTH_MAX = 8 };

typedef struct {
    Arena *arena;
    const char *const *flags;
} Search;

static bool file_may_have(const Search *search, const char *path, int depth);

/* An include is relative to the file that names it. A --config without a slash is sought in
 * folders that only the driver knows. */
static bool includes_may_have(const Search *search, const Strings *words, const char *folder,
                              int depth)
{
    vec_each (word, words) {
        const char *included = text_after(*word, "@");
        if (text_starts_with(*word, "--config")) {
            included = text_after(*word, "--config=");
            if (!included || !strchr(included, '/'))
                return true;
        }
        if (!included)
            continue;
        included = text_replace(search->arena, included, "<CFGDIR>", ".");
        if (file_may_have(search, path_join(search->arena, folder, included), depth + 1))
            return true;
    }
    return false;
}

static bool text_may_have(const Search *search, const char *text, const char *folder, int depth)
{
    for (const char *const *flag = search->flags; *flag; flag++)
        if (strstr(text, *flag))
            return true;
    Strings words = text_split(search->arena, text, " \t\r\n\"'");
    return includes_may_have(search, &words, folder, depth);
}

static bool file_may_have(const Search *search, const char *path, int depth)
{
    Arena *arena = search->arena;
    Bytes content;
    /* Reading a pipe would take its text away from the driver. */
    if (depth > INCLUDE_DEPTH_MAX || !path_is_regular(path)
        || !file_read(path, arena, CONFIG_SIZE_MAX, &content))
        return true;
    const char *text = text_replace(arena, text_decode(arena, content).data, "\\\n", "");
    return text_may_have(search, text, path_directory(arena, path), depth);
}

/* Which of these the driver reads depends on its name and its target, so all count. */
static bool folder_may_have(const Search *search, const char *folder)
{
    Strings names = directory_list(search->arena, folder);
    vec_each (name, &names)
        if (text_ends_with(*name, ".cfg")
            && file_may_have(search, path_join(search->arena, folder, *name), 0))
            return true;
    return false;
}

/* CCC_OVERRIDE_OPTIONS adds a word with + or ^. Its s, x and X can change or remove any. */
static bool edits_may_have(const Search *search, const char *value)
{
    static const char *const changes[] = { "s/*", "x*", "X*", NULL };
    Strings edits = text_split(search->arena, value, " #");
    vec_each (edit, &edits)
        if (text_matches_any(*edit, changes) || text_may_have(search, *edit + 1, ".", 0))
            return true;
    return false;
}

static bool variables_may_have(const Search *search)
{
    static const char *const with_file[] = { "ICPXCFG", "ICXCFG" };
    static const char *const with_flags[] = { "__INTEL_PRE_CFLAGS", "__INTEL_POST_CFLAGS" };
    for (size_t i = 0; i < COUNT_OF(with_file); i++) {
        const char *path = getenv(with_file[i]);
        if (path && *path && file_may_have(search, path, 0))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(with_flags); i++) {
        const char *flags = getenv(with_flags[i]);
        if (flags && text_may_have(search, flags, ".", 0))
            return true;
    }
    return edits_may_have(search, getenv("CCC_OVERRIDE_OPTIONS"));
}

bool driver_config_may_have(Arena *arena, const char *driver, const Strings *words,
                            const char *const *flags)
{
    const Search search = { arena, flags };
    const char *real = path_real(arena, driver);
    const char *folder = path_directory(arena, real ? real : driver);
    return includes_may_have(&search, words, ".", 0) || variables_may_have(&search)
        || folder_may_have(&search, folder)
        || folder_may_have(&search, path_join(arena, folder, "compiler"));
}
