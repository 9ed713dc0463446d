/* They are taken from the printed module, whose first lines that start with '@' are its variables
 * in order. Such a line ends in the number of a group, which is printed further down. */
#include "daemon/engine/variable_attributes.h"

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
            vec_push(arena, &all, (VariableAttributes){ variable, attributes });
    }
    return all;
}

const char *variable_attribute(const VariableAttributes *of, const char *name)
{
    vec_each (attribute, &of->attributes) {
        const char *rest = text_after(*attribute, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}
