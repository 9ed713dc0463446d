#include "daemon/compile/integration.h"

#include <ctype.h>

bool integration_equal(Integration a, Integration b)
{
    return text_equal(a.header, b.header) && text_equal(a.footer, b.footer);
}

bool integration_mentions(Integration files, const char *text)
{
    return strstr(files.header, text) || strstr(files.footer, text);
}

/* The driver writes each -D and -U as two words. */
static bool defines_ndebug(const Job *pass)
{
    static const char *const definitions[] = { "NDEBUG", "NDEBUG=*", NULL };
    bool is_defined = false;
    for (size_t i = 1; i < pass->args.count; i++)
        if (text_matches_any(pass->args.items[i], definitions))
            is_defined = text_equal(pass->args.items[i - 1], "-D");
    return is_defined;
}

bool integration_sees_other_ndebug(const Compile *compile, const char *source)
{
    const Job *host = compile->host_pass;
    return host && strstr(source, defines_ndebug(host) ? "undef NDEBUG" : "define NDEBUG");
}

/* A new line in the source changes the header, but only in line numbers that stand under
 * `#ifndef NDEBUG`. An optimised build passes over those. We do not rely on knowing that it does:
 * each such line becomes an `#error` of the same length, so a pass that reads one fails, and a pass
 * that succeeds has seen every other byte in its true place. */
static const char *without_line_numbers(Arena *arena, const char *header)
{
    static const char condition[] = "\n#ifndef NDEBUG\n", statement[] = "    return ";
    static const char trap[] = "#error";
    char *copy = (char *)text_copy(arena, header);
    for (char *line = strstr(copy, condition); line; line = strstr(line, condition)) {
        line += strlen(condition);
        const char *number = text_after(line, statement);
        if (!number)
            continue;
        const char *end = number + strspn(number, "0123456789");
        if (!text_starts_with(end, ";\n"))
            continue;
        memset(line, ' ', (size_t)(end + 1 - line));
        memcpy(line, trap, sizeof trap - 1);
    }
    return copy;
}

Integration integration_as_seen(Arena *arena, const Compile *compile, Integration files)
{
    const Job *host = compile->host_pass;
    if (host && defines_ndebug(host) && !strings_contain(&host->args, "-gembed-source"))
        files.header = without_line_numbers(arena, files.header);
    return files;
}

/* The descriptions are constexpr tables and explicit specializations of KernelInfo, which function
 * templates use. clang instantiates those after the footer, so the descriptions may come that late.
 * If anything has needed one sooner, its specialization is an error. They must also see the same
 * macros in both places, which `#error` lines check. #line keeps their place in debug info. */

#define FIRST_LINE "// names of all kernels defined in the corresponding source\n"
#define OPENING "namespace sycl { inline namespace _V1 { namespace detail {\n"
#define CLOSING "} // namespace detail\n} // namespace _V1\n} // namespace sycl\n"

/* clang takes the footer for the main file, and warns only there of tables that nothing uses. */
#define AS_IN_A_HEADER                                                                             \
    "#pragma clang diagnostic push\n#pragma clang diagnostic ignored \"-Wunused-variable\"\n"      \
    "#pragma clang diagnostic ignored \"-Wunneeded-internal-declaration\"\n"

static const char *after_literal(const char *text)
{
    char quote = *text++;
    for (; *text && *text != quote; text++)
        if (*text == '\\' && text[1])
            text++;
    return *text ? text + 1 : text;
}

/* Outside comments, literals and directives. */
static Strings identifiers_in(Arena *arena, const char *text)
{
    Map known = { .arena = arena };
    Strings names = { 0 };
    while (*text) {
        Bytes word = { text, 0 };
        while (isalnum((unsigned char)text[word.size]) || text[word.size] == '_')
            word.size++;
        if (word.size && !isdigit((unsigned char)*text) && !map_find(&known, word)) {
            map_set(&known, word, &known);
            vec_push(arena, &names, arena_copy(arena, word.data, word.size));
        }
        if (*text == '#' || text_starts_with(text, "//"))
            text += strcspn(text, "\n");
        else if (*text == '"' || *text == '\'')
            text = after_literal(text);
        else
            text += word.size ? word.size : 1;
    }
    return names;
}

Integration integration_with_late_kernels(Arena *arena, const Compile *compile, Integration files)
{
    /* These would record the files' text or their checksums, or count their tokens. */
    static const char *const records_files[] = { "-gembed-source",    "-dwarf-version=5",
                                                 "-debug-info-macro", "-fcoverage-mapping",
                                                 "-Wmax-tokens",      "-Werror=max-tokens",
                                                 "-Weverything",      NULL };
    const char *kernels = strstr(files.header, FIRST_LINE);
    if (!kernels || !text_ends_with(kernels, CLOSING)
        || strings_find_match(&compile->host_pass->args, records_files))
        return files;
    size_t line = 1;
    for (const char *at = files.header; at < kernels; at++)
        line += *at == '\n';
    const char *same_ndebug = text_format(arena, "#%s NDEBUG\n#error\n#endif\n",
                                          defines_ndebug(compile->host_pass) ? "ifndef" : "ifdef");
    Buffer footer = { .arena = arena };
    buffer_add_text(&footer, same_ndebug);
    Strings names = identifiers_in(arena, kernels);
    vec_each (name, &names)
        if (!text_equal(*name, "__SYCL_DLL_LOCAL"))
            buffer_printf(&footer, "#ifdef %s\n#error\n#endif\n", *name);
    buffer_printf(&footer,
                  AS_IN_A_HEADER OPENING "#line %zu \"" STABLE_DIRECTORY "/" PASS_HEADER "\"\n%s",
                  line, kernels);
    buffer_add_text(&footer, "#pragma clang diagnostic pop\n");
    buffer_printf(&footer, "#line 1 \"" STABLE_DIRECTORY "/" PASS_FOOTER "\"\n%s", files.footer);
    return (Integration){ text_format(arena, "%.*s" CLOSING "%s", (int)(kernels - files.header),
                                      files.header, same_ndebug),
                          buffer_text(&footer) };
}
