#include "daemon/graph/dpcpp.h"

#include "base/files.h"

/* The driver writes this script for -flink-huge-device-code, but not under -###. It moves the
 * device code behind .bss, where its size cannot put host code out of reach of its data. */
static const char huge_code_script[] =
    "SECTIONS {\n"
    "  . = SEGMENT_START(\"offload-device-code\", .);\n"
    "  OFFLOAD_DEVICE_CODE ALIGN(CONSTANT(MAXPAGESIZE)) + (. & (CONSTANT(MAXPAGESIZE) - 1)) :\n"
    "    { *(__CLANG_OFFLOAD_BUNDLE__*) }\n"
    "} INSERT AFTER .bss\n";

const char *dpcpp_tool_directory(Arena *arena, const char *compiler)
{
    const char *real = path_real(arena, compiler);
    const char *directory = path_directory(arena, real ? real : compiler);
    const char *inner = path_join(arena, directory, "compiler");
    return file_exists(inner) ? inner : directory;
}

/* Intel's icpx lies in bin, and runs the clang in bin/compiler, which names that directory. */
static bool is_in_installation(Arena *arena, const char *executable, const char *installed_dir)
{
    const char *directory = path_directory(arena, executable);
    return text_equal(directory, installed_dir)
        || text_equal(directory, path_directory(arena, installed_dir));
}

bool dpcpp_is_compiler(const char *program)
{
    static const char *const names[] = { "clang",    "clang++",  "clang-1*",
                                         "clang-2*", "clang-3*", NULL };
    return text_matches_any(program, names);
}

bool dpcpp_is_linker(const char *program)
{
    static const char *const names[] = { "ld", "ld.*", "lld", "mold", NULL };
    return text_matches_any(program, names) || text_ends_with(program, "-ld")
        || strstr(program, "-ld.");
}

bool dpcpp_is_own_program(Arena *arena, const char *executable, const char *installed_dir)
{
    static const char *const names[] = { "icpx",    "icx",      "icx-*",  "dpcpp",
                                         "dpcpp-*", "dpclang*", "clang*", NULL };
    return text_matches_any(path_base(executable), names)
        && is_in_installation(arena, executable, installed_dir);
}

bool dpcpp_is_driver(Arena *arena, const char *executable, const char *installed_dir)
{
    const char *name = path_base(executable);
    return text_equal(path_directory(arena, executable), installed_dir)
        && text_starts_with(name, "clang") && !text_starts_with(name, "clang-offload");
}

bool dpcpp_is_banner(const char *line)
{
    static const char *const starts[] = { "Target: *",
                                          "Thread model: *",
                                          "Build config: *",
                                          "Intel(R) oneAPI*",
                                          "Intel SYCL compiler*",
                                          "DPC++ compiler*",
                                          "Configuration file: *",
                                          "System configuration file*",
                                          "User configuration file*",
                                          " (in-process)",
                                          "",
                                          NULL };
    return text_matches_any(line, starts) || strstr(line, "clang version ");
}

const char *dpcpp_record_without_question(Arena *arena, const char *record)
{
    static const char question[] = " -###", mark[] = "ProducerFlags_";
    const char *stripped = text_replace(arena, record, question, "");
    /* Under -grecord-command-line, icpx puts a second copy in front, with its length. */
    const char *number = text_after(stripped, mark);
    if (!number || !strstr(record, question))
        return stripped;
    char *rest;
    size_t length = strtoul(number, &rest, 10);
    return text_format(arena, "%s%zu%s", mark, length - strlen(question), rest);
}

const char *dpcpp_find_side_effect(const Strings *words)
{
    /* clang-format off */
    static const char *const side_effects[] = {
        "-v", "--verbose", "-###", "-#", "-dryrun", "-save-temps*", "--save-temps*", "-save-offload-code*",
        "-fsycl-dump-device-code*", "-fproc-stat-report*", "-ftime-*", "-time", "-MJ*", "-ccc-*", "-print-*",
        "--print-*", "-dump*", "--help*", "-help", "--version", "-V", "-fsycl-help*", "-gen-reproducer*",
        "-gen-cdb-fragment-path", "-watch*", "-qopt-report*", NULL };
    /* clang-format on */
    static const char *const for_other_tool[] = { "-Xlinker", "-Xcuda-ptxas", "-Xcuda-fatbinary",
                                                  NULL };
    for (size_t i = 0; i < words->count; i++)
        if (text_matches_any(words->items[i], for_other_tool))
            i++;
        else if (text_matches_any(words->items[i], side_effects))
            return words->items[i];
    return NULL;
}

bool dpcpp_variable_has_side_effect(const char *variable)
{
    return text_starts_with(variable, "CC_PRINT_") || text_starts_with(variable, "CC_LOG_");
}

Strings dpcpp_without_front_end_paths(Arena *arena, const Strings *args)
{
    static const char *const joined[] = { "-fdebug-compilation-dir=*",
                                          "-fcoverage-compilation-dir=*", NULL };
    static const char *const separate[] = { "-dumpdir",           "-main-file-name",
                                            "-resource-dir",      "-internal-isystem",
                                            "-dwarf-debug-flags", NULL };
    Strings kept = { 0 };
    for (size_t i = 0; i < args->count; i++)
        if (text_matches_any(args->items[i], separate))
            i++;
        else if (!text_matches_any(args->items[i], joined))
            vec_push(arena, &kept, args->items[i]);
    return kept;
}

bool dpcpp_links_each_file_alone(const Strings *args)
{
    return strings_contain(args, "-fno-sycl-rdc") || strings_contain(args, "-fno-gpu-rdc");
}

const char *dpcpp_linker_script(const Strings *args)
{
    bool has_huge_code = strings_contain(args, "-flink-huge-device-code")
                      || strings_contain(args, "-fsycl-link-huge-device-code");
    return has_huge_code ? huge_code_script : NULL;
}

const char *dpcpp_with_colours(Arena *arena, const char *messages)
{
    static const struct {
        const char *level, *colour;
    } levels[] = { { "warning: ", "35" }, { "remark: ", "34" } };
    Buffer coloured = { .arena = arena };
    Strings lines = text_split(arena, messages, "\n");
    vec_each (line, &lines) {
        const char *space = strchr(*line, ' '), *rest = *line;
        for (size_t i = 0; space && i < COUNT_OF(levels); i++) {
            const char *text = text_after(space + 1, levels[i].level);
            if (text)
                rest = text_format(arena, "%.*s \033[0;1;%sm%s\033[0m\033[1m%s\033[0m",
                                   (int)(space - *line), *line, levels[i].colour, levels[i].level,
                                   text);
        }
        buffer_printf(&coloured, "%s\n", rest);
    }
    return buffer_text(&coloured);
}

bool dpcpp_colours_terminal(const Strings *args, const Strings *env)
{
    static const char *const refusals[] = { "-fno-color-diagnostics", "-fno-diagnostics-color",
                                            "-fdiagnostics-color=never", NULL };
    static const char *const terminals[] = { "ansi",   "cygwin", "linux", "screen*",
                                             "xterm*", "vt100*", "rxvt*", NULL };
    const char *terminal = strings_lookup(env, "TERM"),
               *no_colour = strings_lookup(env, "NO_COLOR");
    if (strings_find_match(args, refusals) || (no_colour && *no_colour))
        return false;
    return terminal && (text_matches_any(terminal, terminals) || text_ends_with(terminal, "color"));
}
