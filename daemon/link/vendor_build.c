/* `llvm-link -only-needed` links a part of a program if its first input declares the symbols that
 * are wanted. We write that list as text IR. llvm-link reads each module once, and takes from it
 * what is declared by then. So it is told of the kernels, and of all that a module supplies to a
 * later one, which it would otherwise miss.
 *
 * A piece is keyed by what it takes from its file, so the pieces that an edit has not touched run
 * no tool at all. */
#include "daemon/link/vendor_build.h"

#include "daemon/graph/graph_action.h"
#include "daemon/link/vendor_jobs.h"
#include "daemon/program/symbol_hashes.h"

#include <ctype.h>

const ActionKind partition_kind = {
    .name = "group",
    .work = WORK_NESTED,
    .is_shared = true,
    .shows_progress = true,
    .built = COUNTER_GROUPS_BUILT,
    .reused = COUNTER_GROUPS_REUSED,
};

static const ActionKind fallback_kind = { .name = "fallback",
                                          .work = WORK_NESTED,
                                          .is_shared = true };

typedef VEC(const Symbol *) Wanted;

/* For each name, the last of the closure's modules that needs it. Nothing comes before the first,
 * which may be large, and is the same for all pieces of a file. A device library also needs
 * what prevails over a definition of its own, or it would use that one. */
static Map last_users(Arena *arena, const Closure *closure)
{
    Map users = { .arena = arena };
    for (size_t place = 1; place < closure->modules.count; place++) {
        Module **module = &closure->modules.items[place];
        const Symbol *symbols = (*module)->summary.symbols.items;
        vec_each (symbol, &(*module)->summary.symbols)
            if (symbol->linkage == LINKAGE_UNDEFINED)
                map_put(&users, symbol->name, (void *)module);
        vec_each (choice, &closure->choices.items[place].choices)
            if ((*module)->use == USE_LIBRARY && choice->role == ROLE_ELSEWHERE)
                map_put(&users, symbols[choice->symbol].name, (void *)module);
    }
    return users;
}

/* The runtime looks for these by name. llvm-link takes the sanitizer's lists unasked. */
static void add_sanitizer_variables(Arena *arena, const Module *module, Wanted *wanted)
{
    vec_each (position, &module->sanitizers) {
        const Symbol *symbol = &module->summary.symbols.items[*position];
        bool is_exported = symbol->linkage != LINKAGE_LOCAL && symbol->linkage != LINKAGE_UNDEFINED;
        if (is_exported && !(symbol->flags & SYMBOL_FUNCTION))
            vec_push(arena, wanted, symbol);
    }
}

/* Text IR may declare a name only once. */
static Wanted each_name_once(Arena *arena, const Wanted *all)
{
    Map seen = { .arena = arena };
    Wanted distinct = { 0 };
    vec_each (symbol, all) {
        if (!map_get(&seen, (*symbol)->name))
            vec_push(arena, &distinct, *symbol);
        map_put(&seen, (*symbol)->name, &seen);
    }
    return distinct;
}

static Wanted wanted_symbols(Arena *arena, const Closure *closure)
{
    Map users = last_users(arena, closure);
    Wanted wanted = { 0 };
    for (size_t place = 0; place < closure->modules.count; place++) {
        Module **module = &closure->modules.items[place];
        vec_each (choice, &closure->choices.items[place].choices) {
            if (choice->role == ROLE_ELSEWHERE)
                continue;
            const Symbol *symbol = &(*module)->summary.symbols.items[choice->symbol];
            Module **last_user = map_get(&users, symbol->name);
            bool is_used_later =
                symbol->linkage != LINKAGE_LOCAL && last_user && last_user > module;
            if (choice->role == ROLE_ROOT || is_used_later)
                vec_push(arena, &wanted, symbol);
        }
        if ((*module)->use != USE_LIBRARY)
            add_sanitizer_variables(arena, *module, &wanted);
    }
    return each_name_once(arena, &wanted);
}

static const char *ir_name_of(Arena *arena, const char *name)
{
    Buffer quoted = { .arena = arena };
    buffer_add_text(&quoted, "@\"");
    for (const char *c = name; *c; c++)
        if (isprint((unsigned char)*c) && *c != '"' && *c != '\\')
            buffer_add_char(&quoted, *c);
        else
            buffer_printf(&quoted, "\\%02X", (unsigned char)*c);
    buffer_add_char(&quoted, '"');
    return buffer_text(&quoted);
}

/* A module that uses them all and defines none, as text IR. */
static Bytes wanted_text(Arena *arena, const Wanted *wanted)
{
    LOCAL_ARENA(local);
    Buffer text = { .arena = local };
    Strings used = { 0 };
    vec_each (symbol, wanted) {
        const char *name = ir_name_of(local, (*symbol)->name);
        if ((*symbol)->flags & SYMBOL_FUNCTION) {
            buffer_printf(&text, "declare void %s()\n", name);
            vec_push(local, &used, text_format(local, "ptr %s", name));
        } else {
            buffer_printf(&text, "%s = external addrspace(1) global i8\n", name);
            vec_push(local, &used,
                     text_format(local, "ptr addrspacecast (ptr addrspace(1) %s to ptr)", name));
        }
    }
    buffer_printf(&text,
                  "@llvm.used = appending global [%zu x ptr] [%s], section \"llvm.metadata\"\n",
                  used.count, strings_join(local, &used, ", "));
    return (Bytes){ arena_copy(arena, text.data, text.size), text.size };
}

