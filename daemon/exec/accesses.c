/* Filtering drops the accesses to our own files and of ignored paths. A write of what remains is
 * harmless only if the file is gone or unchanged afterwards. Each other file access becomes the
 * kind of read that can tell when its answer changes. */
#include "daemon/exec/accesses.h"

#include "base/files.h"
#include "daemon/request/client_paths.h"
#include "daemon/request/ignored.h"

/* A tool with this many variables of one prefix, such as IGC_, is taken to read all of them. */
enum { FAMILY_SIZE = 32 };

static bool starts_with_any(const char *path, const Strings *prefixes)
{
    vec_each (prefix, prefixes)
        if (text_starts_with(path, *prefix))
            return true;
    return false;
}

/* Resolving the path of one of our files goes through the directories above it. */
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

static bool is_ours(Session *session, const Setup *setup, const FileAccess *access)
{
    const char *path = without_leading_dots(access->path);
    if (*path != '/' && setup->scratch_directory) {
        if (map_get(&setup->own_files, path))
            return true;
        path = path_join(session->arena, setup->scratch_directory, path);
    }
    return starts_with_any(path, &setup->own_prefixes)
        || (access->look != LOOK_NAMES && leads_to_any(path, &setup->own_prefixes));
}

static bool is_ignored(Session *session, const Setup *setup, const FileAccess *access)
{
    const char *previous_directory = session_getenv(session, "OLDPWD");
    /* A shell checks at its start that these two are directories. */
    if (access->look != LOOK_NAMES && S_ISDIR(access->metadata.mode)
        && (text_equal(access->path, session->request.cwd)
            || (previous_directory && text_equal(access->path, previous_directory))))
        return true;
    /* ptxas lists its TMPDIR to clear away its own files. */
    if (text_equal(access->path, setup->temporary))
        return true;
    /* In our directory it inherits no descriptors, so these are its own pipes. */
    if (setup->scratch_directory && text_starts_with(access->path, "/dev/fd/"))
        return true;
    return path_is_always_ignored(access->path);
}

/* A path in the scratch directory is the user's, however the command spelled it. */
static FileAccess as_for_user(const Setup *setup, FileAccess access)
{
    const char *rest =
        setup->scratch_directory ? text_after(access.path, setup->scratch_directory) : NULL;
    if (rest && !*rest)
        access.path = ".";
    else if (rest && *rest == '/')
        access.path = rest[1] ? rest + 1 : ".";
    return access;
}

static bool is_stream(uint32_t mode)
{
    return mode && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode);
}

/* What came and went was a temporary file. What is as before was at most read. */
static bool judge_writes(Session *session, const FileAccesses *accesses, Map *temporary,
                         const char **obstacle, Error *err)
{
    Arena *arena = session->arena;
    PathQuestions questions = { 0 };
    FileAccesses firsts = { 0 };
    Map known = { .arena = arena };
    vec_each (access, accesses) {
        if (access->look != LOOK_WRITE || map_get(&known, access->path))
            continue;
        map_put(&known, access->path, access);
        PathQuestion question = { access->path, LOOK_STATUS, { 0 } };
        vec_push(arena, &questions, arena_copy(arena, &question, sizeof question));
        vec_push(arena, &firsts, *access);
    }
    if (!client_paths_examine(session, &questions, err))
        return false;
    for (size_t i = 0; i < firsts.count; i++) {
        const FileAccess *before = &firsts.items[i];
        if (is_stream(before->metadata.mode)
            || !path_metadata_agree(&before->metadata, &questions.items[i]->metadata))
            *obstacle = text_format(arena, "writes %s", before->path);
        else if (!before->metadata.mode)
            map_put(temporary, before->path, temporary);
    }
    return true;
}

static bool can_be_keyed(const FileAccess *access)
{
    if (access->look != LOOK_CONTENT || !access->metadata.mode)
        return true;
    return !is_stream(access->metadata.mode) && !text_starts_with(access->path, "/dev/fd/")
        && !text_equal(access->path, "/dev/stdin");
}

bool accesses_filter(Session *session, const Observation *seen, const Setup *setup,
                     FilteredAccesses *filtered, Error *err)
{
    Arena *arena = session->arena;
    Strings ignored = ignored_paths(&session->settings, arena);
    FileAccesses foreign = { 0 };
    FileAccesses all;
    if (!observation_accesses(seen, session->arena, &all, err))
        return false;
    vec_each (original, &all) {
        FileAccess access = as_for_user(setup, *original);
        if (!is_ours(session, setup, &access) && !is_ignored(session, setup, &access)
            && !starts_with_any(access.path, &ignored))
            vec_push(arena, &foreign, access);
    }
    *filtered = (FilteredAccesses){ .obstacle = *seen->untraceable ? seen->untraceable : NULL };
    Map temporary = { .arena = arena };
    if (!judge_writes(session, &foreign, &temporary, &filtered->obstacle, err))
        return false;
    vec_each (access, &foreign) {
        if (map_get(&temporary, access->path))
            continue;
        if (access->look == LOOK_WRITE)
            access->look = LOOK_CONTENT;
        if (!can_be_keyed(access) && !filtered->obstacle)
            filtered->obstacle =
                text_format(arena, "reads %s, which is no plain file", access->path);
        vec_push(arena, &filtered->inputs, *access);
    }
    return true;
}

static Bytes family_of(const char *name)
{
    size_t size = strcspn(name, "_");
    return (Bytes){ name, name[size] ? size + 1 : size };
}

void accesses_add_variables(Session *session, const Observation *seen, const char *const *covered,
                            Reads *reads)
{
    Arena *arena = session->arena;
    Map families = { .arena = arena };
    vec_each (name, &protobuf_strings(seen, variables)) {
        size_t *members = map_find(&families, family_of(*name));
        if (!members) {
            members = arena_new(arena, size_t);
            map_set(&families, family_of(*name), members);
        }
        ++*members;
    }
    vec_each (name, &protobuf_strings(seen, variables)) {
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

static ReadKind kind_of_read(const FileAccess *access)
{
    if (!access->metadata.mode)
        return READ_PRESENCE;
    switch (access->look) {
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

void accesses_add_paths(Session *session, const FileAccesses *inputs, const char *root,
                        const char *directory, Reads *reads)
{
    Arena *arena = session->arena;
    Map absent = { .arena = arena };
    vec_each (access, inputs)
        if (!access->metadata.mode)
            map_put(&absent, access->path, access);
    vec_each (access, inputs) {
        if (!access->metadata.mode && has_absent_parent(&absent, access->path))
            continue;
        ReadKind kind = kind_of_read(access);
        const char *in_root = path_below(access->path, directory);
        if (in_root)
            vec_push(arena, reads, (Read){ kind, root, in_root });
        else
            vec_push(arena, reads, (Read){ kind, "", access->path });
    }
}
