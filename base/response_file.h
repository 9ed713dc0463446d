/* Command lines in files, read as LLVM's tools read them on Linux. */
#pragma once

#include "base/text.h"

enum {
    RESPONSE_FILE_MAX_DEPTH = 32,
    RESPONSE_FILE_MAX_SIZE = 32 << 20, /* over all the files of one command */
    COMMAND_MAX_ARGUMENTS = 500000,
};

/* Splits at white space. Single and double quotes group, and a backslash escapes. */
Strings words_split(Arena *arena, Bytes text);
/* The inverse of words_split, one word to a line. */
const char *words_quote(Arena *arena, const Strings *words);
/* UTF-8 without a byte order mark, from UTF-8 or from UTF-16 with one. A lone surrogate becomes
 * U+FFFD, and an odd last byte is left out. */
Bytes text_decode(Arena *arena, Bytes raw);

/* Replaces each @FILE with the file's words, recursively. Fails with ERR_INPUT. */
bool response_files_expand(Arena *arena, const Strings *args, Strings *expanded, Error *err);
