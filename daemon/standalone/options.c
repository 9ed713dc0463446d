#include "daemon/standalone/options.h"

#include "base/response_file.h"
#include "daemon/program/image_job.h"

#include <stddef.h>

/* FLAG takes no value. VALUE takes "=VALUE" or the next argument. SHORT takes the rest of the
 * argument or the next one. */
typedef enum { FLAG, VALUE, SHORT } Shape;
/* What an input is found through counts by the content that it finds. */
typedef enum { IN_KEY, NOT_IN_KEY, FINDS_INPUTS } Keying;

typedef struct {
    Arena *arena;
    LinkOptions *options;
    const char *name; /* of the option being applied */
    void *field;      /* where its row says that its value goes */
} Parse;

typedef bool Apply(const Parse *parse, const char *value, Error *err);

typedef struct {
    const char *name;
    Shape shape;
    Keying keying;
    Apply *apply;
    size_t field;                  /* an offset in LinkOptions */
    const char *value_name, *help; /* no help: another spelling */
} OptionRow;

static bool set_flag(const Parse *parse, const char *value, Error *err)
{
    (void)value, (void)err;
    *(bool *)parse->field = true;
    return true;
}

static bool clear_flag(const Parse *parse, const char *value, Error *err)
{
    (void)value, (void)err;
    *(bool *)parse->field = false;
    return true;
}

static bool set_text(const Parse *parse, const char *value, Error *err)
{
    (void)err;
    *(const char **)parse->field = value;
    return true;
}

static bool add_text(const Parse *parse, const char *value, Error *err)
{
    (void)err;
    vec_push(parse->arena, (Strings *)parse->field, value);
    return true;
}

static bool add_words(const Parse *parse, const char *value, Error *err)
{
    (void)err;
    Strings words = words_split(parse->arena, bytes_of(value));
    strings_append(parse->arena, parse->field, &words);
    return true;
}

static bool set_list(const Parse *parse, const char *value, Error *err)
{
    (void)err;
    Strings items = text_split(parse->arena, value, ","), *list = parse->field;
    *list = (Strings){ 0 };
    vec_each (item, &items)
        strings_add_once(parse->arena, list, *item);
    return true;
}

static void add_input(const Parse *parse, InputKind kind, const char *name)
{
    vec_push(parse->arena, &parse->options->inputs,
             (InputSpec){ kind, name, parse->options->whole_archive });
}

static bool add_library(const Parse *parse, const char *value, Error *err)
{
    (void)err;
    add_input(parse, INPUT_LIBRARY, value);
    return true;
}

static bool add_device_libraries(const Parse *parse, const char *value, Error *err)
{
    (void)err;
    Strings names = text_split(parse->arena, value, ",");
    vec_each (name, &names)
        add_input(parse, INPUT_DEVICE_LIBRARY, *name);
    return true;
}

static bool change_extensions(const Parse *parse, const char *value, Error *err)
{
    Strings changes = text_split(parse->arena, value, ","), *list = parse->field;
    vec_each (change, &changes) {
        const char *name = *change + (**change == '+' || **change == '-');
        bool removes = **change == '-', is_all = text_equal(name, "all");
        if (!text_starts_with(name, "SPV_") && !(is_all && removes))
            return fail(err, ERR_INPUT,
                        "--spirv-ext takes +SPV_NAME, -SPV_NAME or -all, not '%s'%s", *change,
                        is_all ? ": allowing all makes most images invalid" : "");
        Strings kept = { 0 };
        vec_each (present, list)
            if (!is_all && !text_equal(*present + 1, name))
                vec_push(parse->arena, &kept, *present);
        if (!removes)
            vec_push(parse->arena, &kept, text_format(parse->arena, "+%s", name));
        *list = kept;
    }
    strings_sort(list);
    return true;
}

/* One value of an option that sets an enum. A list of them ends in one without spellings. */
typedef struct {
    const char *spellings; /* with '|' between them */
    unsigned value;
} Alternative;

static bool choose(const Parse *parse, const Alternative *alternatives, const char *value,
                   Error *err)
{
    Strings all = { 0 };
    for (const Alternative *one = alternatives; one->spellings; one++) {
        Strings spellings = text_split(parse->arena, one->spellings, "|");
        if (strings_contain(&spellings, value)) {
            *(unsigned *)parse->field = one->value;
            return true;
        }
        vec_push(parse->arena, &all, one->spellings);
    }
    return fail(err, ERR_INPUT, "--%s cannot be '%s'; it takes %s", parse->name, value,
                strings_join(parse->arena, &all, ", "));
}

