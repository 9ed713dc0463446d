/* The paths of a list of reads are gathered first, so that the client is asked about all the new
 * ones at once. Each answer is kept for the request. A state is the digest of those answers, of
 * the files' contents and of the variables' values. */
#include "daemon/request/snapshot.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/lock.h"
#include "base/map.h"
#include "base/response_file.h"
#include "cache/key.h"
#include "cache/scrub.h"
#include "daemon/request/client_paths.h"
#include "daemon/request/ignored.h"

#include <inttypes.h>
#include <stddef.h>

enum { TEXT_LIMIT = 1 << 20 };

typedef struct {
    PathQuestion question;
    const char *content; /* the digest of a regular file, once a read has needed it */
} Spot;

typedef VEC(Spot *) Spots;

void snapshot_forget(Session *session)
{
    session->snapshot = snapshot_empty(session->arena);
}

void snapshot_add_root(Session *session, const Root *root)
{
    LOCK(&session->snapshot.mutex);
    map_put(&session->snapshot.roots, root->name, (void *)root);
}

void snapshot_change_environment(Session *session, const Strings *changes)
{
    LOCK(&session->snapshot.mutex);
    session->env_changes = *changes;
    session->env =
        environment_with(session->arena, &protobuf_strings(&session->request, env), changes);
    session->snapshot.states = (Map){ .arena = session->arena };
}

/* A spot is one path, looked at in one way. One that is new is added to `unasked`. */
static Spot *spot_for(Session *session, const char *path, Look look, PathQuestions *unasked)
{
    bool tells_more = look == LOOK_LINK || look == LOOK_NAMES || look == LOOK_PROGRAM;
    look = tells_more ? look : LOOK_STATUS;
    const char *name = text_format(session->arena, "%d%s", look, path);
    Spot *spot = map_get(&session->snapshot.spots, name);
    if (spot)
        return spot;
    spot = arena_new(session->arena, Spot);
    spot->question = (PathQuestion){ path, look, { .text = "" } };
    map_put(&session->snapshot.spots, name, spot);
    vec_push(session->arena, unasked, &spot->question);
    return spot;
}

static bool examine(Session *session, const PathQuestions *unasked, Error *err)
{
    if (client_paths_examine(session, unasked, err))
        return true;
    /* They would otherwise look absent from now on. */
    session->snapshot.spots = (Map){ .arena = session->arena };
    return false;
}

typedef struct {
    Session *session;
    Spots spots;
} Hashing;

static bool hash_one(void *context, size_t index, int fd, int error, Error *err)
{
    Session *session = ((Hashing *)context)->session;
    Spot *spot = ((Hashing *)context)->spots.items[index];
    struct stat status;
    FileMetadata metadata;
    if (error) {
        spot->content = "unreadable";
        return true;
    }
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return fail(err, ERR_STALE, "%s cannot be read any more", spot->question.path);
    if (!hashing_identify(session, spot->question.path, fd, &metadata, err))
        return false;
    FileStamp now = file_stamp_of(fd);
    /* The content that was there is gone, so no state may ever equal this one. */
    if (!file_stamp_equal(&now, &spot->question.metadata.stamp))
        spot->content = text_format(session->arena, "changed at %" PRId64, wall_ns());
    else
        spot->content = text_copy(session->arena, digest_hex(&metadata.id.digest).text);
    return true;
}

static bool hash_contents(Session *session, const Spots *spots, Error *err)
{
    Hashing hashing = { .session = session };
    Strings paths = { 0 };
    vec_each (spot, spots)
        if (S_ISREG((*spot)->question.metadata.mode) && !(*spot)->content) {
            vec_push(session->arena, &hashing.spots, *spot);
            vec_push(session->arena, &paths, (*spot)->question.path);
        }
    return client_paths_visit(session, &paths, hash_one, &hashing, err);
}

static bool is_of_variables(ReadKind kind)
{
    return kind == READ_VARIABLE || kind == READ_VARIABLE_FAMILY;
}

static bool needs_content(ReadKind kind)
{
    return kind == READ_CONTENT || kind == READ_PROGRAM || kind == READ_LIBRARY;
}

