/* The messages of protobuf-c, in arenas. Nothing is copied until a message is packed or unpacked.
 * An absent string may be NULL before packing, and is "" after unpacking. */
#pragma once

#include "base/text.h"

#include <protobuf-c/protobuf-c.h>

/* For a message's initializer, as in `{ PROTOBUF_BASE(string_list), PROTOBUF_LIST(items, paths) }`.
 * The second fills a repeated field from a VEC. */
#define PROTOBUF_BASE(name) .base = PROTOBUF_C_MESSAGE_INIT(&name##__descriptor)
#define PROTOBUF_LIST(field, vec) .n_##field = (vec).count, .field = (vec).items
/* The same for a VEC of messages, where protobuf-c wants a pointer to each. */
#define PROTOBUF_MESSAGES(arena, field, vec)                                                       \
    .n_##field = (vec).count,                                                                      \
    .field = protobuf_pointers((arena), (vec).items, (vec).count, sizeof *(vec).items)
void *protobuf_pointers(Arena *arena, void *items, size_t count, size_t size);

/* A repeated string field as Strings, which share its items. */
#define protobuf_strings(message, field)                                                           \
    ((Strings){ .items = (message)->field, .count = (message)->n_##field })
#define protobuf_set_strings(message, field, list)                                                 \
    ((message)->field = (list).items, (message)->n_##field = (list).count)
#define protobuf_add_string(arena, message, field, text)                                           \
    do {                                                                                           \
        Strings longer_ = protobuf_strings(message, field);                                        \
        vec_push((arena), &longer_, (text));                                                       \
        protobuf_set_strings(message, field, longer_);                                             \
    } while (0)

ProtobufCBinaryData protobuf_from_bytes(Bytes bytes);
Bytes protobuf_bytes(ProtobufCBinaryData field);

Bytes protobuf_pack(Arena *arena, const ProtobufCMessage *message);
/* NULL if it is malformed, or would take far more memory than its size. A message that was cut off
 * between two fields is not malformed. */
void *protobuf_unpack(Arena *arena, const ProtobufCMessageDescriptor *type, Bytes packed);
