#include "daemon/standalone/options.h"

#include "base/response_file.h"
#include "daemon/program/image_job.h"

#include <stddef.h>

/* FLAG takes no value. VALUE takes "=VALUE" or the next argument. SHORT takes the rest of the
 * argument or the next one. */
typedef enum { FLAG, VALUE, SHORT } Shape;
/* What an input is found through counts by the content that it finds. */
typedef enum { IN_KEY, NOT_IN_KEY, FINDS_INPUTS } Keying;

/* What an option does with its value, and to the field that its row names. */
typedef enum {
    SET_FLAG,
    CLEAR_FLAG,
    SET_TEXT,
    ADD_TEXT,
    ADD_WORDS,
    SET_LIST,
    ADD_LIBRARY,
    ADD_DEVICE_LIBRARIES,
    CHANGE_EXTENSIONS,
    CHOOSE,
} Effect;

typedef struct {
    const char *name;
    Shape shape;
    Keying keying;
    Effect effect;
    size_t field;                  /* an offset in LinkOptions */
    const char *value_name, *help; /* no help: another spelling */
} OptionRow;

#define FIELD(name) offsetof(LinkOptions, name)

/* The values of the options that CHOOSE. */
static const struct {
    size_t field;
    const char *spellings; /* with '|' between them */
    unsigned value;
} alternatives[] = {
    { FIELD(split), "translation_unit|source", SPLIT_SOURCE },
    { FIELD(split), "pieces", SPLIT_PIECES },
    { FIELD(split), "kernel", SPLIT_KERNEL },
    { FIELD(split), "link_unit|none", SPLIT_NONE },
    { FIELD(format), "container", FORMAT_CONTAINER },
    { FIELD(format), "container-v2", FORMAT_CONTAINER_V2 },
    { FIELD(format), "spirv", FORMAT_SPIRV },
    { FIELD(format), "table", FORMAT_TABLE },
    { FIELD(spec_constants), "native", SPEC_NATIVE },
    { FIELD(spec_constants), "emulation", SPEC_EMULATION },
};

static void add_input(Arena *arena, LinkOptions *options, InputKind kind, const char *name)
{
    vec_push(arena, &options->inputs, (InputSpec){ kind, name, options->whole_archive });
}

static bool change_extensions(Arena *arena, const Strings *changes, Strings *list, Error *err)
{
    vec_each (change, changes) {
        const char *name = *change + (**change == '+' || **change == '-');
        bool removes = **change == '-', is_all = text_equal(name, "all");
        if (!text_starts_with(name, "SPV_") && !(is_all && removes))
            return fail(err, ERR_INPUT,
                        "--spirv-ext takes +SPV_NAME, -SPV_NAME or -all, not '%s'%s", *change,
                        is_all ? ": allowing all makes most images invalid" : "");
        Strings kept = { 0 };
        vec_each (present, list)
            if (!is_all && !text_equal(*present + 1, name))
                vec_push(arena, &kept, *present);
        if (!removes)
            vec_push(arena, &kept, text_format(arena, "+%s", name));
        *list = kept;
    }
    strings_sort(list);
    return true;
}

static bool choose(Arena *arena, const OptionRow *row, const char *value, unsigned *field,
                   Error *err)
{
    Strings all = { 0 };
    for (size_t i = 0; i < COUNT_OF(alternatives); i++) {
        if (alternatives[i].field != row->field)
            continue;
        Strings spellings = text_split(arena, alternatives[i].spellings, "|");
        if (strings_contain(&spellings, value)) {
            *field = alternatives[i].value;
            return true;
        }
        vec_push(arena, &all, alternatives[i].spellings);
    }
    return fail(err, ERR_INPUT, "--%s cannot be '%s'; it takes %s", row->name, value,
                strings_join(arena, &all, ", "));
}

static bool apply(Arena *arena, const OptionRow *row, const char *value, LinkOptions *options,
                  Error *err)
{
    void *field = (char *)options + row->field;
    Strings items = row->effect == ADD_WORDS ? words_split(arena, bytes_of(value))
                                             : text_split(arena, value, ",");
    switch (row->effect) {
    case SET_FLAG:
    case CLEAR_FLAG:
        *(bool *)field = row->effect == SET_FLAG;
        break;
    case SET_TEXT:
        *(const char **)field = value;
        break;
    case ADD_TEXT:
        vec_push(arena, (Strings *)field, value);
        break;
    case ADD_WORDS:
        strings_append(arena, field, &items);
        break;
    case SET_LIST:
        *(Strings *)field = (Strings){ 0 };
        vec_each (item, &items)
            strings_add_once(arena, field, *item);
        break;
    case ADD_LIBRARY:
        add_input(arena, options, INPUT_LIBRARY, value);
        break;
    case ADD_DEVICE_LIBRARIES:
        vec_each (name, &items)
            add_input(arena, options, INPUT_DEVICE_LIBRARY, *name);
        break;
    case CHANGE_EXTENSIONS:
        return change_extensions(arena, &items, field, err);
    case CHOOSE:
        return choose(arena, row, value, field, err);
    }
    return true;
}

