/* Integers of the widths that SPIR-V lacks, as bit-fields and LLVM's optimiser make them.
 *
 * The back end takes an i24 for an i32 and masks nothing, so sums come out wrong and a store spoils
 * the next byte. We remove such integers in two steps. First each instruction on them becomes the
 * same one on wide integers, between a zext of each operand and a trunc of the result. Then each
 * zext of a trunc becomes an `and`. That leaves every trunc unused, unless the integer met an
 * instruction that is not known here, and no such form is among the tested ones. */
#include "daemon/engine/spirv_prepare.h"

enum { BYTE_BITS = 8, WIDEST = 64 };

static bool is_odd(LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind)
        return false;
    unsigned width = LLVMGetIntTypeWidth(type);
    return width != 1 && width != 8 && width != 16 && width != 32 && width != WIDEST;
}

static unsigned width_of(LLVMValueRef value)
{
    return LLVMGetIntTypeWidth(LLVMTypeOf(value));
}

static bool can_widen(LLVMValueRef value)
{
    return is_odd(LLVMTypeOf(value)) && width_of(value) < WIDEST;
}

static LLVMTypeRef integer_like(LLVMValueRef value, unsigned width)
{
    return LLVMIntTypeInContext(LLVMGetTypeContext(LLVMTypeOf(value)), width);
}

static LLVMTypeRef wide_type(LLVMValueRef value)
{
    return integer_like(value, width_of(value) < 32 ? 32 : WIDEST);
}

static LLVMValueRef widen(LLVMBuilderRef builder, LLVMValueRef value, bool is_signed)
{
    if (!can_widen(value))
        return value;
    LLVMValueRef wide = LLVMBuildZExt(builder, value, wide_type(value), "");
    if (!is_signed)
        return wide;
    LLVMValueRef spare = LLVMConstInt(LLVMTypeOf(wide), width_of(wide) - width_of(value), false);
    return LLVMBuildAShr(builder, LLVMBuildShl(builder, wide, spare, ""), spare, "");
}

static LLVMValueRef wide_operand(LLVMBuilderRef builder, LLVMValueRef instruction,
                                 unsigned position, bool is_signed)
{
    return widen(builder, LLVMGetOperand(instruction, position), is_signed);
}

static LLVMValueRef byte_address(LLVMBuilderRef builder, LLVMValueRef address, unsigned byte)
{
    LLVMValueRef offset = LLVMConstInt(integer_like(address, WIDEST), byte, false);
    return LLVMBuildGEP2(builder, integer_like(address, BYTE_BITS), address, &offset, 1, "");
}

static LLVMValueRef load_bytes(LLVMBuilderRef builder, LLVMValueRef load)
{
    LLVMTypeRef wide = wide_type(load);
    LLVMValueRef sum = LLVMConstNull(wide);
    for (unsigned bit = 0; bit < width_of(load); bit += BYTE_BITS) {
        LLVMValueRef address = byte_address(builder, LLVMGetOperand(load, 0), bit / BYTE_BITS);
        LLVMValueRef byte = LLVMBuildLoad2(builder, integer_like(load, BYTE_BITS), address, "");
        LLVMSetVolatile(byte, LLVMGetVolatile(load));
        LLVMValueRef placed = LLVMBuildShl(builder, LLVMBuildZExt(builder, byte, wide, ""),
                                           LLVMConstInt(wide, bit, false), "");
        sum = LLVMBuildOr(builder, sum, placed, "");
    }
    return sum;
}

static void store_bytes(LLVMBuilderRef builder, LLVMValueRef store)
{
    LLVMValueRef value = LLVMGetOperand(store, 0), wide = widen(builder, value, false);
    for (unsigned bit = 0; bit < width_of(value); bit += BYTE_BITS) {
        LLVMValueRef address = byte_address(builder, LLVMGetOperand(store, 1), bit / BYTE_BITS);
        LLVMValueRef shifted =
            LLVMBuildLShr(builder, wide, LLVMConstInt(LLVMTypeOf(wide), bit, false), "");
        LLVMValueRef byte = LLVMBuildTrunc(builder, shifted, integer_like(value, BYTE_BITS), "");
        LLVMSetVolatile(LLVMBuildStore(builder, byte, address), LLVMGetVolatile(store));
    }
    LLVMInstructionEraseFromParent(store);
}

/* Leaves the builder after the block's phis. A block that comes twice must bring one value. */
static LLVMValueRef widen_phi(Arena *arena, LLVMBuilderRef builder, LLVMValueRef phi)
{
    LLVMValueRef wide = LLVMBuildPhi(builder, wide_type(phi), "");
    LLVMValueRef *values = arena_array(arena, LLVMValueRef, LLVMCountIncoming(phi));
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, i);
        unsigned first = 0;
        while (LLVMGetIncomingBlock(phi, first) != from)
            first++;
        LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(from));
        values[i] = first < i ? values[first] : widen(builder, LLVMGetIncomingValue(phi, i), false);
        LLVMAddIncoming(wide, &values[i], &from, 1);
    }
    LLVMValueRef after = phi;
    while (LLVMIsAPHINode(after))
        after = LLVMGetNextInstruction(after);
    LLVMPositionBuilderBefore(builder, after);
    return wide;
}

static void widen_switch(LLVMBuilderRef builder, LLVMValueRef choice)
{
    LLVMSetOperand(choice, 0, wide_operand(builder, choice, 0, false));
    for (unsigned i = 1; i < LLVMGetNumSuccessors(choice); i++)
        LLVMSetSwitchCaseValue(choice, i, widen(builder, LLVMGetSwitchCaseValue(choice, i), false));
}

