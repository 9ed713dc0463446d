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

bool reads_decode(Bytes encoded, Arena *arena, Reads *reads)
{
    Reader in = { .rest = encoded };
    while (in.rest.size && !in.failed) {
        ReadKind kind = (ReadKind)get_index(&in, READ_KIND_COUNT);
        const char *root = get_text(&in);
        Strings names = get_strings(&in, arena);
        vec_each (name, &names)
            vec_push(arena, reads, (Read){ kind, root, *name });
    }
    return !in.failed;
}

void put_conditions(Buffer *out, const Conditions *conditions)
{
    put_bytes(out, conditions->reads);
    if (conditions->reads.size)
        put_digest(out, &conditions->state);
}

Conditions get_conditions(Reader *in)
{
    Conditions conditions = { .reads = get_bytes(in) };
    if (conditions.reads.size)
        conditions.state = get_digest(in);
    return conditions;
}
