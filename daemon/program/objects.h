/* Reads ELF objects and bundles. Results point into the content. Failures are ERR_INPUT. */
#pragma once

#include "base/archive.h"
#include "base/magic.h"
#include "daemon/program/container.h"

/* As much of a bundle's magic as a ClientFile's head holds. */
#define BUNDLE_MAGIC "__CLANG_"
#define COMPRESSED_BUNDLE_MAGIC "CCOB"
#define CONTAINER_SECTION ".llvm.offloading"

/* The sections whose names start with `prefix`. */
bool elf_sections(Bytes object, const char *prefix, Arena *arena, Parts *sections, Error *err);
/* The names that the object uses and does not define. */
bool elf_undefined_symbols(Bytes object, Arena *arena, Strings *names, Error *err);
/* The same for an open shared library, of which little else is read. A linker script has none. */
Strings shared_library_imports(int fd, Arena *arena);

/* Whether the file starts like an ELF file, a plain bundle or an offload container. */
bool holds_offload_entries(Bytes content);
/* Appends what the bundles and containers of such a file hold, the host's code included. */
bool offload_entries(Bytes content, Arena *arena, FileImages *entries, Error *err);
