/* Device code reaches us before its loops are unrolled and vectorised, and that is where an AOT
 * compiler's time goes. So an instruction counts several times for each loop around it. A loop is
 * taken to be the blocks from the target of a backward branch to the last such branch, which is how
 * compilers lay them out. */
#include "daemon/engine/weight.h"

#include "base/map.h"

enum {
    KERNEL_WEIGHT = 50, /* of an empty one */
    LOOP_FACTOR = 4,
    DEEPEST_LOOP = 3, /* deeper ones count no more */
};

typedef struct {
    LLVMBasicBlockRef block;
    size_t loop_end; /* if a loop starts here, the position after its last block; else 0 */
    int depth_change;
} Block;

static Bytes address_of(const LLVMBasicBlockRef *block)
{
    return (Bytes){ (const char *)block, sizeof(LLVMBasicBlockRef) };
}

static void find_loops(Arena *arena, Block *blocks, size_t count)
{
    Map earlier = { .arena = arena };
    for (size_t i = 0; i < count; i++) {
        map_set(&earlier, address_of(&blocks[i].block), &blocks[i]);
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(blocks[i].block);
        for (unsigned arm = 0; arm < LLVMGetNumSuccessors(branch); arm++) {
            LLVMBasicBlockRef target = LLVMGetSuccessor(branch, arm);
            Block *start = map_find(&earlier, address_of(&target));
            if (start)
                start->loop_end = i + 1;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (blocks[i].loop_end) {
            blocks[i].depth_change++;
            blocks[blocks[i].loop_end].depth_change--;
        }
}

static uint64_t weight_of_block(LLVMBasicBlockRef block, int depth)
{
    uint64_t weight = 0;
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
        weight++;
    for (int loop = 0; loop < depth && loop < DEEPEST_LOOP; loop++)
        weight *= LOOP_FACTOR;
    return weight;
}

uint32_t weight_of_function(LLVMValueRef function)
{
    size_t count = LLVMCountBasicBlocks(function);
    if (!count)
        return 0;
    LOCAL_ARENA(arena);
    Block *blocks = arena_array(arena, Block, count + 1);
    blocks[0].block = LLVMGetFirstBasicBlock(function);
    for (size_t i = 1; i < count; i++)
        blocks[i].block = LLVMGetNextBasicBlock(blocks[i - 1].block);
    find_loops(arena, blocks, count);
    uint64_t weight = ir_is_kernel(function) ? KERNEL_WEIGHT : 0;
    int depth = 0;
    for (size_t i = 0; i < count; i++) {
        depth += blocks[i].depth_change;
        weight += weight_of_block(blocks[i].block, depth);
    }
    return weight < UINT32_MAX ? (uint32_t)weight : UINT32_MAX;
}
