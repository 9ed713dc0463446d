#include "daemon/compile/last_compile.h"

static Digest key_for(Session *session, const char *name)
{
    Key key = key_start(session->arena, session->algorithm, "last compile");
    key_own_code(&key);
    key_text(&key, "name", name);
    return key_finish(&key);
}

const char *last_compile_note_words(LastCompile *last, const char *source)
{
    static const char *const words[] = { "asm", "__DATE__", "__TIME__", "__TIMESTAMP__",
                                         "GCC dependency" };
    uint32_t before = last->risky_words;
    const char *new_word = NULL;
    last->risky_words = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!strstr(source, words[i]))
            continue;
        last->risky_words |= 1U << i;
        if (!(before & 1U << i))
            new_word = words[i];
    }
    return new_word;
}

LastCompile last_compile_recall(Session *session, const Compile *compile, const char *name,
                                const Digest *commands)
{
    Arena *arena = session->arena;
    Digest key = key_for(session, name);
    Record record;
    LastCompile last = { 0 };
    if (!store_get(session->services->store, &key, arena, &record))
        return last;
    Reader in = { .rest = record.metadata };
    Digest commands_then = get_digest(&in);
    last.lessons = get_u32(&in);
    if (!digest_equal(&commands_then, commands))
        last.lessons = 0;
    last.started_ns = (int64_t)get_u64(&in);
    last.peak_memory = get_u64(&in);
    last.risky_words = get_u32(&in);
    last.read_clock = get_u32(&in);
    last.used_prefix = get_u32(&in);
    if (!in.rest.size)
        return last;
    const char *prefix = get_text(&in);
    last.files.header = text_replace(arena, get_text(&in), prefix, compile->unique_prefix);
    last.files.footer = text_replace(arena, get_text(&in), prefix, compile->unique_prefix);
    return last;
}

void last_compile_remember(Session *session, const Compile *compile, const char *name,
                           const Digest *commands, const LastCompile *last)
{
    Buffer metadata = { .arena = session->arena };
    put_digest(&metadata, commands);
    put_u32(&metadata, last->lessons);
    put_u64(&metadata, (uint64_t)last->started_ns);
    put_u64(&metadata, last->peak_memory);
    put_u32(&metadata, last->risky_words);
    put_u32(&metadata, last->read_clock);
    put_u32(&metadata, last->used_prefix);
    if (last->files.header) {
        put_text(&metadata, compile->unique_prefix);
        put_text(&metadata, last->files.header);
        put_text(&metadata, last->files.footer);
    }
    Digest key = key_for(session, name);
    store_put(session->services->store, &key, &(Record){ .metadata = buffer_bytes(&metadata) },
              &(Strings){ 0 });
}
