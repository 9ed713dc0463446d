#include "base/codec.h"
#include "base/spirv.h"
#include "daemon/graph/spirv_names.h"
#include "tests/unit/unit.h"

enum { STRUCT = 10, OTHER_STRUCT, PRIVATE, EXPORTED, FUNCTION, NAMED = FUNCTION - STRUCT + 1 };

static void put_words(Buffer *out, uint16_t opcode, uint32_t first, uint32_t second)
{
    put_u16(out, opcode);
    put_u16(out, 3);
    put_u32(out, first);
    put_u32(out, second);
}

/* The tiny module, with a name for each of the ids above. */
static Bytes module_with(Arena *arena, const char *names)
{
    SpirvModule tiny;
    assert_true(spirv_parse(arena, spirv_tiny_module(), SPIRV_DECLARATIONS, &tiny));
    Strings list = text_split(arena, names, " ");
    assert_int_equal(list.count, NAMED);
    Buffer out = { .arena = arena };
    buffer_add(&out, tiny.header, SPIRV_HEADER_WORDS * sizeof(uint32_t));
    for (uint32_t i = 0; i < list.count; i++) {
        size_t size = strlen(list.items[i]);
        put_u16(&out, SpvOpName);
        put_u16(&out, (uint16_t)(3 + size / sizeof(uint32_t)));
        put_u32(&out, STRUCT + i);
        buffer_add(&out, list.items[i], size + 1);
        buffer_align(&out, sizeof(uint32_t));
    }
    put_words(&out, SpvOpDecorate, EXPORTED, SpvDecorationLinkageAttributes);
    put_words(&out, SpvOpTypeStruct, STRUCT, 1);
    put_words(&out, SpvOpTypeStruct, OTHER_STRUCT, 1);
    put_words(&out, SpvOpVariable, 1, PRIVATE);
    put_words(&out, SpvOpVariable, 1, EXPORTED);
    buffer_add(&out, tiny.unread.data, tiny.unread.size);
    return buffer_bytes(&out);
}

static void assert_renamed(const char *before, const char *after)
{
    LOCAL_ARENA(arena);
    Bytes renamed = spirv_renumber_names(arena, module_with(arena, before));
    assert_true(bytes_equal(renamed, module_with(arena, after)));
}

static void types_and_private_variables_are_counted_anew(void **state)
{
    (void)state;
    assert_renamed("class.anon.107 class.anon.9.4 .str.12 v f", "class.anon class.anon.1 .str v f");
    assert_renamed("class._ZTSZ1fvEUliE2_ class._ZTS4Pair c v f",
                   "class.anon class._ZTS4Pair c v f");
    assert_renamed("vec2.3 vec3 x. v f", "vec2 vec3 x. v f");
}

static void what_a_driver_looks_up_keeps_its_name(void **state)
{
    (void)state;
    assert_renamed("a b c v.7 f.8", "a b c v.7 f.8");
}

static void a_damaged_module_stays_as_it_is(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Bytes module = module_with(arena, "a.1 b c v f");
    /* Inside the header, and inside the second name. */
    const size_t sizes[] = { 0, 12, 36 };
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        Bytes part = { module.data, sizes[i] };
        assert_true(bytes_equal(spirv_renumber_names(arena, part), part));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_and_private_variables_are_counted_anew),
        cmocka_unit_test(what_a_driver_looks_up_keeps_its_name),
        cmocka_unit_test(a_damaged_module_stays_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
