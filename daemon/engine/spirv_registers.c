#include "daemon/engine/spirv_registers.h"

#include "daemon/engine/sycl.h"

/* Intel's compiler counts in threads: the fewer share a core, the more registers each has. NULL for
 * a kernel that leaves the default. */
static const char *request_of(Arena *arena, LLVMValueRef kernel)
{
    enum { AUTOMATIC, SMALL, LARGE };
    static const char *const requests[] = { [AUTOMATIC] = "num-thread-per-eu 0",
                                            [SMALL] = "num-thread-per-eu 8",
                                            [LARGE] = "num-thread-per-eu 4" };
    Numbers mode = sycl_numbers(arena, kernel, "RegisterAllocMode");
    return mode.count && mode.items[0] < COUNT_OF(requests) ? requests[mode.items[0]] : NULL;
}

static bool declares_type(const SpirvInstruction *instruction)
{
    return instruction->opcode >= SpvOpTypeVoid && instruction->opcode <= SpvOpTypeForwardPointer;
}

void spirv_mark_register_sizes(const Image *image, SpirvModule *module)
{
    Arena *arena = image->arena;
    VEC(SpirvInstruction) marks = { 0 };
    /* Entry points come before decorations, and those end where the types start. */
    size_t position = 0;
    for (; position < module->instructions.count; position++) {
        const SpirvInstruction *instruction = &module->instructions.items[position];
        if (declares_type(instruction))
            break;
        if (instruction->opcode != SpvOpEntryPoint)
            continue;
        uint32_t id = instruction->words[2];
        const char *name = (const char *)&instruction->words[3];
        LLVMValueRef kernel = LLVMGetNamedFunction(image->module, name);
        const char *request = kernel ? request_of(arena, kernel) : NULL;
        if (!request)
            continue;
        SpirvInstruction mark = spirv_text_instruction(arena, SpvOpDecorate, 2, request);
        mark.words[1] = id;
        mark.words[2] = SpvDecorationUserSemantic;
        vec_push(arena, &marks, mark);
    }
    vec_each (mark, &marks)
        spirv_insert(arena, module, position, *mark);
}
