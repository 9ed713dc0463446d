/* Makes each form of printf reach the driver as OpenCL's own instruction. */
#include "daemon/engine/spirv_prepare.h"

enum { CONSTANT_MEMORY = 2 };

static Values printf_calls(const Image *image)
{
    static const char *const names[] = { "printf", "_Z6printf*", "_Z18__spirv_ocl_printf*", NULL };
    Values all = { 0 };
    ir_each_function (function, image->module) {
        if (!LLVMIsDeclaration(function) || !text_matches_any(ir_name(function), names))
            continue;
        Values calls = ir_calls(image->arena, function);
        vec_each (call, &calls)
            vec_push(image->arena, &all, *call);
    }
    return all;
}

static unsigned format_memory(LLVMValueRef call)
{
    return LLVMGetPointerAddressSpace(LLVMTypeOf(LLVMGetOperand(call, 0)));
}

/* DPC++ also has printf as a template, which the back end would leave as an import. */
static LLVMValueRef call_variadic(const Image *image, LLVMBuilderRef builder, LLVMValueRef call)
{
    Values arguments = ir_arguments(image->arena, call);
    LLVMTypeRef format = LLVMTypeOf(LLVMGetOperand(call, 0));
    LLVMTypeRef type = LLVMFunctionType(LLVMTypeOf(call), &format, 1, true);
    const char *name =
        text_format(image->arena, "_Z18__spirv_ocl_printfPU3AS%uKcz", format_memory(call));
    LLVMValueRef function = LLVMGetNamedFunction(image->module, name);
    if (!function) {
        function = LLVMAddFunction(image->module, name, type);
        LLVMSetFunctionCallConv(function, LLVMSPIRFUNCCallConv);
    }
    LLVMValueRef variadic =
        LLVMBuildCall2(builder, type, function, arguments.items, (unsigned)arguments.count, "");
    LLVMSetInstructionCallConv(variadic, LLVMSPIRFUNCCallConv);
    ir_replace(call, variadic);
    return variadic;
}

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

void spirv_printf_prepare(const Image *image)
{
    AUTO_BUILDER builder = LLVMCreateBuilderInContext(image->ir->context);
    Values calls = printf_calls(image);
    vec_each (call, &calls) {
        LLVMPositionBuilderBefore(builder, *call);
        if (text_starts_with(ir_name(LLVMGetCalledValue(*call)), "_Z18__spirv_ocl_printfI")) {
            *call = call_variadic(image, builder, *call);
            LLVMPositionBuilderBefore(builder, *call);
        }
        point_at_first_character(builder, *call);
    }
}

static bool has_only_constant_formats(const Image *image)
{
    Values calls = printf_calls(image);
    vec_each (call, &calls)
        if (format_memory(*call) != CONSTANT_MEMORY)
            return false;
    return true;
}

bool spirv_printf_finish(const Image *image, SpirvModule *module, Error *err)
{
    const char *name = text_after(PRINTF_EXTENSION, "+");
    if (!has_only_constant_formats(image))
        return strstr(image->recipe->extensions, PRINTF_EXTENSION)
            || fail(err, ERR_INPUT,
                    "a format of printf is not in constant memory, which needs the extension %s",
                    name);
    size_t kept = 0;
    vec_each (instruction, &module->instructions)
        if (instruction->opcode != SpvOpExtension
            || !text_equal((const char *)&instruction->words[1], name))
            module->instructions.items[kept++] = *instruction;
    module->instructions.count = kept;
    return true;
}
