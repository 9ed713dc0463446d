/* The data of a 64-bit ELF file as a running program would see it: by address, and with its
 * pointers relocated. In an object, a section's address is its place in the file. */
#pragma once

#include "base/text.h"

typedef struct {
    uint64_t address;
    Bytes content;
} LoadedSection;

typedef struct {
    uint64_t address, value;
} Relocation;

typedef struct {
    VEC(LoadedSection) sections; /* those with data, which point into the file */
    VEC(Relocation) relocations; /* sorted */
} LoadedElf;

/* `content` must be aligned. Fails with ERR_INPUT. */
bool loaded_elf_read(Bytes content, Arena *arena, LoadedElf *loaded, Error *err);
/* From the address to the end of its section; the data is NULL if no section has it. */
Bytes loaded_elf_bytes(const LoadedElf *loaded, uint64_t address);
/* The pointer or number of 8 bytes at the address, or 0. */
uint64_t loaded_elf_word(const LoadedElf *loaded, uint64_t address);
/* The string that the pointer at the address leads to, or NULL. */
const char *loaded_elf_text(const LoadedElf *loaded, uint64_t address);
