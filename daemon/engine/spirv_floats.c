/* What floating-point code permits a driver to do. LLVM's back end gets this wrong both ways: it
 * forbids contraction in every kernel, and writes Fast, which also rules out NaN and infinity, for
 * reassociation alone. These two steps give what Khronos's translator, and so DPC++, writes. */
#include "daemon/engine/spirv_prepare.h"

#include "proto/engine/builtins.h"

enum {
    CAPABILITY_FLOAT_CONTROLS_2 = 6029, /* newer than Debian 12's spirv.h */
    /* The flags that the back end writes correctly. */
    MASK_BASIC = SpvFPFastMathModeNotNaNMask | SpvFPFastMathModeNotInfMask
               | SpvFPFastMathModeNSZMask | SpvFPFastMathModeAllowRecipMask,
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
    LLVMValueRef off =
        LLVMConstInt(LLVMInt32TypeInContext(context), SpvExecutionModeContractionOff, false);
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

void spirv_floats_repair(const Image *image, SpirvModule *module)
{
    /* With that extension the back end has a bit for each flag. */
    if (spirv_has_capability(module, CAPABILITY_FLOAT_CONTROLS_2))
        return;
    bool may_contract = all_reassociation_may_contract(image->module);
    bool may_extend = strstr(image->recipe->extensions, FAST_MATH_EXTENSION), is_extended = false;
    vec_each (instruction, &module->instructions) {
        uint32_t *words = instruction->words;
        if (instruction->opcode != SpvOpDecorate || words[2] != SpvDecorationFPFastMathMode
            || !(words[3] & SpvFPFastMathModeFastMask))
            continue;
        uint32_t basic = words[3] & MASK_BASIC;
        if (basic == MASK_BASIC && may_contract) {
            words[3] = SpvFPFastMathModeFastMask;
        } else if (may_extend) {
            words[3] = basic | SpvFPFastMathModeAllowReassocINTELMask
                     | (may_contract ? SpvFPFastMathModeAllowContractFastINTELMask : 0);
            is_extended = true;
        } else {
            words[3] = basic;
        }
    }
    if (is_extended)
        spirv_declare(image->arena, module, text_after(FAST_MATH_EXTENSION, "+"),
                      SpvCapabilityFPFastMathModeINTEL);
}