static bool set_split(const Parse *parse, const char *value, Error *err)
{
    static const Alternative modes[] = { { "translation_unit|source", SPLIT_SOURCE },
                                         { "pieces", SPLIT_PIECES },
                                         { "kernel", SPLIT_KERNEL },
                                         { "link_unit|none", SPLIT_NONE },
                                         { 0 } };
    return choose(parse, modes, value, err);
}

static bool set_format(const Parse *parse, const char *value, Error *err)
{
    static const Alternative formats[] = { { "container", FORMAT_CONTAINER },
                                           { "container-v2", FORMAT_CONTAINER_V2 },
                                           { "spirv", FORMAT_SPIRV },
                                           { "table", FORMAT_TABLE },
                                           { 0 } };
    return choose(parse, formats, value, err);
}

static bool set_spec_constants(const Parse *parse, const char *value, Error *err)
{
    static const Alternative modes[] = { { "native", SPEC_NATIVE },
                                         { "emulation", SPEC_EMULATION },
                                         { 0 } };
    return choose(parse, modes, value, err);
}

#define FIELD(name) offsetof(LinkOptions, name)

/* clang-format off */
static const OptionRow rows[] = {
    { "o", SHORT, NOT_IN_KEY, set_text, FIELD(output), "FILE",
      "Write the result to FILE (default a.spv)" },
    { "output-file", VALUE, NOT_IN_KEY, set_text, FIELD(output), "FILE", NULL },
    { "output-format", VALUE, IN_KEY, set_format, FIELD(format), "FORMAT",
      "container (default), container-v2, spirv (one bare image) or table" },
    { "triple", VALUE, IN_KEY, set_text, FIELD(triple), "TRIPLE",
      "The device target (default: that of the inputs)" },
    { "arch", VALUE, IN_KEY, set_list, FIELD(archs), "ARCH,...",
      "Compile ahead of time for these devices" },
    { "module-split-mode", VALUE, IN_KEY, set_split, FIELD(split), "MODE",
      "One image per translation_unit (default), kernel or link_unit; or pieces" },
    { "L", SHORT, FINDS_INPUTS, add_text, FIELD(library_paths), "DIR",
      "Search DIR for libraries; also --library-path=DIR" },
    { "library-path", VALUE, FINDS_INPUTS, add_text, FIELD(library_paths), "DIR", NULL },
    { "l", SHORT, FINDS_INPUTS, add_library, 0, "NAME",
      "Link libNAME.a or libNAME.bc; -l :FILE names the file" },
    { "library", VALUE, FINDS_INPUTS, add_library, 0, "NAME", NULL },
    { "device-libs", VALUE, FINDS_INPUTS, add_device_libraries, 0, "FILE,...",
      "Take only the needed functions from these libraries" },
    { "whole-archive", FLAG, FINDS_INPUTS, set_flag, FIELD(whole_archive), NULL,
      "Link every member of the archives that follow" },
    { "no-whole-archive", FLAG, FINDS_INPUTS, clear_flag, FIELD(whole_archive), NULL,
      "Link only the needed members again" },
    { "u", SHORT, IN_KEY, add_text, FIELD(kept_symbols), "SYMBOL",
      "Keep and export SYMBOL, taking it from an archive if need be" },
    { "undefined", VALUE, IN_KEY, add_text, FIELD(kept_symbols), "SYMBOL", NULL },
    { "allow-undefined", FLAG, IN_KEY, set_flag, FIELD(allow_undefined), NULL,
      "Make undefined symbols imports instead of errors" },
    { "spirv-ext", VALUE, IN_KEY, change_extensions, FIELD(extensions), "+EXT,-EXT",
      "Allow or forbid SPIR-V extensions; -all forbids the defaults" },
    { "spec-const", VALUE, IN_KEY, set_spec_constants, FIELD(spec_constants), "MODE",
      "Specialization constants: native (default for JIT) or emulation" },
    { "ocloc-options", VALUE, IN_KEY, add_words, FIELD(ocloc_options), "OPTIONS",
      "Pass OPTIONS to ocloc" },
    { "opencl-aot-options", VALUE, IN_KEY, add_words, FIELD(opencl_aot_options), "OPTIONS",
      "Pass OPTIONS to opencl-aot" },
    { "dependency-file", VALUE, NOT_IN_KEY, set_text, FIELD(dependency_file), "FILE",
      "List the files that were read, for make and ninja" },
    { "spirv-dump-device-code", VALUE, NOT_IN_KEY, set_text, FIELD(dump_directory), "DIR",
      "Also write each image's SPIR-V into DIR" },
    { "save-temps", FLAG, NOT_IN_KEY, set_flag, FIELD(save_temps), NULL,
      "Also write each image's bitcode and code beside the output" },
    { "print-linked-module", FLAG, NOT_IN_KEY, set_flag, FIELD(print_linked_module), NULL,
      "Print the linked IR" },
    { "dry-run", FLAG, NOT_IN_KEY, set_flag, FIELD(dry_run), NULL,
      "Resolve and print the steps, but build and write nothing" },
    { "v", FLAG, NOT_IN_KEY, set_flag, FIELD(verbose), NULL, "Print the steps" },
    { "verbose", FLAG, NOT_IN_KEY, set_flag, FIELD(verbose), NULL, NULL },
    { "version", FLAG, NOT_IN_KEY, set_flag, FIELD(version), NULL, "Print the version" },
    { "help", FLAG, NOT_IN_KEY, set_flag, FIELD(help), NULL, "Print this text" },
    { "help-hidden", FLAG, NOT_IN_KEY, set_flag, FIELD(help), NULL, NULL },
    { "h", FLAG, NOT_IN_KEY, set_flag, FIELD(help), NULL, NULL },
};
/* clang-format on */