static Look look_for(ReadKind kind)
{
    switch (kind) {
    case READ_LINK:
        return LOOK_LINK;
    case READ_NAMES:
        return LOOK_NAMES;
    case READ_PROGRAM:
        return LOOK_PROGRAM;
    default:
        return LOOK_STATUS;
    }
}

/* NULL when it is a tool that this request does not use. */
static const Root *root_of(const Session *session, const Read *read)
{
    static const Root users_directory = { "", "" };
    if (!*read->root || *read->root == '$')
        return &users_directory;
    return map_get(&session->snapshot.roots, read->root);
}

static Strings paths_in_variable(const Session *session, const char *name)
{
    return path_list(session->arena, session_getenv(session, name), ".");
}

typedef enum { HIDE_PRELOADS, SHOW_PRELOADS } PreloadSwap;

static const char *swap_preloads(const Session *session, const char *path, PreloadSwap swap)
{
    static const char *const variables[] = { "LD_PRELOAD", "LD_AUDIT" };
    Arena *arena = session->arena;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        Strings libraries = text_split(arena, session_getenv(session, variables[i]), ": ");
        for (size_t place = 0; place < libraries.count; place++) {
            const char *library = libraries.items[place];
            const char *mention = text_format(arena, "${%s[%zu]}", variables[i], place);
            path = swap == HIDE_PRELOADS ? text_replace(arena, path, library, mention)
                                         : text_replace(arena, path, mention, library);
        }
    }
    return path;
}

const char *snapshot_hide_preloads(const Session *session, const char *path)
{
    return swap_preloads(session, path, HIDE_PRELOADS);
}

/* The spots that may answer a read, of which the first that is there counts. */
static Spots candidates_for(Session *session, const Read *read, PathQuestions *unasked)
{
    Arena *arena = session->arena;
    Spots spots = { 0 };
    const Root *root = root_of(session, read);
    if (is_of_variables(read->kind) || read->kind == READ_ALIASES || !root)
        return spots;
    const char *name = read->name;
    if (strstr(name, "${LD_"))
        name = swap_preloads(session, name, SHOW_PRELOADS);
    Strings paths = { 0 };
    if (read->kind == READ_LIBRARY) {
        Strings directories = paths_in_variable(session, "LD_LIBRARY_PATH");
        vec_each (directory, &directories)
            vec_push(arena, &paths, path_join(arena, *directory, path_base(name)));
    }
    if (*read->root == '$') {
        Strings starts = paths_in_variable(session, read->root + 1);
        vec_each (start, &starts)
            vec_push(arena, &paths, text_format(arena, "%s%s", *start, name));
    } else {
        vec_push(arena, &paths, path_join(arena, root->directory, name));
    }
    vec_each (path, &paths)
        vec_push(arena, &spots, spot_for(session, *path, look_for(read->kind), unasked));
    return spots;
}

static Spot *first_present(const Spots *spots)
{
    vec_each (spot, spots)
        if ((*spot)->question.metadata.mode)
            return *spot;
    return NULL;
}

/* False if the link report has been told of this before. */
static bool is_new(Session *session, const char *kind, const char *name)
{
    const char *known =
        text_format(session->arena, "%d %s %s", session->report.asks_driver, kind, name);
    if (map_get(&session->snapshot.named, known))
        return false;
    map_put(&session->snapshot.named, known, session);
    return true;
}

static void report_variable(Session *session, const char *name, const char *variable)
{
    if (is_new(session, "variable", name))
        report_add_digest(&session->report, "variable", name, variable);
}

void snapshot_name_variable(Session *session, const char *variable)
{
    LOCK(&session->snapshot.mutex);
    report_variable(session, variable_name(session->arena, variable), variable);
}

/* Sorted, as NAME=VALUE. */
static Strings variables_behind(const Session *session, const Read *read)
{
    Strings found = { 0 };
    vec_each (variable, &session->env) {
        const char *rest = text_after(*variable, read->name);
        bool is_named = rest && read->kind == READ_VARIABLE && *rest == '=';
        bool is_member =
            rest && read->kind == READ_VARIABLE_FAMILY
            && !variable_is_ignored(&session->settings, variable_name(session->arena, *variable));
        if (is_named || is_member)
            vec_push(session->arena, &found, *variable);
    }
    strings_sort(&found);
    return found;
}

