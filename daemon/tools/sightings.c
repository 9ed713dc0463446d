/* Sifting drops the sights of our own files and of incidental paths. A write of what remains is
 * harmless only if the file is gone or unchanged afterwards. Each other sight becomes the kind
 * of read that can tell when its answer changes. */
#include "daemon/tools/sightings.h"

#include "base/environment.h"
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

static bool is_of_machine(const char *path)
{
    return text_starts_with(path, "/proc/") || text_starts_with(path, "/sys/");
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
    if (setup->is_vendors[sight->program] && text_equal(sight->path, setup->temporary))
        return true;
    /* In our folder it inherits no descriptors, so these are its own pipes. */
    if (setup->stand_in && text_starts_with(sight->path, "/dev/fd/"))
        return true;
    return path_is_incidental(sight->path)
        || (is_of_machine(sight->path) && setup->is_vendors[sight->program]);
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

/* The file or folder directly in the temporary folder that `path` is or lies in; else NULL. */
static const char *temporary_entry(Arena *arena, const Setup *setup, const char *path)
{
    const char *below = path_below(path, setup->temporary);
    return below ? arena_copy(arena, path, (size_t)(below - path) + strcspn(below, "/")) : NULL;
}

static const char *file_sought_in_temporary(Arena *arena, const Observation *seen,
                                            const Setup *setup)
{
    Map written = { .arena = arena };
    vec_each (sight, &seen->sights)
        if (sight->look == LOOK_WRITE)
            map_put(&written, sight->path, sight);
    vec_each (sight, &seen->sights) {
        if (setup->is_vendors[sight->program])
            continue;
        const char *rest = text_after(sight->path, setup->temporary);
        if (sight->look == LOOK_NAMES && rest && !rest[strspn(rest, "/")])
            return "the list of files";
        const char *entry = temporary_entry(arena, setup, sight->path);
        if (!entry || sight->facts.mode)
            continue;
        if (!map_get(&written, entry) || file_exists(entry))
            return path_base(entry);
    }
    return NULL;
}

/* The vendor's program would use that path, or write it into its output. */
static const char *variable_made_from_temporary(const Observation *seen, const Setup *setup)
{
    for (size_t i = 1; i < seen->programs.count; i++)
        vec_each (variable, &seen->programs.items[i].env)
            if (setup->is_vendors[i] && strstr(*variable, setup->temporary)
                && !strings_contain(&seen->programs.items[0].env, *variable))
                return *variable;
    return NULL;
}

/* Commands get a TMPDIR of ours. That serves for files which come and go, but not for one that a
 * wrapper expects to find there, or leaves there for the user. */
static bool check_temporary_folder(Session *session, const Observation *seen, const Setup *setup,
                                   Error *err)
{
    Arena *arena = session->arena;
    const char *file = file_sought_in_temporary(arena, seen, setup);
    if (file)
        return decline(err, COUNTER_PASS_WRAPPER, "%s uses %s in TMPDIR",
                       seen->programs.items[0].path, file);
    const char *variable = variable_made_from_temporary(seen, setup);
    if (variable)
        return decline(err, COUNTER_PASS_WRAPPER, "%s makes %s from TMPDIR",
                       seen->programs.items[0].path, variable_name(arena, variable));
    return true;
}

static bool can_be_keyed(const Sight *sight)
{
    if (sight->look != LOOK_CONTENT || !sight->facts.mode)
        return true;
    return !is_stream(sight->facts.mode) && !is_of_machine(sight->path)
        && !text_starts_with(sight->path, "/dev/fd/") && !text_equal(sight->path, "/dev/stdin");
}

bool sightings_sift(Session *session, const Observation *seen, const Setup *setup,
                    Sightings *sifted, Error *err)
{
    Arena *arena = session->arena;
    if (!check_temporary_folder(session, seen, setup, err))
        return false;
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

static ReadKind kind_of_read(const Observation *seen, const Sight *sight, const Map *opened)
{
    if (!sight->facts.mode)
        return READ_PRESENCE;
    switch (sight->look) {
    case LOOK_STATUS:
        /* A script that looks at a file and never opens it may be comparing times. */
        if (seen->programs.items[sight->program].is_script && !map_get(opened, sight->path))
            return READ_TIME;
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

void sightings_add_paths(Session *session, const Observation *seen, const Sights *inputs,
                         const char *root, const char *folder, Reads *reads)
{
    Arena *arena = session->arena;
    Map absent = { .arena = arena }, opened = { .arena = arena };
    vec_each (sight, inputs)
        if (!sight->facts.mode)
            map_put(&absent, sight->path, sight);
        else if (sight->look == LOOK_CONTENT || sight->look == LOOK_PROGRAM)
            map_put(&opened, sight->path, sight);
    vec_each (sight, inputs) {
        if (!sight->facts.mode && has_absent_parent(&absent, sight->path))
            continue;
        ReadKind kind = kind_of_read(seen, sight, &opened);
        const char *in_root = path_below(sight->path, folder);
        if (in_root)
            vec_push(arena, reads, (Read){ kind, root, in_root });
        else
            vec_push(arena, reads, (Read){ kind, "", sight->path });
        /* A script may have made this path from that of its folder, or may always use it. */
        const char *in_cwd = path_below(sight->path, session->request.cwd);
        if (in_cwd && seen->programs.items[sight->program].is_script)
            vec_push(arena, reads, (Read){ kind, "", in_cwd });
    }
}
