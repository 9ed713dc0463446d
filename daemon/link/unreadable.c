/* Intel's tools print no IR, but their llvm-nm lists a module's symbols. That list does not say
 * what each one uses, or which functions are kernels. So the summary assumes the worst: any symbol
 * reaches all the others, any exported function may be a kernel, and any variable may be a device
 * global. */
#include "daemon/link/unreadable.h"

#include "base/files.h"
#include "base/process.h"
#include "daemon/action/queue.h"
#include "daemon/exec/tool_run.h"

#include <unistd.h>

static const ActionKind listing_kind = { .name = "summary", .work = WORK_BOOKKEEPING };
static const ToolKind nm_tool = { .name = "llvm-nm",
                                  .safe_flags = (const char *const[]){ "-m", NULL } };

/* A line is "---------------- (LTO,CODE) weak external NAME", with spaces for the dashes where the
 * symbol is undefined. */
static bool read_symbol(const char *line, Symbol *symbol)
{
    static const struct {
        const char *text;
        uint32_t flags;
    } sections[] = { { "(LTO,CODE) ", SYMBOL_FUNCTION },
                     { "(LTO,DATA) ", SYMBOL_STATE | SYMBOL_HAS_ATTRIBUTES },
                     { "(LTO,RODATA) ", SYMBOL_HAS_ATTRIBUTES },
                     { "(undefined) ", 0 } };
    static const struct {
        const char *text;
        Linkage linkage;
    } linkages[] = { { "external ", LINKAGE_STRONG },
                     { "private external ", LINKAGE_STRONG },
                     { "weak external ", LINKAGE_INLINE },
                     { "weak private external ", LINKAGE_INLINE },
                     { "non-external ", LINKAGE_LOCAL } };
    const char *section = line + strspn(line, "- "), *linkage = NULL;
    for (size_t i = 0; !linkage && i < COUNT_OF(sections); i++) {
        linkage = text_after(section, sections[i].text);
        symbol->flags = sections[i].flags;
    }
    symbol->name = NULL;
    for (size_t i = 0; linkage && !symbol->name && i < COUNT_OF(linkages); i++) {
        symbol->name = text_after(linkage, linkages[i].text);
        symbol->linkage = linkages[i].linkage;
    }
    if (text_starts_with(section, "(undefined) "))
        symbol->linkage = LINKAGE_UNDEFINED;
    if ((symbol->flags & SYMBOL_FUNCTION) && symbol->linkage != LINKAGE_LOCAL)
        symbol->flags |= SYMBOL_MAY_BE_KERNEL;
    return symbol->name && !strchr(symbol->name, ' ');
}

bool summary_from_symbol_list(Arena *arena, const char *list, Summary *summary)
{
    /* The first symbol stands for the module: it uses every other, and each of those uses it. */
    const Symbol blank = {
        .name = "", .linkage = LINKAGE_LOCAL, .source_id = "", .demands = "", .unknown_mark = ""
    };
    *summary = (Summary){ .triple = "", .unknown_mark = "" };
    vec_push(arena, &summary->symbols, blank);
    Strings lines = text_split(arena, list, "\n");
    vec_each (line, &lines) {
        Symbol symbol = blank;
        if (!read_symbol(*line, &symbol))
            return false;
        if (symbol.linkage != LINKAGE_UNDEFINED)
            vec_push(arena, &symbol.references, 0);
        vec_push(arena, &summary->symbols.items[0].references, (uint32_t)summary->symbols.count);
        vec_push(arena, &summary->symbols, symbol);
    }
    return true;
}

static bool fail_unreadable(const Module *module, Error *err)
{
    return fail(err, ERR_INPUT, "%s: %s", module->name, module->why_unreadable);
}

static bool list_symbols(Session *session, const char *nm_path, const Modules *modules,
                         Actions *listings, Error *err)
{
    const Tool *nm;
    if (!tool_identify(session, &nm_tool, nm_path, &nm, err))
        return false;
    vec_each (module, modules) {
        ToolJob job = { .tool = nm,
                        .args = strings_of(session->arena, "-m", "in.bc"),
                        .is_trial = true };
        tool_job_add_input(session, &job, "in.bc", (*module)->blob);
        vec_push(session->arena, listings,
                 tool_job_action(session, &listing_kind, (*module)->name, &job));
    }
    return actions_perform(session, listings, err);
}

bool summarise_unreadable(Session *session, const Tool *llvm_link, const Modules *modules,
                          Error *err)
{
    Arena *arena = session->arena;
    Modules unreadable = { 0 };
    vec_each (module, modules)
        if ((*module)->why_unreadable)
            vec_push(arena, &unreadable, *module);
    if (!unreadable.count)
        return true;
    const char *nm_path = path_join(arena, path_directory(arena, llvm_link->path), nm_tool.name);
    Actions listings = { 0 };
    if (!list_symbols(session, nm_path, &unreadable, &listings, err)) {
        bool concerns_request = err->kind == ERR_CANCELLED || err->kind == ERR_STALE;
        return concerns_request ? false : fail_unreadable(unreadable.items[0], err);
    }
    for (size_t i = 0; i < listings.count; i++) {
        const char *list = transcript_text(arena, listings.items[i]->transcript, STDOUT_FILENO);
        if (!summary_from_symbol_list(arena, list, &unreadable.items[i]->summary))
            return fail_unreadable(unreadable.items[i], err);
    }
    return true;
}
