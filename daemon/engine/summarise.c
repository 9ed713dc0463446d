/* Reduces a module to a graph: a symbol for each global, with an edge to each global that its
 * definition uses. Uses hide inside constant expressions and aggregates, which share their
 * parts, so each constant is marked with the last symbol that reached it. That keeps a symbol's
 * walk linear, and lists each of its references once. */
#include "daemon/engine/summarise.h"

#include "base/map.h"
#include "daemon/engine/backend.h"
#include "daemon/engine/marks.h"
#include "daemon/engine/spirv_prepare.h"
#include "daemon/engine/sycl.h"

/* A guess at the work that an AOT compiler has with a function, from its IR alone.
 *
 * Device code reaches us before its loops are unrolled and vectorised, and that is where an AOT
 * compiler's time goes. So an instruction counts several times for each loop around it.
 *
 * Compilers put a loop's first block before its others, which may lie in any order. So a loop is
 * sought wherever a later block branches to an earlier one. Its body is the later blocks from
 * which that branch can be reached, and it is a loop if its first block leads into them. */

enum {
    KERNEL_WEIGHT = 50, /* of an empty one */
    LOOP_FACTOR = 4,
    DEEPEST_LOOP = 3, /* deeper ones count no more */
    UNROLL_FACTOR = 8,
    DEEPEST_UNROLLING = 2,
};

typedef VEC(struct Block *) Blocks;

/* A function's blocks lie in one array, in their order. */
typedef struct Block {
    LLVMBasicBlockRef block;
    Blocks predecessors;
    const struct Block *last_search; /* the first block of the last loop that was sought here */
    int depth;                       /* so many loops are around it */
    int unrollings;                  /* so many of those are to be unrolled */
} Block;

static void find_predecessors(Arena *arena, Block *blocks, size_t count)
{
    Map by_address = { .arena = arena };
    for (size_t i = 0; i < count; i++)
        map_set_address(&by_address, blocks[i].block, &blocks[i]);
    for (size_t i = 0; i < count; i++) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(blocks[i].block);
        for (unsigned arm = 0; arm < LLVMGetNumSuccessors(branch); arm++) {
            Block *successor = map_find_address(&by_address, LLVMGetSuccessor(branch, arm));
            vec_push(arena, &successor->predecessors, &blocks[i]);
        }
    }
}

/* A loop's hints are on the branch that leads back to its first block. */
static bool is_to_be_unrolled(const Block *first)
{
    vec_each (before, &first->predecessors)
        if (*before >= first
            && spirv_loop_asks_to_unroll(LLVMGetBasicBlockTerminator((*before)->block)))
            return true;
    return false;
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
    if (!is_loop)
        return;
    bool is_unrolled = is_to_be_unrolled(first);
    vec_each (block, body) {
        (*block)->depth++;
        (*block)->unrollings += is_unrolled;
    }
}

/* Adds `count` instructions, each `factor` times for each loop up to `deepest`. */
static void add_instructions(uint32_t *sum, uint64_t count, int loops, int factor, int deepest)
{
    for (int loop = 0; loop < loops && loop < deepest; loop++)
        count *= (uint64_t)factor;
    *sum = count < UINT32_MAX - *sum ? *sum + (uint32_t)count : UINT32_MAX;
}

static void weigh_block(const Block *block, Symbol *symbol)
{
    uint64_t count = 0;
    LLVMValueRef first = LLVMGetFirstInstruction(block->block);
    for (LLVMValueRef at = first; at; at = LLVMGetNextInstruction(at))
        count++;
    add_instructions(&symbol->weight, count, block->depth, LOOP_FACTOR, DEEPEST_LOOP);
    add_instructions(&symbol->unrolled_size, count, block->unrollings, UNROLL_FACTOR,
                     DEEPEST_UNROLLING);
    symbol->size += (uint32_t)count;
}

/* The functions that it calls are not counted. */
static void weigh_function(LLVMValueRef function, Symbol *symbol)
{
    size_t count = LLVMCountBasicBlocks(function);
    if (!count)
        return;
    LOCAL_ARENA(arena);
    Block *blocks = arena_array(arena, Block, count);
    blocks[0].block = LLVMGetFirstBasicBlock(function);
    for (size_t i = 1; i < count; i++)
        blocks[i].block = LLVMGetNextBasicBlock(blocks[i - 1].block);
    find_predecessors(arena, blocks, count);
    Blocks body = { 0 };
    for (size_t i = 0; i < count; i++)
        count_loop_from(arena, &blocks[i], &body);
    symbol->weight = ir_is_kernel(function) ? KERNEL_WEIGHT : 0;
    for (size_t i = 0; i < count; i++)
        weigh_block(&blocks[i], symbol);
}

