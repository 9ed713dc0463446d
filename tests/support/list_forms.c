/* list-forms: prints the rows of tested_forms.
 * list-forms BITCODE [dpcpp]: prints the forms that every run of its kernels must execute, as the
 * back end gets them. BITCODE is an image from --save-temps, of DPC++'s code or of other code. */
#include "daemon/engine/spirv_forms.h"
#include "daemon/engine/spirv_prepare.h"
#include "daemon/engine/tested_forms.h"

#include <stdio.h>

static bool add_once(Arena *arena, Values *values, LLVMValueRef value)
{
    vec_each (present, values)
        if (*present == value)
            return false;
    vec_push(arena, values, value);
    return true;
}

/* Whether the function can return without passing through `block`. */
static bool can_be_skipped(LLVMBasicBlockRef block)
{
    LOCAL_ARENA(arena);
    Values reached = { 0 };
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block));
    add_once(arena, &reached, LLVMBasicBlockAsValue(entry));
    for (size_t next = 0; next < reached.count; next++) {
        LLVMBasicBlockRef current = LLVMValueAsBasicBlock(reached.items[next]);
        LLVMValueRef last = LLVMGetBasicBlockTerminator(current);
        if (current == block)
            continue;
        if (LLVMIsAReturnInst(last))
            return true;
        for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++)
            add_once(arena, &reached, LLVMBasicBlockAsValue(LLVMGetSuccessor(last, i)));
    }
    return false;
}

static void add_block(Forms *forms, LLVMBasicBlockRef block, Values *functions)
{
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;
         instruction = LLVMGetNextInstruction(instruction)) {
        forms_add_instruction(forms, instruction);
        if (LLVMIsACallInst(instruction) && LLVMIsAFunction(LLVMGetCalledValue(instruction)))
            add_once(forms->arena, functions, LLVMGetCalledValue(instruction));
    }
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        for (const char *const *row = tested_forms; *row; row++)
            puts(*row);
        return 0;
    }
    LOCAL_ARENA(arena);
    Ir ir;
    Error err;
    ir_start(&ir, arena);
    Image image = { .ir = &ir,
                    .arena = arena,
                    .recipe = &(ImageRecipe){ .extensions = "" },
                    .is_for_translator = argc > 2 };
    if (!ir_load_file(&ir, argv[1], false, &image.module, &err)) {
        fprintf(stderr, "%s: %s\n", argv[1], err.message);
        return 1;
    }
    spirv_prepare(&image);
    Forms forms = forms_start(arena);
    Values functions = image_kernels(&image);
    for (size_t next = 0; next < functions.count; next++)
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(functions.items[next]); block;
             block = LLVMGetNextBasicBlock(block))
            if (!can_be_skipped(block))
                add_block(&forms, block, &functions);
    vec_each (form, &forms.found)
        puts(*form);
    ir_end(&ir);
    return 0;
}
