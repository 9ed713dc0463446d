/* Sifting drops the sights of our own files and of incidental paths. A write of what remains is
 * harmless only if the file is gone or unchanged afterwards. Each other sight becomes the kind
 * of read that can tell when its answer changes. */
#include "daemon/exec/sightings.h"

#include "base/files.h"
#include "daemon/request/client_paths.h"
#include "daemon/request/harmless.h"

/* A tool with this many variables of one prefix, such as IGC_, is taken to read all of them. */
enum { FAMILY_SIZE = 32 };

static bool starts_with_any(const char *path, const Strings *prefixes)
{
    vec_each (prefix, prefixes)
        if (text_starts_with(path, *prefix))
            return true;
    return false;
}

/* Resolving the path of one of our files goes through the folders above it. */
static bool leads_to_any(const char *path, const Strings *prefixes)
{
    vec_each (prefix, prefixes) {
        const char *rest = text_after(*prefix, path);
        if (rest && *rest == '/')
            return true;
    }
    return false;
}

static const char *without_leading_dots(const char *path)
{
    const char *rest = text_after(path, "./");
    return rest && *rest ? without_leading_dots(rest) : path;
}

static bool is_ours(Session *session, const Setup *setup, const Sight *sight)
{
    const char *path = without_leading_dots(sight->path);
    if (*path != '/' && setup->stand_in) {
        if (map_get(&setup->own_files, path))
            return true;
        path = path_join(session->arena, setup->stand_in, path);
    }
    return starts_with_any(path, &setup->own_prefixes)
        || (sight->look != LOOK_NAMES && leads_to_any(path, &setup->own_prefixes));
}

static bool is_incidental(Session *session, const Setup *setup, const Sight *sight)
{
    const char *previous_folder = session_getenv(session, "OLDPWD");
    /* A shell checks at its start that these two are folders. */
    if (sight->look != LOOK_NAMES && S_ISDIR(sight->facts.mode)
        && (text_equal(sight->path, session->request.cwd)
            || (previous_folder && text_equal(sight->path, previous_folder))))
        return true;
    /* ptxas lists its TMPDIR to clear away its own files. */
    if (text_equal(sight->path, setup->temporary))
        return true;
    /* In our folder it inherits no descriptors, so these are its own pipes. */
    if (setup->stand_in && text_starts_with(sight->path, "/dev/fd/"))
        return true;
    return path_is_incidental(sight->path);
}

/* A path in the stand-in is the user's, however the command spelled it. */
static Sight as_for_user(const Setup *setup, Sight sight)
{
    const char *rest = setup->stand_in ? text_after(sight.path, setup->stand_in) : NULL;
    if (rest && !*rest)
        sight.path = ".";
    else if (rest && *rest == '/')
        sight.path = rest[1] ? rest + 1 : ".";
    return sight;
}

static bool is_stream(uint32_t mode)
{
    return mode && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode);
}

/* What came and went was a temporary file. What is as before was at most read. */
static bool judge_writes(Session *session, const Sights *sights, Map *temporary,
                         const char **obstacle, Error *err)
{
    Arena *arena = session->arena;
    PathQuestions questions = { 0 };
    Sights firsts = { 0 };
    Map known = { .arena = arena };
    vec_each (sight, sights) {
        if (sight->look != LOOK_WRITE || map_get(&known, sight->path))
            continue;
        map_put(&known, sight->path, sight);
        PathQuestion question = { sight->path, LOOK_STATUS, { 0 } };
        vec_push(arena, &questions, arena_copy(arena, &question, sizeof question));
        vec_push(arena, &firsts, *sight);
    }
    if (!client_paths_examine(session, &questions, err))
        return false;
    for (size_t i = 0; i < firsts.count; i++) {
        const Sight *before = &firsts.items[i];
        if (is_stream(before->facts.mode)
            || !path_facts_agree(&before->facts, &questions.items[i]->facts))
            *obstacle = text_format(arena, "writes %s", before->path);
        else if (!before->facts.mode)
            map_put(temporary, before->path, temporary);
    }
    return true;
}

