/* An entry is one of Bazel's ActionResult messages, so that a server which checks them takes it.
 * Our record, compressed, stands in its standard output, and each compressed blob is one of its
 * output files. Nothing that is read is trusted: sizes are bounded before memory is taken, and the
 * record must name the key that was asked for. */
#include "cache/remote/entry.h"

#include "base/protobuf.h"
#include "cache/compression.h"
#include "cache/key.h"
#include "cache/remote/action_result.pb-c.h"

#define ENTRY_MAGIC "SYLR"
enum { ENTRY_VERSION = 1 };

/* With the version in the key, releases that share a server do not overwrite each other. */
Digest remote_entry_key(const Digest *action_key, const char *name_space, Arena *arena)
{
    Key key = key_start(arena, DIGEST_SHA256, "remote entry");
    key_number(&key, "version", ENTRY_VERSION);
    key_text(&key, "namespace", name_space);
    key_digest(&key, "action", action_key);
    return key_finish(&key);
}

const char *remote_entry_name(const Digest *key, Arena *arena)
{
    return text_format(arena, "ac/%s", digest_hex(key).text);
}

const char *remote_object_name(const Digest *digest, Arena *arena)
{
    return text_format(arena, "cas/%s", digest_hex(digest).text);
}

static Bytes pack_record(Bytes record, Arena *arena)
{
    size_t bound = ZSTD_compressBound(record.size);
    char *frame = arena_alloc(arena, 1, bound);
    size_t size = ZSTD_compress(frame, bound, record.data, record.size, ZSTD_CLEVEL_DEFAULT);
    Buffer out = { .arena = arena };
    buffer_add_text(&out, ENTRY_MAGIC);
    put_u32(&out, ENTRY_VERSION);
    buffer_add(&out, frame, ZSTD_isError(size) ? 0 : size);
    return buffer_bytes(&out);
}

static bool unpack_record(Bytes packed, Arena *arena, Bytes *record)
{
    Reader in = { .rest = packed };
    if (!bytes_equal(get_raw(&in, strlen(ENTRY_MAGIC)), bytes_of(ENTRY_MAGIC))
        || get_u32(&in) != ENTRY_VERSION)
        return false;
    unsigned long long size = ZSTD_getFrameContentSize(in.rest.data, in.rest.size);
    return size <= REMOTE_ENTRY_LIMIT && decompress_bytes(in.rest, size, arena, record);
}

static Bazel__OutputFile output_file(size_t number, const BlobId *object, Arena *arena)
{
    Bazel__Digest *digest = arena_new(arena, Bazel__Digest);
    *digest = (Bazel__Digest){ PROTOBUF_BASE(bazel__digest),
                               .hash = (char *)text_copy(arena, digest_hex(&object->digest).text),
                               .size_bytes = (int64_t)object->size };
    return (Bazel__OutputFile){ PROTOBUF_BASE(bazel__output_file),
                                .path = (char *)text_format(arena, "%zu.zst", number),
                                .digest = digest };
}

bool remote_entry_encode(const RemoteEntry *entry, const Digest *key, Arena *arena, Bytes *encoded)
{
    Bytes record = record_encode(&entry->record, key, arena);
    VEC(Bazel__OutputFile) files = { 0 };
    vec_each (object, &entry->objects)
        vec_push(arena, &files, output_file(files.count, object, arena));
    Bazel__ActionResult result = { PROTOBUF_BASE(bazel__action_result),
                                   PROTOBUF_MESSAGES(arena, output_files, files),
                                   .stdout_raw = protobuf_from_bytes(pack_record(record, arena)) };
    *encoded = protobuf_pack(arena, &result.base);
    return record.size <= REMOTE_ENTRY_LIMIT && encoded->size <= REMOTE_ENTRY_LIMIT;
}

static bool read_objects(const Bazel__ActionResult *result, Arena *arena, RemoteEntry *entry)
{
    for (size_t i = 0; i < result->n_output_files && i < entry->record.outputs.count; i++) {
        const Bazel__Digest *named = result->output_files[i]->digest;
        BlobId object = { .size = named ? (uint64_t)named->size_bytes : 0 };
        if (!named || !digest_from_hex(named->hash, &object.digest)
            || object.size > ZSTD_compressBound(entry->record.outputs.items[i].size))
            return false;
        vec_push(arena, &entry->objects, object);
    }
    return entry->objects.count && result->n_output_files == entry->record.outputs.count;
}

bool remote_entry_decode(Bytes encoded, const Digest *key, Arena *arena, RemoteEntry *entry)
{
    *entry = (RemoteEntry){ 0 };
    LOCAL_ARENA(temporary);
    const Bazel__ActionResult *result =
        protobuf_unpack(temporary, &bazel__action_result__descriptor, encoded);
    Bytes record;
    return result && unpack_record(protobuf_bytes(result->stdout_raw), arena, &record)
        && record_decode(record, key, arena, &entry->record) && read_objects(result, arena, entry);
}

RemoteStatus remote_entry_fetch(Remote *remote, const Digest *key, Deadline deadline, int attempts,
                                Arena *arena, RemoteEntry *entry, Error *err)
{
    LOCAL_ARENA(temporary);
    Buffer encoded = { .arena = temporary };
    RemoteStatus status = remote_get(remote, remote_entry_name(key, temporary), REMOTE_ENTRY_LIMIT,
                                     deadline, attempts, &encoded, err);
    if (status == REMOTE_OK && !remote_entry_decode(buffer_bytes(&encoded), key, arena, entry))
        return remote_failure(err, REMOTE_UNFIT, "the entry is damaged, or not ours");
    return status;
}
