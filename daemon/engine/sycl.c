#include "daemon/engine/sycl.h"

#include <inttypes.h>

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
    if (!ir_attribute(arena, function, "sycl-module-id"))
        return "";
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

typedef enum { BY_NAME, BY_ATTRIBUTE, BY_METADATA } Sign;

/* clang-format off */
static const struct {
    Sign sign;
    const char *text, *construct;
} unsupported[] = {
    { BY_METADATA,  "sycl_explicit_simd",     "ESIMD" },
    { BY_NAME,      "__esimd_",               "ESIMD" },
    { BY_NAME,      "llvm.genx.",             "ESIMD" },
    { BY_NAME,      "__regcall3____builtin_invoke_simd", "invoke_simd" },
    { BY_NAME,      "__asan_",                "the address sanitizer" },
    { BY_NAME,      "__Asan",                 "the address sanitizer" },
    { BY_NAME,      "__msan_",                "the memory sanitizer" },
    { BY_NAME,      "__Msan",                 "the memory sanitizer" },
    { BY_NAME,      "__tsan_",                "the thread sanitizer" },
    { BY_NAME,      "__Tsan",                 "the thread sanitizer" },
    { BY_ATTRIBUTE, "indirectly-callable",    "virtual functions" },
    { BY_ATTRIBUTE, "calls-indirectly",       "virtual functions" },
    { BY_METADATA,  "sycl_joint_matrix",      "joint_matrix" },
    { BY_METADATA,  "sycl_joint_matrix_mad",  "joint_matrix" },
    { BY_NAME,      "llvm.sycl.alloca",       "private_alloca" },
    { BY_NAME,      "__spirv_CreatePipeFromPipeStorage", "pipes" },
    { BY_NAME,      "__spirv_ReadPipeBlockingINTEL",     "pipes" },
    { BY_NAME,      "__spirv_WritePipeBlockingINTEL",    "pipes" },
    { BY_NAME,      "__spirv_ConvertHandleTo", "bindless images" },
};
/* clang-format on */

const char *sycl_unsupported(Arena *arena, LLVMValueRef global)
{
    const char *name = plain_start(ir_name(global));
    bool is_function = LLVMIsAFunction(global);
    for (size_t i = 0; i < COUNT_OF(unsupported); i++) {
        const char *text = unsupported[i].text;
        if (unsupported[i].sign == BY_NAME ? text_starts_with(name, text)
                                           : is_function
                                                 && (unsupported[i].sign == BY_ATTRIBUTE
                                                         ? ir_attribute(arena, global, text) != NULL
                                                         : ir_metadata(global, text) != NULL))
            return unsupported[i].construct;
    }
    static const char *const lowered[] = { "llvm.fpbuiltin.fdiv.*", "llvm.fpbuiltin.sqrt.*", NULL };
    if (text_starts_with(name, "llvm.fpbuiltin.") && !text_matches_any(name, lowered))
        return "-ffp-accuracy";
    bool is_hook = text_starts_with(name, "__sycl_") || text_starts_with(name, "llvm.sycl.");
    return is_hook && LLVMIsDeclaration(global) && !sycl_is_spec_constant_getter(name)
             ? "an unknown SYCL construct"
             : NULL;
}

static const char *attribute_in(Arena *arena, const char *group, const char *name)
{
    const char *found = strstr(group, text_format(arena, "\"%s\"", name));
    if (!found)
        return NULL;
    const char *value = text_after(found + strlen(name) + 2, "=\"");
    return value ? arena_copy(arena, value, strcspn(value, "\"")) : "";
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

/* The C API cannot read a variable's attributes, so they are taken from the printed module, whose
 * first lines that start with '@' are its variables in order. */
DeviceGlobals sycl_device_globals(Arena *arena, LLVMModuleRef module)
{
    DeviceGlobals found = { 0 };
    bool has_candidate = false;
    for (LLVMValueRef variable = LLVMGetFirstGlobal(module); variable;
         variable = LLVMGetNextGlobal(variable))
        has_candidate |=
            ir_metadata(variable, "spirv.Decorations") != NULL || ir_is_state(variable);
    const char *text = has_candidate ? ir_text(arena, module) : "", *line = text;
    for (LLVMValueRef variable = LLVMGetFirstGlobal(module);
         variable && (line = strstr(line, "\n@")); variable = LLVMGetNextGlobal(variable)) {
        const char *group = attribute_group(arena, text, ++line);
        const char *size = attribute_in(arena, group, "sycl-device-global-size");
        const char *id = attribute_in(arena, group, "sycl-unique-id");
        const char *scope = attribute_in(arena, group, "sycl-device-image-scope");
        if (size && id)
            vec_push(arena, &found,
                     (DeviceGlobal){ variable, id, (uint32_t)strtoul(size, NULL, 10),
                                     scope && !text_equal(scope, "false") });
    }
    return found;
}