/* Sets *value to NULL when the value is the next argument. Long names take one dash or two, and
 * win over a short option that they happen to start with. */
static const OptionRow *find_row(const char *arg, const char **value)
{
    bool two_dashes = arg[1] == '-';
    const OptionRow *short_match = NULL;
    for (const OptionRow *row = rows; row < rows + COUNT_OF(rows); row++) {
        const char *rest = text_after(arg + 1 + two_dashes, row->name);
        if (!rest)
            continue;
        if (!*rest) {
            *value = row->shape == FLAG ? "" : NULL;
            return row;
        }
        if (row->shape == VALUE && *rest == '=') {
            *value = rest + 1;
            return row;
        }
        if (row->shape == SHORT && !two_dashes)
            short_match = row;
    }
    *value = arg + 2;
    return short_match;
}

bool link_options_parse(const Strings *args, Arena *arena, LinkOptions *options, Error *err)
{
    *options = (LinkOptions){ .output = "a.spv", .triple = "", .spec_constants = SPEC_BY_ARCH };
    options->extensions = text_split(arena, DEFAULT_EXTENSIONS, ",");
    strings_sort(&options->extensions);
    Parse parse = { .arena = arena, .options = options };
    bool only_inputs_follow = false;
    for (size_t i = 0; i < args->count; i++) {
        const char *arg = args->items[i], *value;
        if (only_inputs_follow || arg[0] != '-') {
            add_input(&parse, INPUT_FILE, arg);
            continue;
        }
        if (text_equal(arg, "--")) {
            only_inputs_follow = true;
            continue;
        }
        const OptionRow *row = find_row(arg, &value);
        if (!row)
            return fail(err, ERR_INPUT, "unknown option '%s'; see syclink link --help", arg);
        if (!value) {
            i++;
            if (i == args->count)
                return fail(err, ERR_INPUT, "'%s' needs a value: %s", arg, row->value_name);
            value = args->items[i];
        }
        parse.name = row->name;
        parse.field = (char *)options + row->field;
        if (!row->apply(&parse, value, err))
            return false;
        if (row->keying == IN_KEY)
            vec_push(
                arena, &options->keyed,
                text_format(arena, row->shape == FLAG ? "--%s%s" : "--%s=%s", row->name, value));
    }
    return true;
}

bool link_options_split_files(const LinkOptions *options)
{
    return options->split == SPLIT_KERNEL || options->split == SPLIT_PIECES;
}

const char *link_options_help(Arena *arena)
{
    Buffer help = { .arena = arena };
    buffer_add_text(&help,
                    "Usage: syclink link [OPTIONS] INPUTS...\n\n"
                    "Links device code. Inputs are bitcode, text IR, archives, objects with\n"
                    "offload sections, and @RESPONSE-FILES. Options take one dash or two.\n\n");
    for (const OptionRow *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->help)
            buffer_printf(&help, "  %-30s %s\n",
                          text_format(arena, "%s%s%s%s", row->name[1] ? "--" : "-", row->name,
                                      row->shape == VALUE ? "=" : " ",
                                      row->value_name ? row->value_name : ""),
                          row->help);
    return buffer_text(&help);
}
