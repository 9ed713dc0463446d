#include "proto/observation.h"

#include "base/locations.h"
#include "base/protobuf.h"
#include "proto/messages.pb-c.h"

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

Bytes observation_encode(const Observation *seen, Arena *arena)
{
    VEC(PackedProgram) programs = { 0 };
    vec_each (program, &seen->programs)
        vec_push(arena, &programs,
                 (PackedProgram){
                     PROTOBUF_BASE(packed_program), .path = program->path,
                     .executable = program->executable, .is_script = program->is_script,
                     PROTOBUF_LIST(args, program->args), PROTOBUF_LIST(env, program->env) });
    PackedObservation packed = {
        PROTOBUF_BASE(packed_observation),
        PROTOBUF_MESSAGES(arena, programs, programs),
        .accesses = protobuf_from_bytes(accesses_encode(&seen->accesses, arena)),
        PROTOBUF_LIST(variables, seen->variables),
        .missed_variables = seen->missed_variables,
        .untraceable = seen->untraceable,
        .failed_write = seen->failed_write,
        .started = seen->started,
        .denied_path = seen->denied_path,
        .denied_write = seen->denied_write,
        .is_whole = true,
    };
    return protobuf_pack(arena, &packed.base);
}

bool observation_decode(Bytes encoded, Arena *arena, Observation *seen)
{
    *seen =
        (Observation){ .untraceable = "", .failed_write = "", .started = "", .denied_path = "" };
    const PackedObservation *packed =
        protobuf_unpack(arena, &packed_observation__descriptor, encoded);
    if (!packed || !packed->is_whole
        || !accesses_decode(protobuf_bytes(packed->accesses), arena, &seen->accesses))
        return false;
    for (size_t i = 0; i < packed->n_programs; i++) {
        const PackedProgram *program = packed->programs[i];
        vec_push(arena, &seen->programs,
                 (ObservedProgram){ program->path, program->executable, program->is_script,
                                    protobuf_strings(program, args),
                                    protobuf_strings(program, env) });
    }
    seen->variables = protobuf_strings(packed, variables);
    seen->missed_variables = packed->missed_variables;
    seen->untraceable = packed->untraceable;
    seen->failed_write = packed->failed_write;
    seen->started = packed->started;
    seen->denied_path = packed->denied_path;
    seen->denied_write = packed->denied_write;
    vec_each (access, &seen->accesses)
        if (access->program >= seen->programs.count)
            return false;
    return seen->programs.count;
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
