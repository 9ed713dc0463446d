/* The intrinsics and other operations that the back end must not see as they are. */
#include "daemon/engine/spirv_prepare.h"

typedef struct {
    const Image *image;
    LLVMBuilderRef builder; /* before the instruction */
    LLVMValueRef instruction;
} Place;

static LLVMValueRef operand(Place place, unsigned position)
{
    return LLVMGetOperand(place.instruction, position);
}

static LLVMTypeRef integer_type(Place place, unsigned width)
{
    return LLVMIntTypeInContext(place.image->ir->context, width);
}

/* SPIR-V wants a function's variables at its start. */
static LLVMValueRef add_variable(Place place, LLVMTypeRef type)
{
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(place.instruction));
    LLVMPositionBuilderBefore(place.builder,
                              LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
    LLVMValueRef variable = LLVMBuildAlloca(place.builder, type, "");
    LLVMPositionBuilderBefore(place.builder, place.instruction);
    return variable;
}

/* The back end is unsure with structs, so one is built only if the pair is used whole. */
static void replace_pair(Place place, LLVMValueRef first, LLVMValueRef second)
{
    Values users = ir_users(place.image->arena, place.instruction);
    vec_each (user, &users)
        if (LLVMIsAExtractValueInst(*user))
            ir_replace(*user, *LLVMGetIndices(*user) ? second : first);
    LLVMValueRef pair = LLVMGetPoison(LLVMTypeOf(place.instruction));
    if (LLVMGetFirstUse(place.instruction)) {
        pair = LLVMBuildInsertValue(place.builder, pair, first, 0, "");
        pair = LLVMBuildInsertValue(place.builder, pair, second, 1, "");
    }
    ir_replace(place.instruction, pair);
}

static LLVMValueRef is_negative(Place place, LLVMValueRef value)
{
    return LLVMBuildICmp(place.builder, LLVMIntSLT, value, LLVMConstNull(LLVMTypeOf(value)), "");
}

/* The result lies below the first operand exactly if the second one's sign says that it should. */
static void expand_signed_sum(Place place, LLVMOpcode opcode)
{
    LLVMValueRef left = operand(place, 0), right = operand(place, 1);
    LLVMValueRef result = LLVMBuildBinOp(place.builder, opcode, left, right, "");
    LLVMIntPredicate for_negative = opcode == LLVMAdd ? LLVMIntSLT : LLVMIntSGT;
    LLVMValueRef looks_negative = LLVMBuildICmp(place.builder, for_negative, result, left, "");
    replace_pair(place, result,
                 LLVMBuildXor(place.builder, looks_negative, is_negative(place, right), ""));
}

/* The back end's OpUMulExtended and OpSMulExtended are unknown to Intel's CPU driver. */
static void expand_product(Place place, bool is_signed)
{
    LLVMBuilderRef builder = place.builder;
    LLVMTypeRef type = LLVMTypeOf(operand(place, 0)), widest = integer_type(place, 64);
    if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind || LLVMGetIntTypeWidth(type) > 64)
        return;
    LLVMValueRef factors[2];
    for (unsigned i = 0; i < COUNT_OF(factors); i++)
        factors[i] = LLVMBuildIntCast2(builder, operand(place, i), widest, is_signed, "");
    LLVMValueRef low = LLVMBuildMul(builder, factors[0], factors[1], "");
    const char *name = is_signed ? "_Z20__spirv_ocl_s_mul_hill" : "_Z20__spirv_ocl_u_mul_himm";
    LLVMValueRef high = ir_call_device_function(builder, place.image->module, name, widest, factors,
                                                COUNT_OF(factors));
    LLVMValueRef result = LLVMBuildIntCast2(builder, low, type, is_signed, "");

    /* It fits if extending it gives both halves back. */
    LLVMValueRef low_again = LLVMBuildIntCast2(builder, result, widest, is_signed, "");
    LLVMValueRef high_again = LLVMConstNull(widest);
    if (is_signed)
        high_again = LLVMBuildAShr(builder, low_again, LLVMConstInt(widest, 63, false), "");
    LLVMValueRef low_differs = LLVMBuildICmp(builder, LLVMIntNE, low, low_again, "");
    LLVMValueRef high_differs = LLVMBuildICmp(builder, LLVMIntNE, high, high_again, "");
    replace_pair(place, result, LLVMBuildOr(builder, low_differs, high_differs, ""));
}

