#include "cache/record.h"

enum { RECORD_VERSION = 1 };

Bytes record_encode(const Record *record, const Digest *key, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_u32(&out, RECORD_VERSION);
    put_digest(&out, key);
    put_u64(&out, record->cost_us);
    put_u32(&out, (uint32_t)record->outputs.count);
    vec_each (output, &record->outputs) {
        put_digest(&out, &output->digest);
        put_u64(&out, output->size);
    }
    put_bytes(&out, record->transcript);
    put_bytes(&out, record->metadata);
    Digest checksum = digest_of(key->algorithm, buffer_bytes(&out));
    put_digest(&out, &checksum);
    return buffer_bytes(&out);
}

bool record_decode(Bytes encoded, const Digest *key, Arena *arena, Record *record)
{
    Reader in = { .rest = encoded };
    uint32_t version = get_u32(&in);
    Digest named = get_digest(&in);
    *record = (Record){ .cost_us = get_u64(&in) };
    for (size_t count = get_count(&in, sizeof(uint64_t)); count && !in.failed; count--) {
        BlobId output = { .digest = get_digest(&in) };
        output.size = get_u64(&in);
        in.failed |= output.digest.algorithm != key->algorithm;
        vec_push(arena, &record->outputs, output);
    }
    record->transcript = get_bytes(&in);
    record->metadata = get_bytes(&in);
    Digest actual = digest_of(key->algorithm, (Bytes){ encoded.data, encoded.size - in.rest.size });
    Digest checksum = get_digest(&in);
    return !in.failed && version == RECORD_VERSION && digest_equal(&named, key)
        && digest_equal(&checksum, &actual);
}