/* clang-format off */
static const OptionRow rows[] = {
    { "o", SHORT, NOT_IN_KEY, SET_TEXT, FIELD(output), "FILE",
      "Write the result to FILE (default a.spv)" },
    { "output-file", VALUE, NOT_IN_KEY, SET_TEXT, FIELD(output), "FILE", NULL },
    { "output-format", VALUE, IN_KEY, CHOOSE, FIELD(format), "FORMAT",
      "container (default), container-v2, spirv (one bare image) or table" },
    { "triple", VALUE, IN_KEY, SET_TEXT, FIELD(triple), "TRIPLE",
      "The device target (default: that of the inputs)" },
    { "arch", VALUE, IN_KEY, SET_LIST, FIELD(archs), "ARCH,...",
      "Compile ahead of time for these devices" },
    { "module-split-mode", VALUE, IN_KEY, CHOOSE, FIELD(split), "MODE",
      "One image per translation_unit (default), kernel or link_unit; or pieces" },
    { "L", SHORT, FINDS_INPUTS, ADD_TEXT, FIELD(library_paths), "DIR",
      "Search DIR for libraries; also --library-path=DIR" },
    { "library-path", VALUE, FINDS_INPUTS, ADD_TEXT, FIELD(library_paths), "DIR", NULL },
    { "l", SHORT, FINDS_INPUTS, ADD_LIBRARY, 0, "NAME",
      "Link libNAME.a or libNAME.bc; -l :FILE names the file" },
    { "library", VALUE, FINDS_INPUTS, ADD_LIBRARY, 0, "NAME", NULL },
    { "device-libs", VALUE, FINDS_INPUTS, ADD_DEVICE_LIBRARIES, 0, "FILE,...",
      "Take only the needed functions from these libraries" },
    { "whole-archive", FLAG, FINDS_INPUTS, SET_FLAG, FIELD(whole_archive), NULL,
      "Link every member of the archives that follow" },
    { "no-whole-archive", FLAG, FINDS_INPUTS, CLEAR_FLAG, FIELD(whole_archive), NULL,
      "Link only the needed members again" },
    { "u", SHORT, IN_KEY, ADD_TEXT, FIELD(kept_symbols), "SYMBOL",
      "Keep and export SYMBOL, taking it from an archive if need be" },
    { "undefined", VALUE, IN_KEY, ADD_TEXT, FIELD(kept_symbols), "SYMBOL", NULL },
    { "allow-undefined", FLAG, IN_KEY, SET_FLAG, FIELD(allow_undefined), NULL,
      "Make undefined symbols imports instead of errors" },
    { "spirv-ext", VALUE, IN_KEY, CHANGE_EXTENSIONS, FIELD(extensions), "+EXT,-EXT",
      "Allow or forbid SPIR-V extensions; -all forbids the defaults" },
    { "spec-const", VALUE, IN_KEY, CHOOSE, FIELD(spec_constants), "MODE",
      "Specialization constants: native (default for JIT) or emulation" },
    { "ocloc-options", VALUE, IN_KEY, ADD_WORDS, FIELD(ocloc_options), "OPTIONS",
      "Pass OPTIONS to ocloc" },
    { "opencl-aot-options", VALUE, IN_KEY, ADD_WORDS, FIELD(opencl_aot_options), "OPTIONS",
      "Pass OPTIONS to opencl-aot" },
    { "dependency-file", VALUE, NOT_IN_KEY, SET_TEXT, FIELD(dependency_file), "FILE",
      "List the files that were read, for make and ninja" },
    { "spirv-dump-device-code", VALUE, NOT_IN_KEY, SET_TEXT, FIELD(dump_directory), "DIR",
      "Also write each image's SPIR-V into DIR" },
    { "save-temps", FLAG, NOT_IN_KEY, SET_FLAG, FIELD(save_temps), NULL,
      "Also write each image's bitcode and code beside the output" },
    { "print-linked-module", FLAG, NOT_IN_KEY, SET_FLAG, FIELD(print_linked_module), NULL,
      "Print the linked IR" },
    { "dry-run", FLAG, NOT_IN_KEY, SET_FLAG, FIELD(dry_run), NULL,
      "Resolve and print the steps, but build and write nothing" },
    { "v", FLAG, NOT_IN_KEY, SET_FLAG, FIELD(verbose), NULL, "Print the steps" },
    { "verbose", FLAG, NOT_IN_KEY, SET_FLAG, FIELD(verbose), NULL, NULL },
    { "version", FLAG, NOT_IN_KEY, SET_FLAG, FIELD(version), NULL, "Print the version" },
    { "help", FLAG, NOT_IN_KEY, SET_FLAG, FIELD(help), NULL, "Print this text" },
    { "help-hidden", FLAG, NOT_IN_KEY, SET_FLAG, FIELD(help), NULL, NULL },
    { "h", FLAG, NOT_IN_KEY, SET_FLAG, FIELD(help), NULL, NULL },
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
    bool only_inputs_follow = false;
    for (size_t i = 0; i < args->count; i++) {
        const char *arg = args->items[i], *value;
        if (only_inputs_follow || arg[0] != '-') {
            add_input(arena, options, INPUT_FILE, arg);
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
        if (!apply(arena, row, value, options, err))
            return false;
        if (row->keying == IN_KEY)
            vec_push(
                arena, &options->keyed,
                text_format(arena, row->shape == FLAG ? "--%s%s" : "--%s=%s", row->name, value));
    }
    return true;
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
