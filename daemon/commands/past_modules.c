#include "daemon/commands/past_modules.h"

#include "base/files.h"
#include "daemon/program/closure.h"
#include "daemon/program/resolve.h"
#include "daemon/program/summarise.h"
#include "daemon/program/symbol_hashes.h"
#include "daemon/request/blob.h"
#include "daemon/request/outcome.h"

#include <assert.h>

Modules past_modules_named(Session *session, const KeyInputs *key_inputs)
{
    Modules modules = { 0 };
    vec_each (key_input, key_inputs) {
        BlobId id;
        if (!outcome_code_of(key_input, &id))
            continue;
        Module *module = arena_new(session->arena, Module);
        *module = (Module){ .name = key_input->name,
                            .blob = blob_from_id(session, id),
                            .is_users_code = true };
        vec_push(session->arena, &modules, module);
    }
    return modules;
}

Program past_program(Arena *arena, const Modules *modules, const char *triple)
{
    /* A report also names the archive members that the link did not take. */
    Program program = { .arena = arena, .allows_duplicates = true };
    vec_each (module, modules)
        if (!(*module)->why_unreadable && text_equal((*module)->summary.triple, triple))
            vec_push(arena, &program.modules, *module);
    Error err;
    bool is_resolved = program_resolve(&program, &err);
    assert(is_resolved); /* only duplicates and kept symbols make it fail */
    return program;
}

/* Each symbol of a module that only one of the two links had gets a digest, from the module's
 * symbol hashes. A kernel's fingerprint is the sum of those digests over all that it reaches, in
 * any file. Debug info, and the order within a file, do not count. */

/* Printing a large module takes a second. */
enum { MOST_HASHED = 32 };

typedef struct {
    Arena *arena;
    Modules modules;
    Modules own;      /* those that the other link did not have */
    Strings kernels;  /* in the order of their definitions */
    Map fingerprints; /* a uint64_t for each of those */
    Map files;        /* likewise, as in KernelChange */
} Side;

static Side side_of(Session *session, const KeyInputs *key_inputs)
{
    Arena *arena = session->arena;
    return (Side){ .arena = arena,
                   .modules = past_modules_named(session, key_inputs),
                   .fingerprints.arena = arena,
                   .files.arena = arena };
}

static Bytes content_name(const Module *module)
{
    const Digest *digest = &module->blob->id.digest;
    return (Bytes){ (const char *)digest->value, sizeof digest->value };
}

static void find_own_modules(Side *side, const Side *other)
{
    Map shared = { .arena = side->arena };
    vec_each (module, &other->modules)
        map_set(&shared, content_name(*module), *module);
    vec_each (module, &side->modules)
        if (!map_find(&shared, content_name(*module)))
            vec_push(side->arena, &side->own, *module);
}

/* Where the text gives no symbol hashes, every symbol changes with the whole module. */
static bool symbol_hashes(Session *session, Module *module, Error *err)
{
    if (module->why_unreadable)
        return fail(err, ERR_INPUT, "%s: %s", module->name, module->why_unreadable);
    AUTO_UNMAP Bytes text = { 0 };
    if (!module_text(session, module->blob, TEXT_WITHOUT_DEBUG_INFO, &text, err))
        return false;
    Buffer digests = { .arena = session->arena };
    symbol_hashes_put(&digests, session->algorithm, text);
    for (Reader in = { .rest = buffer_bytes(&digests) }; in.rest.size && !in.failed;)
        vec_push(session->arena, &module->symbol_hashes, get_digest(&in));
    if (module->symbol_hashes.count == module->summary.symbols.count + 1)
        return true;
    module->symbol_hashes.count = 0;
    while (module->symbol_hashes.count < module->summary.symbols.count)
        vec_push(session->arena, &module->symbol_hashes, module->blob->id.digest);
    return true;
}

