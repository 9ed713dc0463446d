/* The first block has held the producer's name since LLVM 3.8. Its writer defines one
 * abbreviation, for a text of six-bit characters, and uses it if the name fits. */
#include "base/bitcode.h"

#include "base/codec.h"

#include <ctype.h>
#include <stdlib.h>

uint64_t bits_fixed(Bits *in, uint64_t width)
{
    in->failed |= width > WORD_BITS || in->position + width > in->content.size * 8;
    if (in->failed)
        return 0;
    uint64_t window = 0;
    size_t first = in->position / 8, end = (in->position + width + 7) / 8;
    for (size_t at = first; at < end; at++)
        window |= (uint64_t)(unsigned char)in->content.data[at] << 8 * (at - first);
    window >>= in->position % 8;
    in->position += width;
    return window & ((UINT64_C(1) << width) - 1);
}

uint64_t bits_variable(Bits *in, uint64_t width)
{
    uint64_t value = 0;
    for (uint64_t shift = 0; width > 1 && shift < 64; shift += width - 1) {
        value |= bits_fixed(in, width - 1) << shift;
        if (!bits_fixed(in, 1))
            return value;
    }
    in->failed = true;
    return 0;
}

void bits_align(Bits *in)
{
    bits_fixed(in, (WORD_BITS - in->position % WORD_BITS) % WORD_BITS);
}

Fields bits_abbreviation(Bits *in, Arena *arena)
{
    Fields layout = { 0 };
    for (uint64_t left = bits_variable(in, 5); left && !in->failed; left--) {
        uint64_t encoding = ENCODING_LITERAL, value = 0;
        if (bits_fixed(in, 1)) {
            value = bits_variable(in, 8);
        } else {
            encoding = bits_fixed(in, 3);
            in->failed |= encoding < ENCODING_FIXED || encoding > ENCODING_SIX_BITS;
        }
        if (encoding == ENCODING_FIXED || encoding == ENCODING_VARIABLE)
            value = bits_variable(in, 5);
        /* An array is followed by its element's encoding, and by nothing else. */
        in->failed |= encoding == ENCODING_ARRAY && left != 2;
        vec_push(arena, &layout, encoding);
        vec_push(arena, &layout, value);
    }
    return layout;
}

static uint64_t get_field(Bits *in, uint64_t encoding, uint64_t value)
{
    switch (encoding) {
    case ENCODING_LITERAL:
        return value;
    case ENCODING_FIXED:
        return bits_fixed(in, value);
    case ENCODING_VARIABLE:
        return bits_variable(in, value);
    default:
        return bits_fixed(in, 6);
    }
}

static void get_array(Bits *in, uint64_t encoding, uint64_t value, Arena *arena, Fields *record)
{
    /* Elements that take no bits would let a small file fill the memory. */
    in->failed |= encoding == ENCODING_LITERAL || (encoding == ENCODING_FIXED && value == 0);
    for (uint64_t left = bits_variable(in, 6); left && !in->failed; left--)
        vec_push(arena, record, get_field(in, encoding, value));
}

void bits_record(Bits *in, const Fields *abbreviation, Arena *arena, Fields *record)
{
    record->count = 0;
    if (!abbreviation) {
        vec_push(arena, record, bits_variable(in, 6));
        get_array(in, ENCODING_VARIABLE, 6, arena, record);
        return;
    }
    for (size_t at = 0; at < abbreviation->count; at += 2) {
        const uint64_t *field = abbreviation->items + at;
        if (field[0] == ENCODING_ARRAY) {
            get_array(in, field[2], field[3], arena, record);
            break;
        }
        vec_push(arena, record, get_field(in, field[0], field[1]));
    }
    in->failed |= !record->count;
}

enum { IDENTIFICATION_BLOCK = 13, PRODUCER_RECORD = 1 };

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

static void expect(Bits *in, uint64_t found, uint64_t expected)
{
    in->failed |= found != expected;
}

