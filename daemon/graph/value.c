#include "daemon/graph/value.h"

#include "base/files.h"
#include "base/map.h"
#include "base/response_file.h"
#include "daemon/program/kernel_names.h"

Value *value_of_blob(Arena *arena, Blob *blob, const char *extension)
{
    Value *value = arena_new(arena, Value);
    *value = (Value){ .extension = extension, .blob = blob, .is_ir = blob->id.size == 0 };
    return value;
}

Value *value_of_list(Arena *arena, const Row *items)
{
    Value *list = arena_new(arena, Value);
    list->extension = ".txt";
    vec_each (item, items) {
        Row row = { 0 };
        vec_push(arena, &row, *item);
        vec_push(arena, &list->rows, row);
    }
    return list;
}

const char *value_label_for(Arena *arena, const Strings *kernels)
{
    const char *first = demangle(arena, kernels->items[0]);
    if (kernels->count == 1)
        return text_format(arena, "kernel '%s'", first);
    return text_format(arena, "kernel '%s' and %zu more", first, kernels->count - 1);
}

static bool label_by_symbols(Session *session, const Row *row, Error *err)
{
    Bytes text;
    if (!blob_read(session, row->items[row->count - 1]->blob, session->arena, &text, err))
        return false;
    Strings kernels = text_split(session->arena, text.data, "\n");
    if (kernels.count)
        row->items[0]->label = value_label_for(session->arena, &kernels);
    return true;
}

bool value_parse_table(Session *session, Blob *table, const NamedBlobs *files, Value **value,
                       Error *err)
{
    Arena *arena = session->arena;
    Bytes text;
    if (!blob_read(session, table, arena, &text, err))
        return false;
    Map by_name = { .arena = arena };
    vec_each (file, files)
        map_put(&by_name, file->name, file->blob);
    *value = value_of_list(arena, &(Row){ 0 });
    Strings lines = text_split(arena, text.data, "\n");
    vec_each (line, &lines) {
        Strings cells = text_split(arena, *line, "[|]");
        if (line == lines.items && **line == '[') {
            (*value)->titles = cells;
            (*value)->extension = ".table";
            continue;
        }
        Row row = { 0 };
        vec_each (cell, &cells) {
            Blob *blob = map_get(&by_name, path_base(*cell));
            if (!blob)
                return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                                    "a table names %s, which was not written", *cell);
            vec_push(arena, &row, value_of_blob(arena, blob, path_extension(*cell)));
        }
        if (row.count != ((*value)->titles.count ? (*value)->titles.count : 1))
            return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB, "a table has an uneven row");
        if (row.count > 1 && text_equal(row.items[row.count - 1]->extension, ".sym")
            && !label_by_symbols(session, &row, err))
            return false;
        vec_push(arena, &(*value)->rows, row);
    }
    return true;
}

void value_files(Session *session, const Value *value, const char *prefix, const char *name,
                 NamedBlobs *files)
{
    Arena *arena = session->arena;
    if (value->blob) {
        vec_push(arena, files, (NamedBlob){ .name = name, .blob = value->blob });
        return;
    }
    Buffer text = { .arena = arena };
    if (value->titles.count)
        buffer_printf(&text, "[%s]\n", strings_join(arena, &value->titles, "|"));
    /* Our own names are plain, but a directory's may hold anything. Of the ways to quote it, double
     * quotes are the one that GNU ld, gold, lld and LLVM's tools all read alike. */
    bool is_response_file = *prefix && !value->titles.count;
    size_t number = 0;
    vec_each (row, &value->rows) {
        Strings cells = { 0 };
        vec_each (cell, row) {
            const char *cell_name =
                text_format(arena, "%s_%zu%s", name, number++, (*cell)->extension);
            value_files(session, *cell, prefix, cell_name, files);
            vec_push(arena, &cells, text_format(arena, "%s%s", prefix, cell_name));
        }
        if (is_response_file)
            buffer_add_text(&text, words_quote(arena, &cells));
        else
            buffer_printf(&text, "%s\n", strings_join(arena, &cells, "|"));
    }
    vec_push(arena, files,
             (NamedBlob){ name, blob_from_bytes(session, buffer_bytes(&text)), .is_table = true });
}

void put_value(Buffer *out, Blobs *blobs, const Value *value)
{
    put_text(out, value->extension);
    put_u32(out, value->blob != NULL);
    if (value->blob) {
        vec_push(out->arena, blobs, value->blob);
        return;
    }
    put_strings(out, &value->titles);
    put_u32(out, (uint32_t)value->rows.count);
    vec_each (row, &value->rows) {
        put_u32(out, (uint32_t)row->count);
        vec_each (cell, row)
            put_value(out, blobs, *cell);
    }
}

static Value *get_nested_value(Reader *in, Blobs *blobs, Arena *arena, int depth)
{
    enum { DEPTH_LIMIT = 8 };
    Value *value = arena_new(arena, Value);
    value->extension = get_text(in);
    bool is_blob = get_u32(in);
    in->failed |=
        (is_blob && !blobs->count) || depth > DEPTH_LIMIT || strchr(value->extension, '/');
    if (in->failed)
        return value;
    if (is_blob) {
        value->blob = *blobs->items++;
        blobs->count--;
        return value;
    }
    value->titles = get_strings(in, arena);
    for (size_t rows = get_count(in, sizeof(uint32_t)); rows; rows--) {
        Row row = { 0 };
        for (size_t cells = get_count(in, ENCODED_TEXT_MIN); cells; cells--)
            vec_push(arena, &row, get_nested_value(in, blobs, arena, depth + 1));
        vec_push(arena, &value->rows, row);
    }
    return value;
}

Value *get_value(Reader *in, Blobs *blobs, Arena *arena)
{
    return get_nested_value(in, blobs, arena, 0);
}
