/* The command line of `syclink link`: clang-sycl-linker's, of LLVM 22 and of main, and ours. */
#pragma once

#include "daemon/program/split.h"

typedef enum { FORMAT_CONTAINER, FORMAT_CONTAINER_V2, FORMAT_SPIRV, FORMAT_TABLE } OutputFormat;
typedef enum { SPEC_NATIVE, SPEC_EMULATION, SPEC_BY_ARCH } SpecConstantMode;

typedef enum {
    INPUT_FILE,
    INPUT_LIBRARY,        /* -l NAME or -l :FILE */
    INPUT_DEVICE_LIBRARY, /* from --device-libs */
} InputKind;

typedef struct {
    InputKind kind;
    const char *name;
    bool whole_archive;
} InputSpec;

typedef struct {
    VEC(InputSpec) inputs;
    Strings library_paths, kept_symbols, archs;
    Strings extensions; /* each as "+NAME" */
    Strings ocloc_options, opencl_aot_options;
    const char *output, *triple, *dependency_file, *dump_directory;
    SplitMode split;
    OutputFormat format;
    SpecConstantMode spec_constants;
    bool allow_undefined, verbose, dry_run, save_temps, print_linked_module, help, version;
    bool whole_archive; /* for the inputs that follow */
    Strings keyed;      /* the options that can change the output, as given */
} LinkOptions;

/* Fails with ERR_INPUT. */
bool link_options_parse(const Strings *args, Arena *arena, LinkOptions *options, Error *err);
const char *link_options_help(Arena *arena);
