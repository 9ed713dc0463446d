#include "proto/engine/summary.h"

const char *symbol_unsupported_name(const Symbol *symbol)
{
    if (symbol->unsupported == CONSTRUCT_UNKNOWN_MARK)
        return symbol->unknown_mark;
    return construct_name(symbol->unsupported);
}

Bytes summary_encode(const Summary *summary, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_text(&out, summary->triple);
    put_u32(&out, summary->has_debug_info);
    put_text(&out, summary->unknown_mark);
    put_u32(&out, (uint32_t)summary->symbols.count);
    vec_each (symbol, &summary->symbols) {
        put_text(&out, symbol->name);
        put_u32(&out, symbol->linkage);
        put_u32(&out, symbol->flags);
        put_u32(&out, symbol->weight);
        put_text(&out, symbol->source_id);
        put_text(&out, symbol->demands);
        put_u32(&out, symbol->unsupported);
        put_text(&out, symbol->unknown_mark);
        put_strings(&out, &symbol->aspects);
        put_u32(&out, (uint32_t)symbol->references.count);
        vec_each (reference, &symbol->references)
            put_u32(&out, *reference);
    }
    return buffer_bytes(&out);
}

bool summary_decode(Bytes encoded, Arena *arena, Summary *summary)
{
    Reader in = { .rest = encoded };
    *summary = (Summary){ .triple = get_text(&in) };
    summary->has_debug_info = get_u32(&in);
    summary->unknown_mark = get_text(&in);
    size_t count = get_count(&in, (size_t)2 * ENCODED_TEXT_MIN);
    summary->symbols.count = count;
    summary->symbols.items = arena_array(arena, Symbol, count);
    vec_each (symbol, &summary->symbols) {
        symbol->name = get_text(&in);
        symbol->linkage = get_index(&in, LINKAGE_COUNT);
        symbol->flags = get_u32(&in);
        symbol->weight = get_u32(&in);
        symbol->source_id = get_text(&in);
        symbol->demands = get_text(&in);
        symbol->unsupported = get_index(&in, CONSTRUCT_COUNT);
        symbol->unknown_mark = get_text(&in);
        symbol->aspects = get_strings(&in, arena);
        symbol->references.count = get_count(&in, sizeof(uint32_t));
        if (symbol->references.count)
            symbol->references.items = arena_array(arena, uint32_t, symbol->references.count);
        vec_each (reference, &symbol->references)
            *reference = get_index(&in, count);
    }
    return !in.failed;
}

bool summary_merits_symbol_hashes(const Summary *summary)
{
    size_t entrances = 0;
    vec_each (symbol, &summary->symbols) {
        if (construct_is_sanitizer(symbol->unsupported))
            return false;
        bool is_exported = symbol->linkage == LINKAGE_STRONG || symbol->linkage == LINKAGE_WEAK;
        if (is_exported || (symbol->flags & SYMBOL_KERNEL))
            entrances++;
    }
    return entrances > 1 && !summary->has_debug_info;
}
