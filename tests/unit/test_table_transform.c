#include "cache/counters.h"
#include "daemon/graph/table_transform.h"
#include "tests/unit/seeds.h"

/* A cell is told by its label. Its blob only marks it as no table. */
static Value *cell(Arena *arena, const char *label)
{
    Value *value = value_of_blob(arena, arena_new(arena, Blob), ".bc");
    value->label = label;
    return value;
}

/* From the tool's own format, with spaces for line breaks: "[Code|Symbols] a|b c|d". */
static Value *table_of(Arena *arena, const char *text)
{
    Value *table = value_of_list(arena, &(Row){ 0 });
    Strings lines = text_split(arena, text, " ");
    vec_each (line, &lines) {
        Strings labels = text_split(arena, *line, "[|]");
        if (**line == '[') {
            table->titles = labels;
            table->extension = ".table";
            continue;
        }
        Row row = { 0 };
        vec_each (label, &labels)
            vec_push(arena, &row, cell(arena, *label));
        vec_push(arena, &table->rows, row);
    }
    return table;
}

static const char *text_of(Arena *arena, const Value *table)
{
    Strings lines = { 0 };
    if (table->titles.count)
        vec_push(arena, &lines,
                 text_format(arena, "[%s]", strings_join(arena, &table->titles, "|")));
    vec_each (row, &table->rows) {
        Strings labels = { 0 };
        vec_each (value, row)
            vec_push(arena, &labels, (*value)->label);
        vec_push(arena, &lines, strings_join(arena, &labels, "|"));
    }
    return strings_join(arena, &lines, " ");
}

/* Either input may be NULL. The result is NULL when the job is passed through. */
static Value *transform(Arena *arena, const char *command, Value *first, Value *second, Error *err)
{
    Strings args = text_split(arena, command, " ");
    Row inputs = { 0 };
    if (first)
        vec_push(arena, &inputs, first);
    if (second)
        vec_push(arena, &inputs, second);
    Value *result;
    if (table_transform(arena, &args, &inputs, &result, err))
        return result;
    assert_int_equal(err->kind, ERR_PASSTHROUGH);
    assert_int_equal(err->passthrough_reason, COUNTER_PASSTHROUGH_UNKNOWN_JOB);
    return NULL;
}

/* The result's text, or the reason to pass it through. */
static const char *outcome(Arena *arena, const char *command, Value *first, Value *second)
{
    Error err;
    const Value *result = transform(arena, command, first, second, &err);
    return result ? text_of(arena, result) : text_copy(arena, err.message);
}

static Value *two_images(Arena *arena)
{
    return table_of(arena, "[Code|Properties|Symbols] a.bc|a.prop|a.sym b.bc|b.prop|b.sym");
}

/* A table whose column "Code" holds two others. */
static Value *nested(Arena *arena, const char *first, const char *second)
{
    Value *table = table_of(arena, "[Other|Code] x|x y|y");
    table->rows.items[0].items[1] = table_of(arena, first);
    table->rows.items[1].items[1] = table_of(arena, second);
    return table;
}

#define assert_passed_through(arena, option, first, second)                                        \
    assert_string_equal(outcome((arena), option, (first), (second)), "file-table-tform " option)

static void a_column_is_extracted_by_title_or_number(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Value *table = two_images(arena);
    assert_string_equal(outcome(arena, "-extract=Symbols", table, NULL), "[Symbols] a.sym b.sym");
    assert_string_equal(outcome(arena, "-extract=1", table, NULL), "[Properties] a.prop b.prop");
    assert_string_equal(outcome(arena, "-extract=Code -drop_titles -o out in", table, NULL),
                        "a.bc b.bc");
}

static void a_title_comes_before_a_number(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    assert_string_equal(outcome(arena, "-extract=0", table_of(arena, "[1|0] a|b"), NULL), "[0] b");
}

static void a_lists_one_column_answers_to_any_title(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Value *list = table_of(arena, "a b");
    assert_string_equal(outcome(arena, "-extract=Code", list, NULL), "a b");
    assert_string_equal(outcome(arena, "-extract=0", list, NULL), "a b");
    assert_passed_through(arena, "-extract=1", list, NULL);
}

static void a_missing_column_passes_through(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Value *table = two_images(arena), *list = table_of(arena, "a b");
    assert_passed_through(arena, "-extract=Data", table, NULL);
    assert_passed_through(arena, "-extract=3", table, NULL);
    assert_passed_through(arena, "-extract=-1", table, NULL);
    assert_passed_through(arena, "-extract=1st", table, NULL);
    assert_passed_through(arena, "-extract=0", cell(arena, "bytes"), NULL);
    assert_passed_through(arena, "-replace=Data,Code", table, list);
    assert_passed_through(arena, "-replace=Code,Data", table, table);
    assert_passed_through(arena, "-merge=Data", nested(arena, "a", "b"), NULL);
}

