/* Specialization constants. DPC++ reads one through a call of
 *
 *     T getter([sret T *,] const char *id, const specialization_id<T> *defaults, void *buffer)
 *
 * Natively, each scalar in T becomes a SPIR-V specialization constant. Emulated, T is loaded from
 * the buffer, which the runtime lays out as the properties say. The scalars are stored one by one,
 * not as a SPIR-V composite, so that padding and nesting need no special case. */
#include "daemon/engine/post_link/steps.h"
#include "daemon/engine/sycl.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>

#define PADDING_ID UINT32_MAX

/* One scalar of a constant's default value. */
typedef struct {
    LLVMValueRef value;
    uint32_t offset, size;
} Leaf;

typedef struct {
    const char *id;
    uint32_t size, alignment, buffer_offset;
    VEC(Leaf) leaves;
    Buffer descriptors;  /* u32 id, offset and size for each part */
    LLVMValueRef reader; /* natively: the one function that holds its SPIR-V constants */
} Constant;

typedef struct {
    Image *image;
    LLVMBuilderRef builder;
    LLVMTargetDataRef layout;
    VEC(Constant *) constants; /* in the order of their first reads */
    Map by_id;
    Buffer defaults;      /* every constant's default value, each at its buffer_offset */
    uint32_t next_number; /* the numeric id of the next part */
} Lowering;

static LLVMValueRef only_value_stored_at(Arena *arena, LLVMValueRef address)
{
    LLVMValueRef stored = NULL;
    Values users = ir_users(arena, address);
    vec_each (user, &users)
        if (LLVMIsAStoreInst(*user) && LLVMGetOperand(*user, 1) == address) {
            if (stored)
                return NULL;
            stored = LLVMGetOperand(*user, 0);
        }
    return stored;
}

/* The initial value of the variable behind casts and, in unoptimised code, stack slots. */
static LLVMValueRef initializer_behind(Arena *arena, LLVMValueRef value)
{
    enum { STEP_LIMIT = 16 };
    for (int step = 0; value && !LLVMIsAGlobalVariable(value) && step < STEP_LIMIT; step++) {
        LLVMOpcode opcode = ir_opcode(value);
        if (opcode == LLVMAddrSpaceCast)
            value = LLVMGetOperand(value, 0);
        else if (opcode == LLVMLoad)
            value = only_value_stored_at(arena, LLVMGetOperand(value, 0));
        else
            return NULL;
    }
    return value && LLVMIsAGlobalVariable(value) ? LLVMGetInitializer(value) : NULL;
}

static bool is_scalar(LLVMTypeRef type)
{
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    return (kind == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) <= 64)
        || kind == LLVMHalfTypeKind || kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind;
}

/* A byte that the default value leaves undefined may belong to another member of a union, and the
 * IR does not tell that from padding. So each such byte up to `end` gets a leaf too. */
static void fill_gap(Lowering *lowering, Constant *constant, uint64_t end)
{
    uint32_t offset = 0;
    if (constant->leaves.count) {
        const Leaf *last = &constant->leaves.items[constant->leaves.count - 1];
        offset = last->offset + last->size;
    }
    LLVMValueRef zero = LLVMConstNull(LLVMInt8TypeInContext(lowering->image->ir->context));
    for (; offset < end; offset++)
        vec_push(lowering->image->arena, &constant->leaves, (Leaf){ zero, offset, 1 });
}

static bool find_leaves(Lowering *lowering, Constant *constant, LLVMValueRef value, uint64_t offset)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (LLVMIsUndef(value))
        return true;
    if (is_scalar(type)) {
        fill_gap(lowering, constant, offset);
        vec_push(lowering->image->arena, &constant->leaves,
                 (Leaf){ value, (uint32_t)offset,
                         (uint32_t)LLVMStoreSizeOfType(lowering->layout, type) });
        return !LLVMIsAConstantExpr(value);
    }
    for (unsigned i = 0;; i++) {
        LLVMValueRef part = LLVMGetAggregateElement(value, i);
        if (!part)
            break;
        uint64_t distance;
        if (kind == LLVMStructTypeKind)
            distance = LLVMOffsetOfElement(lowering->layout, type, i);
        else
            distance = i * LLVMABISizeOfType(lowering->layout, LLVMTypeOf(part));
        if (!find_leaves(lowering, constant, part, offset + distance))
            return false;
    }
    return kind == LLVMStructTypeKind || kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind;
}

static void describe_part(Constant *constant, uint32_t number, uint32_t offset, uint32_t size)
{
    put_u32(&constant->descriptors, number);
    put_u32(&constant->descriptors, offset);
    put_u32(&constant->descriptors, size);
}

