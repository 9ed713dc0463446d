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

static LLVMTypeRef element_of(LLVMTypeRef type)
{
    return is_vector(type) ? LLVMGetElementType(type) : type;
}

/* As in a mangled name. NULL for a type that these functions do not take. */
static const char *element_code(LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(element_of(type))) {
    case LLVMHalfTypeKind:
        return "Dh";
    case LLVMFloatTypeKind:
        return "f";
    case LLVMDoubleTypeKind:
        return "d";
    case LLVMIntegerTypeKind:
        return LLVMGetIntTypeWidth(element_of(type)) == 32 ? "i" : NULL;
    default:
        return NULL;
    }
}

/* NULL if OpenCL has no such function for the call's arguments, which must agree in their lengths.
 */
static const char *mangled_name(Arena *arena, const char *builtin, LLVMValueRef call)
{
    const char *name = text_format(arena, "__spirv_ocl_%s", builtin);
    Buffer mangled = { .arena = arena };
    buffer_printf(&mangled, "_Z%zu%s", strlen(name), name);
    LLVMTypeRef result = LLVMTypeOf(call);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(call, i));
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
    return LLVMGetTypeKind(element_of(LLVMTypeOf(call))) == LLVMFloatTypeKind
        && (LLVMGetFastMathFlags(call) & LLVMFastMathApproxFunc);
}

static void replace_calls(const Image *image, LLVMValueRef intrinsic, const Replacement *by)
{
    AUTO_BUILDER builder = LLVMCreateBuilderInContext(image->ir->context);
    Values calls = ir_calls(image->arena, intrinsic);
    vec_each (call, &calls) {
        const char *name = mangled_name(image->arena, by->builtin, *call);
        if (!name || !applies(image, by->condition, *call))
            continue;
        Values arguments = ir_arguments(image->arena, *call);
        LLVMPositionBuilderBefore(builder, *call);
        ir_replace(*call, ir_call_device_function(builder, image->module, name, LLVMTypeOf(*call),
                                                  arguments.items, (unsigned)arguments.count));
    }
}

void spirv_replace_intrinsics(const Image *image)
{
    ir_each_function (function, image->module)
        for (size_t i = 0; i < COUNT_OF(replacements); i++)
            if (text_starts_with(ir_name(function), replacements[i].intrinsic))
                replace_calls(image, function, &replacements[i]);
}