static void expand_frexp(Place place, const char *intrinsic)
{
    static const struct {
        const char *intrinsic, *builtin;
    } forms[] = { { "llvm.frexp.f16.i32", "_Z17__spirv_ocl_frexpDhPi" },
                  { "llvm.frexp.f32.i32", "_Z17__spirv_ocl_frexpfPi" },
                  { "llvm.frexp.f64.i32", "_Z17__spirv_ocl_frexpdPi" } };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (!text_equal(intrinsic, forms[i].intrinsic))
            continue;
        LLVMTypeRef exponent_type = integer_type(place, 32);
        LLVMValueRef arguments[] = { operand(place, 0), add_variable(place, exponent_type) };
        LLVMValueRef fraction =
            ir_call_device_function(place.builder, place.image->module, forms[i].builtin,
                                    LLVMTypeOf(arguments[0]), arguments, COUNT_OF(arguments));
        replace_pair(place, fraction,
                     LLVMBuildLoad2(place.builder, exponent_type, arguments[1], ""));
        return;
    }
}

/* The back end writes a loop for a move of unknown size, but for any other a plain copy, whose
 * ranges must not overlap. */
static void expand_move(Place place)
{
    LLVMValueRef size = operand(place, 2);
    if (!LLVMIsAConstantInt(size))
        return;
    uint64_t bytes = LLVMConstIntGetZExtValue(size);
    if (bytes) {
        LLVMValueRef between = add_variable(place, LLVMArrayType2(integer_type(place, 8), bytes));
        LLVMBuildMemCpy(place.builder, between, 1, operand(place, 1), 1, size);
        LLVMBuildMemCpy(place.builder, operand(place, 0), 1, between, 1, size);
    }
    LLVMInstructionEraseFromParent(place.instruction);
}

static void expand_call(Place place)
{
    const char *intrinsic = ir_name(LLVMGetCalledValue(place.instruction));
    if (text_starts_with(intrinsic, "llvm.umul.with.overflow."))
        expand_product(place, false);
    else if (text_starts_with(intrinsic, "llvm.smul.with.overflow."))
        expand_product(place, true);
    else if (text_starts_with(intrinsic, "llvm.frexp."))
        expand_frexp(place, intrinsic);
    else if (text_starts_with(intrinsic, "llvm.sadd.with.overflow."))
        expand_signed_sum(place, LLVMAdd);
    else if (text_starts_with(intrinsic, "llvm.ssub.with.overflow."))
        expand_signed_sum(place, LLVMSub);
    else if (text_starts_with(intrinsic, "llvm.memmove."))
        expand_move(place);
}

/* As a signed number a true bit is -1, and the back end makes it 1. */
static void mend_conversion_of_bit(Place place)
{
    LLVMTypeRef source = LLVMTypeOf(operand(place, 0)), wide = integer_type(place, 32);
    if (LLVMGetIntTypeWidth(ir_element_type(source)) != 1)
        return;
    if (source != ir_element_type(source))
        wide = LLVMVectorType(wide, LLVMGetVectorSize(source));
    LLVMSetOperand(place.instruction, 0, LLVMBuildSExt(place.builder, operand(place, 0), wide, ""));
}

/* The back end joins a trunc and a zext into an `and`, even where the widths at its ends differ. */
static void mend_extension(Place place)
{
    LLVMValueRef narrow = operand(place, 0);
    LLVMTypeRef type = LLVMTypeOf(place.instruction);
    if (!LLVMIsATruncInst(narrow) || type != ir_element_type(type))
        return;
    LLVMValueRef source = LLVMGetOperand(narrow, 0);
    unsigned kept_bits = LLVMGetIntTypeWidth(LLVMTypeOf(narrow));
    if (LLVMTypeOf(source) == type || kept_bits >= 64)
        return;
    LLVMValueRef mask = LLVMConstInt(LLVMTypeOf(source), (UINT64_C(1) << kept_bits) - 1, false);
    LLVMValueRef masked = LLVMBuildAnd(place.builder, source, mask, "");
    ir_replace(place.instruction, LLVMBuildIntCast2(place.builder, masked, type, false, ""));
}

void spirv_expand_operations(const Image *image)
{
    Values candidates = { 0 };
    ir_each_function (function, image->module)
        ir_each_instruction (instruction, function)
            if (LLVMIsAIntrinsicInst(instruction) || LLVMIsACastInst(instruction))
                vec_push(image->arena, &candidates, instruction);
    AUTO_BUILDER builder = LLVMCreateBuilderInContext(image->ir->context);
    vec_each (instruction, &candidates) {
        Place place = { image, builder, *instruction };
        LLVMPositionBuilderBefore(builder, *instruction);
        if (LLVMIsASIToFPInst(*instruction))
            mend_conversion_of_bit(place);
        else if (LLVMIsAZExtInst(*instruction))
            mend_extension(place);
        else if (LLVMIsAIntrinsicInst(*instruction))
            expand_call(place);
    }
}

typedef enum {
    ALWAYS,
    FOR_TRANSLATOR,  /* in DPC++'s code */
    IF_APPROXIMATED, /* there, in a call on floats that allows an approximation */
} Condition;

typedef struct {
    const char *intrinsic; /* the start of its name */
    const char *builtin;
    Condition condition;
} Replacement;