static void add_defaults(Lowering *lowering, Constant *constant)
{
    constant->buffer_offset = (uint32_t)lowering->defaults.size;
    char *bytes = arena_alloc(lowering->image->arena, 1, constant->size);
    vec_each (leaf, &constant->leaves) {
        LLVMTypeRef integer = LLVMIntTypeInContext(lowering->image->ir->context, leaf->size * 8);
        LLVMValueRef value = leaf->value;
        if (!LLVMIsAConstantInt(value))
            value = LLVMConstBitCast(value, integer);
        uint64_t bits = LLVMConstIntGetZExtValue(value);
        for (uint32_t i = 0; i < leaf->size; i++)
            bytes[leaf->offset + i] = (char)(bits >> (8 * i));
    }
    buffer_add(&lowering->defaults, bytes, constant->size);
}

static LLVMValueRef byte_address(Lowering *lowering, LLVMValueRef base, uint32_t offset)
{
    LLVMContextRef context = lowering->image->ir->context;
    LLVMValueRef distance = LLVMConstInt(LLVMInt64TypeInContext(context), offset, false);
    return LLVMBuildInBoundsGEP2(lowering->builder, LLVMInt8TypeInContext(context), base, &distance,
                                 1, "");
}

static LLVMValueRef build_native_leaf(Lowering *lowering, Constant *constant, const Leaf *leaf)
{
    static const char *const integers[] = { [1] = "a", [2] = "s", [4] = "i", [8] = "x" };
    static const char *const reals[] = { [2] = "Dh", [4] = "f", [8] = "d" };
    Image *image = lowering->image;
    LLVMTypeRef type = LLVMTypeOf(leaf->value);
    const char *code =
        LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? integers[leaf->size] : reals[leaf->size];
    LLVMValueRef arguments[] = { LLVMConstInt(LLVMInt32TypeInContext(image->ir->context),
                                              lowering->next_number, false),
                                 leaf->value };
    describe_part(constant, lowering->next_number, leaf->offset, leaf->size);
    lowering->next_number++;
    return ir_call_device_function(
        lowering->builder, image->module,
        text_format(image->arena, "_Z20__spirv_SpecConstanti%s", code ? code : "x"), type,
        arguments, 2);
}

/* A composite is stored through `destination`'s type of pointer; a scalar is returned. */
static void lay_out_natively(Lowering *lowering, Constant *constant, LLVMValueRef destination)
{
    Image *image = lowering->image;
    LLVMTypeRef type;
    if (destination) {
        LLVMTypeRef pointer = LLVMTypeOf(destination);
        type = LLVMFunctionType(LLVMVoidTypeInContext(image->ir->context), &pointer, 1, false);
    } else {
        type = LLVMFunctionType(LLVMTypeOf(constant->leaves.items[0].value), NULL, 0, false);
    }
    constant->reader = LLVMAddFunction(image->module, "spec_constant", type);
    LLVMSetLinkage(constant->reader, LLVMInternalLinkage);
    LLVMSetFunctionCallConv(constant->reader, LLVMSPIRFUNCCallConv);
    LLVMPositionBuilderAtEnd(
        lowering->builder, LLVMAppendBasicBlockInContext(image->ir->context, constant->reader, ""));
    LLVMSetCurrentDebugLocation2(lowering->builder, NULL);
    LLVMValueRef value = NULL;
    vec_each (leaf, &constant->leaves) {
        value = build_native_leaf(lowering, constant, leaf);
        if (destination) {
            LLVMValueRef address =
                byte_address(lowering, LLVMGetParam(constant->reader, 0), leaf->offset);
            LLVMValueRef store = LLVMBuildStore(lowering->builder, value, address);
            LLVMSetAlignment(store, 1);
        }
    }
    if (destination)
        LLVMBuildRetVoid(lowering->builder);
    else
        LLVMBuildRet(lowering->builder, value);
}

/* The runtime packs the constants, so the gap that aligns one is declared as part of the last. */
static void lay_out_in_buffer(Lowering *lowering, Constant *constant)
{
    size_t unaligned = lowering->defaults.size;
    buffer_align(&lowering->defaults, constant->alignment);
    if (lowering->defaults.size > unaligned && lowering->constants.count) {
        Constant *previous = lowering->constants.items[lowering->constants.count - 1];
        describe_part(previous, PADDING_ID, previous->size,
                      (uint32_t)(lowering->defaults.size - unaligned));
    }
    describe_part(constant, lowering->next_number, 0, constant->size);
    lowering->next_number++;
}

