/* What LLVM bitcode says of itself, read without LLVM. */
#pragma once

#include "base/text.h"

/* The start of bare bitcode that is enough for bitcode_producer. */
enum { BITCODE_HEAD_SIZE = 256 };

/* What wrote it, such as "LLVM23.1.3"; "" if it does not say, or is no bitcode. */
const char *bitcode_producer(Arena *arena, Bytes content);
/* 23 for "LLVM23.1.3". A vendor's name, which tells no version of LLVM, gives 0. */
unsigned bitcode_llvm_major(const char *producer);
/* Whether the file ends before one of its blocks does. */
bool bitcode_is_cut_short(Bytes content);