Strings snapshot_variables(Session *session, const Reads *reads)
{
    Strings all = { 0 };
    LOCK(&session->snapshot.mutex);
    vec_each (read, reads) {
        Strings found =
            is_of_variables(read->kind) ? variables_behind(session, read) : (Strings){ 0 };
        strings_append(session->arena, &all, &found);
    }
    return all;
}

bool snapshot_variables_digest(Session *session, Bytes encoded, Digest *digest)
{
    LOCAL_ARENA(arena);
    Reads reads = { 0 };
    reads_decode(encoded, arena, &reads);
    Strings all = snapshot_variables(session, &reads);
    Key key = key_start(arena, DIGEST_SHA256, "variables");
    key_strings(&key, "read", &all);
    *digest = key_finish(&key);
    return all.count > 0;
}

static void add_variables(Session *session, const Read *read, Key *key)
{
    Strings found = variables_behind(session, read);
    vec_each (variable, &found)
        key_text(key, "variable", *variable);
    /* A password could be guessed from a digest of its own. */
    if (!*read->name) {
        report_variable(session, "(any)", strings_join(session->arena, &found, "\n"));
        return;
    }
    vec_each (variable, &found)
        report_variable(session, variable_name(session->arena, *variable), *variable);
}

static void add_spot(Session *session, const Read *read, const Spot *spot, Key *key)
{
    const PathMetadata *metadata = &spot->question.metadata;
    key_number(key, "mode", metadata->mode);
    key_text(key, "text", metadata->text);
    if (!S_ISREG(metadata->mode))
        return;
    if (read->kind == READ_SIZE)
        key_number(key, "size", metadata->stamp.size);
    if (!needs_content(read->kind))
        return;
    key_text(key, "content", spot->content);
    const char *name = *read->root == '$'
                         ? text_format(session->arena, "%s%s", read->root, read->name)
                         : snapshot_hide_preloads(session, spot->question.path);
    if (is_new(session, "file", name))
        report_add_key_input(&session->report, "file", name, spot->content);
}

/* Gives the spot that answers each read; NULL where nothing is there. */
static bool find_spots(Session *session, const Reads *reads, Spot **found, Error *err)
{
    Spots *candidates = arena_array(session->arena, Spots, reads->count);
    PathQuestions unasked = { 0 };
    for (size_t i = 0; i < reads->count; i++)
        candidates[i] = candidates_for(session, &reads->items[i], &unasked);
    if (!examine(session, &unasked, err))
        return false;
    Spots to_hash = { 0 };
    for (size_t i = 0; i < reads->count; i++) {
        found[i] = first_present(&candidates[i]);
        if (found[i] && needs_content(reads->items[i].kind))
            vec_push(session->arena, &to_hash, found[i]);
    }
    return hash_contents(session, &to_hash, err);
}

/* Puts back the paths that cache/scrub.c took out of an older store's reads, where the client's
 * variables still list them. Returns the reads as that store had them. */
static Bytes restore_paths(const Session *session, Reads *reads, Bytes encoded)
{
    Arena *arena = session->arena;
    bool is_restored = false;
    vec_each (read, reads) {
        const char *mark = *read->root == '$' ? strchr(read->root, '#') : NULL;
        if (!mark)
            continue;
        const char *name = arena_copy(arena, read->root + 1, (size_t)(mark - read->root - 1));
        Strings paths = text_split(arena, session_getenv(session, name), "=:");
        vec_each (path, &paths)
            if (text_equal(read->root, scrub_root(arena, name, *path)))
                *read = (Read){ read->kind, "", text_format(arena, "%s%s", *path, read->name) };
        is_restored = true;
    }
    return is_restored ? reads_encode(reads, arena) : encoded;
}