static LLVMValueRef widen_comparison(LLVMBuilderRef builder, LLVMValueRef comparison)
{
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(comparison);
    bool is_signed = predicate == LLVMIntSGT || predicate == LLVMIntSGE || predicate == LLVMIntSLT
                  || predicate == LLVMIntSLE;
    LLVMValueRef left = wide_operand(builder, comparison, 0, is_signed);
    LLVMValueRef right = wide_operand(builder, comparison, 1, is_signed);
    return LLVMBuildICmp(builder, predicate, left, right, "");
}

static LLVMValueRef widen_arithmetic(LLVMBuilderRef builder, LLVMValueRef instruction)
{
    LLVMOpcode opcode = ir_opcode(instruction);
    bool divides_signed = opcode == LLVMSDiv || opcode == LLVMSRem;
    LLVMValueRef left = wide_operand(builder, instruction, 0, divides_signed || opcode == LLVMAShr);
    LLVMValueRef right = wide_operand(builder, instruction, 1, divides_signed);
    return LLVMBuildBinOp(builder, opcode, left, right, "");
}

static LLVMValueRef widen_conversion(LLVMBuilderRef builder, LLVMValueRef conversion)
{
    LLVMOpcode opcode = ir_opcode(conversion);
    LLVMValueRef source =
        wide_operand(builder, conversion, 0, opcode == LLVMSExt || opcode == LLVMSIToFP);
    LLVMTypeRef type = can_widen(conversion) ? wide_type(conversion) : LLVMTypeOf(conversion);
    if (opcode == LLVMTrunc || opcode == LLVMZExt || opcode == LLVMSExt)
        return LLVMBuildIntCast2(builder, source, type, opcode == LLVMSExt, "");
    return LLVMBuildCast(builder, opcode, source, type, "");
}

/* The instruction's result, in a wide integer if its own is odd. NULL for one that is not known. */
static LLVMValueRef wide_result(Arena *arena, LLVMBuilderRef builder, LLVMValueRef instruction)
{
    switch (ir_opcode(instruction)) {
    case LLVMLoad:
        return load_bytes(builder, instruction);
    case LLVMPHI:
        return widen_phi(arena, builder, instruction);
    case LLVMICmp:
        return widen_comparison(builder, instruction);
    case LLVMFreeze:
        return LLVMBuildFreeze(builder, wide_operand(builder, instruction, 0, false), "");
    case LLVMSelect: {
        LLVMValueRef chosen = wide_operand(builder, instruction, 1, false);
        LLVMValueRef other = wide_operand(builder, instruction, 2, false);
        return LLVMBuildSelect(builder, LLVMGetOperand(instruction, 0), chosen, other, "");
    }
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMSExt:
    case LLVMUIToFP:
    case LLVMSIToFP:
    case LLVMFPToUI:
    case LLVMFPToSI:
        return widen_conversion(builder, instruction);
    default:
        return LLVMIsABinaryOperator(instruction) ? widen_arithmetic(builder, instruction) : NULL;
    }
}

static void rewrite(Arena *arena, LLVMBuilderRef builder, LLVMValueRef instruction)
{
    LLVMPositionBuilderBefore(builder, instruction);
    if (LLVMIsAStoreInst(instruction)) {
        store_bytes(builder, instruction);
        return;
    }
    if (LLVMIsASwitchInst(instruction)) {
        widen_switch(builder, instruction);
        return;
    }
    LLVMValueRef wide = wide_result(arena, builder, instruction);
    if (wide)
        ir_replace(instruction,
                   LLVMBuildTruncOrBitCast(builder, wide, LLVMTypeOf(instruction), ""));
}

static void mask_in_place_of_extension(LLVMBuilderRef builder, LLVMValueRef extension)
{
    LLVMValueRef narrow = LLVMGetOperand(extension, 0);
    if (!LLVMIsATruncInst(narrow) || !can_widen(narrow))
        return;
    LLVMValueRef wide = LLVMGetOperand(narrow, 0);
    if (LLVMTypeOf(wide) != LLVMTypeOf(extension))
        return;
    LLVMValueRef mask =
        LLVMConstInt(LLVMTypeOf(wide), (UINT64_C(1) << width_of(narrow)) - 1, false);
    LLVMPositionBuilderBefore(builder, extension);
    ir_replace(extension, LLVMBuildAnd(builder, wide, mask, ""));
}

static bool has_odd_value(LLVMValueRef instruction)
{
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        if (can_widen(LLVMGetOperand(instruction, (unsigned)i)))
            return true;
    return can_widen(instruction);
}

static Values instructions_to_widen(Arena *arena, LLVMModuleRef module)
{
    Values found = { 0 };
    ir_each_function (function, module)
        ir_each_instruction (instruction, function)
            if (has_odd_value(instruction))
                vec_push(arena, &found, instruction);
    return found;
}

void spirv_widen_integers(const Image *image)
{
    AUTO_BUILDER builder = LLVMCreateBuilderInContext(image->ir->context);
    Values originals = instructions_to_widen(image->arena, image->module);
    if (!originals.count)
        return;
    vec_each (instruction, &originals)
        rewrite(image->arena, builder, *instruction);
    Values casts = instructions_to_widen(image->arena, image->module);
    vec_each (cast, &casts)
        if (LLVMIsAZExtInst(*cast))
            mask_in_place_of_extension(builder, *cast);
    Values rest = instructions_to_widen(image->arena, image->module);
    vec_each (instruction, &rest)
        if (LLVMIsATruncInst(*instruction) && !LLVMGetFirstUse(*instruction))
            LLVMInstructionEraseFromParent(*instruction);
}
