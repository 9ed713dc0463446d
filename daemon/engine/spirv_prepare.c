/* LLVM's SPIR-V back end does not take everything that DPC++ emits. Each rewrite here replaces
 * one such construct by one of the same meaning. */
#include "daemon/engine/spirv_prepare.h"

#include "daemon/engine/spirv_atomics.h"
#include "daemon/engine/spirv_floats.h"

/* Older consumers want printf's format as a pointer to a character, not to the array. */
static void point_at_first_character(LLVMBuilderRef builder, LLVMValueRef call)
{
    LLVMValueRef format = LLVMGetOperand(call, 0);
    if (!LLVMIsAGlobalVariable(format)
        || LLVMGetTypeKind(LLVMGlobalGetValueType(format)) != LLVMArrayTypeKind)
        return;
    LLVMValueRef zero =
        LLVMConstNull(LLVMInt64TypeInContext(LLVMGetTypeContext(LLVMTypeOf(format))));
    /* The builder would fold the address of a constant away, so it is built on a stand-in. */
    LLVMValueRef stand_in = LLVMBuildFreeze(builder, format, "");
    LLVMValueRef first = LLVMBuildInBoundsGEP2(builder, LLVMGlobalGetValueType(format), stand_in,
                                               (LLVMValueRef[]){ zero, zero }, 2, "");
    LLVMSetOperand(first, 0, format);
    LLVMInstructionEraseFromParent(stand_in);
    LLVMSetOperand(call, 0, first);
}

static bool is_printf(LLVMValueRef function)
{
    static const char *const names[] = { "printf", "_Z6printf*", "_Z18__spirv_ocl_printf*", NULL };
    return LLVMIsDeclaration(function) && text_matches_any(ir_name(function), names);
}

/* Intrinsics that the back end cannot select, though OpenCL has them: "llvm.ldexp.f32.i32". */
static const char *opencl_equivalent(Arena *arena, const char *intrinsic)
{
    static const struct {
        const char *prefix, *builtin;
    } equivalents[] = { { "llvm.ldexp.", "__spirv_ocl_ldexp" },
                        { "llvm.powi.", "__spirv_ocl_pown" } };
    static const struct {
        const char *suffix, *parameters;
    } types[] = { { "f16.i32", "Dhi" }, { "f32.i32", "fi" }, { "f64.i32", "di" } };
    for (size_t i = 0; i < COUNT_OF(equivalents); i++) {
        const char *suffix = text_after(intrinsic, equivalents[i].prefix),
                   *builtin = equivalents[i].builtin;
        for (size_t type = 0; suffix && type < COUNT_OF(types); type++)
            if (text_equal(suffix, types[type].suffix))
                return text_format(arena, "_Z%zu%s%s", strlen(builtin), builtin,
                                   types[type].parameters);
    }
    return NULL;
}

static void rewrite_calls(Image *image, LLVMBuilderRef builder, LLVMValueRef function)
{
    const char *builtin = opencl_equivalent(image->arena, ir_name(function));
    if (!builtin && !is_printf(function))
        return;
    Values calls = ir_calls(image->arena, function);
    vec_each (call, &calls) {
        LLVMPositionBuilderBefore(builder, *call);
        if (builtin) {
            LLVMValueRef arguments[] = { LLVMGetOperand(*call, 0), LLVMGetOperand(*call, 1) };
            LLVMValueRef result = ir_call_device_function(
                builder, image->module, builtin, LLVMTypeOf(*call), arguments, COUNT_OF(arguments));
            ir_replace(*call, result);
        } else {
            point_at_first_character(builder, *call);
        }
    }
}

/* DPC++ puts some constants in the generic address space, where SPIR-V has no variables. */
static void move_to_global_memory(Image *image, LLVMValueRef variable)
{
    enum { GLOBAL = 1, GENERIC = 4 };
    if (!LLVMIsAGlobalVariable(variable) || LLVMIsDeclaration(variable) || !ir_is_local(variable)
        || LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) != GENERIC)
        return;
    LLVMValueRef moved =
        LLVMAddGlobalInAddressSpace(image->module, LLVMGlobalGetValueType(variable), "", GLOBAL);
    LLVMSetInitializer(moved, LLVMGetInitializer(variable));
    LLVMSetGlobalConstant(moved, LLVMIsGlobalConstant(variable));
    LLVMSetAlignment(moved, LLVMGetAlignment(variable));
    LLVMSetLinkage(moved, LLVMInternalLinkage);
    LLVMReplaceAllUsesWith(variable, LLVMConstAddrSpaceCast(moved, LLVMTypeOf(variable)));
    LLVMDeleteGlobal(variable);
}

bool spirv_prepare(Image *image, Error *err)
{
    (void)err;
    AUTO_BUILDER builder = LLVMCreateBuilderInContext(image->ir->context);
    Values globals = ir_globals(image->arena, image->module);
    vec_each (global, &globals)
        if (LLVMIsAFunction(*global))
            rewrite_calls(image, builder, *global);
        else
            move_to_global_memory(image, *global);
    ir_each_function (function, image->module)
        spirv_mend_memory_orders(image->arena, function);
    spirv_floats_prepare(image);
    return true;
}
