/* Carries `#pragma unroll` and its kin to the driver, as DPC++'s translator does. LLVM's back end
 * drops them from kernels, or writes invalid code for them.
 *
 * LLVM keeps a loop's hints on the branch that goes back, and SPIR-V wants them in the loop's first
 * block. The back end keeps the names of blocks, so that block is named after its hints. Afterwards
 * each such name is replaced by an instruction at the end of its block.
 *
 * The back end never sees the hints themselves. LLVM 22 would drop them, and 23 would write an
 * OpLoopMerge even where none may stand, as before a switch. */
#include "daemon/engine/spirv_prepare.h"

#include <stdlib.h>

#define NAME_START "syclink.loop."

typedef struct {
    uint32_t mask;
    uint32_t count; /* for SpvLoopControlPartialCountMask */
} Control;

static Control control_of(LLVMValueRef branch)
{
    LOCAL_ARENA(arena);
    Values hints =
        ir_node_operands(arena, LLVMGetMetadata(branch, ir_metadata_kind(branch, "llvm.loop")));
    Control control = { 0 };
    vec_each (hint, &hints) {
        const char *name = ir_node_name(arena, *hint);
        const char *how = name ? text_after(name, "llvm.loop.unroll.") : NULL;
        if (!how)
            continue;
        LLVMValueRef number = ir_node_operands(arena, *hint).items[1];
        if (text_equal(how, "disable"))
            control.mask |= SpvLoopControlDontUnrollMask;
        if (text_equal(how, "enable") || text_equal(how, "full"))
            control.mask |= SpvLoopControlUnrollMask;
        if (text_equal(how, "count") && number && LLVMIsAConstantInt(number)) {
            control.mask |= SpvLoopControlPartialCountMask;
            control.count = (uint32_t)LLVMConstIntGetZExtValue(number);
        }
    }
    return control;
}

bool spirv_loop_asks_to_unroll(LLVMValueRef branch)
{
    return control_of(branch).mask & (SpvLoopControlUnrollMask | SpvLoopControlPartialCountMask);
}

/* Whether every way from the function's start to `block` leads through `gate`. */
static bool dominates(LLVMBasicBlockRef gate, LLVMBasicBlockRef block)
{
    LOCAL_ARENA(arena);
    Map seen = { .arena = arena };
    VEC(LLVMBasicBlockRef) reached = { 0 };
    vec_push(arena, &reached, LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block)));
    for (size_t next = 0; next < reached.count; next++) {
        LLVMBasicBlockRef current = reached.items[next];
        if (current == gate || map_find_address(&seen, current))
            continue;
        if (current == block)
            return false;
        map_set_address(&seen, current, current);
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(current);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++)
            vec_push(arena, &reached, LLVMGetSuccessor(branch, i));
    }
    return true;
}

/* The branch may also lead back to the start of an outer loop. */
static LLVMBasicBlockRef first_block_of_loop(LLVMValueRef branch)
{
    LLVMBasicBlockRef first = NULL;
    for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++) {
        LLVMBasicBlockRef target = LLVMGetSuccessor(branch, i);
        if (dominates(target, LLVMGetInstructionParent(branch))
            && (!first || dominates(first, target)))
            first = target;
    }
    return first;
}

static void name_first_block(Arena *arena, LLVMValueRef branch)
{
    Control control = control_of(branch);
    if (control.mask & SpvLoopControlDontUnrollMask)
        control = (Control){ .mask = SpvLoopControlDontUnrollMask };
    LLVMBasicBlockRef first = control.mask ? first_block_of_loop(branch) : NULL;
    /* LLVM appends digits to a name that is taken, hence the last dot. */
    if (first)
        ir_rename(LLVMBasicBlockAsValue(first),
                  text_format(arena, NAME_START "%u.%u.", control.mask, control.count));
}

void spirv_loops_prepare(const Image *image)
{
    bool carries_hints =
        image->is_for_translator && strstr(image->recipe->extensions, LOOP_CONTROLS_EXTENSION);
    ir_each_function (function, image->module) {
        unsigned kind = ir_metadata_kind(function, "llvm.loop");
        ir_each_instruction (instruction, function) {
            if (!LLVMIsATerminatorInst(instruction))
                continue;
            if (carries_hints)
                name_first_block(image->arena, instruction);
            LLVMSetMetadata(instruction, kind, NULL);
        }
    }
}

static Control control_named(const SpirvInstruction *instruction)
{
    const char *numbers = instruction->opcode == SpvOpName
                            ? text_after((const char *)&instruction->words[2], NAME_START)
                            : NULL;
    if (!numbers)
        return (Control){ 0 };
    char *end;
    Control control = { .mask = (uint32_t)strtoul(numbers, &end, 10) };
    control.count = (uint32_t)strtoul(*end ? end + 1 : end, NULL, 10);
    return control;
}

static SpirvInstruction control_instruction(Arena *arena, Control control)
{
    bool has_count = control.mask & SpvLoopControlPartialCountMask;
    SpirvInstruction instruction =
        spirv_instruction(arena, SpvOpLoopControlINTEL, has_count ? 2 : 1);
    instruction.words[1] = control.mask;
    if (has_count)
        instruction.words[2] = control.count;
    return instruction;
}

void spirv_loops_mark(Arena *arena, SpirvModule *module)
{
    Control *by_label = arena_array(arena, Control, module->header[SPIRV_BOUND_WORD]);
    SpirvModule marked = { .header = module->header };
    Control of_block = { 0 };
    bool has_control = false;
    vec_each (instruction, &module->instructions) {
        Control named = control_named(instruction);
        if (named.mask) {
            by_label[instruction->words[1]] = named;
            continue;
        }
        if (instruction->opcode == SpvOpLabel)
            of_block = by_label[instruction->words[1]];
        bool is_branch =
            instruction->opcode == SpvOpBranch || instruction->opcode == SpvOpBranchConditional;
        if (is_branch && of_block.mask) {
            vec_push(arena, &marked.instructions, control_instruction(arena, of_block));
            has_control = true;
        }
        vec_push(arena, &marked.instructions, *instruction);
    }
    *module = marked;
    if (has_control)
        spirv_declare(arena, module, text_after(LOOP_CONTROLS_EXTENSION, "+"),
                      SpvCapabilityUnstructuredLoopControlsINTEL);
}
