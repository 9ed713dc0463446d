#include "daemon/exec/tool.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/lock.h"
#include "base/map.h"
#include "base/program_search.h"
#include "cache/key.h"
#include "daemon/exec/tool_scan.h"
#include "daemon/request/client_files.h"
#include "daemon/request/ignored.h"
#include "daemon/request/policy.h"
#include "daemon/schedule/flights.h"
#include "daemon/schedule/scheduler.h"
#include "daemon/schedule/workers.h"

#include <fcntl.h>
#include <unistd.h>

enum { CACHE_LIMIT = 256 };

typedef struct {
    ToolFiles files;
    Digest content;
} Installation;

/* Installations by tool and finder variables, so that a hit costs a few system calls for
 * each file. */
struct ToolCache {
    pthread_mutex_t mutex;
    Map installations;
    size_t additions;
};

ToolCache *tool_cache_create(void)
{
    ToolCache *cache = must_calloc(1, sizeof *cache);
    pthread_mutex_init(&cache->mutex, NULL);
    cache->installations.arena = arena_create();
    return cache;
}

void tool_cache_destroy(ToolCache *cache)
{
    if (cache)
        arena_destroy(cache->installations.arena);
    free(cache);
}

static Installation copy_installation(Arena *arena, const Installation *from)
{
    Installation copy = { .content = from->content };
    vec_each (file, &from->files) {
        ToolFile copied = *file;
        copied.path = text_copy(arena, file->path);
        vec_push(arena, &copy.files, copied);
    }
    return copy;
}

static bool recall(ToolCache *cache, const char *name, Arena *arena, Installation *installation)
{
    LOCK(&cache->mutex);
    const Installation *known = map_get(&cache->installations, name);
    if (known)
        *installation = copy_installation(arena, known);
    return known;
}

static void remember(ToolCache *cache, const char *name, const Installation *installation)
{
    LOCK(&cache->mutex);
    if (++cache->additions % CACHE_LIMIT == 0) {
        arena_destroy(cache->installations.arena);
        cache->installations = (Map){ .arena = arena_create() };
    }
    Arena *arena = cache->installations.arena;
    Installation *kept = arena_new(arena, Installation);
    *kept = copy_installation(arena, installation);
    map_put(&cache->installations, text_copy(arena, name), kept);
}

static const ToolFile *first_changed(const ToolFiles *files, bool also_watched)
{
    vec_each (file, files)
        if ((file->counts || also_watched) && tool_file_has_changed(file))
            return file;
    return NULL;
}

bool tool_is_unchanged(const Tool *tool, Error *err)
{
    const ToolFile *changed = first_changed(&tool->files, false);
    return !changed || fail(err, ERR_STALE, "%s changed during the link", changed->path);
}

bool tool_file_digest(Session *session, const char *path, Digest *digest, Error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot read %s", path);
    FileMetadata metadata;
    if (!hashing_identify(session, path, fd, &metadata, err))
        return false;
    *digest = metadata.id.digest;
    return true;
}

typedef struct {
    Session *session;
    const ToolFile *files;
    Digest *digests;
} Hashing;

static bool hash_nth_file(void *context, size_t index, Error *err)
{
    const Hashing *hashing = context;
    const ToolFile *file = &hashing->files[index];
    return !file->counts
        || tool_file_digest(hashing->session, file->path, &hashing->digests[index], err);
}

static bool hash_content(Session *session, Installation *installation, Error *err)
{
    size_t count = installation->files.count;
    Hashing hashing = { session, installation->files.items,
                        arena_array(session->arena, Digest, count) };
    if (!workers_run(count, scheduler_load(session->services->scheduler).job_limit, hash_nth_file,
                     &hashing, err))
        return false;
    Strings digests = { 0 };
    for (size_t i = 0; i < count; i++)
        if (hashing.files[i].counts)
            strings_add_once(session->arena, &digests,
                             text_format(session->arena, "%s=%s", path_base(hashing.files[i].path),
                                         digest_hex(&hashing.digests[i]).text));
    installation->content =
        digest_of(session->algorithm, bytes_of(strings_join(session->arena, &digests, " ")));
    return true;
}

/* Tools run in a scratch directory, so what a finder names must not depend on the client's. A
 * shared daemon keeps only the places that its administrator has listed. */
