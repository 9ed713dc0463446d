#include "daemon/engine/spirv_floats.h"

#include "proto/engine/builtins.h"

enum { OP_CAPABILITY = 17, OP_DECORATE = 71 };
enum { CAPABILITY_FAST_MATH_MODE = 5837, CAPABILITY_FLOAT_CONTROLS_2 = 6029 };
enum { MODE_CONTRACTION_OFF = 31, DECORATION_FAST_MATH = 40 };
enum {
    /* NotNaN, NotInf, NSZ and AllowRecip, which the back end writes correctly. */
    MASK_BASIC = 0xF,
    MASK_FAST = 0x10,
    MASK_CONTRACT = 0x10000,
    MASK_REASSOCIATE = 0x20000
};

static bool allows_contraction(LLVMValueRef instruction)
{
    return LLVMGetFastMathFlags(instruction) & LLVMFastMathAllowContract;
}

/* Whether a call leads to arithmetic whose flags we cannot see. */
static bool is_opaque(LLVMValueRef callee)
{
    if (!LLVMIsAFunction(callee))
        return true;
    if (!LLVMIsDeclaration(callee))
        return false;
    const char *name = ir_name(callee);
    if (text_starts_with(name, "llvm."))
        return text_starts_with(name, "llvm.experimental.constrained.");
    return text_starts_with(name, "__devicelib_") || !spirv_provides(name);
}

/* Any sum counts, since a driver may find a product behind it once it has optimised. */
static bool forbids_contraction(LLVMValueRef function)
{
    ir_each_instruction (instruction, function) {
        LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
        if ((opcode == LLVMFAdd || opcode == LLVMFSub) && !allows_contraction(instruction))
            return true;
        if (opcode == LLVMCall && is_opaque(LLVMGetCalledValue(instruction)))
            return true;
    }
    return false;
}

void spirv_floats_prepare(Image *image)
{
    static const char allowed[] = "opencl.enable.FP_CONTRACT";
    LLVMContextRef context = image->ir->context;
    LLVMGetOrInsertNamedMetadata(image->module, allowed, strlen(allowed));
    Values strict = { 0 };
    ir_each_function (function, image->module)
        if (forbids_contraction(function))
            vec_push(image->arena, &strict, function);
    LLVMValueRef off = LLVMConstInt(LLVMInt32TypeInContext(context), MODE_CONTRACTION_OFF, false);
    Values kernels = image_kernels_reaching(image, &strict);
    vec_each (kernel, &kernels) {
        LLVMMetadataRef mode[] = { LLVMValueAsMetadata(*kernel), LLVMValueAsMetadata(off) };
        LLVMMetadataRef node = LLVMMDNodeInContext2(context, mode, COUNT_OF(mode));
        LLVMAddNamedMetadataOperand(image->module, "spirv.ExecutionMode",
                                    LLVMMetadataAsValue(context, node));
    }
}

/* The back end drops the flag for contraction, so it is given back only where all agree on it. */
static bool all_reassociation_may_contract(LLVMModuleRef module)
{
    ir_each_function (function, module)
        ir_each_instruction (instruction, function)
            if (LLVMIsABinaryOperator(instruction) && LLVMCanValueUseFastMathFlags(instruction)
                && (LLVMGetFastMathFlags(instruction) & LLVMFastMathAllowReassoc)
                && !allows_contraction(instruction))
                return false;
    return true;
}

static bool has_capability(const SpirvModule *module, uint32_t capability)
{
    vec_each (instruction, &module->instructions)
        if (instruction->opcode == OP_CAPABILITY && instruction->words[1] == capability)
            return true;
    return false;
}

void spirv_floats_repair(const Image *image, SpirvModule *module)
{
    /* With that extension the back end has a bit for each flag. */
    if (has_capability(module, CAPABILITY_FLOAT_CONTROLS_2))
        return;
    bool may_contract = all_reassociation_may_contract(image->module);
    bool may_extend = strstr(image->recipe->extensions, FAST_MATH_EXTENSION), is_extended = false;
    vec_each (instruction, &module->instructions) {
        uint32_t *words = instruction->words;
        if (instruction->opcode != OP_DECORATE || words[2] != DECORATION_FAST_MATH
            || !(words[3] & MASK_FAST))
            continue;
        uint32_t basic = words[3] & MASK_BASIC;
        if (basic == MASK_BASIC && may_contract) {
            words[3] = MASK_FAST;
        } else if (may_extend) {
            words[3] = basic | MASK_REASSOCIATE | (may_contract ? MASK_CONTRACT : 0);
            is_extended = true;
        } else {
            words[3] = basic;
        }
    }
    if (is_extended)
        spirv_declare(image->arena, module, text_after(FAST_MATH_EXTENSION, "+"),
                      CAPABILITY_FAST_MATH_MODE);
}