static uint64_t fingerprint_of(Program *program, Site kernel)
{
    LOCAL_ARENA(arena);
    Strings problems = { 0 };
    Closure closure =
        program_closure(program, arena, (Sites){ .items = &kernel, .count = 1 }, &problems);
    uint64_t sum = 0;
    for (size_t i = 0; i < closure.modules.count; i++) {
        const Module *module = closure.modules.items[i];
        vec_each (choice, &closure.choices.items[i].choices) {
            uint64_t part = 0;
            if (module->symbol_hashes.count && choice->role != ROLE_ELSEWHERE)
                memcpy(&part, module->symbol_hashes.items[choice->symbol].value, sizeof part);
            sum += part;
        }
    }
    return sum;
}

/* A kernel has a fingerprint for each target, and those are added up too. */
static void add_kernels(Side *side, const char *triple)
{
    Program program = past_program(side->arena, &side->modules, triple);
    vec_each (kernel, &program.roots) {
        const char *name = site_symbol(*kernel)->name;
        uint64_t *fingerprint = map_get(&side->fingerprints, name);
        if (!fingerprint) {
            fingerprint = arena_new(side->arena, uint64_t);
            map_put(&side->fingerprints, name, fingerprint);
            vec_push(side->arena, &side->kernels, name);
            const char *source = site_symbol(*kernel)->source_id;
            map_put(&side->files, name,
                    (void *)(*source ? path_base(source) : kernel->module->name));
        }
        *fingerprint += fingerprint_of(&program, *kernel);
    }
}

static bool take_fingerprints(Session *session, Side *side, Error *err)
{
    if (!program_summarise(session, NULL, &side->modules, err))
        return false;
    for (size_t i = 0; i < side->own.count && i < MOST_HASHED; i++)
        if (!symbol_hashes(session, side->own.items[i], err))
            return false;
    /* Resolving a target includes all its modules, so each target comes once. */
    vec_each (module, &side->modules)
        if (!(*module)->why_unreadable && !(*module)->included)
            add_kernels(side, (*module)->summary.triple);
    return true;
}

static void list_changes(Arena *arena, const Side *now, const Side *before, KernelChanges *changes)
{
    vec_each (kernel, &now->kernels) {
        const uint64_t *is = map_get(&now->fingerprints, *kernel);
        const uint64_t *was = map_get(&before->fingerprints, *kernel);
        if (!was || *was != *is)
            vec_push(arena, &changes->list,
                     (KernelChange){ *kernel, was ? "changed" : "added",
                                     map_get(&now->files, *kernel) });
    }
    vec_each (kernel, &before->kernels)
        if (!map_get(&now->fingerprints, *kernel))
            vec_push(arena, &changes->list,
                     (KernelChange){ *kernel, "removed", map_get(&before->files, *kernel) });
}

KernelChanges changed_kernels_find(Session *session, const KeyInputs *now, const KeyInputs *before)
{
    Arena *arena = session->arena;
    KernelChanges changes = { 0 };
    vec_each (key_input, now)
        if (text_equal(key_input->kind, KEY_INPUT_REBUILT))
            vec_push(arena, &changes.list, (KernelChange){ key_input->name, "rebuilt", NULL });
    Side later = side_of(session, now), earlier = side_of(session, before);
    find_own_modules(&later, &earlier);
    find_own_modules(&earlier, &later);
    if (!later.modules.count || !earlier.modules.count || (!later.own.count && !earlier.own.count))
        return changes;
    Error err;
    if (!take_fingerprints(session, &later, &err) || !take_fingerprints(session, &earlier, &err)) {
        const char *cause =
            err.kind == ERR_STALE ? "the store no longer has the code" : err.message;
        changes.caveat = text_format(arena, "Which kernels changed is not known: %s", cause);
        return changes;
    }
    list_changes(arena, &later, &earlier, &changes);
    changes.all = later.kernels;
    changes.were_compared = true;
    if (later.own.count > MOST_HASHED || earlier.own.count > MOST_HASHED)
        changes.caveat =
            text_format(arena, "Only the first %d changed files were searched for changed kernels.",
                        MOST_HASHED);
    return changes;
}
