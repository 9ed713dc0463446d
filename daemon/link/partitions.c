/* The vendor's llvm-link can link a part of a program if it is told which symbols are wanted. We
 * resolve the whole program from its summaries, take each file's kernels with all that they reach,
 * and write that list as text IR. That is sound only while no partition's code depends on what is
 * in another, so anything that needs the whole program is an obstacle, and the link is then made in
 * exact mode.
 *
 * A large partition is cut into pieces, and each of those is a partition in turn. A piece is keyed
 * by what it takes from its file, so the pieces that an edit has not touched run no tool at all. */
#include "daemon/link/partitions.h"

#include "daemon/exec/engine_pool.h"
#include "daemon/graph/graph_action.h"
#include "daemon/link/obstacles.h"
#include "daemon/link/unreadable.h"
#include "daemon/program/closure.h"
#include "daemon/program/resolve.h"
#include "daemon/program/split.h"
#include "daemon/program/summarise.h"
#include "daemon/program/symbol_hashes.h"

#include <ctype.h>

/* What a partition asks of `llvm-link -only-needed`.
 *
 * llvm-link reads each module once, and takes from it what is declared by then. So it is told of
 * the kernels, and of all that a module supplies to a later one, which it would otherwise miss. */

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

const ActionKind partition_kind = {
    .name = "group",
    .work = WORK_NESTED,
    .is_shared = true,
    .shows_progress = true,
    .built = COUNTER_GROUPS_BUILT,
    .reused = COUNTER_GROUPS_REUSED,
};

/* What opencl-aot takes, within a factor of ten. */
enum { US_PER_WEIGHT = 1000 };

static void add_module(Program *program, Module module)
{
    if (module.blob->id.size)
        vec_push(program->arena, &program->modules,
                 (Module *)arena_copy(program->arena, &module, sizeof module));
}

static void add_value(Program *program, const Value *value, ModuleUse use)
{
    /* Only the user's code has a label. What the driver adds must be read, for its lists. */
    if (value->blob)
        add_module(program, (Module){ .name = value->label ? value->label : "the device code",
                                      .blob = value->blob,
                                      .use = use,
                                      .is_users_code = value->label != NULL });
    vec_each (row, &value->rows)
        add_value(program, row->items[0], use);
}

typedef VEC(Modules) Archives;

static bool add_input(const Graph *graph, const char *name, ModuleUse use, Program *program,
                      Archives *archives, Error *err)
{
    const Job *producer = range_producer(graph_from(graph, graph->jobs.items), name);
    if (!producer || !job_writes_archive(producer)) {
        add_value(program, graph_value(graph, name), use);
        return true;
    }
    if (!producer->members)
        return fail(err, ERR_INPUT, "only the bundler can tell which code in %s is for this GPU",
                    job_option(producer, "-input="));
    size_t first = program->modules.count;
    add_value(program, producer->members, use);
    Modules members = { 0 };
    for (size_t i = first; i < program->modules.count; i++)
        vec_push(graph->arena, &members, program->modules.items[i]);
    vec_push(graph->arena, archives, members);
    return true;
}

/* The first llvm-link takes its inputs whole; the others take only what is needed. */
static bool add_modules(const Graph *graph, const TargetPipeline *pipeline, Program *program,
                        Archives *archives, Error *err)
{
    for (size_t i = pipeline->links.count; i-- > 0;) {
        const Job *job = pipeline->links.items[i];
        bool is_first = i + 1 == pipeline->links.count;
        ModuleUse use = is_first ? USE_WHOLE : USE_LIBRARY;
        Strings inputs = strings_tail(&job->inputs, !is_first);
        vec_each (name, &inputs)
            if (!add_input(graph, *name, use, program, archives, err))
                return false;
        vec_each (file, &job->prepared.inputs)
            add_module(program,
                       (Module){ .name = "a device library", .blob = file->blob, .use = use });
    }
    return true;
}

/* For archives, the driver adds a module that lists what the host code takes from them. */
static void keep_listed_symbols(Program *program)
{
    vec_each (module, &program->modules)
        vec_each (position, &(*module)->lists) {
            const Symbol *list = &(*module)->summary.symbols.items[*position];
            if ((*module)->use != USE_WHOLE || !text_equal(list->name, "llvm.used"))
                continue;
            vec_each (reference, &list->references)
                program_keep_listed(program, (*module)->globals[*reference]);
        }
}

typedef struct {
    Graph *graph;
    bool may_go_by_symbols;
    Modules libraries;
    /* For the module of the latest pieces: its symbols by their names. */
    const Module *indexed;
    Map symbols;
} Partitioning;

static const Symbol *find_symbol(Partitioning *partitioning, const Module *module, const char *name)
{
    if (partitioning->indexed != module) {
        partitioning->indexed = module;
        partitioning->symbols = (Map){ .arena = partitioning->graph->arena };
        vec_each (symbol, &module->summary.symbols)
            map_put(&partitioning->symbols, symbol->name, symbol);
    }
    return map_get(&partitioning->symbols, name);
}

/* From the first module, llvm-link takes the wanted names, LLVM's lists, and all that those reach
 * there. What it takes from a later one depends on the earlier ones, so those count whole. */
static const Digest *digest_of_taken(Partitioning *partitioning, const Module *first,
                                     const Wanted *wanted)
{
    LOCAL_ARENA(arena);
    Positions taken = { 0 };
    vec_each (list, &first->lists)
        vec_push(arena, &taken, *list);
    vec_each (symbol, wanted) {
        const Symbol *own = find_symbol(partitioning, first, (*symbol)->name);
        if (own)
            vec_push(arena, &taken, (uint32_t)(own - first->summary.symbols.items));
    }
    Key key = key_start(arena, partitioning->graph->session->algorithm, "part of a module");
    symbol_hashes_add_to_key(first, &taken, &key);
    Digest digest = key_finish(&key);
    return arena_copy(partitioning->graph->arena, &digest, sizeof digest);
}

