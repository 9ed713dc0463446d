#include "daemon/program/kernel_bundles.h"

#include "daemon/program/objects.h"

/* Every command group calls some of these. They concern the handler's own bundle, to which the
 * runtime adds whichever kernel is launched, and which the program cannot get at. */
static const char *const harmless[] = {
    "_ZN4sycl3_V17handler22verifyUsedKernelBundleE*",
    "_ZN4sycl3_V17handler30verifyUsedKernelBundleInternalE*",
    "_ZNK4sycl3_V17handler15getKernelBundleE*",
    "_ZNK4sycl3_V17handler27isStateExplicitKernelBundleE*",
    "_ZNK4sycl3_V17handler30getOrInsertHandlerKernelBundleE*",
    "_ZNK4sycl3_V17handler33getOrInsertHandlerKernelBundlePtrE*",
    "_ZN4sycl3_V16detail19kernel_bundle_plain32set_specialization_constant_implE*",
    "_ZNK4sycl3_V16detail19kernel_bundle_plain32get_specialization_constant_implE*",
    "_ZNK4sycl3_V16detail19kernel_bundle_plain30is_specialization_constant_setE*",
    NULL
};

static bool concerns_bundles(const char *symbol)
{
    if (!strstr(symbol, MANGLED_SYCL) || text_matches_any(symbol, harmless))
        return false;
    if (text_starts_with(symbol, "_ZN" MANGLED_SYCL)
        || text_starts_with(symbol, "_ZNK" MANGLED_SYCL))
        return strcasestr(symbol, "bundle") || strstr(symbol, "kernel_id");
    /* A function of some library, which takes one of these types. */
    return strstr(symbol, "13kernel_bundle") || strstr(symbol, "9kernel_id");
}

/* For LTO, whose formats have the names of symbols as plain text. */
static bool mentions_bundles(Bytes content)
{
    static const char *const names[] = { "get_kernel_bundle", "use_kernel_bundle",
                                         "get_kernel_id" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (bytes_contain(content, names[i]))
            return true;
    return false;
}

bool may_use_kernel_bundles(Bytes object)
{
    if (bytes_start_with(object, COMPRESSED_BUNDLE_MAGIC))
        return true;
    if (!bytes_start_with(object, ELF_MAGIC))
        return mentions_bundles(object);
    LOCAL_ARENA(arena);
    Strings symbols = { 0 };
    Parts gcc_tables = { 0 };
    Error ignored;
    if (!elf_sections(object, ".gnu.lto_.symtab", arena, &gcc_tables, &ignored)
        || !elf_undefined_symbols(object, arena, &symbols, &ignored))
        return true;
    vec_each (table, &gcc_tables)
        if (mentions_bundles(table->content))
            return true;
    vec_each (symbol, &symbols)
        if (concerns_bundles(*symbol))
            return true;
    return false;
}

bool library_may_list_kernels(int fd)
{
    LOCAL_ARENA(arena);
    Strings imports = shared_library_imports(fd, arena);
    vec_each (symbol, &imports)
        if (concerns_bundles(*symbol)
            && (strstr(*symbol, "get_kernel_ids") || strstr(*symbol, "device_image")))
            return true;
    return false;
}