static void a_column_is_replaced_from_a_list_or_a_table(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Value *table = two_images(arena);
    assert_string_equal(outcome(arena, "-replace=Code,Code", table, table_of(arena, "a.spv b.spv")),
                        "[Code|Properties|Symbols] a.spv|a.prop|a.sym b.spv|b.prop|b.sym");
    assert_string_equal(
        outcome(arena, "-replace=Symbols,Y", table, table_of(arena, "[X|Y] x0|y0 x1|y1")),
        "[Code|Properties|Symbols] a.bc|a.prop|y0 b.bc|b.prop|y1");
}

static void a_replacement_needs_two_names_and_two_inputs_of_one_length(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Value *table = two_images(arena);
    assert_passed_through(arena, "-replace=Code", table, table);
    assert_passed_through(arena, "-replace=Code,Code,Code", table, table);
    assert_passed_through(arena, "-replace=Code,Code", table, NULL);
    assert_passed_through(arena, "-replace=Code,Code", table, table_of(arena, "a"));
    assert_passed_through(arena, "-replace=Code,Code", table, table_of(arena, "a b c"));
}

static void the_tables_in_a_column_are_merged_in_order(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Value *tables = nested(arena, "[X|Y] a|b c|d", "[X|Y] e|f");
    assert_string_equal(outcome(arena, "-merge=Code", tables, NULL), "[X|Y] a|b c|d e|f");
    assert_string_equal(outcome(arena, "-merge=1", nested(arena, "", "a b"), NULL), "a b");
}

static void only_tables_of_one_width_are_merged(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    assert_passed_through(arena, "-merge=Code", nested(arena, "[X|Y] a|b", "[X] c"), NULL);
    assert_passed_through(arena, "-merge=Code", nested(arena, "a", "[X|Y] b|c"), NULL);
    assert_passed_through(arena, "-merge=Code", two_images(arena), NULL);
    assert_passed_through(arena, "-merge=Code", table_of(arena, "[Code]"), NULL);
}

/* A value with no titles is a list, so it cannot have several columns. */
static void what_we_do_not_implement_passes_through_by_name(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Value *table = two_images(arena);
    assert_passed_through(arena, "-drop_titles", table, NULL);
    assert_passed_through(arena, "-extract=Code,Symbols", table, NULL);
    assert_passed_through(arena, "-extract=Code,Symbols", table_of(arena, "a b"), NULL);
    assert_passed_through(arena, "-rename=Code,Data", table, NULL);
    assert_string_equal(outcome(arena, "-extract=Code -peek=Code", table, NULL),
                        "file-table-tform -peek=Code");
    assert_string_equal(outcome(arena, "-extract=Code", NULL, NULL),
                        "file-table-tform with no input");
}

enum { MOST_COLUMNS = 4, MOST_ROWS = 6 };

/* Titles are "T0", "T1" and so on. No two cells of tables with different `name`s are alike. */
static Value *numbered_table(Arena *arena, const char *name, uint32_t columns, uint32_t rows)
{
    Buffer text = { .arena = arena };
    for (uint32_t column = 0; column < columns; column++)
        buffer_printf(&text, "%sT%u", column ? "|" : "[", column);
    buffer_add_char(&text, ']');
    for (uint32_t row = 0; row < rows; row++)
        for (uint32_t column = 0; column < columns; column++)
            buffer_printf(&text, "%s%s%u.%u", column ? "|" : " ", name, row, column);
    return table_of(arena, buffer_text(&text));
}

static const char *title_or_number(Arena *arena, uint64_t *random, uint32_t column)
{
    return text_format(arena, "%s%u", draw(random, 2) ? "T" : "", column);
}

/* The driver's round trip: take a column out, and put another in its place. Other jobs read the
 * same inputs later, so those must stay as they were. */