/* clang-format off */
static const Replacement replacements[] = {
    { "llvm.ldexp.",   "ldexp",        ALWAYS },
    { "llvm.powi.",    "pown",         ALWAYS },
    /* The driver may fuse this or not; the back end would demand that it does. */
    { "llvm.fmuladd.", "mad",          FOR_TRANSLATOR },
    { "llvm.sqrt.",    "native_sqrt",  IF_APPROXIMATED },
    { "llvm.sin.",     "native_sin",   IF_APPROXIMATED },
    { "llvm.cos.",     "native_cos",   IF_APPROXIMATED },
    { "llvm.tan.",     "native_tan",   IF_APPROXIMATED },
    { "llvm.exp.",     "native_exp",   IF_APPROXIMATED },
    { "llvm.exp2.",    "native_exp2",  IF_APPROXIMATED },
    { "llvm.exp10.",   "native_exp10", IF_APPROXIMATED },
    { "llvm.log.",     "native_log",   IF_APPROXIMATED },
    { "llvm.log2.",    "native_log2",  IF_APPROXIMATED },
    { "llvm.log10.",   "native_log10", IF_APPROXIMATED },
};
/* clang-format on */

/* As in a mangled name. NULL for a type that these functions do not take. */
static const char *element_code(LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(ir_element_type(type))) {
    case LLVMHalfTypeKind:
        return "Dh";
    case LLVMFloatTypeKind:
        return "f";
    case LLVMDoubleTypeKind:
        return "d";
    case LLVMIntegerTypeKind:
        return LLVMGetIntTypeWidth(ir_element_type(type)) == 32 ? "i" : NULL;
    default:
        return NULL;
    }
}

/* NULL if OpenCL has no such function for the call's arguments, which must agree in
 * their lengths. */
static const char *mangled_name(Arena *arena, const char *builtin, LLVMTypeRef result,
                                const Values *arguments)
{
    const char *name = text_format(arena, "__spirv_ocl_%s", builtin);
    Buffer mangled = { .arena = arena };
    buffer_printf(&mangled, "_Z%zu%s", strlen(name), name);
    for (size_t i = 0; i < arguments->count; i++) {
        LLVMTypeRef type = LLVMTypeOf(arguments->items[i]);
        if (!element_code(type) || ir_is_vector(type) != ir_is_vector(result))
            return NULL;
        if (!ir_is_vector(type))
            buffer_add_text(&mangled, element_code(type));
        else if (i > 0 && type == result)
            buffer_add_text(&mangled, "S_"); /* the first vector type again */
        else
            buffer_printf(&mangled, "Dv%u_%s", LLVMGetVectorSize(type), element_code(type));
    }
    return buffer_text(&mangled);
}

static bool applies(const Image *image, Condition condition, LLVMValueRef call)
{
    if (condition == ALWAYS)
        return true;
    if (!image->is_for_translator)
        return false;
    if (condition == FOR_TRANSLATOR)
        return true;
    return LLVMGetTypeKind(ir_element_type(LLVMTypeOf(call))) == LLVMFloatTypeKind
        && (LLVMGetFastMathFlags(call) & LLVMFastMathApproxFunc);
}

static void call_instead(const Image *image, LLVMValueRef instruction, const char *builtin,
                         Values arguments)
{
    LLVMTypeRef result = LLVMTypeOf(instruction);
    const char *name = mangled_name(image->arena, builtin, result, &arguments);
    if (!name)
        return;
    AUTO_BUILDER builder = LLVMCreateBuilderInContext(image->ir->context);
    LLVMPositionBuilderBefore(builder, instruction);
    ir_replace(instruction, ir_call_device_function(builder, image->module, name, result,
                                                    arguments.items, (unsigned)arguments.count));
}

static void replace_calls(const Image *image, LLVMValueRef intrinsic, const Replacement *by)
{
    Values calls = ir_calls(image->arena, intrinsic);
    vec_each (call, &calls)
        if (applies(image, by->condition, *call))
            call_instead(image, *call, by->builtin, ir_arguments(image->arena, *call));
}

/* Intel's CPU driver cannot build OpFRem. */
static void replace_remainders(const Image *image, LLVMValueRef function)
{
    Values remainders = { 0 };
    ir_each_instruction (instruction, function)
        if (ir_opcode(instruction) == LLVMFRem)
            vec_push(image->arena, &remainders, instruction);
    vec_each (remainder, &remainders) {
        LLVMValueRef operands[] = { LLVMGetOperand(*remainder, 0), LLVMGetOperand(*remainder, 1) };
        call_instead(image, *remainder, "fmod",
                     (Values){ .items = operands, .count = COUNT_OF(operands) });
    }
}

void spirv_replace_intrinsics(const Image *image)
{
    ir_each_function (function, image->module)
        replace_remainders(image, function);
    ir_each_function (function, image->module)
        for (size_t i = 0; i < COUNT_OF(replacements); i++)
            if (text_starts_with(ir_name(function), replacements[i].intrinsic))
                replace_calls(image, function, &replacements[i]);
}
