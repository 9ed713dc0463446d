/* Turns loads from __spirv_BuiltIn* variables into calls. The back end then reads the whole vector
 * and picks an element; a load of one element crashes some versions of ocloc. */
#include "daemon/engine/post_link/steps.h"

#include <llvm-c/Target.h>

typedef struct {
    Image *image;
    LLVMBuilderRef builder;
    LLVMValueRef variable;
    LLVMTypeRef element;
    unsigned count; /* 0 for a scalar */
} Builtin;

static LLVMValueRef read_element(const Builtin *builtin, unsigned index)
{
    Image *image = builtin->image;
    const char *name = ir_name(builtin->variable);
    LLVMValueRef argument = LLVMConstInt(LLVMInt32TypeInContext(image->ir->context), index, false);
    name = text_format(image->arena, "_Z%zu%s%c", strlen(name), name, builtin->count ? 'i' : 'v');
    return ir_call_device_function(builtin->builder, image->module, name, builtin->element,
                                   &argument, builtin->count ? 1 : 0);
}

static LLVMValueRef read_vector(const Builtin *builtin, LLVMTypeRef type)
{
    LLVMTypeRef index_type = LLVMInt32TypeInContext(LLVMGetTypeContext(type));
    LLVMValueRef vector = LLVMGetPoison(type);
    for (unsigned i = 0; i < builtin->count && i < LLVMGetVectorSize(type); i++) {
        LLVMValueRef element = read_element(builtin, i);
        vector = LLVMBuildInsertElement(builtin->builder, vector, element,
                                        LLVMConstInt(index_type, i, false), "");
    }
    return vector;
}

/* Only a load of one whole element, or of a vector from the start, is replaced. */
static void replace_load(const Builtin *builtin, LLVMValueRef load, uint64_t offset)
{
    LLVMTypeRef type = LLVMTypeOf(load);
    bool is_vector = ir_is_vector(type);
    uint64_t size = LLVMGetIntTypeWidth(builtin->element) / 8;
    uint64_t index = offset / size;
    bool is_in_range = index == 0 || (!is_vector && index < builtin->count);
    if (ir_element_type(type) != builtin->element || offset % size || !is_in_range)
        return;
    LLVMPositionBuilderBefore(builtin->builder, load);
    LLVMValueRef value;
    if (is_vector)
        value = read_vector(builtin, type);
    else
        value = read_element(builtin, (unsigned)index);
    ir_replace(load, value);
}

/* False unless the address is a constant distance from its base. */
static bool add_offset(const Builtin *builtin, LLVMValueRef address, uint64_t *offset)
{
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(builtin->image->module);
    LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
    for (int i = 1; i < LLVMGetNumOperands(address); i++) {
        LLVMValueRef index = LLVMGetOperand(address, (unsigned)i);
        if (!LLVMIsAConstantInt(index) || (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind))
            return false;
        if (i > 1)
            type = LLVMGetElementType(type);
        *offset += (uint64_t)LLVMConstIntGetSExtValue(index) * LLVMABISizeOfType(layout, type);
    }
    return true;
}

static void replace_loads(const Builtin *builtin, LLVMValueRef pointer, uint64_t offset)
{
    Values users = ir_users(builtin->image->arena, pointer);
    vec_each (user, &users) {
        LLVMOpcode opcode = ir_opcode(*user);
        if (opcode == LLVMLoad) {
            replace_load(builtin, *user, offset);
            continue;
        }
        if (opcode != LLVMAddrSpaceCast && opcode != LLVMGetElementPtr)
            continue;
        uint64_t further = offset;
        bool is_constant = true;
        if (opcode == LLVMGetElementPtr)
            is_constant = add_offset(builtin, *user, &further);
        if (is_constant)
            replace_loads(builtin, *user, further);
        if (LLVMIsAInstruction(*user) && !LLVMGetFirstUse(*user))
            LLVMInstructionEraseFromParent(*user);
    }
}

void step_builtin_variables(Image *image)
{
    AUTO_BUILDER builder = LLVMCreateBuilderInContext(image->ir->context);
    for (LLVMValueRef variable = LLVMGetFirstGlobal(image->module); variable;
         variable = LLVMGetNextGlobal(variable)) {
        LLVMTypeRef type = LLVMGlobalGetValueType(variable);
        Builtin builtin = { image, builder, variable, ir_element_type(type),
                            ir_is_vector(type) ? LLVMGetVectorSize(type) : 0 };
        /* The sub-group masks are read whole, and take no index. */
        if (text_starts_with(ir_name(variable), "__spirv_BuiltIn") && builtin.count <= 3
            && LLVMGetTypeKind(builtin.element) == LLVMIntegerTypeKind
            && LLVMGetIntTypeWidth(builtin.element) >= 8)
            replace_loads(&builtin, variable, 0);
    }
}