static void random_replacements_change_one_column_and_can_be_undone(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        LOCAL_ARENA(arena);
        uint64_t random = seed;
        uint32_t columns = 1 + draw(&random, MOST_COLUMNS), rows = draw(&random, MOST_ROWS);
        uint32_t to = draw(&random, columns), from = draw(&random, MOST_COLUMNS);
        Value *table = numbered_table(arena, "t", columns, rows);
        Value *source = numbered_table(arena, "s", MOST_COLUMNS, rows);
        const char *table_before = text_of(arena, table), *source_before = text_of(arena, source);
        const char *to_name = title_or_number(arena, &random, to);
        const char *from_name = title_or_number(arena, &random, from);

        Error err;
        const char *extract = text_format(arena, "-extract=%s -drop_titles", to_name);
        Value *taken = transform(arena, extract, table, NULL, &err);
        const char *replace = text_format(arena, "-replace=%s,%s", to_name, from_name);
        Value *replaced = transform(arena, replace, table, source, &err);
        if (!taken || !replaced) {
            fail_msg("seed %u: %s", seed, err.message);
            return;
        }
        check(seed, !taken->titles.count);
        check(seed, replaced->rows.count == rows);
        check(seed, text_equal(replaced->extension, ".table"));
        for (uint32_t row = 0; row < rows; row++)
            for (uint32_t column = 0; column < columns; column++) {
                const Value *expected = column == to ? source->rows.items[row].items[from]
                                                     : table->rows.items[row].items[column];
                check(seed, replaced->rows.items[row].items[column] == expected);
            }

        const char *undo = text_format(arena, "-replace=%s,Code", to_name);
        check(seed, text_equal(outcome(arena, undo, replaced, taken), table_before));
        check(seed, text_equal(text_of(arena, table), table_before));
        check(seed, text_equal(text_of(arena, source), source_before));
    }
}

static void a_table_cut_at_random_is_merged_into_itself(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        LOCAL_ARENA(arena);
        uint64_t random = seed;
        uint32_t columns = 1 + draw(&random, MOST_COLUMNS), rows = draw(&random, MOST_ROWS);
        const Value *whole = numbered_table(arena, "t", columns, rows);
        Row pieces = { 0 };
        uint32_t next = 0;
        do {
            Value *piece = numbered_table(arena, "t", columns, 0);
            for (uint32_t count = draw(&random, rows - next + 1); count; count--, next++)
                vec_push(arena, &piece->rows, whole->rows.items[next]);
            vec_push(arena, &pieces, piece);
        } while (next < rows);
        const char *merged = outcome(arena, "-merge=0", value_of_list(arena, &pieces), NULL);
        check(seed, text_equal(merged, text_of(arena, whole)));
    }
}

/* Whatever is not passed through must be a table that can be written out and read back. */
static void random_options_give_even_rows_and_act_in_order(void **state)
{
    (void)state;
    static const char *const options[] = {
        "-extract=T0",    "-extract=T2",  "-extract=0",    "-extract=1", "-drop_titles",
        "-replace=T1,T0", "-replace=0,1", "-replace=T0,9", "-o",
    };
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        LOCAL_ARENA(arena);
        uint64_t random = seed;
        uint32_t columns = 1 + draw(&random, MOST_COLUMNS), rows = draw(&random, MOST_ROWS);
        Value *table = numbered_table(arena, "t", columns, rows);
        Value *source = numbered_table(arena, "s", 2, rows);
        const char *before = text_of(arena, table);
        Error err;
        Value *by_steps = table;
        Strings chosen = { 0 };
        for (uint32_t count = 1 + draw(&random, 4); count; count--) {
            const char *option = options[draw(&random, COUNT_OF(options))];
            vec_push(arena, &chosen, option);
            if (by_steps)
                by_steps = transform(arena, option, by_steps, source, &err);
        }
        Value *at_once = transform(arena, strings_join(arena, &chosen, " "), table, source, &err);
        check(seed, text_equal(text_of(arena, table), before));
        check(seed, !at_once == !by_steps);
        if (!at_once)
            continue;
        check(seed, text_equal(text_of(arena, at_once), text_of(arena, by_steps)));
        check(seed, at_once->rows.count == rows);
        vec_each (row, &at_once->rows)
            check(seed, row->count == (at_once->titles.count ? at_once->titles.count : 1));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_column_is_extracted_by_title_or_number),
        cmocka_unit_test(a_title_comes_before_a_number),
        cmocka_unit_test(a_lists_one_column_answers_to_any_title),
        cmocka_unit_test(a_missing_column_passes_through),
        cmocka_unit_test(a_column_is_replaced_from_a_list_or_a_table),
        cmocka_unit_test(a_replacement_needs_two_names_and_two_inputs_of_one_length),
        cmocka_unit_test(the_tables_in_a_column_are_merged_in_order),
        cmocka_unit_test(only_tables_of_one_width_are_merged),
        cmocka_unit_test(what_we_do_not_implement_passes_through_by_name),
        cmocka_unit_test(random_replacements_change_one_column_and_can_be_undone),
        cmocka_unit_test(a_table_cut_at_random_is_merged_into_itself),
        cmocka_unit_test(random_options_give_even_rows_and_act_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
