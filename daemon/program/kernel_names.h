/* The names of symbols, and those that DPC++ gives to kernels. */
#pragma once

#include "base/map.h"

/* As a person wrote it: _Z5twicei is twice(int), and the kernel _ZTS4Fill is Fill. */
const char *demangle(Arena *arena, const char *name);

/* The functions below take demangled names. */

/* For a kernel over a plain range, DPC++ makes a twin over a rounded one, and its runtime chooses
 * between them at each launch. This gives the same text for both. */
const char *kernel_name_of_twins(Arena *arena, const char *name);
/* At most 70 bytes, for people. A name loses its parameter lists. If it is still too long, it loses
 * template arguments from the inside out, and at last its middle. */
const char *kernel_name_shortened(Arena *arena, const char *name);

/* The kernels of a program, as lists of names by their short name. Only its arena is set at first.
 */
typedef Map KernelNames;

void kernel_names_add(KernelNames *names, const char *name);
/* Adds the one in a job's label, as in "kernel 'NAME' in a.o", if there is one. */
void kernel_names_add_label(KernelNames *names, const char *label);
/* The short name. If others of `names` have it too, the words that tell it from them follow in
 * brackets. */
const char *kernel_name_among(const KernelNames *names, const char *name);
/* The label with that name. */
const char *kernel_label_among(const KernelNames *names, const char *label);
