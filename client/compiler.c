#include "client/compiler.h"

#include "base/files.h"
#include "base/magic.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "client/hook/exec_hook.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* With the empty entries, which stand for the current folder. */
static Strings path_entries(Arena *arena)
{
    Strings entries = { 0 };
    const char *path = getenv("PATH");
    for (char *rest = path ? (char *)text_copy(arena, path) : NULL; rest;)
        vec_push(arena, &entries, strsep(&rest, ":"));
    return entries;
}

static const char *in_entry(Arena *arena, const char *entry, const char *name)
{
    return path_join(arena, *entry ? entry : ".", name);
}

/* What exec would start, or NULL. */
static const char *first_on_path(Arena *arena, const char *program)
{
    if (strchr(program, '/'))
        return file_is_executable(program) ? program : NULL;
    Strings entries = path_entries(arena);
    vec_each (entry, &entries)
        if (file_is_executable(in_entry(arena, *entry, program)))
            return in_entry(arena, *entry, program);
    return NULL;
}

/* ccache's links seek the compiler on PATH as ours do. One that comes before ours has called us,
 * and one that comes after must not find us again. So we go on from our own place, and leave PATH
 * without it. Returns NULL when there is no other program of that name. */
static const char *step_past_our_links(Arena *arena, const char *name)
{
    Strings entries = path_entries(arena), kept = { 0 };
    size_t first_after_ours = 0;
    bool is_on_path = false;
    vec_each (entry, &entries) {
        if (!program_is_syclink(arena, in_entry(arena, *entry, name))) {
            vec_push(arena, &kept, *entry);
        } else if (!is_on_path) {
            is_on_path = true;
            first_after_ours = kept.count;
        }
    }
    if (is_on_path)
        setenv("PATH", strings_join(arena, &kept, ":"), 1);
    for (size_t i = 0; i < kept.count; i++) {
        const char *path = in_entry(arena, kept.items[(first_after_ours + i) % kept.count], name);
        if (file_is_executable(path))
            return path;
    }
    return NULL;
}

static bool is_driver(Arena *arena, const char *path)
{
    const char *real = path_real(arena, path);
    if (!real || !is_driver_name(path_base(real)))
        return false;
    AUTO_CLOSE int fd = open(real, O_RDONLY | O_CLOEXEC);
    char head[sizeof ELF_MAGIC] = "";
    return fd >= 0 && read(fd, head, sizeof head - 1) > 0 && text_equal(head, ELF_MAGIC);
}

/* Reading a pipe would take its text away from the compiler. */
static bool expand_if_safe(Arena *arena, const Strings *command, Strings *expanded)
{
    struct stat status;
    vec_each (arg, command)
        if (**arg == '@' && (stat(*arg + 1, &status) != 0 || !S_ISREG(status.st_mode)))
            return false;
    Error ignored;
    return response_files_expand(arena, command, expanded, &ignored);
}

/* Only the driver can tell what its config files say, so this errs towards asking it. */
static bool may_hide_sycl(Arena *arena, const char *driver, const Strings *words)
{
    enum { CONFIG_SIZE_MAX = 1 << 20 };
    static const char *const config[] = { "--config", "--config=*", NULL };
    const char *added = getenv("CCC_OVERRIDE_OPTIONS"), *real = path_real(arena, driver);
    if (strings_find_match(words, config) || getenv("ICPXCFG") || getenv("ICXCFG")
        || (added && strstr(added, "sycl")))
        return true;
    Bytes defaults;
    return real && file_read(text_format(arena, "%s.cfg", real), arena, CONFIG_SIZE_MAX, &defaults)
        && strstr(defaults.data, "-fsycl");
}

static void read_words(Arena *arena, const char *name, Compiler *compiler)
{
    static const char *const sycl[] = { "-fsycl", "-fsycl-targets=*", "-fsycl-link*", NULL };
    static const char *const links_early[] = { "-fno-sycl-rdc", "-fno-gpu-rdc", "-fsycl-link*",
                                               NULL };
    /* clang-format off */
    static const char *const stops_early[] = {
        "-E", "-S", "-M", "-MM", "-fsyntax-only", "-fsycl-device-only", "-cc1", "-###", "-#", "-dryrun",
        "--version", "--help*", "-help", "-print-*", "--print-*", "-dumpversion", "-dumpmachine", NULL };
    /* clang-format on */
    compiler->is_readable = expand_if_safe(arena, &compiler->command, &compiler->words);
    if (!compiler->is_readable)
        compiler->words = compiler->command;
    const Strings *words = &compiler->words;
    compiler->may_use_sycl = strings_find_match(words, sycl) || strstr(name, "dpcpp");
    compiler->is_compile = strings_contain(words, "-c");
    compiler->may_link = !strings_find_match(words, stops_early)
                      && (!compiler->is_compile || strings_find_match(words, links_early));
    compiler->only_makes_objects = !compiler->may_link && !strings_find_match(words, stops_early);
}

Compiler compiler_examine(Arena *arena, const Strings *command)
{
    Compiler compiler = { .command = strings_from(arena, command->items) };
    const char *name = path_base(command->items[0]),
               *path = first_on_path(arena, command->items[0]);
    if (path && is_driver_name(name) && program_is_syclink(arena, path)) {
        path = step_past_our_links(arena, name);
        compiler.command.items[0] = path ? path : name;
    }
    compiler.is_found = path != NULL;
    compiler.is_driver = path && is_driver(arena, path);
    read_words(arena, name, &compiler);
    if (compiler.is_driver && compiler.may_link && !compiler.may_use_sycl)
        compiler.may_use_sycl = may_hide_sycl(arena, path, &compiler.words);
    return compiler;
}