typedef struct {
    size_t position;         /* of a global */
    const Symbol *last_user; /* so that each is visited once for each symbol */
} Visit;

typedef struct {
    Arena *arena;
    Map visits; /* by the address of a constant or a type */
} Walk;

static Visit *visit_of(Walk *walk, const void *value)
{
    Visit *visit = map_find_address(&walk->visits, value);
    if (!visit) {
        visit = arena_new(walk->arena, Visit);
        map_set_address(&walk->visits, value, visit);
    }
    return visit;
}

static void add_references(Walk *walk, LLVMValueRef user, Symbol *symbol)
{
    for (int i = 0, count = LLVMGetNumOperands(user); i < count; i++) {
        LLVMValueRef operand = LLVMGetOperand(user, (unsigned)i);
        if (!operand || !LLVMIsAConstant(operand))
            continue;
        bool is_global = LLVMIsAGlobalValue(operand);
        if (!is_global && LLVMGetNumOperands(operand) == 0)
            continue;
        Visit *visit = visit_of(walk, operand);
        if (visit->last_user == symbol)
            continue;
        visit->last_user = symbol;
        if (is_global)
            vec_push(walk->arena, &symbol->references, (uint32_t)visit->position);
        else
            add_references(walk, operand, symbol);
    }
}

/* SPIR-V declares an aggregate by an instruction with a word for each member, and gives it a name
 * or a length. */
static void add_type(Walk *walk, LLVMTypeRef type, Symbol *symbol)
{
    enum { DECLARATION = 2, MEMBERS_PER_INSTRUCTION = 4 };
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if ((kind != LLVMStructTypeKind && kind != LLVMArrayTypeKind)
        || visit_of(walk, type)->last_user == symbol)
        return;
    visit_of(walk, type)->last_user = symbol;
    unsigned members = LLVMGetNumContainedTypes(type);
    symbol->type_size += DECLARATION + members / MEMBERS_PER_INSTRUCTION;
    for (unsigned i = 0; i < members; i++)
        add_type(walk,
                 kind == LLVMArrayTypeKind ? LLVMGetElementType(type)
                                           : LLVMStructGetTypeAtIndex(type, i),
                 symbol);
}

static void add_types(Walk *walk, LLVMValueRef instruction, Symbol *symbol)
{
    if (LLVMIsAGetElementPtrInst(instruction))
        add_type(walk, LLVMGetGEPSourceElementType(instruction), symbol);
    else if (LLVMIsAAllocaInst(instruction))
        add_type(walk, LLVMGetAllocatedType(instruction), symbol);
}

static Linkage linkage_of(LLVMValueRef global)
{
    if (LLVMIsDeclaration(global))
        return LINKAGE_UNDEFINED;
    switch (LLVMGetLinkage(global)) {
    case LLVMExternalLinkage:
        return LINKAGE_STRONG;
    case LLVMAvailableExternallyLinkage:
    case LLVMLinkOnceODRLinkage:
    case LLVMWeakODRLinkage:
        return LINKAGE_INLINE;
    case LLVMLinkOnceAnyLinkage:
    case LLVMWeakAnyLinkage:
    case LLVMCommonLinkage:
        return LINKAGE_WEAK;
    default:
        return LINKAGE_LOCAL;
    }
}

static uint32_t flags_of(LLVMValueRef global)
{
    LLVMLinkage linkage = LLVMGetLinkage(global);
    bool discardable = linkage == LLVMLinkOnceODRLinkage || linkage == LLVMLinkOnceAnyLinkage
                    || linkage == LLVMAvailableExternallyLinkage;
    /* Each image has its own note of a failed assert. */
    bool is_state = ir_is_state(global) && !text_equal(ir_name(global), "SPIR_AssertHappenedMem");
    uint32_t flags = 0;
    if (LLVMIsAFunction(global))
        flags |= SYMBOL_FUNCTION;
    if (ir_is_kernel(global) && !LLVMIsDeclaration(global))
        flags |= SYMBOL_KERNEL;
    if (is_state)
        flags |= SYMBOL_STATE;
    if (LLVMIsAGlobalVariable(global) && LLVMIsGlobalConstant(global)
        && LLVMGetUnnamedAddress(global) == LLVMNoUnnamedAddr)
        flags |= SYMBOL_ADDRESS_MATTERS;
    if (sycl_is_spec_constant_getter(ir_name(global)))
        flags |= SYMBOL_LOWERED;
    if (discardable)
        flags |= SYMBOL_DISCARDABLE;
    if (linkage == LLVMExternalWeakLinkage)
        flags |= SYMBOL_OPTIONAL;
    return flags;
}

