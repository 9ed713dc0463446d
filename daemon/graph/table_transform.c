#include "daemon/graph/table_transform.h"

/* By title or by number. A list's one column answers to any title. */
static bool find_column(const Value *table, const char *name, size_t *column)
{
    for (*column = 0; *column < table->titles.count; ++*column)
        if (text_equal(table->titles.items[*column], name))
            return true;
    char *end;
    *column = strtoul(name, &end, 10);
    return !table->blob
        && (table->titles.count ? !*end && *column < table->titles.count : !*column);
}

static bool extract(Arena *arena, Value *table, const char *name)
{
    size_t column;
    if (!find_column(table, name, &column))
        return false;
    Row cells = { 0 };
    vec_each (row, &table->rows)
        vec_push(arena, &cells, row->items[column]);
    Value *list = value_of_list(arena, &cells);
    if (table->titles.count)
        vec_push(arena, &list->titles, table->titles.items[column]);
    *table = *list;
    return true;
}

static bool replace(Arena *arena, Value *table, const Value *source, const Strings *names)
{
    size_t to, from;
    if (names->count != 2 || !find_column(table, names->items[0], &to)
        || !find_column(source, names->items[1], &from) || table->rows.count != source->rows.count)
        return false;
    Value replaced = { .extension = table->extension, .titles = table->titles };
    for (size_t i = 0; i < table->rows.count; i++) {
        Row row = { 0 };
        for (size_t column = 0; column < table->rows.items[i].count; column++)
            vec_push(arena, &row,
                     column == to ? source->rows.items[i].items[from]
                                  : table->rows.items[i].items[column]);
        vec_push(arena, &replaced.rows, row);
    }
    *table = replaced;
    return true;
}

/* Joins the tables that one column holds. */
static bool merge(Arena *arena, Value *table, const char *name)
{
    size_t column;
    if (!find_column(table, name, &column) || !table->rows.count)
        return false;
    Value merged = { .extension = table->extension };
    vec_each (row, &table->rows) {
        const Value *part = row->items[column];
        if (part->blob || (row != table->rows.items && part->titles.count != merged.titles.count))
            return false;
        merged.titles = part->titles;
        vec_each (inner, &part->rows)
            vec_push(arena, &merged.rows, *inner);
    }
    *table = merged;
    return true;
}

static bool apply(Arena *arena, Value *table, const char *option, const Row *inputs)
{
    const char *value;
    if ((value = text_after(option, "-extract=")))
        return !strchr(value, ',') && extract(arena, table, value);
    if ((value = text_after(option, "-merge=")))
        return merge(arena, table, value);
    if ((value = text_after(option, "-replace="))) {
        Strings names = text_split(arena, value, ",");
        return inputs->count == 2 && replace(arena, table, inputs->items[1], &names);
    }
    if (!text_equal(option, "-drop_titles") || table->titles.count > 1)
        return text_equal(option, "-o");
    table->titles = (Strings){ 0 };
    return true;
}

bool table_transform(Arena *arena, const Strings *args, const Row *inputs, Value **result,
                     Error *err)
{
    if (!inputs->count)
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB, "file-table-tform with no input");
    *result = arena_copy(arena, inputs->items[0], sizeof **result);
    vec_each (arg, args)
        if (**arg == '-' && !apply(arena, *result, *arg, inputs))
            return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB, "file-table-tform %s", *arg);
    return true;
}
