#include "daemon/request/reads.h"

static int compare_reads(const void *left, const void *right)
{
    const Read *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    int order = strcmp(a->root, b->root);
    return order ? order : strcmp(a->name, b->name);
}

/* Runs of one kind and root: those two, a count, and the names. */
Bytes reads_encode(Reads *reads, Arena *arena)
{
    vec_sort(reads, compare_reads);
    Buffer out = { .arena = arena };
    for (size_t at = 0; at < reads->count;) {
        const Read *first = &reads->items[at];
        Strings names = { 0 };
        for (; at < reads->count; at++) {
            const Read *read = &reads->items[at];
            if (read->kind != first->kind || !text_equal(read->root, first->root))
                break;
            if (read == first || !text_equal(read->name, read[-1].name))
                vec_push(arena, &names, read->name);
        }
        put_u32(&out, first->kind);
        put_text(&out, first->root);
        put_strings(&out, &names);
    }
    return buffer_bytes(&out);
}

static bool is_read_kind(uint32_t number)
{
    switch (number) {
    case READ_PRESENCE:
    case READ_SIZE:
    case READ_LINK:
    case READ_NAMES:
    case READ_CONTENT:
    case READ_PROGRAM:
    case READ_LIBRARY:
    case READ_VARIABLE:
    case READ_VARIABLE_FAMILY:
    case READ_ALIASES:
        return true;
    default:
        return false;
    }
}

bool reads_decode(Bytes encoded, Arena *arena, Reads *reads)
{
    Reader in = { .rest = encoded };
    while (in.rest.size && !in.failed) {
        uint32_t kind = get_u32(&in);
        if (!is_read_kind(kind))
            return false;
        const char *root = get_text(&in);
        Strings names = get_strings(&in, arena);
        vec_each (name, &names)
            vec_push(arena, reads, (Read){ (ReadKind)kind, root, *name });
    }
    return !in.failed;
}

void put_discovered_inputs(Buffer *out, const DiscoveredInputs *discovered)
{
    put_bytes(out, discovered->reads);
    if (discovered->reads.size)
        put_digest(out, &discovered->state);
}

DiscoveredInputs get_discovered_inputs(Reader *in)
{
    DiscoveredInputs discovered = { .reads = get_bytes(in) };
    if (discovered.reads.size)
        discovered.state = get_digest(in);
    return discovered;
}