static const char *with_absolute_paths(const Session *session, const char *name, const char *value)
{
    Arena *arena = session->arena;
    Strings places = path_list(arena, value, session->request.cwd), kept = { 0 };
    if (!text_ends_with(name, "PATH") && !session->policy->toolchains
        && (places.count != 1 || !file_exists(places.items[0])))
        return text_format(arena, "%s=%s", name, value);
    vec_each (place, &places) {
        const char *listed = policy_listed_path(session->policy, *place, session->arena);
        if (listed)
            vec_push(arena, &kept, listed);
    }
    return text_format(arena, "%s=%s", name, strings_join(arena, &kept, ":"));
}

bool tool_finds_by(const ToolKind *kind, const char *variable)
{
    static const char *const always[] = { "PATH", "LD_LIBRARY_PATH", NULL };
    LOCAL_ARENA(arena);
    const char *name = variable_name(arena, variable);
    return text_matches_any(name, always) || text_matches_any(name, kind->finder_variables);
}

/* The dynamic loader reads these before any call of getenv can be observed. */
static bool is_for_loader(const char *variable)
{
    static const char *const patterns[] = { "LD_*", "GLIBC_TUNABLES=*", "MALLOC_*", NULL };
    return text_matches_any(variable, patterns) && !text_starts_with(variable, "LD_RUN_PATH=");
}

static void choose_variables(const Session *session, const ToolKind *kind, Strings *finders,
                             Strings *keyed)
{
    Arena *arena = session->arena;
    if (kind->is_ours) {
        const char *search_path = getenv("LD_LIBRARY_PATH");
        if (search_path)
            vec_push(arena, finders, text_format(arena, "LD_LIBRARY_PATH=%s", search_path));
        return;
    }
    vec_each (variable, &session->env) {
        const char *name = variable_name(arena, *variable), *value = strchr(*variable, '=');
        if (value && tool_finds_by(kind, *variable))
            vec_push(arena, finders, with_absolute_paths(session, name, value + 1));
        else if (is_for_loader(*variable) && !variable_is_ignored(&session->settings, name))
            vec_push(arena, keyed, *variable);
    }
    strings_sort(finders);
    strings_sort(keyed);
}

static bool is_current(Session *session, const char *name, Installation *installation)
{
    return recall(session->services->tools, name, session->arena, installation)
        && !first_changed(&installation->files, true);
}

static bool examine(Session *session, const Tool *tool, const char *name,
                    Installation *installation, Error *err)
{
    ToolScan scan = { .arena = session->arena,
                      .env = &tool->finders,
                      .memo = session->services->memo };
    if (!tool_scan(&scan, tool->kind, tool->path, err))
        return false;
    installation->files = scan.files;
    if (!hash_content(session, installation, err))
        return false;
    if (scan.is_trusted)
        remember(session->services->tools, name, installation);
    return true;
}

static bool find_installation(Session *session, const Tool *tool, Installation *installation,
                              Error *err)
{
    /* Hard links share a stamp, but each finds its libraries from where it really lies. */
    const char *real = path_real(session->arena, tool->path);
    const char *name = text_format(session->arena, "%d %s %s\n%s\n%s", session->algorithm,
                                   tool->kind->name, tool->path, real ? real : "",
                                   strings_join(session->arena, &tool->finders, "\n"));
    if (is_current(session, name, installation))
        return true;
    /* A toolchain is hundreds of megabytes, which many clients at once should read only once. */
    Digest key = digest_of(DIGEST_XXH3, bytes_of(name));
    Flight flight;
    if (!flight_begin(session->services->flights, &session->quota, &key, &flight, err))
        return false;
    bool ok =
        is_current(session, name, installation) || examine(session, tool, name, installation, err);
    flight_end(&flight);
    return ok;
}

/* A client in another container may share our socket, and see other programs at the same paths. */
static bool check_same_file(void *tool, size_t index, int fd, int error, Error *err)
{
    (void)index;
    const char *path = ((const Tool *)tool)->path;
    /* While their file is open, no other file system can have its device number. */
    FileStamp theirs = error ? (FileStamp){ 0 } : file_stamp_of(fd), ours = file_stamp_at(path);
    return file_stamp_equal_but_for_mount(&ours, &theirs)
        || fail(err, ERR_STALE, "the daemon and the client see different files at %s", path);
}

