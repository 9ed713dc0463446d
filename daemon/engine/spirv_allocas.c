/* The back end infers a type for each pointer from its uses, and can give an alloca the type of one
 * access to it. The variable is then too small, and the kernel overwrites its neighbours. That
 * depends on several instructions together, so no list of forms can rule it out.
 *
 * Sizes here are in bytes and without padding, which SPIR-V does not spell out. */
#include "daemon/engine/spirv_prepare.h"

#include <inttypes.h>
#include <stdlib.h>

#define NAME_START "syclink.size."

enum { POINTER_SIZE = 8 };

static uint64_t size_of(LLVMTypeRef type)
{
    uint64_t sum = 0;
    switch (LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind:
        return (LLVMGetIntTypeWidth(type) + 7) / 8;
    case LLVMHalfTypeKind:
    case LLVMBFloatTypeKind:
        return 2;
    case LLVMFloatTypeKind:
        return 4;
    case LLVMDoubleTypeKind:
        return 8;
    case LLVMPointerTypeKind:
        return POINTER_SIZE;
    case LLVMVectorTypeKind:
        return LLVMGetVectorSize(type) * size_of(LLVMGetElementType(type));
    case LLVMArrayTypeKind:
        return LLVMGetArrayLength2(type) * size_of(LLVMGetElementType(type));
    case LLVMStructTypeKind:
        for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
            sum += size_of(LLVMStructGetTypeAtIndex(type, i));
        return sum;
    default:
        return 0;
    }
}

static bool is_pointer(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMPointerTypeKind;
}

/* The back end leaves an alloca's type alone if the access goes through a getelementptr. */
static void separate_access(LLVMBuilderRef builder, LLVMValueRef alloca, LLVMValueRef access)
{
    unsigned address = LLVMIsAStoreInst(access) ? 1 : 0;
    if ((!address && !LLVMIsALoadInst(access)) || LLVMGetOperand(access, address) != alloca)
        return;
    LLVMTypeRef whole = LLVMGetAllocatedType(alloca);
    LLVMTypeRef accessed = LLVMTypeOf(address ? LLVMGetOperand(access, 0) : access);
    if (is_pointer(whole) == is_pointer(accessed))
        return;
    LLVMContextRef context = LLVMGetTypeContext(whole);
    LLVMValueRef zero = LLVMConstNull(LLVMInt64TypeInContext(context));
    LLVMPositionBuilderBefore(builder, access);
    LLVMSetOperand(access, address,
                   LLVMBuildGEP2(builder, LLVMInt8TypeInContext(context), alloca, &zero, 1, ""));
}

static void prepare_alloca(LLVMBuilderRef builder, LLVMValueRef alloca)
{
    LOCAL_ARENA(arena);
    Values users = ir_users(arena, alloca);
    vec_each (user, &users)
        separate_access(builder, alloca, *user);
    /* LLVM appends digits to a name that is taken, hence the last dot. */
    ir_rename(alloca,
              text_format(arena, NAME_START "%" PRIu64 ".", size_of(LLVMGetAllocatedType(alloca))));
}

void spirv_allocas_prepare(const Image *image)
{
    AUTO_BUILDER builder = LLVMCreateBuilderInContext(image->ir->context);
    ir_each_function (function, image->module)
        ir_each_instruction (instruction, function)
            if (LLVMIsAAllocaInst(instruction))
                prepare_alloca(builder, instruction);
}

/* What is known of one id. */
typedef struct {
    uint64_t size;    /* of a type */
    uint64_t pointee; /* the size of what a pointer type points at */
    uint64_t number;  /* a constant's value */
    uint64_t needed;  /* the size in a variable's name */
} Metadata;

static void note_size(Metadata *ids, const SpirvInstruction *instruction)
{
    const uint32_t *words = instruction->words;
    switch (instruction->opcode) {
    case SpvOpTypeBool:
        ids[words[1]].size = 1;
        break;
    case SpvOpTypeInt:
    case SpvOpTypeFloat:
        ids[words[1]].size = words[2] / 8;
        break;
    case SpvOpTypeVector:
        ids[words[1]].size = ids[words[2]].size * words[3];
        break;
    case SpvOpTypeArray:
        ids[words[1]].size = ids[words[2]].size * ids[words[3]].number;
        break;
    case SpvOpTypeStruct:
        for (size_t i = 2; i < instruction->size; i++)
            ids[words[1]].size += ids[words[i]].size;
        break;
    case SpvOpTypePointer:
        ids[words[1]] = (Metadata){ .size = POINTER_SIZE, .pointee = ids[words[3]].size };
        break;
    case SpvOpConstant:
        ids[words[2]].number = words[3];
        break;
    default:
        break;
    }
}

/* The back end keeps an alloca's alignment in a signed byte. Larger ones are lost altogether. */
static void mend_alignment(const SpirvInstruction *instruction)
{
    uint32_t *words = instruction->words;
    if (instruction->opcode == SpvOpDecorate && words[2] == SpvDecorationAlignment
        && words[3] == (uint32_t)INT8_MIN)
        words[3] = 128;
}

bool spirv_allocas_finish(const Image *image, SpirvModule *module, Error *err)
{
    Metadata *ids = arena_array(image->arena, Metadata, module->header[SPIRV_BOUND_WORD]);
    size_t kept = 0;
    vec_each (instruction, &module->instructions) {
        const uint32_t *words = instruction->words;
        const char *size = instruction->opcode == SpvOpName
                             ? text_after((const char *)&words[2], NAME_START)
                             : NULL;
        if (size) {
            ids[words[1]].needed = strtoull(size, NULL, 10);
            continue;
        }
        mend_alignment(instruction);
        note_size(ids, instruction);
        if (instruction->opcode == SpvOpVariable && ids[words[1]].pointee < ids[words[2]].needed)
            return image_refuse(image, "LLVM's back end made a local variable too small", err);
        module->instructions.items[kept++] = *instruction;
    }
    module->instructions.count = kept;
    return true;
}
