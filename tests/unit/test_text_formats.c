#include "base/config_file.h"
#include "base/ini.h"
#include "base/response_file.h"
#include "tests/unit/unit.h"

static void words_follow_quotes_and_escapes(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Strings words =
        words_split(arena, bytes_of(" a\t'b c'\r\n\"d\\\"e\" f\\ g -x\"y z\"w '' \"open"));
    assert_joined(arena, &words, "a|b c|d\"e|f g|-xy zw||open");
}

static void quoting_is_undone_by_splitting(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Strings words = strings_of(arena, "a b", "", "\\", "'\"", "line\nbreak", "$(x)");
    Strings again = words_split(arena, bytes_of(words_quote(arena, &words)));
    assert_joined(arena, &again, strings_join(arena, &words, "|"));
}

static void utf16_becomes_utf8(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    static const char little[] = "\xFF\xFE"
                                 "a\0\xE9\0\xAC\x20\x3D\xD8\x00\xDE",
                      big[] = "\xFE\xFF\0a";
    assert_string_equal(text_decode(arena, (Bytes){ little, sizeof little - 1 }).data,
                        "a\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80");
    assert_string_equal(text_decode(arena, (Bytes){ big, sizeof big - 1 }).data, "a");
}

static void damaged_utf16_is_no_error(void **state)
{
    (void)state;
#define DECODED(literal) text_decode(arena, (Bytes){ literal, sizeof(literal) - 1 }).data
#define REPLACEMENT "\xEF\xBF\xBD"
    LOCAL_ARENA(arena);
    assert_string_equal(DECODED("\xFF\xFE"), "");
    assert_string_equal(DECODED("\xFF\xFEx\0y"), "x");
    assert_string_equal(DECODED("\xFE\xFF\xD8\x3D\xDE\x00y"), "\xF0\x9F\x98\x80");
    assert_string_equal(DECODED("\xFF\xFE\x3D\xD8x\0"), REPLACEMENT "x");
    assert_string_equal(DECODED("\xFF\xFE\x00\xDEx\0"), REPLACEMENT "x");
    assert_string_equal(DECODED("\xFE\xFF\0x\xD8\x3D"), "x" REPLACEMENT);
}

static void sizes_take_common_spellings(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t size;
    } good[] = { { "0", 0 },
                 { "512", 512 },
                 { "4k", 4096 },
                 { "500M", 500 << 20 },
                 { "1.5 GiB", 3 << 29 },
                 { "2gb", UINT64_C(2) << 30 } };
    static const char *const bad[] = {
        "", "G", "-1G", "1X", "1e9", "1,5G", "1.2.3", "99999999999T"
    };
    Settings settings;
    Error err;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(settings_set(&settings, SETTING_MAX_SIZE, good[i].text, "test", &err));
        assert_int_equal(settings.of[SETTING_MAX_SIZE].number, good[i].size);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(settings_set(&settings, SETTING_MAX_SIZE, bad[i], "test", &err));
}

static void config_errors_name_their_line(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Settings settings;
    Strings warnings = { 0 };
    Error err;
    assert_false(config_parse(&settings, bytes_of("dir = /a#b ; note\r\rnonsense\n"), "file", arena,
                              &warnings, &err));
    assert_string_equal(settings.of[SETTING_DIR].text, "/a#b");
    assert_string_equal(err.message, "file:3: expected 'key = value'");
    Bytes wide = { "\xFF\xFEj\0", 4 };
    assert_false(config_parse(&settings, wide, "file", arena, &warnings, &err));
    assert_non_null(strstr(err.message, "save it as UTF-8"));
}

static void only_quotes_around_a_whole_value_are_dropped(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "\"a # b\" # why", "a # b" },
        { "\"/my tools/srun\" -p gpu", "\"/my tools/srun\" -p gpu" },
        { "srun --comment=\"a #b\" -p gpu ; why", "srun --comment=\"a #b\" -p gpu" },
        { "Ann's # that's it", "Ann's" },
    };
    LOCAL_ARENA(arena);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(ini_plain_value(arena, cases[i][0]), cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_follow_quotes_and_escapes),
        cmocka_unit_test(only_quotes_around_a_whole_value_are_dropped),
        cmocka_unit_test(quoting_is_undone_by_splitting),
        cmocka_unit_test(utf16_becomes_utf8),
        cmocka_unit_test(damaged_utf16_is_no_error),
        cmocka_unit_test(sizes_take_common_spellings),
        cmocka_unit_test(config_errors_name_their_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