static bool find_constant(Lowering *lowering, LLVMValueRef call, LLVMValueRef destination,
                          Constant **found, Error *err)
{
    Image *image = lowering->image;
    unsigned first = destination != NULL;
    LLVMValueRef name = initializer_behind(image->arena, LLVMGetOperand(call, first));
    LLVMValueRef initial = initializer_behind(image->arena, LLVMGetOperand(call, first + 1));
    if (!name || !initial || !LLVMIsAConstantDataSequential(name) || !LLVMIsConstantString(name))
        return fail(err, ERR_INPUT,
                    "cannot tell which specialization constant is read; " USE_THE_LAUNCHER);
    size_t size;
    const char *text = LLVMGetAsString(name, &size), *id = arena_copy(image->arena, text, size);
    *found = map_get(&lowering->by_id, id);
    if (*found)
        return true;
    LLVMTypeRef type = LLVMTypeOf(initial);
    Constant *constant = arena_new(image->arena, Constant);
    *constant = (Constant){ .id = id,
                            .size = (uint32_t)LLVMABISizeOfType(lowering->layout, type),
                            .alignment = LLVMABIAlignmentOfType(lowering->layout, type),
                            .descriptors.arena = image->arena };
    bool emulated = image->recipe->emulate_spec_constants;
    bool can_lower = find_leaves(lowering, constant, initial, 0);
    fill_gap(lowering, constant, constant->size);
    /* A native reader can return only one scalar. */
    if (can_lower && !emulated && !destination)
        can_lower = constant->leaves.count == 1 && is_scalar(LLVMTypeOf(call));
    if (!can_lower)
        return fail(
            err, ERR_INPUT,
            "specialization constant %s has a type that cannot be lowered; " USE_THE_LAUNCHER, id);
    if (emulated)
        lay_out_in_buffer(lowering, constant);
    else
        lay_out_natively(lowering, constant, destination);
    add_defaults(lowering, constant);
    vec_push(image->arena, &lowering->constants, constant);
    map_put(&lowering->by_id, id, constant);
    *found = constant;
    return true;
}

static LLVMValueRef read_from_buffer(Lowering *lowering, const Constant *constant,
                                     LLVMValueRef call, LLVMValueRef destination)
{
    LLVMContextRef context = lowering->image->ir->context;
    LLVMValueRef source =
        byte_address(lowering, LLVMGetOperand(call, destination ? 3 : 2), constant->buffer_offset);
    if (destination)
        return LLVMBuildMemCpy(
            lowering->builder, destination, constant->alignment, source, constant->alignment,
            LLVMConstInt(LLVMInt64TypeInContext(context), constant->size, false));
    bool is_bool = LLVMTypeOf(call) == LLVMInt1TypeInContext(context);
    LLVMValueRef value = LLVMBuildLoad2(
        lowering->builder, is_bool ? LLVMInt8TypeInContext(context) : LLVMTypeOf(call), source, "");
    LLVMSetAlignment(value, constant->alignment);
    return value;
}

static bool lower_call(Lowering *lowering, LLVMValueRef call, Error *err)
{
    Image *image = lowering->image;
    bool is_void = LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMVoidTypeKind;
    if (LLVMGetNumArgOperands(call) != 3U + is_void)
        return fail(err, ERR_INPUT,
                    "a specialization constant is read in an unknown way; " USE_THE_LAUNCHER);
    if (image->recipe->emulate_spec_constants && image->has_jit_only_code)
        return fail(err, ERR_INPUT,
                    "code compiled for spir64 is given no buffer from which to emulate "
                    "specialization constants\n"
                    "  compile it with -fsycl-targets=spir64_x86_64 or spir64_gen, or link with "
                    "--spec-const=native and no -arch");
    LLVMValueRef destination = is_void ? LLVMGetOperand(call, 0) : NULL, value;
    Constant *constant;
    if (!find_constant(lowering, call, destination, &constant, err))
        return false;
    LLVMPositionBuilderBefore(lowering->builder, call);
    LLVMSetCurrentDebugLocation2(lowering->builder, LLVMInstructionGetDebugLoc(call));
    if (constant->reader) {
        value = LLVMBuildCall2(lowering->builder, LLVMGlobalGetValueType(constant->reader),
                               constant->reader, &destination, is_void, "");
        LLVMSetInstructionCallConv(value, LLVMSPIRFUNCCallConv);
    } else {
        value = read_from_buffer(lowering, constant, call, destination);
    }
    if (is_void)
        LLVMInstructionEraseFromParent(call);
    else if (LLVMTypeOf(call) == LLVMInt1TypeInContext(image->ir->context))
        ir_replace(call, LLVMBuildIsNotNull(lowering->builder, value, ""));
    else
        ir_replace(call, value);
    return true;
}

bool step_spec_constants(Image *image, Error *err)
{
    Values calls = { 0 };
    ir_each_function (function, image->module)
        ir_each_instruction (instruction, function)
            if (LLVMIsACallInst(instruction)
                && sycl_is_spec_constant_getter(ir_name(LLVMGetCalledValue(instruction))))
                vec_push(image->arena, &calls, instruction);
    if (!calls.count)
        return true;
    AUTO_BUILDER builder = LLVMCreateBuilderInContext(image->ir->context);
    Lowering lowering = { .image = image,
                          .builder = builder,
                          .layout = LLVMGetModuleDataLayout(image->module),
                          .by_id.arena = image->arena,
                          .defaults.arena = image->arena };
    vec_each (call, &calls)
        if (!lower_call(&lowering, *call, err))
            return false;
    vec_each (constant, &lowering.constants)
        properties_add_bytes(&image->properties, SET_SPEC_CONSTANTS, (*constant)->id,
                             buffer_bytes(&(*constant)->descriptors));
    properties_add_bytes(&image->properties, SET_SPEC_DEFAULTS, "all",
                         buffer_bytes(&lowering.defaults));
    return step_dead_code(image, err);
}
