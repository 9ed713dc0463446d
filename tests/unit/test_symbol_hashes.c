#include "daemon/program/symbol_hashes.h"
#include "tests/unit/unit.h"

static const char module[] = "; ModuleID = 'a.cpp'\n"
                             "target triple = \"spir64\"\n"
                             "%class.anon.1 = type { i32 }\n"
                             "%class.anon.2 = type { %struct.Pair }\n"
                             "%struct.Pair = type { i8, i16 }\n"
                             "@table = constant [2 x i8] c\"#1\"\n"
                             "define void @k(%class.anon.1 %x) #0 !srcloc !5 !size !1 {\n"
                             "  ret void\n"
                             "}\n"
                             "define void @l(%class.anon.2 %x) #1 !size !2 {\n"
                             "  call void @f(i32 7)\n"
                             "  ret void\n"
                             "}\n"
                             "declare void @f(i32) #0\n"
                             "attributes #0 = { nounwind }\n"
                             "attributes #1 = { convergent }\n"
                             "!flags = !{!4}\n"
                             "!1 = !{i32 8}\n"
                             "!2 = !{!3}\n"
                             "!3 = distinct !{!3, i32 16}\n"
                             "!4 = !{!\"sycl\"}\n"
                             "!5 = !{i32 1234}\n";

static Bytes symbol_hashes_of(Arena *arena, const char *text)
{
    Buffer symbol_hashes = { .arena = arena };
    symbol_hashes_put(&symbol_hashes, DIGEST_XXH3, bytes_of(text));
    return buffer_bytes(&symbol_hashes);
}

/* `expected` names the digests that differ once each `old` has become `new`. */
static void assert_changes(const char *old, const char *new, const char *expected)
{
    static const char *const parts[] = { "k", "l", "table", "f", "rest" };
    LOCAL_ARENA(arena);
    assert_non_null(strstr(module, old));
    Reader before = { .rest = symbol_hashes_of(arena, module) };
    Reader after = { .rest = symbol_hashes_of(arena, text_replace(arena, module, old, new)) };
    Strings changed = { 0 };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        Digest then = get_digest(&before), now = get_digest(&after);
        if (!digest_equal(&then, &now))
            vec_push(arena, &changed, parts[i]);
    }
    assert_false(before.failed || after.failed || before.rest.size || after.rest.size);
    assert_joined(arena, &changed, expected);
}

static void a_change_counts_for_the_symbols_that_it_describes(void **state)
{
    (void)state;
    assert_changes("i32 7", "i32 9", "l");
    assert_changes("{ i8, i16 }", "{ i8, i64 }", "l");
    assert_changes("i32 16", "i32 32", "l");
    assert_changes("nounwind", "noinline", "k|f");
    assert_changes("c\"#1\"", "c\"#0\"", "table");
    assert_changes("struct.Pair", "struct.Duo", "l");
}

static void whatever_else_changes_counts_for_the_rest(void **state)
{
    (void)state;
    assert_changes("spir64", "spirv64", "rest");
    assert_changes("sycl", "opencl", "rest");
    assert_changes("target triple", "never heard of\ntarget triple", "rest");
}

static void numbers_that_shift_do_not_count(void **state)
{
    (void)state;
    assert_changes("#0", "#7", "");
    assert_changes("!3", "!33", "");
    assert_changes("anon.2", "anon.58", "");
    assert_changes("i32 1234", "i32 1300", "");
    assert_changes("a.cpp", "b.cpp", "");
}

static void a_shared_comdat_gives_no_hashes(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    assert_int_equal(symbol_hashes_of(arena, "@v = global i8 0, comdat($k)\n").size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_counts_for_the_symbols_that_it_describes),
        cmocka_unit_test(whatever_else_changes_counts_for_the_rest),
        cmocka_unit_test(numbers_that_shift_do_not_count),
        cmocka_unit_test(a_shared_comdat_gives_no_hashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
