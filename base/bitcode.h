/* What LLVM bitcode says of itself, read without LLVM. */
#pragma once

#include "base/bytes.h"
#include "base/text.h"
#include "base/vec.h"

#include <stdint.h>

/* The container of LLVM bitcode: a magic number and then blocks. Each block starts with two
 * words: one that names it and gives the width of the codes in it, and its length in words.
 * Inside are records and other blocks, with fields packed from the lowest bit up. A record is
 * plain, or has the layout of an abbreviation that its block has defined. */

enum { WORD_SIZE = 4, WORD_BITS = 32, OUTER_CODE_WIDTH = 2 };
enum { END_BLOCK, ENTER_BLOCK, DEFINE_ABBREVIATION, PLAIN_RECORD, FIRST_ABBREVIATION };
enum { ENCODING_LITERAL, ENCODING_FIXED, ENCODING_VARIABLE, ENCODING_ARRAY, ENCODING_SIX_BITS };

/* Past the end, `failed` is set and every bit reads as 0. */
typedef struct {
    Bytes content;
    size_t position;
    bool failed;
} Bits;

uint64_t bits_fixed(Bits *in, uint64_t width);
/* Chunks of `width` bits, whose highest says that another follows. */
uint64_t bits_variable(Bits *in, uint64_t width);
void bits_align(Bits *in);

typedef VEC(uint64_t) Fields;

/* After DEFINE_ABBREVIATION: an encoding and a value for each field. One with a blob fails. */
Fields bits_abbreviation(Bits *in, Arena *arena);
/* After its code: the kind of a record and then its operands, in place of what `record` held.
 * `abbreviation` is NULL for a plain one. Six-bit characters stay numbers. */
void bits_record(Bits *in, const Fields *abbreviation, Arena *arena, Fields *record);

/* The start of bare bitcode that is enough for bitcode_producer. */
enum { BITCODE_HEAD_SIZE = 256 };

/* What wrote it, such as "LLVM23.1.3"; "" if it does not say, or is no bitcode. */
const char *bitcode_producer(Arena *arena, Bytes content);
/* 23 for "LLVM23.1.3". A vendor's name, which tells no version of LLVM, gives 0. */
unsigned bitcode_llvm_major(const char *producer);
/* Whether the file ends before one of its blocks does. */
bool bitcode_is_cut_short(Bytes content);
/* Whether a function or an instruction has metadata of that kind. True if it cannot be read. */
bool bitcode_may_have_attachment(Bytes content, const char *kind);
