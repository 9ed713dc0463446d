#include "daemon/plan/plan_inputs.h"

#include "base/files.h"
#include "base/magic.h"

#include <elf.h>
#include <unistd.h>

/* An ELF header up to its machine. Everything after that moves with the file's code. */
typedef struct {
    unsigned char identity[EI_NIDENT];
    uint16_t type, machine;
} FileHead;

static bool read_head(void *heads, size_t index, int fd, int error, Error *err)
{
    (void)err;
    FileHead *head = (FileHead *)heads + index;
    if (error || pread(fd, head, sizeof *head, 0) < 0)
        *head = (FileHead){ 0 };
    /* An archive goes on with its first member's name. */
    if (memcmp(head->identity, ELFMAG, SELFMAG) != 0)
        memset((char *)head + strlen(ARCHIVE_MAGIC), 0, sizeof *head - strlen(ARCHIVE_MAGIC));
    return true;
}

static bool read_heads(Session *session, const Strings *paths, FileHead **heads, Error *err)
{
    *heads = arena_array(session->arena, FileHead, paths->count);
    return client_files_visit(session, paths, read_head, *heads, err);
}

static bool starts_with(const FileHead *head, const char *magic)
{
    return memcmp(head->identity, magic, strlen(magic)) == 0;
}

/* The regular files that only the driver's own programs have opened, and that it has either given
 * to the bundler or merely found on its command line. Its libraries and settings are neither. */
static Strings find_candidates(Arena *arena, const Jobs *jobs, const bool *is_vendors,
                               const Sights *sights)
{
    Map in_jobs = { .arena = arena }, taken = { .arena = arena };
    vec_each (job, jobs)
        vec_each (arg, &job->args) {
            const char *input = text_after(*arg, "-input=");
            map_put(&in_jobs, input ? input : *arg, job);
        }
    vec_each (sight, sights)
        if (!is_vendors[sight->program] && sight->look == LOOK_CONTENT)
            map_put(&taken, sight->path, sight);
    Strings candidates = { 0 };
    vec_each (sight, sights) {
        bool may_be_input = map_get(&in_jobs, sight->path) || text_ends_with(sight->path, ".a");
        if (sight->look != LOOK_CONTENT || !S_ISREG(sight->facts.mode) || !may_be_input
            || map_get(&taken, sight->path))
            continue;
        map_put(&taken, sight->path, sight);
        vec_push(arena, &candidates, sight->path);
    }
    return candidates;
}

/* The bundler opens the members of a thin archive too. */
static void add_members(const Bundle *bundle, Map *taken)
{
    vec_each (member, &bundle->member_paths)
        map_put(taken, *member, taken);
}

bool plan_inputs_take(Bundles *bundles, const Jobs *jobs, const bool *is_vendors, Sights *sights,
                      PlanInputs *inputs, Error *err)
{
    Arena *arena = bundles->session->arena;
    Strings candidates = find_candidates(arena, jobs, is_vendors, sights), objects = { 0 };
    FileHead *heads;
    if (!read_heads(bundles->session, &candidates, &heads, err))
        return false;
    *inputs = (PlanInputs){ 0 };
    Map taken = { .arena = arena };
    for (size_t i = 0; i < candidates.count; i++) {
        bool is_elf = starts_with(&heads[i], ELF_MAGIC);
        if (is_elf && heads[i].type == ET_DYN) {
            vec_push(arena, &inputs->shared_libraries, candidates.items[i]);
            map_put(&taken, candidates.items[i], &taken);
        } else if (is_elf || starts_with(&heads[i], ARCHIVE_MAGIC)
                   || starts_with(&heads[i], THIN_ARCHIVE_MAGIC)) {
            vec_push(arena, &objects, candidates.items[i]);
        }
    }
    if (!bundles_load(bundles, &objects, err))
        return false;
    vec_each (path, &objects) {
        const Bundle *bundle = bundles_get(bundles, *path);
        if (!bundle->is_understood)
            continue;
        vec_push(arena, &inputs->bundles, *path);
        map_put(&taken, *path, &taken);
        add_members(bundle, &taken);
    }
    Sights others = { 0 };
    vec_each (sight, sights) {
        bool is_summed_up = sight->look == LOOK_CONTENT || sight->look == LOOK_STATUS;
        if (!is_summed_up || !is_vendors[sight->program] || !map_get(&taken, sight->path))
            vec_push(arena, &others, *sight);
    }
    *sights = others;
    return true;
}

static void add_bundle(Arena *arena, const Bundle *bundle, Key *key)
{
    Strings names = { 0 };
    vec_each (code, &bundle->codes)
        strings_add_once(arena, &names, code->bundle);
    key_number(key, "understood", bundle->is_understood);
    key_strings(key, "bundles", &names);
}

bool plan_inputs_digest(Bundles *bundles, const PlanInputs *inputs, Digest *digest, Error *err)
{
    Arena *arena = bundles->session->arena;
    FileHead *heads;
    if (!read_heads(bundles->session, &inputs->shared_libraries, &heads, err)
        || !bundles_load(bundles, &inputs->bundles, err))
        return false;
    Key key = key_start(arena, bundles->session->algorithm, "inputs");
    key_bytes(&key, "heads",
              (Bytes){ (const char *)heads, inputs->shared_libraries.count * sizeof *heads });
    vec_each (path, &inputs->bundles) {
        const Bundle *bundle = bundles_get(bundles, *path);
        bool is_elf = client_file_starts_with(bundle->file, ELF_MAGIC);
        key_bytes(&key, "head",
                  (Bytes){ bundle->file->head, is_elf ? sizeof(FileHead) : strlen(ARCHIVE_MAGIC) });
        add_bundle(arena, bundle, &key);
    }
    *digest = key_finish(&key);
    return true;
}