/* For each path, the place of the first that has its inode. */
static void add_aliases(Spot *const *spots, size_t count, Key *key)
{
    Map firsts = { .arena = key->fields.arena };
    for (Spot *const *spot = spots; spot < spots + count; spot++) {
        if (!*spot)
            continue;
        Bytes inode = { (const char *)&(*spot)->question.metadata.stamp,
                        offsetof(FileStamp, size) };
        if (!map_find(&firsts, inode))
            map_set(&firsts, inode, (void *)spot);
        key_number(key, "", (uint64_t)((Spot *const *)map_find(&firsts, inode) - spots));
    }
}

static bool compute_state(Session *session, Bytes encoded, Digest *state, Error *err)
{
    Reads reads = { 0 };
    if (!reads_decode(encoded, session->arena, &reads))
        return fail(err, ERR_SYSTEM, "a stored list of reads is malformed");
    encoded = restore_paths(session, &reads, encoded);
    Spot **spots = arena_array(session->arena, Spot *, reads.count);
    if (!find_spots(session, &reads, spots, err))
        return false;
    LOCAL_ARENA(arena);
    Key key = key_start(arena, session->algorithm, "state");
    key_bytes(&key, "reads", encoded);
    for (size_t i = 0; i < reads.count; i++) {
        const Read *read = &reads.items[i];
        const Root *root = root_of(session, read);
        key_number(&key, "", root != NULL);
        if (is_of_variables(read->kind))
            add_variables(session, read, &key);
        else if (read->kind == READ_ALIASES)
            add_aliases(spots, reads.count, &key);
        else if (spots[i])
            add_spot(session, read, spots[i], &key);
    }
    *state = key_finish(&key);
    return true;
}

bool snapshot_state(Session *session, Bytes reads, Digest *state, Error *err)
{
    Arena *arena = session->arena;
    LOCK(&session->snapshot.mutex);
    const Digest *known = map_find(&session->snapshot.states, reads);
    if (known) {
        *state = *known;
        return true;
    }
    /* What is remembered below points into it. */
    Bytes kept = { arena_copy(arena, reads.data, reads.size), reads.size };
    if (!compute_state(session, kept, state, err))
        return false;
    map_set(&session->snapshot.states, kept, arena_copy(arena, state, sizeof *state));
    return true;
}

bool snapshot_compare(Session *session, const FileAccesses *accesses, const char **differing,
                      Error *err)
{
    LOCK(&session->snapshot.mutex);
    Spot **spots = arena_array(session->arena, Spot *, accesses->count);
    PathQuestions unasked = { 0 };
    for (size_t i = 0; i < accesses->count; i++)
        spots[i] = spot_for(session, accesses->items[i].path, accesses->items[i].look, &unasked);
    if (!examine(session, &unasked, err))
        return false;
    *differing = NULL;
    for (size_t i = 0; i < accesses->count && !*differing; i++)
        if (!path_metadata_agree(&accesses->items[i].metadata, &spots[i]->question.metadata))
            *differing = accesses->items[i].path;
    return true;
}

typedef struct {
    Arena *arena;
    Strings *texts;
} TextReading;

static bool read_text(void *context, size_t index, int fd, int error, Error *err)
{
    (void)index, (void)err;
    const TextReading *reading = context;
    Bytes content;
    if (error || !fd_read_all(fd, reading->arena, TEXT_LIMIT, &content))
        return true;
    content = text_decode(reading->arena, content);
    if (!memchr(content.data, '\0', content.size))
        vec_push(reading->arena, reading->texts, content.data);
    return true;
}

bool snapshot_read_texts(Session *session, const FileAccesses *accesses, Strings *texts, Error *err)
{
    Strings paths = { 0 };
    vec_each (access, accesses) {
        bool is_read = access->look == LOOK_CONTENT || access->look == LOOK_PROGRAM;
        if (is_read && S_ISREG(access->metadata.mode) && access->metadata.stamp.size <= TEXT_LIMIT)
            strings_add_once(session->arena, &paths, access->path);
    }
    return client_paths_visit(session, &paths, read_text, &(TextReading){ session->arena, texts },
                              err);
}
