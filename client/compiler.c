#include "client/compiler.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/path_metadata.h"
#include "base/process.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "client/hook/exec_hook.h"

#include <fcntl.h>
#include <unistd.h>

/* The flags that a driver takes from config files and variables. */

enum { CONFIG_SIZE_MAX = 1 << 20, INCLUDE_DEPTH_MAX = 8 };

typedef struct {
    Arena *arena;
    const char *const *flags;
} Search;

static bool file_may_have(const Search *search, const char *path, int depth);

/* An include is relative to the file that names it. A --config without a slash is sought in
 * directories that only the driver knows. */
static bool includes_may_have(const Search *search, const Strings *words, const char *directory,
                              int depth)
{
    vec_each (word, words) {
        const char *included = text_after(*word, "@");
        if (text_starts_with(*word, "--config")) {
            included = text_after(*word, "--config=");
            if (!included || !strchr(included, '/'))
                return true;
        }
        if (!included)
            continue;
        included = text_replace(search->arena, included, "<CFGDIR>", ".");
        if (file_may_have(search, path_join(search->arena, directory, included), depth + 1))
            return true;
    }
    return false;
}

static bool text_may_have(const Search *search, const char *text, const char *directory, int depth)
{
    for (const char *const *flag = search->flags; *flag; flag++)
        if (strstr(text, *flag))
            return true;
    Strings words = text_split(search->arena, text, " \t\r\n\"'");
    return includes_may_have(search, &words, directory, depth);
}

static bool file_may_have(const Search *search, const char *path, int depth)
{
    Arena *arena = search->arena;
    Bytes content;
    /* Reading a pipe would take its text away from the driver. */
    if (depth > INCLUDE_DEPTH_MAX || !path_is_regular(path)
        || !file_read(path, arena, CONFIG_SIZE_MAX, &content))
        return true;
    const char *text = text_replace(arena, text_decode(arena, content).data, "\\\n", "");
    return text_may_have(search, text, path_directory(arena, path), depth);
}

/* Which of these the driver reads depends on its name and its target, so all count. */
static bool directory_may_have(const Search *search, const char *directory)
{
    Strings names = directory_list(search->arena, directory);
    vec_each (name, &names)
        if (text_ends_with(*name, ".cfg")
            && file_may_have(search, path_join(search->arena, directory, *name), 0))
            return true;
    return false;
}

/* CCC_OVERRIDE_OPTIONS adds a word with + or ^. Its s, x and X can change or remove any. */
static bool edits_may_have(const Search *search, const char *value)
{
    static const char *const changes[] = { "s/*", "x*", "X*", NULL };
    Strings edits = text_split(search->arena, value, " #");
    vec_each (edit, &edits)
        if (text_matches_any(*edit, changes) || text_may_have(search, *edit + 1, ".", 0))
            return true;
    return false;
}

static bool variables_may_have(const Search *search)
{
    static const char *const with_file[] = { "ICPXCFG", "ICXCFG" };
    static const char *const with_flags[] = { "__INTEL_PRE_CFLAGS", "__INTEL_POST_CFLAGS" };
    for (size_t i = 0; i < COUNT_OF(with_file); i++) {
        const char *path = getenv(with_file[i]);
        if (path && *path && file_may_have(search, path, 0))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(with_flags); i++) {
        const char *flags = getenv(with_flags[i]);
        if (flags && text_may_have(search, flags, ".", 0))
            return true;
    }
    return edits_may_have(search, getenv("CCC_OVERRIDE_OPTIONS"));
}

/* Whether those may hold one of `flags`, a NULL-terminated list of substrings. It starts no
 * process, since it runs for every compile, and it answers true for whatever it cannot follow. */
static bool driver_config_may_have(Arena *arena, const char *driver, const Strings *words,
                                   const char *const *flags)
{
    const Search search = { arena, flags };
    const char *real = path_real(arena, driver);
    const char *directory = path_directory(arena, real ? real : driver);
    return includes_may_have(&search, words, ".", 0) || variables_may_have(&search)
        || directory_may_have(&search, directory)
        || directory_may_have(&search, path_join(arena, directory, "compiler"));
}