static bool goes_by_symbols(const Partitioning *partitioning, const Closure *closure)
{
    if (!partitioning->may_go_by_symbols || !closure->is_piece)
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

static void add_partition(Partitioning *partitioning, const Closure *original,
                          Partitions *partitions)
{
    Arena *arena = partitioning->graph->arena;
    Partition partition = { .label = closure_describe(arena, original), .closure = original };
    LOCAL_ARENA(local);
    Closure ordered = in_link_order(local, original, &partitioning->libraries), *closure = &ordered;
    Wanted wanted = wanted_symbols(local, closure);
    Blob *text = blob_from_bytes(partitioning->graph->session, wanted_text(arena, &wanted));
    vec_push(arena, &partition.modules, value_of_blob(arena, text, ".ll"));
    for (size_t i = 0; i < closure->modules.count; i++) {
        const Module *module = closure->modules.items[i];
        Value *value = value_of_blob(arena, module->blob, ".bc");
        if (i == 0 && goes_by_symbols(partitioning, closure))
            value->taken_part = digest_of_taken(partitioning, module, &wanted);
        vec_push(arena, &partition.modules, value);
    }
    vec_push(arena, partitions, partition);
}

/* With the vendor's tools, pieces pay only where an image is slow to compile, and would slow a cold
 * JIT link down. The engine's pay for JIT too, if they are large enough to be worth wrapping. */
static uint64_t piece_size_for(const Settings *settings, const TargetPipeline *pipeline,
                               bool for_engine)
{
    enum { ENGINES_JIT_PIECE_SIZE = 30000 };
    if (pipeline_splits_by_kernel(pipeline))
        return 0;
    if (settings_choose_piece_size(settings) && !pipeline_is_aot(pipeline))
        return for_engine ? ENGINES_JIT_PIECE_SIZE : 0;
    return settings->of[SETTING_PIECE_SIZE].number;
}

static bool cut(Session *session, const TargetPipeline *pipeline, Program *program, SplitMode mode,
                Closures *closures, Error *err)
{
    vec_each (module, &program->modules)
        (*module)->wants_symbol_hashes =
            (program->piece_size || mode == SPLIT_KERNEL) && (*module)->is_users_code;
    const Tool *engine;
    if (!engine_identify(session, &engine, err)
        || !program_summarise(session, engine, &program->modules, err)
        || !summarise_unreadable(session, pipeline->links.items[0]->prepared.tool,
                                 &program->modules, err)
        || !program_resolve(program, err))
        return false;
    keep_listed_symbols(program);
    return !program->roots.count || program_split(program, mode, closures, err);
}

/* An unreadable module's kernels may have the module id of another file's, and so share
 * an image. */
static const char *unreadable_obstacle(const Program *program, const char *why_whole)
{
    vec_each (module, &program->modules)
        if ((*module)->why_unreadable)
            return text_format(program->arena, "the engine cannot read %s, and %s", (*module)->name,
                               why_whole);
    return NULL;
}

bool partitions_find(Graph *graph, const TargetPipeline *pipeline, bool for_engine,
                     const char *why_whole, Partitions *partitions, const char **obstacle,
                     Error *err)
{
    Program program = { .arena = graph->arena,
                        .splits_by_demands = for_engine,
                        .keeps_images_whole = why_whole != NULL,
                        .piece_size =
                            piece_size_for(&graph->session->settings, pipeline, for_engine) };
    if (why_whole && program.piece_size) {
        program.piece_size = 0;
        report_add_remark(&graph->session->report,
                          text_format(graph->arena, IMAGES_ARE_WHOLE "%s", why_whole));
    }
    SplitMode mode =
        for_engine && pipeline_splits_by_kernel(pipeline) ? SPLIT_KERNEL : SPLIT_PIECES;
    Closures closures = { 0 };
    Archives archives = { 0 };
    if (!add_modules(graph, pipeline, &program, &archives, err)
        || !cut(graph->session, pipeline, &program, mode, &closures, err)) {
        /* A real error ends here too, and the vendor's tools report it. */
        *obstacle = text_copy(graph->arena, err->message);
        return err->kind == ERR_INPUT;
    }
    *obstacle = why_whole ? unreadable_obstacle(&program, why_whole) : NULL;
    if (*obstacle)
        return true;
    vec_each (members, &archives) {
        *obstacle = archive_obstacle(graph->arena, members);
        if (*obstacle)
            return true;
    }
    Partitioning partitioning = { .graph = graph,
                                  .may_go_by_symbols = pipeline_has_only_known_flags(pipeline) };
    vec_each (module, &program.modules)
        if ((*module)->use == USE_LIBRARY)
            vec_push(graph->arena, &partitioning.libraries, *module);
    vec_each (closure, &closures) {
        *obstacle = closure_obstacle(graph->arena, closure);
        if (*obstacle)
            break;
        add_partition(&partitioning, closure, partitions);
    }
    return true;
}

Estimate partition_estimate(uint64_t weight)
{
    return (Estimate){ .time_us = weight * US_PER_WEIGHT, .memory = 1 };
}

Action *partition_action(const Graph *graph, const TargetPipeline *pipeline,
                         const Partition *partition, const ActionKind *kind)
{
    Graph *copy = pipeline_instantiate(graph, pipeline, partition);
    JobRange all = graph_from(copy, copy->jobs.items);
    Action *action = graph_action_create(copy, all, &pipeline_last(pipeline)->outputs, kind);
    action->estimate = partition_estimate(partition->closure->weight);
    return action;
}
