#include "cache/key.h"

#include "base/files.h"
#include "base/locations.h"

#include <endian.h>
#include <pthread.h>

Key key_start(Arena *arena, DigestAlgorithm algorithm, const char *kind)
{
    Key key = { algorithm, { .arena = arena } };
    key_text(&key, "kind", kind);
    return key;
}

void key_own_code(Key *key)
{
    key_text(key, "syclink", syclink_build_id);
}

static Digest host_cpu;

static void identify_host_cpu(void)
{
    static const char *const fields[] = { "vendor_id*", "cpu family*", "model*", "flags*", NULL };
    LOCAL_ARENA(arena);
    Bytes text = bytes_of("");
    file_read("/proc/cpuinfo", arena, 16 << 20, &text);
    Strings lines = text_split(arena, text.data, "\n"), metadata = { 0 };
    vec_each (line, &lines)
        if (text_matches_any(*line, fields))
            strings_add_once(arena, &metadata, *line);
    host_cpu = digest_of(DIGEST_SHA256, bytes_of(strings_join(arena, &metadata, "\n")));
}

void key_host_cpu(Key *key)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify_host_cpu);
    key_digest(key, "host cpu", &host_cpu);
}

void key_bytes(Key *key, const char *name, Bytes value)
{
    put_text(&key->fields, name);
    put_bytes(&key->fields, value);
}

void key_text(Key *key, const char *name, const char *value)
{
    key_bytes(key, name, bytes_of(value));
}

void key_number(Key *key, const char *name, uint64_t value)
{
    uint64_t little = htole64(value);
    key_bytes(key, name, (Bytes){ (const char *)&little, sizeof little });
}

void key_digest(Key *key, const char *name, const Digest *value)
{
    key_bytes(key, name, digest_bytes(value));
}

void key_strings(Key *key, const char *name, const Strings *values)
{
    key_number(key, name, values->count);
    vec_each (value, values)
        key_text(key, "", *value);
}

Digest key_finish(const Key *key)
{
    return digest_of(key->algorithm, buffer_bytes(&key->fields));
}
