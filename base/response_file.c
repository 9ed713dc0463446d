#include "base/response_file.h"

#include "base/files.h"

#include <errno.h>
#include <unistd.h>
#include <unistr.h>

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

Strings words_split(Arena *arena, Bytes text)
{
    Strings words = { 0 };
    char *next = arena_alloc(arena, 1, text.size + 1);
    for (size_t at = 0; at < text.size;) {
        if (is_blank(text.data[at])) {
            at++;
            continue;
        }
        vec_push(arena, &words, next);
        for (char quote = 0; at < text.size && (quote || !is_blank(text.data[at])); at++) {
            char c = text.data[at];
            if (c == '\\' && at + 1 < text.size)
                *next++ = text.data[++at];
            else if (quote && c == quote)
                quote = 0;
            else if (!quote && (c == '"' || c == '\''))
                quote = c;
            else
                *next++ = c;
        }
        *next++ = '\0';
    }
    return words;
}

const char *words_quote(Arena *arena, const Strings *words)
{
    Buffer text = { .arena = arena };
    vec_each (word, words) {
        buffer_add_char(&text, '"');
        for (const char *c = *word; *c; c++) {
            if (*c == '"' || *c == '\\')
                buffer_add_char(&text, '\\');
            buffer_add_char(&text, *c);
        }
        buffer_add_text(&text, "\"\n");
    }
    return buffer_text(&text);
}

/* With libunistring, because iconv loads its UTF-16 module at run time, which a static client
 * cannot rely on. u16_to_u8 would refuse a lone surrogate; u16_mbtouc gives U+FFFD for it. */
static Bytes utf8_from_utf16(Arena *arena, Bytes raw)
{
    enum { BYTE_ORDER_MARK = 0xFEFF, LONGEST_UTF8 = 4 };
    size_t count = raw.size / sizeof(uint16_t);
    uint16_t *units = arena_copy(arena, raw.data, raw.size);
    if (units[0] != BYTE_ORDER_MARK)
        swab(raw.data, units, (ssize_t)(count * sizeof *units));
    Buffer text = { .arena = arena };
    for (size_t at = 1; at < count;) {
        ucs4_t character;
        at += (size_t)u16_mbtouc(&character, units + at, count - at);
        uint8_t encoded[LONGEST_UTF8];
        int size = u8_uctomb(encoded, character, LONGEST_UTF8);
        buffer_add(&text, encoded, (size_t)size);
    }
    return buffer_bytes(&text);
}

Bytes text_decode(Arena *arena, Bytes raw)
{
    if (bytes_start_with(raw, "\xFE\xFF") || bytes_start_with(raw, "\xFF\xFE"))
        return utf8_from_utf16(arena, raw);
    return bytes_without_bom(raw);
}

typedef struct {
    Arena *arena;
    Strings *expanded;
    size_t bytes_left;
} Expansion;

static bool read_words(Expansion *expansion, const char *path, Strings *words, Error *err)
{
    Bytes raw;
    if (!file_read(path, expansion->arena, expansion->bytes_left, &raw)) {
        if (errno == EFBIG)
            return fail(err, ERR_INPUT, "%s: response files may hold %d MiB in all", path,
                        RESPONSE_FILE_MAX_SIZE >> 20);
        return fail_errno(err, ERR_INPUT, "cannot read response file %s", path);
    }
    /* Even an empty file costs something, so that nesting cannot multiply without bound. */
    size_t cost = raw.size + 256;
    expansion->bytes_left -= cost < expansion->bytes_left ? cost : expansion->bytes_left;
    Bytes text = text_decode(expansion->arena, raw);
    if (memchr(text.data, '\0', text.size))
        return fail(err, ERR_INPUT, "%s: a response file must be text, but this has NUL bytes",
                    path);
    *words = words_split(expansion->arena, text);
    return true;
}

static bool expand(Expansion *expansion, const Strings *args, int depth, Error *err)
{
    vec_each (arg, args) {
        const char *path = text_after(*arg, "@");
        Strings words;
        if (expansion->expanded->count >= COMMAND_MAX_ARGUMENTS)
            return fail(err, ERR_INPUT, "a command may have %d arguments", COMMAND_MAX_ARGUMENTS);
        if (!path)
            vec_push(expansion->arena, expansion->expanded, *arg);
        else if (depth == RESPONSE_FILE_MAX_DEPTH)
            return fail(err, ERR_INPUT,
                        "%s: response files may nest %d deep; does this one include itself?", path,
                        RESPONSE_FILE_MAX_DEPTH);
        else if (!read_words(expansion, path, &words, err)
                 || !expand(expansion, &words, depth + 1, err))
            return false;
    }
    return true;
}

bool response_files_expand(Arena *arena, const Strings *args, Strings *expanded, Error *err)
{
    *expanded = (Strings){ 0 };
    return expand(&(Expansion){ arena, expanded, RESPONSE_FILE_MAX_SIZE }, args, 0, err);
}
