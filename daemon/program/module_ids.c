#include "daemon/program/module_ids.h"

#include "base/bitcode.h"
#include "base/files.h"
#include "base/magic.h"
#include "base/map.h"

/* The ids are in the module's block of attribute groups. A longer id moves all that follows by
 * whole words, which changes the module's length, and the offsets of its table of functions and
 * of each function's body. So the records of the module, of that block and of that table are
 * hashed by their values, with a number for each id, and with offsets that count from the end of
 * the attributes. Every other block is hashed as it is. Two files thus get one digest only if a
 * reader of bitcode sees the same in both, but for the ids. */

enum { MODULE_BLOCK = 8, ATTRIBUTE_GROUP_BLOCK = 10, FUNCTION_TABLE_BLOCK = 14 };
enum { TABLE_OFFSET_RECORD = 13, FUNCTION_OFFSET_RECORD = 3, STRING_WITH_VALUE = 4 };
enum { INHERITED_ABBREVIATIONS = 4 };

typedef struct {
    Bits in;
    Arena *arena;
    Hasher *hasher;
    Strings ids;
    uint64_t attributes_end; /* in words; 0 until then */
    Fields record;
} Scan;

static void add_number(Scan *scan, uint64_t number)
{
    hasher_add(scan->hasher, (Bytes){ (const char *)&number, sizeof number });
}

static void add_fields(Scan *scan, const uint64_t *fields, size_t count)
{
    add_number(scan, count);
    if (count)
        hasher_add(scan->hasher, (Bytes){ (const char *)fields, count * sizeof *fields });
}

static void add_words(Scan *scan, uint64_t count)
{
    Bytes words;
    scan->in.failed |=
        !bytes_slice(scan->in.content, scan->in.position / 8, count * WORD_SIZE, &words);
    if (scan->in.failed)
        return;
    add_number(scan, count);
    hasher_add(scan->hasher, words);
    scan->in.position += count * WORD_BITS;
}

/* Where the value of a module id starts in the record, or 0. */
static size_t find_id(const Fields *record)
{
    static const char name[] = "sycl-module-id";
    for (size_t at = 0; at + 1 + sizeof name <= record->count; at++) {
        if (record->items[at] != STRING_WITH_VALUE)
            continue;
        size_t same = 0;
        while (same < sizeof name && record->items[at + 1 + same] == (unsigned char)name[same])
            same++;
        if (same == sizeof name)
            return at + 1 + sizeof name;
    }
    return 0;
}

static size_t number_of_id(Scan *scan, const char *id)
{
    for (size_t number = 0; number < scan->ids.count; number++)
        if (text_equal(scan->ids.items[number], id))
            return number;
    vec_push(scan->arena, &scan->ids, id);
    return scan->ids.count - 1;
}

static void add_attribute_group(Scan *scan)
{
    const Fields *record = &scan->record;
    size_t start = find_id(record), end = start;
    Buffer id = { .arena = scan->arena };
    /* Where `char` is signed, LLVM widens the bytes of other alphabets with their sign. */
    for (; start && end < record->count && (char)record->items[end]; end++)
        buffer_add_char(&id, (char)record->items[end]);
    add_fields(scan, record->items, start);
    if (start)
        add_number(scan, number_of_id(scan, buffer_text(&id)));
    add_fields(scan, record->items + end, record->count - end);
}

static void make_relative(Scan *scan, size_t field)
{
    Fields *record = &scan->record;
    scan->in.failed |= field >= record->count || !scan->attributes_end
                    || record->items[field] < scan->attributes_end;
    if (!scan->in.failed)
        record->items[field] -= scan->attributes_end;
}

static void add_record(Scan *scan, uint64_t block)
{
    uint64_t kind = scan->record.items[0];
    if (block == ATTRIBUTE_GROUP_BLOCK) {
        add_attribute_group(scan);
        return;
    }
    if (block == MODULE_BLOCK && kind == TABLE_OFFSET_RECORD)
        make_relative(scan, 1);
    if (block == FUNCTION_TABLE_BLOCK && kind == FUNCTION_OFFSET_RECORD)
        make_relative(scan, 2);
    add_fields(scan, scan->record.items, scan->record.count);
}

static void add_block(Scan *scan, uint64_t outer);

static void add_contents(Scan *scan, uint64_t block, uint64_t code_width)
{
    Bits *in = &scan->in;
    VEC(Fields) abbreviations = { 0 };
    /* The block that describes the others gives this one abbreviations, which no module uses. */
    for (int i = 0; block == FUNCTION_TABLE_BLOCK && i < INHERITED_ABBREVIATIONS; i++)
        vec_push(scan->arena, &abbreviations, (Fields){ 0 });
    for (uint64_t code; (code = bits_fixed(in, code_width)) != END_BLOCK;) {
        add_number(scan, code);
        if (code == ENTER_BLOCK) {
            add_block(scan, block);
        } else if (code == DEFINE_ABBREVIATION) {
            Fields layout = bits_abbreviation(in, scan->arena);
            vec_push(scan->arena, &abbreviations, layout);
            add_fields(scan, layout.items, layout.count);
        } else if (code >= FIRST_ABBREVIATION + abbreviations.count) {
            in->failed = true;
        } else {
            bool is_plain = code == PLAIN_RECORD;
            bits_record(in, is_plain ? NULL : &abbreviations.items[code - FIRST_ABBREVIATION],
                        scan->arena, &scan->record);
            if (!in->failed)
                add_record(scan, block);
        }
    }
    add_number(scan, END_BLOCK);
    bits_align(in);
}

