#include "base/protobuf.h"

void *protobuf_pointers(Arena *arena, void *items, size_t count, size_t size)
{
    void **pointers = arena_array(arena, void *, count);
    for (size_t i = 0; i < count; i++)
        pointers[i] = (char *)items + i * size;
    return pointers;
}

ProtobufCBinaryData protobuf_from_bytes(Bytes bytes)
{
    return (ProtobufCBinaryData){ bytes.size, (uint8_t *)bytes.data };
}

Bytes protobuf_bytes(ProtobufCBinaryData field)
{
    return (Bytes){ field.len ? (const char *)field.data : "", field.len };
}

Bytes protobuf_pack(Arena *arena, const ProtobufCMessage *message)
{
    uint8_t *data = arena_alloc(arena, 1, protobuf_c_message_get_packed_size(message) + 1);
    return (Bytes){ (const char *)data, protobuf_c_message_pack(message, data) };
}

typedef struct {
    Arena *arena;
    size_t left;
} Allowance;

/* Zeros follow each block, so a list ends in NULL and bytes end in a NUL, as VEC and Buffer do. */
static void *allocate(void *context, size_t size)
{
    Allowance *allowance = context;
    size += sizeof(void *);
    if (size > allowance->left)
        return NULL;
    allowance->left -= size;
    return arena_alloc(allowance->arena, 1, size);
}

static void leave_to_arena(void *context, void *block)
{
    (void)context, (void)block;
}

void *protobuf_unpack(Arena *arena, const ProtobufCMessageDescriptor *type, Bytes packed)
{
    /* An empty item takes two bytes when packed, and about fifty when unpacked. */
    Allowance allowance = { arena, 4 * packed.size + (128 << 20) };
    ProtobufCAllocator allocator = { allocate, leave_to_arena, &allowance };
    return protobuf_c_message_unpack(type, &allocator, packed.size, (const uint8_t *)packed.data);
}
