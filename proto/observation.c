#include "proto/observation.h"

#include "base/locations.h"

#include <inttypes.h>

Bytes accesses_encode(const FileAccesses *accesses, Arena *arena)
{
    PackedAccess *items = arena_array(arena, PackedAccess, accesses->count);
    vec_each (access, accesses) {
        PathMetadata *found = &access->metadata;
        items[access - accesses->items] = (PackedAccess){
            PROTOBUF_BASE(packed_access),
            .look = access->look,
            .path = access->path,
            .program = access->program,
            .mode = found->mode,
            .stamp = { found->mode ? sizeof found->stamp : 0, (uint8_t *)&found->stamp },
            .text = found->text,
            .mount_namespace = found->mount_namespace,
        };
    }
    PackedAccesses list = { PROTOBUF_BASE(packed_accesses), .n_items = accesses->count,
                            .items =
                                protobuf_pointers(arena, items, accesses->count, sizeof *items) };
    return protobuf_pack(arena, &list.base);
}

bool accesses_decode(Bytes encoded, Arena *arena, FileAccesses *accesses)
{
    const PackedAccesses *list = protobuf_unpack(arena, &packed_accesses__descriptor, encoded);
    if (!list)
        return false;
    *accesses = (FileAccesses){ .items = arena_array(arena, FileAccess, list->n_items + 1) };
    for (size_t i = 0; i < list->n_items; i++) {
        const PackedAccess *item = list->items[i];
        PathMetadata found = { item->mode, { 0 }, item->text, item->mount_namespace };
        if (item->look >= LOOK_COUNT || (item->mode && item->stamp.len != sizeof found.stamp))
            return false;
        if (item->mode)
            memcpy(&found.stamp, item->stamp.data, sizeof found.stamp);
        accesses->items[accesses->count++] =
            (FileAccess){ (Look)item->look, item->path, item->program, found };
    }
    return true;
}

bool observation_decode(Bytes encoded, Arena *arena, Observation *seen)
{
    const Observation *report = protobuf_unpack(arena, &observation__descriptor, encoded);
    bool is_whole = report && report->is_whole, is_observed = is_whole && report->n_programs;
    *seen = is_observed ? *report : (Observation)OBSERVATION__INIT;
    if (!is_observed)
        seen->refusal =
            is_whole && *report->refusal ? report->refusal : "the observer gave no report";
    return is_observed;
}

bool observation_accesses(const Observation *seen, Arena *arena, FileAccesses *accesses, Error *err)
{
    bool ok = accesses_decode(protobuf_bytes(seen->accesses), arena, accesses);
    for (size_t i = 0; ok && i < accesses->count; i++)
        ok = accesses->items[i].program < seen->n_programs;
    return ok || fail(err, ERR_SYSTEM, "the observer's list of files is malformed");
}

Strings observed_command(Arena *arena, const Strings *command, const WriteSandbox *sandbox,
                         ObserveMode mode)
{
    Strings words = strings_of(arena, installed_path(arena, "libexec/syclink/syclink-observe"));
    vec_each (prefix, &sandbox->writable)
        vec_push(arena, &words, text_format(arena, "--writable=%s", *prefix));
    if (sandbox->users_directory)
        vec_push(arena, &words,
                 text_format(arena, "--users-directory=%s", sandbox->users_directory));
    if (sandbox->is_single_program)
        vec_push(arena, &words, "--single-program");
    vec_push(arena, &words, text_format(arena, "--mode=%d", mode));
    vec_push(arena, &words, "--");
    strings_append(arena, &words, command);
    return words;
}

Strings parked_command(Arena *arena, const Strings *command, const char *directory,
                       const ParkOrder *order)
{
    WriteSandbox sandbox = { .writable = strings_of(arena, text_format(arena, "%s/", directory)),
                             .is_single_program = true };
    Strings observed = observed_command(arena, command, &sandbox, OBSERVE_OR_SKIP),
            rest = strings_tail(&observed, 1);
    Strings words =
        strings_of(arena, observed.items[0], text_format(arena, "--park=%s", order->source),
                   text_format(arena, "--edited-since=%" PRId64, order->edited_since_ns));
    if (order->may_pad)
        vec_push(arena, &words, "--pad");
    strings_append(arena, &words, &rest);
    return words;
}
