#include "daemon/engine/spirv_atomics.h"

/* The bits of SPIR-V's memory semantics that hold the order. The others name kinds of memory. */
enum {
    RELAXED = 0,
    ACQUIRE = 0x2,
    RELEASE = 0x4,
    ACQUIRE_RELEASE = 0x8,
    SEQUENTIAL = 0x10,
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

void spirv_mend_memory_orders(Arena *arena, LLVMValueRef function)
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
