/* The two functions that refer to the copies return at once. Their other statements are still
 * instantiated, so errors and warnings stay the same, but clang emits no code for them. No line
 * moves, and a last one marks the object. */
#include "daemon/compile/host_copies.h"

#include "base/files.h"
#include "daemon/program/mode_note.h"
#include "daemon/request/client_files.h"

static const struct {
    const char *start, *statement;
} functions[] = {
    { "  // NOTE: InstatiateKernelOnHost() should not be called.\n  void InstantiateKernelOnHost() "
      "override {",
      " return;" },
    { "\nconstexpr void *GetInstantiateKernelOnHostPtr() {", " return nullptr;" },
};

/* NULL unless it has the first of those. Older headers lack the second. */
static const char *without_copies(Arena *arena, const char *text)
{
    if (!strstr(text, functions[0].start))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        text = text_replace(arena, text, functions[i].start,
                            text_format(arena, "%s%s", functions[i].start, functions[i].statement));
    return text_format(arena, "%s\n%s\n", text, mode_note_source(arena));
}

bool host_copies_leave_out(Session *session, Compile *compile, Error *err)
{
    Arena *arena = session->arena;
    const Strings *args = &compile->host_pass->args;
    if (job_option(compile->host_pass, "-debug-info-kind=")
        || strings_contain(args, "-fno-gnu-inline-asm"))
        return true;
    Strings paths = { 0 };
    for (size_t i = 1; i < args->count; i++)
        if (text_equal(args->items[i - 1], "-internal-isystem"))
            strings_add_once(arena, &paths,
                             path_join(arena, args->items[i], "sycl/detail/cg_types.hpp"));
    ClientFile *files;
    if (!client_files_identify(session, &paths, &files, err))
        return false;
    for (const ClientFile *file = files; file < files + paths.count; file++) {
        /* -remap-file splits its value at a semicolon. */
        if (!file->blob || strchr(file->path, ';'))
            continue;
        Bytes content;
        if (!blob_read(session, file->blob, arena, &content, err))
            return false;
        compile->remapped_text = without_copies(arena, content.data);
        compile->remapped_path = compile->remapped_text ? file->path : NULL;
        break;
    }
    return true;
}
