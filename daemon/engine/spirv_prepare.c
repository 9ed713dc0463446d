/* LLVM's SPIR-V back end does not take everything that DPC++ emits. Each rewrite here replaces
 * one such construct by one of the same meaning. */
#include "daemon/engine/spirv_prepare.h"

/* Variables that the back end cannot place or initialise as they come. */

enum { GLOBAL = 1, LOCAL = 3, GENERIC = 4 };

/* DPC++ puts some constants in the generic address space, where SPIR-V has no variables. */
static void move_to_global_memory(Image *image, LLVMValueRef variable)
{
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

/* The back end fails on an undefined array or struct inside another, which is how padding comes. */
static LLVMValueRef with_zero_padding(LLVMValueRef constant)
{
    LLVMTypeRef type = LLVMTypeOf(constant);
    bool is_array = LLVMGetTypeKind(type) == LLVMArrayTypeKind;
    if (!is_array && LLVMGetTypeKind(type) != LLVMStructTypeKind)
        return constant;
    if (LLVMIsUndef(constant))
        return LLVMConstNull(type);
    unsigned count = (unsigned)LLVMGetNumOperands(constant);
    if (!count)
        return constant;
    LOCAL_ARENA(arena);
    LLVMValueRef *members = arena_array(arena, LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        members[i] = with_zero_padding(LLVMGetOperand(constant, i));
    if (is_array)
        return LLVMConstArray2(LLVMGetElementType(type), members, count);
    return LLVMConstNamedStruct(type, members, count);
}

/* Local memory can have no initial value. */
static void fill_padding(LLVMValueRef variable)
{
    if (LLVMIsAGlobalVariable(variable) && !LLVMIsDeclaration(variable)
        && LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) != LOCAL)
        LLVMSetInitializer(variable, with_zero_padding(LLVMGetInitializer(variable)));
}

static void spirv_prepare_variables(Image *image)
{
    Values globals = ir_globals(image->arena, image->module);
    vec_each (global, &globals) {
        fill_padding(*global);
        move_to_global_memory(image, *global);
    }
}

/* The bits of SPIR-V's memory semantics that hold the order. The others name kinds of memory. */
enum {
    RELAXED = SpvMemorySemanticsMaskNone,
    ACQUIRE = SpvMemorySemanticsAcquireMask,
    RELEASE = SpvMemorySemanticsReleaseMask,
    ACQUIRE_RELEASE = SpvMemorySemanticsAcquireReleaseMask,
    SEQUENTIAL = SpvMemorySemanticsSequentiallyConsistentMask,
    ORDER_BITS = ACQUIRE | RELEASE | ACQUIRE_RELEASE | SEQUENTIAL
};

/* After the pointer and the scope. */
enum { ORDER_ARGUMENT = 2, FAILURE_ORDER_ARGUMENT = 3 };

/* False for an order that is only known when the kernel runs, which no validator can refuse. */
static bool get_order(LLVMValueRef call, unsigned argument, unsigned *order)
{
    if (argument >= LLVMGetNumArgOperands(call)
        || !LLVMIsAConstantInt(LLVMGetOperand(call, argument)))
        return false;
    *order = LLVMConstIntGetZExtValue(LLVMGetOperand(call, argument)) & ORDER_BITS;
    return true;
}

static void set_order(LLVMValueRef call, unsigned argument, unsigned order)
{
    LLVMValueRef old = LLVMGetOperand(call, argument);
    uint64_t memories = LLVMConstIntGetZExtValue(old) & ~(uint64_t)ORDER_BITS;
    LLVMSetOperand(call, argument, LLVMConstInt(LLVMTypeOf(old), memories | order, false));
}

/* A load can only acquire, and a store only release. */
static void keep_only(LLVMValueRef call, unsigned argument, unsigned possible)
{
    unsigned order;
    if (!get_order(call, argument, &order) || order == SEQUENTIAL || order == possible)
        return;
    set_order(call, argument, order == ACQUIRE_RELEASE ? possible : RELAXED);
}

/* An exchange that fails is a load, and may not be ordered more strongly than one that succeeds. */
static void mend_exchange(LLVMValueRef call)
{
    keep_only(call, FAILURE_ORDER_ARGUMENT, ACQUIRE);
    unsigned success, failure;
    if (!get_order(call, ORDER_ARGUMENT, &success)
        || !get_order(call, FAILURE_ORDER_ARGUMENT, &failure))
        return;
    if (failure == SEQUENTIAL || (failure == ACQUIRE && success == RELAXED))
        set_order(call, ORDER_ARGUMENT, failure);
    else if (failure == ACQUIRE && success == RELEASE)
        set_order(call, ORDER_ARGUMENT, ACQUIRE_RELEASE);
}

/* DPC++'s headers pass on memory orders that SPIR-V forbids, such as a release for a load, and
 * its drivers take them. This gives each such call of `function` the valid orders that mean the
 * same. */
static void spirv_mend_memory_orders(Arena *arena, LLVMValueRef function)
{
    const char *name = ir_name(function);
    if (!LLVMIsDeclaration(function) || !strstr(name, "__spirv_Atomic"))
        return;
    Values calls = ir_calls(arena, function);
    vec_each (call, &calls)
        if (strstr(name, "__spirv_AtomicLoad"))
            keep_only(*call, ORDER_ARGUMENT, ACQUIRE);
        else if (strstr(name, "__spirv_AtomicStore"))
            keep_only(*call, ORDER_ARGUMENT, RELEASE);
        else if (strstr(name, "__spirv_AtomicCompareExchange"))
            mend_exchange(*call);
}

static unsigned order_of(LLVMValueRef access)
{
    switch (LLVMGetOrdering(access)) {
    case LLVMAtomicOrderingAcquire:
        return ACQUIRE;
    case LLVMAtomicOrderingRelease:
        return RELEASE;
    case LLVMAtomicOrderingSequentiallyConsistent:
        return SEQUENTIAL;
    default:
        return RELAXED;
    }
}

/* The widest scope and all kinds of memory are right for any syncscope. */
static void call_atomic_builtin(const Image *image, LLVMValueRef access)
{
    enum {
        ALL_MEMORY = SpvMemorySemanticsSubgroupMemoryMask | SpvMemorySemanticsWorkgroupMemoryMask
                   | SpvMemorySemanticsCrossWorkgroupMemoryMask
    };
    bool is_store = LLVMIsAStoreInst(access);
    LLVMValueRef value = is_store ? LLVMGetOperand(access, 0) : access;
    LLVMValueRef address = LLVMGetOperand(access, is_store ? 1 : 0);
    LLVMTypeRef word = LLVMInt32TypeInContext(image->ir->context);
    if (LLVMTypeOf(value) != word
        && LLVMTypeOf(value) != LLVMInt64TypeInContext(image->ir->context))
        return;
    const char *type = LLVMTypeOf(value) == word ? "i" : "l";
    const char *name =
        text_format(image->arena, "_Z%sPU3AS%u%sii%s",
                    is_store ? "19__spirv_AtomicStore" : "18__spirv_AtomicLoad",
                    LLVMGetPointerAddressSpace(LLVMTypeOf(address)), type, is_store ? type : "");
    LLVMValueRef arguments[] = { address, LLVMConstInt(word, SpvScopeCrossDevice, false),
                                 LLVMConstInt(word, ALL_MEMORY | order_of(access), false), value };
    AUTO_BUILDER builder = LLVMCreateBuilderInContext(image->ir->context);
    LLVMPositionBuilderBefore(builder, access);
    ir_replace(access, ir_call_device_function(builder, image->module, name, LLVMTypeOf(access),
                                               arguments, is_store ? 4 : 3));
}

/* The back end writes `load atomic` and `store atomic` as plain ones. This calls SPIR-V's
 * built-ins instead, for integers of 32 and 64 bits. */
static void spirv_replace_atomic_accesses(const Image *image)
{
    Values accesses = { 0 };
    ir_each_function (function, image->module)
        ir_each_instruction (instruction, function)
            if ((LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
                && LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic)
                vec_push(image->arena, &accesses, instruction);
    vec_each (access, &accesses)
        call_atomic_builtin(image, *access);
}

void spirv_prepare(Image *image)
{
    spirv_prepare_variables(image);
    spirv_expand_operations(image);
    spirv_widen_integers(image);
    spirv_replace_atomic_accesses(image);
    ir_each_function (function, image->module)
        spirv_mend_memory_orders(image->arena, function);
    spirv_replace_intrinsics(image);
    spirv_printf_prepare(image);
    spirv_floats_prepare(image);
    spirv_loops_prepare(image);
    spirv_allocas_prepare(image);
}