static bool is_indirect_call(LLVMValueRef instruction)
{
    if (!LLVMIsACallInst(instruction))
        return false;
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    return !LLVMIsAGlobalValue(callee) && !LLVMIsAInlineAsm(callee);
}

/* In SPIR-V, a word of a table takes about as many bytes as an instruction. */
static uint32_t size_of_variable(LLVMValueRef variable)
{
    LLVMValueRef initial = LLVMGetInitializer(variable);
    if (!initial || LLVMIsUndef(initial))
        return 0;
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(variable));
    uint64_t words = LLVMABISizeOfType(layout, LLVMTypeOf(initial)) / sizeof(uint32_t);
    return words < UINT32_MAX ? (uint32_t)words : UINT32_MAX;
}

static void describe(Walk *walk, LLVMValueRef global, Symbol *symbol)
{
    *symbol = (Symbol){ .name = ir_name(global),
                        .linkage = linkage_of(global),
                        .flags = flags_of(global),
                        .source_id = "",
                        .demands = "",
                        .unknown_mark = "",
                        .unsupported = sycl_unsupported(walk->arena, global) };
    add_references(walk, global, symbol);
    if (LLVMIsAGlobalVariable(global))
        symbol->size = symbol->unrolled_size = size_of_variable(global);
    if (!LLVMIsAFunction(global))
        return;
    const char *source_id = ir_attribute(walk->arena, global, "sycl-module-id");
    if (source_id) {
        symbol->source_id = source_id;
        symbol->demands = sycl_demands(walk->arena, global);
    }
    weigh_function(global, symbol);
    symbol->aspects = sycl_aspects(walk->arena, global);
    ir_each_instruction (instruction, global) {
        add_references(walk, instruction, symbol);
        add_types(walk, instruction, symbol);
        if (is_indirect_call(instruction))
            symbol->flags |= SYMBOL_CALLS_INDIRECTLY;
    }
}

/* Nothing would run these on a device. C++ for OpenCL lists kernels here, which the host calls. */
static bool refuse_constructors(const Summary *summary, Error *err)
{
    vec_each (list, &summary->symbols) {
        if (!text_equal(list->name, "llvm.global_ctors"))
            continue;
        vec_each (reference, &list->references) {
            const Symbol *symbol = &summary->symbols.items[*reference];
            if ((symbol->flags & SYMBOL_FUNCTION) && !(symbol->flags & SYMBOL_KERNEL))
                return fail(err, ERR_INPUT, "device code cannot have a global constructor (%s)",
                            symbol->name);
        }
    }
    return true;
}

static bool is_device_triple(const char *triple)
{
    return !*triple || text_starts_with(triple, "spir") || backend_for(triple);
}

bool summarise_module(Ir *ir, LLVMModuleRef module, Summary *summary, Error *err)
{
    if (!ir_verify(module, err))
        return false;
    if (LLVMGetFirstGlobalIFunc(module))
        return fail(err, ERR_INPUT, "device code cannot have an ifunc");
    Values globals = ir_globals(ir->arena, module);
    *summary = (Summary){
        .triple = LLVMGetTarget(module),
        .has_debug_info = LLVMGetNamedMetadataNumOperands(module, "llvm.dbg.cu") > 0,
        .unknown_mark = "",
        .symbols = { arena_array(ir->arena, Symbol, globals.count), globals.count, 0 },
    };
    Walk walk = { ir->arena, { .arena = ir->arena } };
    for (size_t i = 0; i < globals.count; i++)
        visit_of(&walk, globals.items[i])->position = i;
    for (size_t i = 0; i < globals.count; i++)
        describe(&walk, globals.items[i], &summary->symbols.items[i]);
    AllVariableAttributes variables = variable_attributes(ir->arena, module);
    vec_each (each, &variables) {
        Symbol *symbol = &summary->symbols.items[visit_of(&walk, each->variable)->position];
        symbol->flags |= SYMBOL_HAS_ATTRIBUTES;
        if (each->id && !each->lives_in_image)
            symbol->flags &= ~(uint32_t)SYMBOL_STATE;
    }
    if (sycl_is_for_translator(module))
        marks_note_unknown(ir, module, &variables, summary);
    if (is_device_triple(summary->triple))
        return refuse_constructors(summary, err);
    return true;
}
