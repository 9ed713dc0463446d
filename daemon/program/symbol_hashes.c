/* Where a file gives many images, a key that held the whole file would rebuild them all after an
 * edit of one kernel. A module's symbol hashes are a digest of each symbol, and one of everything
 * else. An image never reads the symbols that it does not reach, so those stay out of its key. */
#include "daemon/program/symbol_hashes.h"

#include "base/map.h"
#include "base/text.h"

#include <ctype.h>

/* A symbol's text refers to attributes (#3), metadata (!17), types (%class.anon.2) and literals
 * (@.str.4) that are defined elsewhere in the module, under numbers that shift with any edit of
 * the file. So each symbol is written out anew: those references are numbered in the order in
 * which it meets them, and their definitions follow it, treated likewise. The digest of that
 * text changes only when the symbol, or something that describes it, has changed.
 *
 * Every line of the module but its comments and its plain comdats is a symbol's, a definition
 * that counts wherever it is used, or part of the rest, which counts for every image. The module
 * id is left out, so a key that needs it adds it. */

typedef VEC(Bytes) Passages;

/* What a reference stands for. */
typedef struct {
    Bytes text;
    size_t last_user; /* the number of the last passage that met it */
    size_t number;    /* among the definitions that this passage met */
} Definition;

typedef struct {
    Arena *arena;
    Passages functions, variables, declarations;
    Buffer rest;
    Map definitions; /* by the reference */
    size_t digested; /* so many passages, this one included */
    Passages met;    /* this passage, and then the definitions that it has met */
    Buffer written;
    Bytes module_id; /* the first such attribute, which is left out; see module_ids.h */
} SymbolHasher;

static Bytes bytes_from(Bytes text, size_t start)
{
    return (Bytes){ text.data + start, text.size - start };
}

/* Up to and including the first `mark`, or else all. IR text escapes line breaks and quotes inside
 * its names and strings. */
static Bytes through(Bytes text, const char *mark)
{
    const char *found = memmem(text.data, text.size, mark, strlen(mark));
    return found ? (Bytes){ text.data, (size_t)(found - text.data) + strlen(mark) } : text;
}

static bool is_sigil(char c)
{
    return c == '%' || c == '!' || c == '#' || c == '@';
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '-' || c == '$' || c == '.' || c == '_';
}

/* A name with its sigil, a string, or a run of anything else. `text` is not empty. */
static Bytes first_token(Bytes text)
{
    bool is_name = is_sigil(text.data[0]);
    size_t end = is_name ? 1 : 0;
    if (end < text.size && text.data[end] == '"')
        return (Bytes){ text.data, end + 1 + through(bytes_from(text, end + 1), "\"").size };
    if (is_name)
        while (end < text.size && is_name_character(text.data[end]))
            end++;
    else
        while (end < text.size && !is_sigil(text.data[end]) && text.data[end] != '"')
            end++;
    return (Bytes){ text.data, end };
}

static bool is_numbered(Bytes reference)
{
    return reference.size > 1 && (reference.data[0] == '!' || reference.data[0] == '#')
        && isdigit((unsigned char)reference.data[1]);
}

/* clang numbers a file's string literals, and has each text only once. */
static bool is_literal(Bytes reference)
{
    return bytes_equal(reference, bytes_of("@.str")) || bytes_start_with(reference, "@.str.");
}

static void add_definition(SymbolHasher *hasher, Bytes line)
{
    Bytes reference = first_token(line);
    Definition *definition = arena_new(hasher->arena, Definition);
    definition->text = bytes_from(line, reference.size);
    map_set(&hasher->definitions, reference, definition);
}

static void sort_out(SymbolHasher *hasher, Bytes passage)
{
    Arena *arena = hasher->arena;
    bool is_plain_comdat =
        bytes_start_with(passage, "$") && bytes_contain(passage, " = comdat any\n");
    if (bytes_start_with(passage, ";") || bytes_start_with(passage, "\n") || is_plain_comdat)
        return;
    if (is_literal(first_token(passage)) && bytes_contain(passage, " = private "))
        add_definition(hasher, passage);
    if (bytes_start_with(passage, "define "))
        vec_push(arena, &hasher->functions, passage);
    else if (bytes_start_with(passage, "@"))
        vec_push(arena, &hasher->variables, passage);
    else if (bytes_start_with(passage, "declare "))
        vec_push(arena, &hasher->declarations, passage);
    else if (bytes_start_with(passage, "attributes "))
        add_definition(hasher, bytes_from(passage, strlen("attributes ")));
    else if (bytes_start_with(passage, "%") || (*passage.data == '!' && is_numbered(passage)))
        add_definition(hasher, passage);
    else
        buffer_add(&hasher->rest, passage.data, passage.size);
}

/* What a reference says beside its number. Other names after '%' stay whole, because they may also
 * be those of a function's values and labels. */