/* An installation starts above the last `bin` of the tool's real path, or else at its directory. */
static Root root_of(Arena *arena, const Tool *tool)
{
    const char *real = path_real(arena, tool->path);
    real = real ? real : tool->path;
    const char *directory = path_directory(arena, real);
    for (const char *bin = real; (bin = strstr(bin, "/bin/")); bin++)
        directory = arena_copy(arena, real, (size_t)(bin - real));
    return (Root){ text_copy(arena, digest_hex(&tool->identity).text), directory };
}

bool tool_identify(Session *session, const ToolKind *kind, const char *path, const Tool **tool,
                   Error *err)
{
    const char *listed =
        kind->is_ours ? path : policy_listed_path(session->policy, path, session->arena);
    if (!listed)
        return pass_through(err, COUNTER_PASSTHROUGH_NOT_ALLOWED,
                            "%s is in no toolchain of the shared daemon", path);
    path = listed;
    Tool *found = arena_new(session->arena, Tool);
    *found = (Tool){ .kind = kind,
                     .path = path,
                     .experience = arena_new(session->arena, ToolExperience) };
    *found->experience = (ToolExperience){ .self_tests_mutex = PTHREAD_MUTEX_INITIALIZER,
                                           .self_tests.arena = session->arena };
    Strings keyed = { 0 }, paths = strings_of(session->arena, path);
    choose_variables(session, kind, &found->finders, &keyed);
    if (keyed.count && !session->policy->lends_users_surroundings)
        return pass_through(err, COUNTER_PASSTHROUGH_NOT_ALLOWED,
                            "the shared daemon does not pass on %s",
                            variable_name(session->arena, keyed.items[0]));
    Installation installation;
    if ((!kind->is_ours && session->peer
         && !client_files_visit(session, &paths, check_same_file, found, err))
        || !find_installation(session, found, &installation, err))
        return false;
    found->files = installation.files;
    found->loader_variables = keyed;

    Key identity = key_start(session->arena, session->algorithm, "tool");
    key_digest(&identity, "content", &installation.content);
    key_strings(&identity, "variables", &keyed);
    if (!kind->is_ours)
        key_what_is_ignored(&identity, &session->settings);
    found->identity = key_finish(&identity);
    found->root = root_of(session->arena, found);
    snapshot_add_root(session, &found->root);
    vec_each (variable, &keyed)
        snapshot_name_variable(session, *variable);
    Key stamps = key_start(session->arena, DIGEST_XXH3, "stamps");
    key_digest(&stamps, "content", &installation.content);
    vec_each (file, &found->files)
        if (file->counts)
            key_bytes(&stamps, "", (Bytes){ (const char *)&file->stamp, sizeof file->stamp });
    found->stamps = key_finish(&stamps);
    report_add_key_input(&session->report, "tool", path_base(path), found->root.name);
    *tool = found;
    return true;
}

bool tool_wrapper_is_trusted(const Session *session, const char *path)
{
    Strings ignored = ignored_paths(&session->settings, session->arena);
    return strings_contain(&ignored, path);
}

bool tool_is_wrapper_script(const Session *session, const char *path)
{
    return file_is_executable(path) && !program_is_compiled(path)
        && !tool_wrapper_is_trusted(session, path);
}

bool tool_pass_wrapper_through(const char *path, Error *err)
{
    return pass_through(err, COUNTER_PASSTHROUGH_WRAPPER, "%s is a wrapper", path);
}

bool tool_find(Session *session, const ToolKind *kind, const Tool **tool, Error *err)
{
    const char *search_path = session_getenv(session, "PATH");
    const char *path = program_find(session->arena, kind->name, search_path, session->request.cwd);
    if (!path && kind->other_name)
        path = program_find(session->arena, kind->other_name, search_path, session->request.cwd);
    if (!path)
        return fail(err, ERR_INPUT, "cannot find %s\n  sought on PATH: %s\n  %s", kind->name,
                    search_path ? search_path : "(not set)", kind->how_to_get);
    return tool_identify(session, kind, path, tool, err);
}
