/* llvm-link reads each module once, and takes from it what is declared by then. So it is told of
 * the kernels, and of all that a module supplies to a later one, which it would otherwise miss. */
#include "daemon/link/wanted.h"

#include <ctype.h>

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

Wanted wanted_symbols(Arena *arena, const Closure *closure)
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

Bytes wanted_text(Arena *arena, const Wanted *wanted)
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