static const char *name_in(Arena *arena, const Fields *record, bool is_abbreviated)
{
    static const char six_bits[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    Buffer name = { .arena = arena };
    for (size_t i = 1; i < record->count; i++) {
        uint64_t character =
            is_abbreviated ? (uint64_t)six_bits[record->items[i] % 64] : record->items[i];
        if (character < ' ' || character > '~')
            return "";
        buffer_add_char(&name, (char)character);
    }
    return buffer_text(&name);
}

const char *bitcode_producer(Arena *arena, Bytes content)
{
    Reader blocks = blocks_of(content);
    Bits in = { .content = blocks.rest, .failed = blocks.failed };
    if (in.content.size > BITCODE_HEAD_SIZE)
        in.content.size = BITCODE_HEAD_SIZE;
    expect(&in, bits_fixed(&in, OUTER_CODE_WIDTH), ENTER_BLOCK);
    expect(&in, bits_variable(&in, 8), IDENTIFICATION_BLOCK);
    uint64_t code_width = bits_variable(&in, 4);
    in.position = 2 * WORD_SIZE * 8;
    expect(&in, bits_fixed(&in, code_width), DEFINE_ABBREVIATION);
    Fields abbreviation = bits_abbreviation(&in, arena), record = { 0 };
    uint64_t code = bits_fixed(&in, code_width);
    bool is_abbreviated = code == FIRST_ABBREVIATION;
    if (in.failed || (!is_abbreviated && code != PLAIN_RECORD))
        return "";
    bits_record(&in, is_abbreviated ? &abbreviation : NULL, arena, &record);
    if (in.failed || !record.count || record.items[0] != PRODUCER_RECORD)
        return "";
    return name_in(arena, &record, is_abbreviated);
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

/* The module gives each kind of metadata a number, and each function's block ends with one that
 * attaches nodes by those numbers. Getting there takes the abbreviations that the block info holds
 * for functions. All other blocks are skipped by their length. */

enum {
    INFO_BLOCK = 0,
    MODULE_BLOCK = 8,
    FUNCTION_BLOCK = 12,
    ATTACHMENT_BLOCK = 16,
    KIND_BLOCK = 22
};
enum { SET_BLOCK_RECORD = 1, NO_KIND = -1 };

typedef VEC(Fields) Abbreviations;

typedef struct {
    Bits in;
    Arena *arena;
    const char *kind;
    int64_t number;          /* of that kind */
    uint64_t described;      /* the block that the block info is about */
    Abbreviations inherited; /* by each function */
    Fields record;
    bool is_found;
} Search;

static void take_record(Search *search, uint64_t block)
{
    const Fields *record = &search->record;
    if (block == INFO_BLOCK && record->count == 2 && record->items[0] == SET_BLOCK_RECORD)
        search->described = record->items[1];
    if (block == KIND_BLOCK && record->count == 2 + strlen(search->kind)) {
        bool is_same = true;
        for (size_t i = 2; i < record->count; i++)
            is_same &= record->items[i] == (uint64_t)search->kind[i - 2];
        search->number = is_same ? (int64_t)record->items[1] : search->number;
    }
    /* Pairs of a kind and a node, after an instruction's number if they are not the function's. */
    if (block == ATTACHMENT_BLOCK)
        for (size_t i = record->count % 2 ? 1 : 2; i < record->count; i += 2)
            search->is_found |= (int64_t)record->items[i] == search->number;
}

static bool leads_to_attachments(uint64_t outer, uint64_t block)
{
    if (outer == MODULE_BLOCK)
        return block == INFO_BLOCK || block == KIND_BLOCK || block == FUNCTION_BLOCK;
    return outer == FUNCTION_BLOCK ? block == ATTACHMENT_BLOCK
                                   : outer == UINT64_MAX && block == MODULE_BLOCK;
}

/* After ENTER_BLOCK. `outer` is UINT64_MAX at the top. */
static void search_block(Search *search, uint64_t outer)
{
    Bits *in = &search->in;
    uint64_t block = bits_variable(in, 8), code_width = bits_variable(in, 4);
    bits_align(in);
    uint64_t words = bits_fixed(in, WORD_BITS);
    size_t end = in->position + words * WORD_BITS;
    Abbreviations known = { 0 };
    if (block == FUNCTION_BLOCK)
        vec_each (abbreviation, &search->inherited)
            vec_push(search->arena, &known, *abbreviation);
    for (uint64_t code;
         leads_to_attachments(outer, block) && (code = bits_fixed(in, code_width)) != END_BLOCK;) {
        if (code == ENTER_BLOCK) {
            search_block(search, block);
        } else if (code == DEFINE_ABBREVIATION) {
            Fields abbreviation = bits_abbreviation(in, search->arena);
            if (block != INFO_BLOCK || search->described == FUNCTION_BLOCK)
                vec_push(search->arena, block == INFO_BLOCK ? &search->inherited : &known,
                         abbreviation);
        } else if (code == PLAIN_RECORD || code - FIRST_ABBREVIATION < known.count) {
            bits_record(in, code == PLAIN_RECORD ? NULL : &known.items[code - FIRST_ABBREVIATION],
                        search->arena, &search->record);
            take_record(search, block);
        } else {
            in->failed = true;
        }
    }
    in->failed |= in->position > end;
    in->position = end;
}

bool bitcode_may_have_attachment(Bytes content, const char *kind)
{
    LOCAL_ARENA(arena);
    Reader blocks = blocks_of(content);
    Search search = {
        { .content = blocks.rest, .failed = blocks.failed }, arena, kind, .number = NO_KIND
    };
    Bits *in = &search.in;
    while (in->position / 8 != in->content.size && bits_fixed(in, OUTER_CODE_WIDTH) == ENTER_BLOCK)
        search_block(&search, UINT64_MAX);
    return search.is_found || in->failed;
}