enum { NO_BLOCK = UINT32_MAX };

static void add_block(Scan *scan, uint64_t outer)
{
    Bits *in = &scan->in;
    uint64_t block = bits_variable(in, 8);
    uint64_t code_width = bits_variable(in, 4);
    bits_align(in);
    uint64_t words = bits_fixed(in, WORD_BITS);
    uint64_t end = in->position / WORD_BITS + words;
    add_number(scan, block);
    add_number(scan, code_width);
    bool is_module = outer == NO_BLOCK && block == MODULE_BLOCK;
    bool is_attributes = outer == MODULE_BLOCK && block == ATTRIBUTE_GROUP_BLOCK;
    bool is_table = outer == MODULE_BLOCK && block == FUNCTION_TABLE_BLOCK;
    if (is_module || is_attributes || is_table)
        add_contents(scan, block, code_width);
    else
        add_words(scan, words);
    in->failed |= in->position != end * WORD_BITS || (is_attributes && scan->attributes_end);
    if (is_attributes)
        scan->attributes_end = end;
}

bool module_ids_scan(Bytes content, DigestAlgorithm algorithm, Arena *arena, ModuleIds *found)
{
    if (!bytes_start_with(content, BARE_BITCODE_MAGIC))
        return false;
    LOCAL_ARENA(local);
    Scan scan = { .in = { .content = content, .position = WORD_BITS },
                  .arena = local,
                  .hasher = hasher_create(algorithm) };
    while (!scan.in.failed && scan.in.position < content.size * 8) {
        scan.in.failed = bits_fixed(&scan.in, OUTER_CODE_WIDTH) != ENTER_BLOCK;
        add_block(&scan, NO_BLOCK);
    }
    *found = (ModuleIds){ .rest = hasher_end(scan.hasher) };
    vec_each (id, &scan.ids)
        vec_push(arena, &found->ids, text_copy(arena, *id));
    return !scan.in.failed && found->ids.count;
}

static ModuleIds scan(Session *session, const Blob *blob, Bytes content)
{
    ModuleIds found;
    if (module_ids_scan(content, session->algorithm, session->arena, &found))
        return found;
    return (ModuleIds){ .rest = blob->id.digest };
}

static ModuleIds recall_or_scan(Session *session, Blob *blob)
{
    if (blob->memory.data)
        return scan(session, blob, blob->memory);
    LOCAL_ARENA(arena);
    Key fields = key_start(arena, session->algorithm, "module ids");
    key_own_code(&fields);
    key_digest(&fields, "module", &blob->id.digest);
    Digest key = key_finish(&fields);
    Record record;
    if (store_get(session->services->store, &key, session->arena, &record)) {
        Reader in = { .rest = record.metadata };
        ModuleIds known = { .rest = get_digest(&in) };
        known.ids = get_strings(&in, session->arena);
        return known;
    }
    /* Whoever needs the bytes next meets the same failure, and reports it. */
    AUTO_UNMAP Bytes content = { 0 };
    Error ignored;
    if (!blob_map(session, blob, &content, &ignored))
        return (ModuleIds){ .rest = blob->id.digest };
    ModuleIds found = scan(session, blob, content);
    Buffer metadata = { .arena = arena };
    put_digest(&metadata, &found.rest);
    put_strings(&metadata, &found.ids);
    store_put(session->services->store, &key, &(Record){ .metadata = buffer_bytes(&metadata) },
              &(Strings){ 0 });
    return found;
}

const ModuleIds *module_ids_of(Session *session, Blob *blob)
{
    if (!blob->module_ids) {
        ModuleIds found = recall_or_scan(session, blob);
        blob->module_ids = arena_copy(session->arena, &found, sizeof found);
    }
    return blob->module_ids;
}

void module_ids_add_order_to_key(const ModuleIdsList *modules, Key *key)
{
    LOCAL_ARENA(arena);
    Strings sorted = { 0 };
    vec_each (module, modules)
        strings_append(arena, &sorted, &(*module)->ids);
    strings_sort(&sorted);
    Map places = { .arena = arena };
    for (size_t i = 0; i < sorted.count; i++) {
        const char **id = &sorted.items[i];
        if (map_get(&places, *id))
            continue;
        map_put(&places, *id, (void *)id);
        /* The tool sorts each id with more text after it, which matters if it begins another. */
        if (i > 0 && text_starts_with(*id, id[-1]))
            key_strings(key, "ids", &sorted);
    }
    vec_each (module, modules)
        vec_each (id, &(*module)->ids)
            key_number(key, "place",
                       (uint64_t)((const char **)map_get(&places, *id) - sorted.items));
}
