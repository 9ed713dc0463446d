/* Device code reaches us before its loops are unrolled and vectorised, and that is where an AOT
 * compiler's time goes. So an instruction counts several times for each loop around it.
 *
 * Compilers put a loop's first block before its others, which may lie in any order. So a loop is
 * sought wherever a later block branches to an earlier one. Its body is the later blocks from which
 * that branch can be reached, and it is a loop if its first block leads into them. */
#include "daemon/engine/weight.h"

#include "base/map.h"

enum {
    KERNEL_WEIGHT = 50, /* of an empty one */
    LOOP_FACTOR = 4,
    DEEPEST_LOOP = 3, /* deeper ones count no more */
};

typedef VEC(struct Block *) Blocks;

/* A function's blocks lie in one array, in their order. */
typedef struct Block {
    LLVMBasicBlockRef block;
    Blocks predecessors;
    const struct Block *last_search; /* the first block of the last loop that was sought here */
    int depth;                       /* so many loops are around it */
} Block;

static Bytes address_of(const LLVMBasicBlockRef *block)
{
    return (Bytes){ (const char *)block, sizeof(LLVMBasicBlockRef) };
}

static void find_predecessors(Arena *arena, Block *blocks, size_t count)
{
    Map by_address = { .arena = arena };
    for (size_t i = 0; i < count; i++)
        map_set(&by_address, address_of(&blocks[i].block), &blocks[i]);
    for (size_t i = 0; i < count; i++) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(blocks[i].block);
        for (unsigned arm = 0; arm < LLVMGetNumSuccessors(branch); arm++) {
            LLVMBasicBlockRef target = LLVMGetSuccessor(branch, arm);
            Block *successor = map_find(&by_address, address_of(&target));
            vec_push(arena, &successor->predecessors, &blocks[i]);
        }
    }
}

/* `body` is only room to work in. */
static void count_loop_from(Arena *arena, Block *first, Blocks *body)
{
    bool is_loop = false;
    body->count = 0;
    vec_push(arena, body, first);
    for (size_t i = 0; i < body->count; i++)
        vec_each (before, &body->items[i]->predecessors) {
            is_loop |= *before == first;
            if (*before <= first || (*before)->last_search == first)
                continue;
            (*before)->last_search = first;
            vec_push(arena, body, *before);
        }
    if (is_loop)
        vec_each (block, body)
            (*block)->depth++;
}

static uint64_t weight_of_block(const Block *block)
{
    uint64_t weight = 0;
    LLVMValueRef first = LLVMGetFirstInstruction(block->block);
    for (LLVMValueRef at = first; at; at = LLVMGetNextInstruction(at))
        weight++;
    for (int loop = 0; loop < block->depth && loop < DEEPEST_LOOP; loop++)
        weight *= LOOP_FACTOR;
    return weight;
}

uint32_t weight_of_function(LLVMValueRef function)
{
    size_t count = LLVMCountBasicBlocks(function);
    if (!count)
        return 0;
    LOCAL_ARENA(arena);
    Block *blocks = arena_array(arena, Block, count);
    blocks[0].block = LLVMGetFirstBasicBlock(function);
    for (size_t i = 1; i < count; i++)
        blocks[i].block = LLVMGetNextBasicBlock(blocks[i - 1].block);
    find_predecessors(arena, blocks, count);
    Blocks body = { 0 };
    for (size_t i = 0; i < count; i++)
        count_loop_from(arena, &blocks[i], &body);
    uint64_t weight = ir_is_kernel(function) ? KERNEL_WEIGHT : 0;
    for (size_t i = 0; i < count; i++)
        weight += weight_of_block(&blocks[i]);
    return weight < UINT32_MAX ? (uint32_t)weight : UINT32_MAX;
}