/* An empty entry of PATH stands for the current directory. */
static const char *in_entry(Arena *arena, const char *entry, const char *name)
{
    return path_join(arena, *entry ? entry : ".", name);
}

/* What exec would start, or NULL. */
static const char *first_on_path(Arena *arena, const char *program)
{
    if (strchr(program, '/'))
        return file_is_executable(program) ? program : NULL;
    Strings entries = path_list(arena, getenv("PATH"), "");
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
    Strings entries = path_list(arena, getenv("PATH"), ""), kept = { 0 };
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

/* A wrapper may have a driver's name too, but it has no clang beside it. */
static bool is_driver(Arena *arena, const char *path)
{
    const char *real = path_real(arena, path);
    if (!real || !is_driver_name(path_base(real)) || !program_is_compiled(real))
        return false;
    const char *directory = path_directory(arena, real);
    return text_starts_with(path_base(real), "clang")
        || file_exists(path_join(arena, directory, "clang"))
        || file_exists(path_join(arena, directory, "compiler/clang"));
}

/* Reading a pipe would take its text away from the compiler. */
static bool expand_if_safe(Arena *arena, const Strings *command, Strings *expanded)
{
    vec_each (arg, command)
        if (**arg == '@' && !path_is_regular(*arg + 1))
            return false;
    Error ignored;
    return response_files_expand(arena, command, expanded, &ignored);
}

/* clang-format off */
static const char *const compiles[] = { "-c", NULL };
static const char *const links_early[] = { "-fno-sycl-rdc", "-fno-gpu-rdc", "-fsycl-link*", NULL };
static const char *const stops_early[] = {
    "-E", "-S", "-M", "-MM", "-fsyntax-only", "-fsycl-device-only", "-cc1*", "-###", "-#", "-dryrun",
    "--version", "--help*", "-help", "-print-*", "--print-*", "-dumpversion", "-dumpmachine", NULL };
/* clang-format on */

/* What the word before makes of a word that looks like a flag. */
typedef enum { ROLE_FLAG, ROLE_VALUE, ROLE_UNKNOWN } Role;

static Role role_after(const char *word)
{
    /* clang-format off */
    static const char *const take_value[] = {
        "-X*", "-o", "-mllvm*", "-mmlir", "-meabi", "-module-dependency-dir", "-mthread-model",
        "-fdebug-compilation-dir", "-fexperimental-openacc-macro-override", "-filelist",
        "-fmodules-user-build-path", "-fsycl-default-sub-group-size", "-ftrapv-handler",
        "-gen-cdb-fragment-path", NULL };
    static const char *const take_none[] = {
        "-f*", "-g*", "-m*", "-W*", "-O*", "-MD", "-MMD", "-MP", "-pedantic*", "-pipe", "-pthread",
        "-c", "-v", "-w", NULL };
    /* clang-format on */
    if (text_matches_any(word, take_value))
        return ROLE_VALUE;
    if (*word != '-' || text_matches_any(word, take_none))
        return ROLE_FLAG;
    bool has_value = strpbrk(word, "=/") || (word[1] && strchr("DIUx", word[1]) && word[2]);
    return has_value ? ROLE_FLAG : ROLE_UNKNOWN;
}

static bool has_word(const Strings *words, const char *const *patterns, Role role)
{
    for (size_t i = 1; i < words->count; i++)
        if (text_matches_any(words->items[i], patterns) && role_after(words->items[i - 1]) == role)
            return true;
    return false;
}

static void read_words(Arena *arena, const char *name, Compiler *compiler)
{
    static const char *const sycl[] = { "-fsycl", "-fsycl-targets=*", "-fsycl-link*", NULL };
    compiler->is_readable = expand_if_safe(arena, &compiler->command, &compiler->words);
    if (!compiler->is_readable)
        compiler->words = compiler->command;
    const Strings *words = &compiler->words;
    bool hides_flags = compiler->is_driver && !compiler->is_readable;
    compiler->may_use_sycl =
        strings_find_match(words, sycl) || strstr(name, "dpcpp") || hides_flags;
    compiler->is_compile = strings_contain(words, "-c");
    if (has_word(words, stops_early, ROLE_FLAG))
        return;
    compiler->only_makes_objects = has_word(words, compiles, ROLE_FLAG)
                                && !strings_find_match(words, links_early) && !hides_flags;
    compiler->may_link = !compiler->only_makes_objects;
}

/* Such as clang-22 or x86_64-linux-gnu-icpx, but not clang-format, which -### could harm. */
static bool has_drivers_own_name(Arena *arena, const char *path)
{
    static const char *const endings[] = { "-icpx",    "-icx",   "-icx-cc",  "-dpcpp",
                                           "-dpclang", "-clang", "-clang++", "-dpclang++" };
    const char *real = path_real(arena, path);
    char *name = (char *)text_format(arena, "-%s", path_base(real ? real : path));
    for (size_t size = strlen(name); size && strchr("-.0123456789", name[size - 1]); size--)
        name[size - 1] = '\0';
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i]))
            return true;
    return false;
}

