#include "base/bitstream.h"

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
