#include "proto/messages.h"

Message message_of(Arena *arena, MessageType type, const ProtobufCMessage *payload)
{
    return (Message){ .type = type, .payload = protobuf_pack(arena, payload) };
}

Message message_of_strings(Arena *arena, MessageType type, const Strings *strings)
{
    StringList list = { PROTOBUF_BASE(string_list), PROTOBUF_LIST(items, *strings) };
    return message_of(arena, type, &list.base);
}

void *message_unpack(const Frame *frame, Arena *arena, const ProtobufCMessageDescriptor *type,
                     Error *err)
{
    void *payload = protobuf_unpack(arena, type, frame_reader(frame).rest);
    if (!payload)
        error_set(err, ERR_SYSTEM, "a malformed %s has arrived", type->name);
    return payload;
}
