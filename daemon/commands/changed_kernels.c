/* Each symbol of a module that only one of the two links had gets a digest, from the module's
 * symbol hashes. A kernel's fingerprint is the sum of those digests over all that it reaches, in
 * any file. Debug info, and the order within a file, do not count. */
#include "daemon/commands/changed_kernels.h"

#include "base/files.h"
#include "daemon/commands/past_modules.h"
#include "daemon/program/summarise.h"
#include "daemon/program/symbol_hashes.h"
#include "daemon/request/outcome.h"

/* Printing a large module takes a second. */
enum { MOST_HASHED = 32 };

typedef struct {
    Arena *arena;
    Modules modules;
    Modules own;      /* those that the other link did not have */
    Map definitions;  /* a Site for each name that is not local, by target and name */
    Strings kernels;  /* in the order of their definitions */
    Map fingerprints; /* a uint64_t for each of those */
    uint32_t walks;
} Side;

static Side side_of(Session *session, const KeyInputs *key_inputs)
{
    Arena *arena = session->arena;
    return (Side){ .arena = arena,
                   .modules = past_modules_named(session, key_inputs),
                   .definitions.arena = arena,
                   .fingerprints.arena = arena };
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

static const char *name_in_target(Arena *arena, Site site)
{
    return text_format(arena, "%s %s", site.module->summary.triple, site_symbol(site)->name);
}

static void add_definitions(Side *side, Module *module)
{
    module->visits = arena_array(side->arena, uint32_t, module->summary.symbols.count);
    for (Site site = { module, 0 }; site.index < module->summary.symbols.count; site.index++) {
        Linkage linkage = site_symbol(site)->linkage;
        if (linkage == LINKAGE_UNDEFINED || linkage == LINKAGE_LOCAL)
            continue;
        const char *name = name_in_target(side->arena, site);
        if (linkage == LINKAGE_STRONG || !map_get(&side->definitions, name))
            map_put(&side->definitions, name, arena_copy(side->arena, &site, sizeof site));
    }
}

static void reach(Side *side, Arena *arena, Sites *reached, Site site)
{
    if (site_symbol(site)->linkage == LINKAGE_UNDEFINED) {
        const Site *definition = map_get(&side->definitions, name_in_target(arena, site));
        if (!definition)
            return;
        site = *definition;
    }
    if (site.module->visits[site.index] != side->walks)
        vec_push(arena, reached, site);
    site.module->visits[site.index] = side->walks;
}

static uint64_t fingerprint_of(Side *side, Site kernel)
{
    LOCAL_ARENA(arena);
    uint64_t sum = 0;
    Sites reached = { 0 };
    side->walks++;
    reach(side, arena, &reached, kernel);
    for (size_t i = 0; i < reached.count; i++) {
        Site site = reached.items[i];
        uint64_t part = 0;
        if (site.module->symbol_hashes.count)
            memcpy(&part, site.module->symbol_hashes.items[site.index].value, sizeof part);
        sum += part;
        vec_each (reference, &site_symbol(site)->references)
            reach(side, arena, &reached, (Site){ site.module, *reference });
    }
    return sum;
}

/* A kernel has a fingerprint for each target, and those are added up too. */
static void add_kernels(Side *side, Module *module)
{
    for (Site site = { module, 0 }; site.index < module->summary.symbols.count; site.index++) {
        const Symbol *symbol = site_symbol(site);
        if (!(symbol->flags & SYMBOL_KERNEL))
            continue;
        const Site *prevailing = map_get(&side->definitions, name_in_target(side->arena, site));
        if (prevailing && prevailing->module != module)
            continue;
        uint64_t *fingerprint = map_get(&side->fingerprints, symbol->name);
        if (!fingerprint) {
            fingerprint = arena_new(side->arena, uint64_t);
            map_put(&side->fingerprints, symbol->name, fingerprint);
            vec_push(side->arena, &side->kernels, symbol->name);
        }
        *fingerprint += fingerprint_of(side, site);
    }
}

static bool take_fingerprints(Session *session, Side *side, Error *err)
{
    if (!past_modules_summarise(session, &side->modules, err))
        return false;
    for (size_t i = 0; i < side->own.count && i < MOST_HASHED; i++)
        if (!symbol_hashes(session, side->own.items[i], err))
            return false;
    vec_each (module, &side->modules)
        add_definitions(side, *module);
    vec_each (module, &side->modules)
        add_kernels(side, *module);
    return true;
}

static void list_changes(Arena *arena, const Side *now, const Side *before, KernelChanges *changes)
{
    vec_each (kernel, &now->kernels) {
        const uint64_t *is = map_get(&now->fingerprints, *kernel);
        const uint64_t *was = map_get(&before->fingerprints, *kernel);
        if (!was || *was != *is)
            vec_push(arena, &changes->list, (KernelChange){ *kernel, was ? "changed" : "added" });
    }
    vec_each (kernel, &before->kernels)
        if (!map_get(&now->fingerprints, *kernel))
            vec_push(arena, &changes->list, (KernelChange){ *kernel, "removed" });
}

KernelChanges changed_kernels_find(Session *session, const KeyInputs *now, const KeyInputs *before)
{
    Arena *arena = session->arena;
    KernelChanges changes = { 0 };
    vec_each (key_input, now)
        if (text_equal(key_input->kind, KEY_INPUT_REBUILT))
            vec_push(arena, &changes.list, (KernelChange){ key_input->name, "rebuilt" });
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
    changes.were_compared = true;
    if (later.own.count > MOST_HASHED || earlier.own.count > MOST_HASHED)
        changes.caveat =
            text_format(arena, "Only the first %d changed files were searched for changed kernels.",
                        MOST_HASHED);
    return changes;
}
