/* A new line in the source changes the header, but only in line numbers that stand under
 * `#ifndef NDEBUG`. An optimised build passes over those. We do not rely on knowing that it does:
 * each such line becomes an `#error` of the same length, so a pass that reads one fails, and a pass
 * that succeeds has seen every other byte in its true place. */
#include "daemon/compile/guess.h"

static Digest key_for(Session *session, const Compile *compile)
{
    Key key = key_start(session->arena, session->algorithm, "last compile");
    key_own_code(&key);
    key_text(&key, "object", session_tidy_path(session, compile->object));
    return key_finish(&key);
}

LastCompile last_compile_recall(Session *session, const Compile *compile)
{
    Arena *arena = session->arena;
    Digest key = key_for(session, compile);
    Record record;
    if (!store_get(session->services->store, &key, arena, &record))
        return (LastCompile){ .refused_args = "" };
    Reader in = { .rest = record.metadata };
    LastCompile last = { .peak_memory = get_u64(&in) };
    last.refused_args = get_text(&in);
    if (!in.rest.size)
        return last;
    const char *prefix = get_text(&in);
    last.files.header = text_replace(arena, get_text(&in), prefix, compile->unique_prefix);
    last.files.footer = text_replace(arena, get_text(&in), prefix, compile->unique_prefix);
    return last;
}

void last_compile_remember(Session *session, const Compile *compile, const LastCompile *last)
{
    Buffer metadata = { .arena = session->arena };
    put_u64(&metadata, last->peak_memory);
    put_text(&metadata, last->refused_args);
    if (last->files.header) {
        put_text(&metadata, compile->unique_prefix);
        put_text(&metadata, last->files.header);
        put_text(&metadata, last->files.footer);
    }
    Digest key = key_for(session, compile);
    store_put(session->services->store, &key, &(Record){ .metadata = buffer_bytes(&metadata) },
              &(Strings){ 0 });
}

/* The driver writes each -D and -U as two words. */
static bool defines_ndebug(const Job *pass)
{
    static const char *const definitions[] = { "NDEBUG", "NDEBUG=*", NULL };
    bool is_defined = false;
    for (size_t i = 1; i < pass->args.count; i++)
        if (text_matches_any(pass->args.items[i], definitions))
            is_defined = text_equal(pass->args.items[i - 1], "-D");
    return is_defined;
}

static const char *without_line_numbers(Arena *arena, const char *header)
{
    static const char condition[] = "\n#ifndef NDEBUG\n", statement[] = "    return ";
    static const char trap[] = "#error";
    char *copy = (char *)text_copy(arena, header);
    for (char *line = strstr(copy, condition); line; line = strstr(line, condition)) {
        line += strlen(condition);
        const char *number = text_after(line, statement);
        if (!number)
            continue;
        const char *end = number + strspn(number, "0123456789");
        if (!text_starts_with(end, ";\n"))
            continue;
        memset(line, ' ', (size_t)(end + 1 - line));
        memcpy(line, trap, sizeof trap - 1);
    }
    return copy;
}

Integration integration_as_seen(Arena *arena, const Compile *compile, Integration files)
{
    const Job *host = compile->host_pass;
    if (defines_ndebug(host) && !strings_contain(&host->args, "-gembed-source"))
        files.header = without_line_numbers(arena, files.header);
    return files;
}

bool integration_equal(Integration a, Integration b)
{
    return text_equal(a.header, b.header) && text_equal(a.footer, b.footer);
}