typedef struct {
    Session *session;
    bool may_go_by_symbols;
    Modules libraries;
    /* For the module of the latest pieces: its symbols by their names. */
    const Module *indexed;
    Map symbols;
} Selection;

static const Symbol *find_symbol(Selection *selection, const Module *module, const char *name)
{
    if (selection->indexed != module) {
        selection->indexed = module;
        selection->symbols = (Map){ .arena = selection->session->arena };
        vec_each (symbol, &module->summary.symbols)
            map_put(&selection->symbols, symbol->name, symbol);
    }
    return map_get(&selection->symbols, name);
}

/* From the first module, llvm-link takes the wanted names, LLVM's lists, and all that those reach
 * there. What it takes from a later one depends on the earlier ones, so those count whole. */
static const Digest *digest_of_taken(Selection *selection, const Module *first,
                                     const Wanted *wanted)
{
    LOCAL_ARENA(arena);
    Positions taken = { 0 };
    vec_each (list, &first->lists)
        vec_push(arena, &taken, *list);
    vec_each (symbol, wanted) {
        const Symbol *own = find_symbol(selection, first, (*symbol)->name);
        if (own)
            vec_push(arena, &taken, (uint32_t)(own - first->summary.symbols.items));
    }
    Key key = key_start(arena, selection->session->algorithm, "part of a module");
    symbol_hashes_add_to_key(first, &taken, &key);
    Digest digest = key_finish(&key);
    return arena_copy(selection->session->arena, &digest, sizeof digest);
}

static bool goes_by_symbols(const Selection *selection, const Closure *closure)
{
    if (!selection->may_go_by_symbols || !closure->is_piece)
        return false;
    /* Text does not show the order of a value's uses, by which these constants are numbered. */
    return closure->modules.items[0]->symbol_hashes.count && !closure->has_spec_constants;
}

/* The first definition that llvm-link meets is the one that it takes. So the device libraries come
 * last and in the driver's order, as they do in the whole program. */
static Closure in_link_order(Arena *arena, const Closure *closure, const Modules *libraries)
{
    Closure ordered = *closure;
    ordered.modules = (Modules){ 0 };
    ordered.choices = (ClosureChoices){ 0 };
    Positions places = { 0 };
    for (uint32_t place = 0; place < closure->modules.count; place++)
        if (closure->modules.items[place]->use != USE_LIBRARY)
            vec_push(arena, &places, place);
    vec_each (library, libraries)
        for (uint32_t place = 0; place < closure->modules.count; place++)
            if (closure->modules.items[place] == *library)
                vec_push(arena, &places, place);
    vec_each (place, &places) {
        vec_push(arena, &ordered.modules, closure->modules.items[*place]);
        vec_push(arena, &ordered.choices, closure->choices.items[*place]);
    }
    return ordered;
}

/* The list of what is wanted, and then the modules that supply it. */
static Row link_inputs(Selection *selection, const Closure *original)
{
    Arena *arena = selection->session->arena;
    LOCAL_ARENA(local);
    Closure closure = in_link_order(local, original, &selection->libraries);
    Wanted wanted = wanted_symbols(local, &closure);
    Blob *text = blob_from_bytes(selection->session, wanted_text(arena, &wanted));
    Row inputs = { 0 };
    vec_push(arena, &inputs, value_of_blob(arena, text, ".ll"));
    for (size_t i = 0; i < closure.modules.count; i++) {
        const Module *module = closure.modules.items[i];
        Value *value = value_of_blob(arena, module->blob, ".bc");
        if (i == 0 && goes_by_symbols(selection, &closure))
            value->taken_part = digest_of_taken(selection, module, &wanted);
        vec_push(arena, &inputs, value);
    }
    return inputs;
}

Estimate partition_estimate(uint64_t weight)
{
    enum { US_PER_WEIGHT = 1000 }; /* what opencl-aot takes, within a factor of ten */
    return (Estimate){ .time_us = weight * US_PER_WEIGHT, .memory = 1 };
}

void vendor_build_add_actions(Session *session, LinkTarget *target)
{
    const VendorJobs *jobs = target->vendor;
    Selection selection = { .session = session,
                            .may_go_by_symbols = vendor_jobs_have_only_known_flags(jobs) };
    vec_each (module, &target->program.modules)
        if ((*module)->use == USE_LIBRARY)
            vec_push(session->arena, &selection.libraries, *module);
    vec_each (item, &target->partitions) {
        Partition *partition = *item;
        Row inputs = link_inputs(&selection, &partition->closure);
        Graph *graph = vendor_jobs_from_link(session, jobs, partition->label, &inputs);
        graph->renumbers_names = partition->closure.is_piece;
        partition->by_vendor = graph_action_create(
            graph, graph_from(graph, graph->jobs.items), &vendor_jobs_last(jobs)->outputs,
            target->uses_engine ? &fallback_kind : &partition_kind);
        partition->by_vendor->estimate = partition_estimate(partition->closure.weight);
    }
}
