#include "daemon/engine/sycl.h"

#include <inttypes.h>

bool sycl_is_for_translator(LLVMModuleRef module)
{
    const char *triple = LLVMGetTarget(module);
    return text_starts_with(triple, "spir") && !text_starts_with(triple, "spirv");
}

Numbers sycl_numbers(Arena *arena, LLVMValueRef function, const char *metadata)
{
    Numbers numbers = { 0 };
    Values operands = ir_node_operands(arena, ir_metadata(function, metadata));
    vec_each (operand, &operands) {
        /* An aspect may be a pair of its name and its number. */
        Values pair = ir_node_operands(arena, *operand);
        LLVMValueRef number = pair.count ? pair.items[pair.count - 1] : *operand;
        if (number && LLVMIsAConstantInt(number))
            vec_push(arena, &numbers, LLVMConstIntGetZExtValue(number));
    }
    return numbers;
}

Strings sycl_aspects(Arena *arena, LLVMValueRef function)
{
    Numbers numbers = sycl_numbers(arena, function, "sycl_used_aspects");
    Strings aspects = { 0 };
    /* Negative ones are the compiler's own, and no device has them. */
    vec_each (number, &numbers)
        if (*number <= INT32_MAX)
            strings_add_once(arena, &aspects, text_format(arena, "%" PRIu64, *number));
    return aspects;
}

const char *sycl_demands(Arena *arena, LLVMValueRef function)
{
    static const char *const nodes[] = { "reqd_work_group_size", "work_group_num_dim",
                                         "intel_reqd_sub_group_size" };
    static const char *const attributes[] = { "sycl-grf-size", "sycl-register-alloc-mode",
                                              "sycl-optlevel" };
    Buffer text = { .arena = arena };
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        Numbers numbers = sycl_numbers(arena, function, nodes[i]);
        vec_each (number, &numbers)
            if (number == numbers.items)
                buffer_printf(&text, " %s=%" PRIu64, nodes[i], *number);
            else
                buffer_printf(&text, ",%" PRIu64, *number);
    }
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        const char *value = ir_attribute(arena, function, attributes[i]);
        if (value)
            buffer_printf(&text, " %s=%s", attributes[i], value);
    }
    return buffer_text(&text);
}

/* The name without its mangling, if it is at namespace scope; it runs on into the parameters. */
static const char *plain_start(const char *name)
{
    const char *mangled = text_after(name, "_Z");
    return mangled ? mangled + strspn(mangled, "0123456789") : name;
}

bool sycl_is_spec_constant_getter(const char *name)
{
    static const char *const getters[] = { "__sycl_getScalar2020SpecConstantValue*",
                                           "__sycl_getComposite2020SpecConstantValue*", NULL };
    return text_matches_any(plain_start(name), getters);
}

typedef struct {
    enum { BY_NAME, BY_ATTRIBUTE, BY_METADATA } place;
    const char *text; /* the start of a name, or the whole name of an attribute or node */
    Construct construct;
} Sign;

/* clang-format off */
static const Sign signs[] = {
    { BY_METADATA,  "sycl_explicit_simd",     CONSTRUCT_ESIMD },
    { BY_NAME,      "__esimd_",               CONSTRUCT_ESIMD },
    { BY_NAME,      "llvm.genx.",             CONSTRUCT_ESIMD },
    { BY_NAME,      "__regcall3____builtin_invoke_simd", CONSTRUCT_INVOKE_SIMD },
    { BY_NAME,      "__asan_",                CONSTRUCT_ADDRESS_SANITIZER },
    { BY_NAME,      "__Asan",                 CONSTRUCT_ADDRESS_SANITIZER },
    { BY_NAME,      "__msan_",                CONSTRUCT_MEMORY_SANITIZER },
    { BY_NAME,      "__Msan",                 CONSTRUCT_MEMORY_SANITIZER },
    { BY_NAME,      "__tsan_",                CONSTRUCT_THREAD_SANITIZER },
    { BY_NAME,      "__Tsan",                 CONSTRUCT_THREAD_SANITIZER },
    { BY_ATTRIBUTE, "indirectly-callable",    CONSTRUCT_VIRTUAL_FUNCTIONS },
    { BY_ATTRIBUTE, "calls-indirectly",       CONSTRUCT_VIRTUAL_FUNCTIONS },
    { BY_METADATA,  "sycl_joint_matrix",      CONSTRUCT_JOINT_MATRIX },
    { BY_METADATA,  "sycl_joint_matrix_mad",  CONSTRUCT_JOINT_MATRIX },
    { BY_NAME,      "llvm.sycl.alloca",       CONSTRUCT_PRIVATE_ALLOCA },
    { BY_NAME,      "__spirv_CreatePipeFromPipeStorage", CONSTRUCT_PIPES },
    { BY_NAME,      "__spirv_ReadPipeBlockingINTEL",     CONSTRUCT_PIPES },
    { BY_NAME,      "__spirv_WritePipeBlockingINTEL",    CONSTRUCT_PIPES },
    { BY_NAME,      "__spirv_ConvertHandleTo", CONSTRUCT_BINDLESS_IMAGES },
};
/* clang-format on */

