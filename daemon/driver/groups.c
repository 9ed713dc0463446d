/* The vendor's llvm-link can link a part of a program if it is told which symbols are wanted. We
 * resolve the whole program from its summaries, take each file's kernels with all that they reach,
 * and write that list as text IR. That is sound only while no group's code depends on what is in
 * another, so anything that needs the whole program is an obstacle, and the link is then made in
 * exact mode. */
#include "daemon/driver/groups.h"

#include "daemon/program/resolve.h"
#include "daemon/program/split.h"
#include "daemon/program/summarise.h"
#include "daemon/tools/engine_pool.h"

#include <ctype.h>

static void add_module(Program *program, const char *name, Blob *blob, ModuleUse use)
{
    Module *module = arena_new(program->arena, Module);
    *module = (Module){ .name = name, .blob = blob, .use = use };
    if (blob->id.size)
        vec_push(program->arena, &program->modules, module);
}

static void add_value(Program *program, const Value *value, ModuleUse use)
{
    if (value->blob)
        add_module(program, value->label ? value->label : "the device code", value->blob, use);
    vec_each (row, &value->rows)
        add_value(program, row->items[0], use);
}

/* The first llvm-link takes its inputs whole; the others take only what is needed. */
static void add_modules(const Graph *graph, const Chain *chain, Program *program)
{
    for (size_t i = chain->links.count; i-- > 0;) {
        const Job *job = chain->links.items[i];
        bool is_first = i + 1 == chain->links.count;
        ModuleUse use = is_first ? USE_WHOLE : USE_LIBRARY;
        Strings inputs = strings_tail(&job->inputs, !is_first);
        vec_each (name, &inputs)
            add_value(program, graph_value(graph, *name), use);
        vec_each (file, &job->prepared.inputs)
            add_module(program, "a device library", file->blob, use);
    }
}

/* For archives, the driver adds a module that lists what the host code takes from them. */
static void keep_listed_kernels(Program *program)
{
    vec_each (module, &program->modules)
        vec_each (list, &(*module)->summary.symbols) {
            if ((*module)->use != USE_WHOLE || !text_equal(list->name, "llvm.used"))
                continue;
            vec_each (reference, &list->references)
                program_keep_if_kernel(program, (*module)->globals[*reference]);
        }
}

static const char *module_obstacle(Arena *arena, const Module *module, const ModuleChoices *chosen)
{
    const Symbol *symbols = module->summary.symbols.items;
    vec_each (choice, &chosen->choices) {
        const Symbol *symbol = &symbols[choice->symbol];
        if (symbol->flags & SYMBOL_CALLS_INDIRECTLY)
            return text_format(arena, "%s has an indirect call", module->name);
        if (construct_needs_whole_program(symbol->unsupported))
            return text_format(arena, "%s uses %s", module->name,
                               construct_name(symbol->unsupported));
        if (choice->role == ROLE_ELSEWHERE && symbol->linkage == LINKAGE_WEAK)
            return text_format(arena, "a weak definition in %s is overridden", module->name);
        vec_each (reference, &symbol->references)
            if (construct_needs_whole_program(symbols[*reference].unsupported))
                return text_format(arena, "%s uses %s", module->name,
                                   construct_name(symbols[*reference].unsupported));
    }
    /* llvm-link always takes these lists, and with them kernels that belong to other groups. */
    vec_each (list, &module->summary.symbols)
        if (list->linkage == LINKAGE_LOCAL && text_starts_with(list->name, "llvm.")) {
            vec_each (reference, &list->references)
                if (symbols[*reference].flags & SYMBOL_KERNEL)
                    return text_format(arena, "%s lists a kernel in %s", module->name, list->name);
        }
    return NULL;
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

/* Declares the kernels, and all that later modules supply: llvm-link reads each module once, so it
 * would miss what an earlier module has for a later one. */
static Bytes wanted_text(Arena *arena, const Closure *closure)
{
    Buffer text = { .arena = arena };
    Strings used = { 0 };
    for (size_t place = 0; place < closure->modules.count; place++) {
        Map referenced_later = { .arena = arena };
        for (size_t later = place + 1; later < closure->modules.count; later++)
            vec_each (symbol, &closure->modules.items[later]->summary.symbols)
                if (symbol->linkage == LINKAGE_UNDEFINED)
                    map_put(&referenced_later, symbol->name, symbol);
        vec_each (choice, &closure->choices.items[place].choices) {
            const Symbol *symbol =
                &closure->modules.items[place]->summary.symbols.items[choice->symbol];
            if (choice->role != ROLE_ROOT
                && (symbol->linkage == LINKAGE_LOCAL || !map_get(&referenced_later, symbol->name)))
                continue;
            const char *name = ir_name_of(arena, symbol->name);
            bool is_function = symbol->flags & SYMBOL_FUNCTION;
            buffer_printf(&text,
                          is_function ? "declare void %s()\n"
                                      : "%s = external addrspace(1) global i8\n",
                          name);
            vec_push(arena, &used,
                     text_format(arena,
                                 is_function ? "ptr %s"
                                             : "ptr addrspacecast (ptr addrspace(1) %s to ptr)",
                                 name));
        }
    }
    buffer_printf(&text,
                  "@llvm.used = appending global [%zu x ptr] [%s], section \"llvm.metadata\"\n",
                  used.count, strings_join(arena, &used, ", "));
    return buffer_bytes(&text);
}

static const char *add_group(Graph *graph, const Closure *closure, Groups *groups)
{
    Arena *arena = graph->arena;
    Group group = { .label = site_describe(arena, closure->roots.items[0]) };
    group.wanted =
        value_of_blob(arena, blob_from_bytes(graph->session, wanted_text(arena, closure)), ".ll");
    for (size_t i = 0; i < closure->modules.count; i++) {
        const Module *module = closure->modules.items[i];
        const char *obstacle = module_obstacle(arena, module, &closure->choices.items[i]);
        if (obstacle)
            return obstacle;
        vec_push(arena, &group.modules, value_of_blob(arena, module->blob, ".bc"));
    }
    vec_push(arena, groups, group);
    return NULL;
}

static bool cut(Session *session, Program *program, Closures *closures, Error *err)
{
    const Tool *engine;
    if (!engine_identify(session, &engine, err)
        || !program_summarise(session, engine, &program->modules, err)
        || !program_resolve(program, err))
        return false;
    keep_listed_kernels(program);
    return program->roots.count ? program_split(program, SPLIT_SOURCE, closures, err)
                                : fail(err, ERR_INPUT, "there are no kernels");
}

bool groups_find(Graph *graph, const Chain *chain, Groups *groups, const char **obstacle,
                 Error *err)
{
    Program program = { .arena = graph->arena };
    Closures closures = { 0 };
    add_modules(graph, chain, &program);
    if (!cut(graph->session, &program, &closures, err)) {
        /* Bitcode newer than our LLVM ends here, as does a real error, which the vendor's tools
         * report. */
        *obstacle = text_copy(graph->arena, err->message);
        return err->kind == ERR_INPUT;
    }
    for (size_t i = 0; i < closures.count && !*obstacle; i++)
        *obstacle = add_group(graph, &closures.items[i], groups);
    return true;
}
