/* The ELF note by which a program tells that incremental or native mode has made it. Linkers and
 * strip keep notes. Exact mode leaves none, since its bytes are the plain compiler's. */
#pragma once

#include "base/settings.h"

/* An object that holds only the note, for the machine of the object `like`. */
Bytes mode_note_object(Arena *arena, LinkMode mode, Bytes like);
/* One line of C++ that puts incremental mode's note into a compile's object. */
const char *mode_note_source(Arena *arena);
/* Raises *mode to the highest that the file's notes name. */
bool mode_note_read(Bytes elf, Arena *arena, LinkMode *mode, Error *err);
