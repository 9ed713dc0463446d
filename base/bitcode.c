/* Bitcode is a magic number and then blocks. Each block starts with two words: one that names it
 * and gives the width of the codes in it, and its length in words. Inside, fields are packed from
 * the lowest bit up. The first block has held the producer's name since LLVM 3.8. Its writer
 * defines one abbreviation, for a text of six-bit characters, and uses it if the name fits. */
#include "base/bitcode.h"

#include "base/codec.h"

#include <ctype.h>
#include <stdlib.h>

enum { WORD_SIZE = 4, OUTER_CODE_WIDTH = 2, IDENTIFICATION_BLOCK = 13, PRODUCER_RECORD = 1 };
enum { ENTER_BLOCK = 1, DEFINE_ABBREVIATION = 2, PLAIN_RECORD = 3, FIRST_ABBREVIATION = 4 };
enum { ENCODING_ARRAY = 3, ENCODING_SIX_BITS = 4, NAME_LIMIT = 100 };

/* Past the end, `failed` is set and every bit reads as 0. */
typedef struct {
    Bytes content;
    size_t position;
    bool failed;
} Bits;

static uint32_t get_fixed(Bits *in, unsigned width)
{
    uint32_t value = 0;
    for (unsigned bit = 0; bit < width; bit++, in->position++) {
        if (in->position / 8 >= in->content.size) {
            in->failed = true;
            return 0;
        }
        uint32_t byte = (unsigned char)in->content.data[in->position / 8];
        value |= ((byte >> in->position % 8) & 1) << bit;
    }
    return value;
}

/* Chunks of `width` bits, whose highest says that another follows. */
static uint32_t get_variable(Bits *in, unsigned width)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += width - 1) {
        value |= get_fixed(in, width - 1) << shift;
        if (!get_fixed(in, 1))
            return value;
    }
    in->failed = true;
    return 0;
}

/* What follows the magic number, inside the wrapper if there is one. */
static Reader blocks_of(Bytes content)
{
    Reader in = { .rest = content };
    if (bytes_start_with(content, "\xDE\xC0\x17\x0B")) {
        get_raw(&in, 2 * WORD_SIZE);
        uint32_t offset = get_u32(&in);
        uint32_t size = get_u32(&in);
        in.failed |= !bytes_slice(content, offset, size, &in.rest);
    }
    Bytes magic = get_raw(&in, WORD_SIZE);
    in.failed |= !bytes_equal(magic, bytes_of("BC\xC0\xDE"));
    return in;
}

static void expect(Bits *in, uint32_t found, uint32_t expected)
{
    in->failed |= found != expected;
}

/* Three operands: the record's code as a literal, an array, and the array's element. */
static void skip_abbreviation(Bits *in)
{
    expect(in, get_variable(in, 5), 3);
    expect(in, get_fixed(in, 1), true);
    expect(in, get_variable(in, 8), PRODUCER_RECORD);
    expect(in, get_fixed(in, 1), false);
    expect(in, get_fixed(in, 3), ENCODING_ARRAY);
    expect(in, get_fixed(in, 1), false);
    expect(in, get_fixed(in, 3), ENCODING_SIX_BITS);
}

static const char *get_name(Arena *arena, Bits *in, bool is_abbreviated)
{
    static const char six_bits[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    Buffer name = { .arena = arena };
    uint32_t length = get_variable(in, 6);
    in->failed |= length > NAME_LIMIT;
    while (name.size < length && !in->failed) {
        uint32_t character =
            is_abbreviated ? (uint32_t)six_bits[get_fixed(in, 6)] : get_variable(in, 6);
        in->failed |= character < ' ' || character > '~';
        buffer_add_char(&name, (char)character);
    }
    return in->failed ? "" : buffer_text(&name);
}

const char *bitcode_producer(Arena *arena, Bytes content)
{
    Reader blocks = blocks_of(content);
    Bits in = { .content = blocks.rest, .failed = blocks.failed };
    expect(&in, get_fixed(&in, OUTER_CODE_WIDTH), ENTER_BLOCK);
    expect(&in, get_variable(&in, 8), IDENTIFICATION_BLOCK);
    uint32_t code_width = get_variable(&in, 4);
    if (in.failed || code_width > 32)
        return "";
    in.position = 2 * WORD_SIZE * 8;
    expect(&in, get_fixed(&in, code_width), DEFINE_ABBREVIATION);
    skip_abbreviation(&in);
    uint32_t code = get_fixed(&in, code_width);
    if (code != FIRST_ABBREVIATION) {
        expect(&in, code, PLAIN_RECORD);
        expect(&in, get_variable(&in, 6), PRODUCER_RECORD);
    }
    return get_name(arena, &in, code == FIRST_ABBREVIATION);
}

unsigned bitcode_llvm_major(const char *producer)
{
    const char *version = text_after(producer, "LLVM");
    if (!version || !isdigit((unsigned char)*version))
        return 0;
    return (unsigned)strtoul(version, NULL, 10);
}

bool bitcode_is_cut_short(Bytes content)
{
    Reader in = blocks_of(content);
    while (in.rest.size && !in.failed) {
        /* Padding may follow the last block. */
        uint32_t code = (unsigned char)*in.rest.data % (1U << OUTER_CODE_WIDTH);
        if (code != ENTER_BLOCK)
            break;
        get_u32(&in);
        size_t words = get_u32(&in);
        get_raw(&in, words * WORD_SIZE);
    }
    return in.failed;
}
