#include "daemon/engine/spirv_intrinsics.h"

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

static bool is_vector(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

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

/* NULL if OpenCL has no such function for the call's arguments, which must agree in their lengths.
 */
static const char *mangled_name(Arena *arena, const char *builtin, LLVMTypeRef result,
                                const Values *arguments)
{
    const char *name = text_format(arena, "__spirv_ocl_%s", builtin);
    Buffer mangled = { .arena = arena };
    buffer_printf(&mangled, "_Z%zu%s", strlen(name), name);
    for (size_t i = 0; i < arguments->count; i++) {
        LLVMTypeRef type = LLVMTypeOf(arguments->items[i]);
        if (!element_code(type) || is_vector(type) != is_vector(result))
            return NULL;
        if (!is_vector(type))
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