/* What follows "FOLDER/", or NULL. */
static const char *path_below(const char *path, const char *folder)
{
    const char *rest = folder && *folder ? text_after(path, folder) : NULL;
    return rest && rest[0] == '/' && rest[1] && rest[1] != '/' ? rest + 1 : NULL;
}

static bool can_be_keyed(const Sight *sight)
{
    if (sight->look != LOOK_CONTENT || !sight->facts.mode)
        return true;
    return !is_stream(sight->facts.mode) && !text_starts_with(sight->path, "/dev/fd/")
        && !text_equal(sight->path, "/dev/stdin");
}

bool sightings_sift(Session *session, const Observation *seen, const Setup *setup,
                    Sightings *sifted, Error *err)
{
    Arena *arena = session->arena;
    Strings ignored = ignored_paths(&session->settings, arena);
    Sights foreign = { 0 };
    vec_each (original, &seen->sights) {
        Sight sight = as_for_user(setup, *original);
        if (!is_ours(session, setup, &sight) && !is_incidental(session, setup, &sight)
            && !starts_with_any(sight.path, &ignored))
            vec_push(arena, &foreign, sight);
    }
    *sifted = (Sightings){ .obstacle = *seen->blind_spot ? seen->blind_spot : NULL };
    Map temporary = { .arena = arena };
    if (!judge_writes(session, &foreign, &temporary, &sifted->obstacle, err))
        return false;
    vec_each (sight, &foreign) {
        if (map_get(&temporary, sight->path))
            continue;
        if (sight->look == LOOK_WRITE)
            sight->look = LOOK_CONTENT;
        if (!can_be_keyed(sight) && !sifted->obstacle)
            sifted->obstacle = text_format(arena, "reads %s, which is no plain file", sight->path);
        vec_push(arena, &sifted->inputs, *sight);
    }
    return true;
}

static Bytes family_of(const char *name)
{
    size_t size = strcspn(name, "_");
    return (Bytes){ name, name[size] ? size + 1 : size };
}

void sightings_add_variables(Session *session, const Observation *seen, const char *const *covered,
                             Reads *reads)
{
    Arena *arena = session->arena;
    Map families = { .arena = arena };
    vec_each (name, &seen->variables) {
        size_t *members = map_find(&families, family_of(*name));
        if (!members) {
            members = arena_new(arena, size_t);
            map_set(&families, family_of(*name), members);
        }
        ++*members;
    }
    vec_each (name, &seen->variables) {
        Bytes family = family_of(*name);
        if (text_matches_any(*name, covered) || variable_is_ignored(&session->settings, *name))
            continue;
        if (*(size_t *)map_find(&families, family) >= FAMILY_SIZE)
            vec_push(
                arena, reads,
                (Read){ READ_VARIABLE_FAMILY, "", arena_copy(arena, family.data, family.size) });
        else
            vec_push(arena, reads, (Read){ READ_VARIABLE, "", *name });
    }
}

static ReadKind kind_of_read(const Sight *sight)
{
    if (!sight->facts.mode)
        return READ_PRESENCE;
    switch (sight->look) {
    case LOOK_STATUS:
        return READ_SIZE;
    case LOOK_LINK:
        return READ_LINK;
    case LOOK_NAMES:
        return READ_NAMES;
    case LOOK_CONTENT:
        return READ_CONTENT;
    case LOOK_PROGRAM:
        return READ_PROGRAM;
    default:
        return READ_PRESENCE;
    }
}

static bool has_absent_parent(const Map *absent, const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (map_find(absent, (Bytes){ path, (size_t)(slash - path) }))
            return true;
    return false;
}

void sightings_add_paths(Session *session, const Sights *inputs, const char *root,
                         const char *folder, Reads *reads)
{
    Arena *arena = session->arena;
    Map absent = { .arena = arena };
    vec_each (sight, inputs)
        if (!sight->facts.mode)
            map_put(&absent, sight->path, sight);
    vec_each (sight, inputs) {
        if (!sight->facts.mode && has_absent_parent(&absent, sight->path))
            continue;
        ReadKind kind = kind_of_read(sight);
        const char *in_root = path_below(sight->path, folder);
        if (in_root)
            vec_push(arena, reads, (Read){ kind, root, in_root });
        else
            vec_push(arena, reads, (Read){ kind, "", sight->path });
    }
}