Compiler compiler_examine(Arena *arena, const Strings *command)
{
    Compiler compiler = { .command = strings_from(arena, command->items) };
    const char *name = path_base(command->items[0]),
               *path = first_on_path(arena, command->items[0]);
    compiler.was_our_link = path && is_driver_name(name) && program_is_syclink(arena, path);
    if (compiler.was_our_link) {
        path = step_past_our_links(arena, name);
        compiler.command.items[0] = path ? path : name;
    }
    compiler.path = path;
    compiler.is_driver = path && is_driver(arena, path);
    read_words(arena, name, &compiler);
    if (compiler.is_driver && !compiler.may_use_sycl)
        compiler.is_driver = has_drivers_own_name(arena, path);
    return compiler;
}

/* A driver that gives no list will fail in the same way without -###. */
static bool lists_device_link(Arena *arena, const Strings *command)
{
    Strings argv = strings_of(arena, command->items[0], "-###"), args = strings_tail(command, 1);
    strings_append(arena, &argv, &args);
    Strings own = environment_of_process(arena),
            not_intercepted = strings_of(arena, INTERCEPTOR_VARIABLE);
    Strings env = environment_with(arena, &own, &not_intercepted);
    Spawn spawn = { SPAWN_DEFAULTS, .argv = argv, .env = &env, .dies_with_thread = true };
    RunResult result;
    Error ignored;
    if (!process_run(spawn, (RunLimits){ .cancel_fd = -1 }, arena, &result, &ignored))
        return true;
    /* Flags of the old driver's clang-offload-wrapper, and of the new
     * one's clang-linker-wrapper. */
    const char *jobs = transcript_text(arena, result.transcript, 0);
    return strstr(jobs, "\"-kind=sycl\"") || strstr(jobs, "\"--sycl-post-link-options=")
        || strstr(jobs, "\"-sycl-device-librar");
}

static bool is_unsure(Arena *arena, const Compiler *compiler)
{
    static const char *const early_link[] = { "-fno-sycl-rdc", "-fno-gpu-rdc", "-fsycl-link",
                                              NULL };
    const Strings *words = &compiler->words;
    if (compiler->only_makes_objects)
        return driver_config_may_have(arena, compiler->path, words, early_link);
    return compiler->may_link
        && (!compiler->may_use_sycl || has_word(words, stops_early, ROLE_UNKNOWN)
            || has_word(words, compiles, ROLE_UNKNOWN));
}

void compiler_ask_if_unsure(Arena *arena, Compiler *compiler)
{
    static const char *const sycl[] = { "-fsycl", NULL };
    if (!compiler->is_driver || !compiler->is_readable)
        return;
    /* Asking about a SYCL link takes 10 ms for each object, and the daemon remembers the answer. */
    if ((compiler->may_link || compiler->only_makes_objects) && !compiler->may_use_sycl)
        compiler->may_use_sycl =
            driver_config_may_have(arena, compiler->path, &compiler->words, sycl);
    if (!is_unsure(arena, compiler))
        return;
    compiler->may_link = lists_device_link(arena, &compiler->command);
    compiler->may_use_sycl |= compiler->may_link;
    compiler->only_makes_objects = !compiler->may_link && compiler->is_compile
                                && !strings_find_match(&compiler->words, stops_early);
}