static Bytes without_number(Bytes reference)
{
    if (is_numbered(reference))
        return (Bytes){ reference.data, 1 };
    if (is_literal(reference))
        return bytes_of("@.str");
    bool is_quoted = reference.size > 2 && reference.data[1] == '"';
    Bytes name = bytes_from(reference, is_quoted ? 2 : 1);
    if (!bytes_start_with(name, "class.") && !bytes_start_with(name, "struct."))
        return reference;
    size_t end = is_quoted ? reference.size - 1 : reference.size, digits = end;
    while (isdigit((unsigned char)reference.data[digits - 1]))
        digits--;
    if (digits < end && reference.data[digits - 1] == '.')
        end = digits - 1;
    return (Bytes){ reference.data, end };
}

static void write_token(SymbolHasher *hasher, Bytes token)
{
    Definition *definition = is_sigil(*token.data) ? map_find(&hasher->definitions, token) : NULL;
    if (!definition) {
        buffer_add(&hasher->written, token.data, token.size);
        return;
    }
    if (definition->last_user != hasher->digested) {
        definition->last_user = hasher->digested;
        definition->number = hasher->met.count;
        vec_push(hasher->arena, &hasher->met, definition->text);
    }
    Bytes stem = without_number(token);
    buffer_add(&hasher->written, stem.data, stem.size);
    buffer_add_char(&hasher->written, '\0');
    put_u32(&hasher->written, (uint32_t)definition->number);
}

#define MODULE_ID_START "\"sycl-module-id\"=\""

static bool starts_with_module_id(SymbolHasher *hasher, Bytes text)
{
    if (!bytes_start_with(text, MODULE_ID_START))
        return false;
    size_t start = strlen(MODULE_ID_START);
    Bytes attribute = { text.data, start + through(bytes_from(text, start), "\"").size };
    if (!hasher->module_id.size)
        hasher->module_id = attribute;
    return bytes_equal(attribute, hasher->module_id);
}

static void write_passage(SymbolHasher *hasher, Bytes text)
{
    /* A position in the source, for the compiler's messages. It reaches no image. */
    static const char position[] = "!srcloc !";
    while (text.size) {
        if (bytes_start_with(text, position)) {
            text = bytes_from(text, strlen(position) - 1);
            text = bytes_from(text, first_token(text).size);
            continue;
        }
        if (starts_with_module_id(hasher, text)) {
            buffer_add_text(&hasher->written, MODULE_ID_START);
            text = bytes_from(text, hasher->module_id.size);
            continue;
        }
        Bytes token = first_token(text);
        write_token(hasher, token);
        text = bytes_from(text, token.size);
    }
}

static void put_passage(SymbolHasher *hasher, Buffer *out, DigestAlgorithm algorithm, Bytes text)
{
    hasher->digested++;
    hasher->written.size = 0;
    hasher->met.count = 0;
    vec_push(hasher->arena, &hasher->met, text);
    for (size_t i = 0; i < hasher->met.count; i++)
        write_passage(hasher, hasher->met.items[i]);
    Digest digest = digest_of(algorithm, buffer_bytes(&hasher->written));
    put_digest(out, &digest);
}

void symbol_hashes_put(Buffer *out, DigestAlgorithm algorithm, Bytes text)
{
    /* The members of a comdat come all together. */
    if (bytes_contain(text, " comdat($"))
        return;
    LOCAL_ARENA(arena);
    SymbolHasher hasher = {
        .arena = arena, .rest.arena = arena, .definitions.arena = arena, .written.arena = arena
    };
    while (text.size) {
        Bytes passage = through(text, bytes_start_with(text, "define ") ? "\n}\n" : "\n");
        sort_out(&hasher, passage);
        text = bytes_from(text, passage.size);
    }
    vec_each (passage, &hasher.functions)
        put_passage(&hasher, out, algorithm, *passage);
    vec_each (passage, &hasher.variables)
        put_passage(&hasher, out, algorithm, *passage);
    vec_each (passage, &hasher.declarations)
        put_passage(&hasher, out, algorithm, *passage);
    put_passage(&hasher, out, algorithm, buffer_bytes(&hasher.rest));
}

static int by_position(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

/* `position` must outlive the map. */
static void reach(Map *seen, Positions *reached, const uint32_t *position)
{
    Bytes name = { (const char *)position, sizeof *position };
    if (map_find(seen, name))
        return;
    map_set(seen, name, seen);
    vec_push(seen->arena, reached, *position);
}

void symbol_hashes_add_to_key(const Module *module, const Positions *positions, Key *key)
{
    LOCAL_ARENA(arena);
    Map seen = { .arena = arena };
    Positions reached = { 0 };
    vec_each (position, positions)
        reach(&seen, &reached, position);
    for (size_t i = 0; i < reached.count; i++)
        vec_each (reference, &module->summary.symbols.items[reached.items[i]].references)
            reach(&seen, &reached, reference);
    /* A linker keeps some of the module's order, so that counts too. */
    vec_sort(&reached, by_position);
    vec_each (position, &reached)
        key_digest(key, "symbol", &module->symbol_hashes.items[*position]);
    key_digest(key, "rest", &module->symbol_hashes.items[module->summary.symbols.count]);
}