static bool shows_sign(Arena *arena, LLVMValueRef global, const char *name, const Sign *sign)
{
    if (sign->place == BY_NAME)
        return text_starts_with(name, sign->text);
    if (!LLVMIsAFunction(global))
        return false;
    if (sign->place == BY_ATTRIBUTE)
        return ir_attribute(arena, global, sign->text) != NULL;
    return ir_metadata(global, sign->text) != NULL;
}

Construct sycl_unsupported(Arena *arena, LLVMValueRef global)
{
    const char *name = plain_start(ir_name(global));
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (shows_sign(arena, global, name, &signs[i]))
            return signs[i].construct;
    static const char *const lowered[] = { "llvm.fpbuiltin.fdiv.*", "llvm.fpbuiltin.sqrt.*", NULL };
    if (text_starts_with(name, "llvm.fpbuiltin.") && !text_matches_any(name, lowered))
        return CONSTRUCT_FP_ACCURACY;
    bool is_hook = text_starts_with(name, "__sycl_") || text_starts_with(name, "llvm.sycl.");
    if (is_hook && LLVMIsDeclaration(global) && !sycl_is_spec_constant_getter(name))
        return CONSTRUCT_UNKNOWN;
    return CONSTRUCT_NONE;
}

/* The attribute group that ends a variable's line, or "". */
static const char *attribute_group(Arena *arena, const char *module_text, const char *line)
{
    const char *end = strchrnul(line, '\n'), *number = end;
    while (number > line && number[-1] >= '0' && number[-1] <= '9')
        number--;
    if (number == end || number - line < 2 || memcmp(number - 2, " #", 2) != 0)
        return "";
    const char *group = strstr(
        module_text, text_format(arena, "\nattributes #%.*s =", (int)(end - number), number));
    return group ? arena_copy(arena, group, strcspn(group + 1, "\n")) : "";
}

/* `*cursor` is at an opening quote, and moves past the closing one. LLVM prints a quote inside a
 * text as \22. */
static const char *take_quoted(Arena *arena, const char **cursor)
{
    const char *start = *cursor + 1, *end = strchrnul(start, '"');
    *cursor = *end ? end + 1 : end;
    return arena_copy(arena, start, (size_t)(end - start));
}

static Strings attributes_in(Arena *arena, const char *group)
{
    Strings attributes = { 0 };
    for (const char *next = strchr(group, '"'); next; next = strchr(next, '"')) {
        const char *name = take_quoted(arena, &next), *value = "";
        if (text_starts_with(next, "=\"")) {
            next++;
            value = take_quoted(arena, &next);
        }
        vec_push(arena, &attributes, text_format(arena, "%s=%s", name, value));
    }
    return attributes;
}

static bool is_worth_printing(LLVMModuleRef module)
{
    for (LLVMValueRef variable = LLVMGetFirstGlobal(module); variable;
         variable = LLVMGetNextGlobal(variable))
        if (ir_metadata(variable, "spirv.Decorations") || ir_is_state(variable))
            return true;
    return false;
}

static VariableAttributes describe_variable(LLVMValueRef variable, Strings attributes)
{
    const char *size = strings_lookup(&attributes, "sycl-device-global-size");
    const char *scope = strings_lookup(&attributes, "sycl-device-image-scope");
    if (!size)
        return (VariableAttributes){ variable, attributes, .id = NULL };
    return (VariableAttributes){ variable, attributes,
                                 .id = strings_lookup(&attributes, "sycl-unique-id"),
                                 .size = (uint32_t)strtoul(size, NULL, 10),
                                 .lives_in_image = scope && !text_equal(scope, "false") };
}

/* They are taken from the printed module, whose first lines that start with '@' are its variables
 * in order. Such a line ends in the number of a group, which is printed further down. */
AllVariableAttributes variable_attributes(Arena *arena, LLVMModuleRef module)
{
    AllVariableAttributes all = { 0 };
    if (!is_worth_printing(module))
        return all;
    const char *text = ir_text(arena, module), *line = text;
    for (LLVMValueRef variable = LLVMGetFirstGlobal(module); variable;
         variable = LLVMGetNextGlobal(variable)) {
        line = strstr(line, "\n@");
        if (!line)
            break;
        line++;
        Strings attributes = attributes_in(arena, attribute_group(arena, text, line));
        if (attributes.count)
            vec_push(arena, &all, describe_variable(variable, attributes));
    }
    return all;
}
