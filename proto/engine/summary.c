#include "proto/engine/summary.h"

static const struct {
    const char *name;
    bool needs_whole_program, is_sanitizer;
} constructs[CONSTRUCT_COUNT] = {
    [CONSTRUCT_NONE] = { .name = "" },
    [CONSTRUCT_ESIMD] = { .name = "ESIMD" },
    [CONSTRUCT_INVOKE_SIMD] = { .name = "invoke_simd", .needs_whole_program = true },
    [CONSTRUCT_ADDRESS_SANITIZER] = { .name = "the address sanitizer", .is_sanitizer = true },
    [CONSTRUCT_MEMORY_SANITIZER] = { .name = "the memory sanitizer", .is_sanitizer = true },
    [CONSTRUCT_THREAD_SANITIZER] = { .name = "the thread sanitizer", .is_sanitizer = true },
    [CONSTRUCT_VIRTUAL_FUNCTIONS] = { .name = "virtual functions", .needs_whole_program = true },
    [CONSTRUCT_JOINT_MATRIX] = { .name = "joint_matrix" },
    [CONSTRUCT_PRIVATE_ALLOCA] = { .name = "private_alloca" },
    [CONSTRUCT_PIPES] = { .name = "pipes" },
    [CONSTRUCT_BINDLESS_IMAGES] = { .name = "bindless images" },
    [CONSTRUCT_FP_ACCURACY] = { .name = "-ffp-accuracy" },
    [CONSTRUCT_UNKNOWN] = { .name = "an unknown SYCL construct" },
    [CONSTRUCT_UNKNOWN_MARK] = { .name = "an unknown mark" },
};

const char *construct_name(Construct construct)
{
    return constructs[construct].name;
}

bool construct_needs_whole_program(Construct construct)
{
    return constructs[construct].needs_whole_program;
}

bool construct_is_sanitizer(Construct construct)
{
    return constructs[construct].is_sanitizer;
}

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
        put_u32(&out, symbol->size);
        put_u32(&out, symbol->unrolled_size);
        put_u32(&out, symbol->type_size);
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
        symbol->size = get_u32(&in);
        symbol->unrolled_size = get_u32(&in);
        symbol->type_size = get_u32(&in);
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
