/* The vendor's tools get a partition's modules and a list of what to take from them. That is sound
 * only while no partition's code depends on what is in another, so anything that needs the whole
 * program is an obstacle. */
#include "daemon/link/partitions.h"

#include "daemon/link/obstacles.h"
#include "daemon/program/pieces.h"
#include "daemon/program/resolve.h"

#include <assert.h>

static uint64_t piece_size_for(const LinkTarget *target, const Settings *settings)
{
    return target->split == SPLIT_PIECES ? settings->of[SETTING_PIECE_SIZE].number : 0;
}

/* A JIT link is quick, so few programs could pay for any piece, and their first launch would
 * compile a whole file. Each therefore gets a few for less. The price is a power of two, so it
 * seldom moves. */
static uint64_t jit_price_for(const LinkTarget *target)
{
    enum { JIT_PRICE = 8192, LEAST_JIT_PRICE = 512, FREE_JIT_PIECES = 16 };
    uint64_t size = 0, unrolled_size = 0, price = LEAST_JIT_PRICE;
    vec_each (module, &target->program.modules)
        if (!module_is_device_library(*module))
            vec_each (symbol, &(*module)->summary.symbols) {
                size += symbol->size;
                unrolled_size += symbol->unrolled_size;
            }
    /* The link's time goes by the size as it is, and the device's by the unrolled one. */
    uint64_t pieces = size / JIT_PRICE > FREE_JIT_PIECES ? size / JIT_PRICE : FREE_JIT_PIECES;
    while (price * pieces < unrolled_size)
        price *= 2;
    return price;
}

/* The engine starts no tool. */
static void set_prices(LinkTarget *target)
{
    Program *program = &target->program;
    if (target->is_aot) {
        pieces_set_aot_prices(program);
        return;
    }
    program->piece_price = target->vendor ? jit_price_for(target) : 1;
    program->kernel_price = program->piece_price;
    program->joins_light_files = !target->uses_engine;
}

const char *partitions_choose_size(LinkTarget *target, const Settings *settings)
{
    uint64_t size = piece_size_for(target, settings);
    target->weighs_cost = settings_choose_piece_size(settings);
    const char *reason = target->why_whole;
    if (!reason && target->weighs_cost && target->compresses_images)
        reason = "they are compressed one by one, so pieces would be far larger";
    target->program.piece_size = reason ? 0 : size;
    if (!size || !reason)
        return NULL;
    return text_format(target->program.arena, IMAGES_ARE_WHOLE "%s", reason);
}

/* sycl-post-link splits a partition by kernel itself. */
static SplitMode split_mode(const LinkTarget *target)
{
    return target->uses_engine ? target->split : SPLIT_PIECES;
}

bool target_cuts_files(const LinkTarget *target)
{
    return target->program.piece_size || split_mode(target) == SPLIT_KERNEL;
}

/* For archives, the driver adds a module that lists what the host code takes from them. */
static void keep_listed_symbols(Program *program)
{
    vec_each (module, &program->modules)
        vec_each (position, &(*module)->lists) {
            const Symbol *list = &(*module)->summary.symbols.items[*position];
            if ((*module)->use != USE_WHOLE || !text_equal(list->name, "llvm.used"))
                continue;
            vec_each (reference, &list->references)
                program_keep_listed(program, (*module)->globals[*reference]);
        }
}

static bool resolve(LinkTarget *target, Error *err)
{
    Program *program = &target->program;
    program->lowers_sycl = !target->vendor;
    program->seeks_strong_members = !target->vendor;
    program->splits_by_demands = target->uses_engine;
    program->keeps_images_whole = target->why_whole != NULL;
    if (!program_resolve(program, err))
        return false;
    if (target->vendor)
        keep_listed_symbols(program);
    return true;
}

static const char *vendor_obstacle(const LinkTarget *target, const Closures *closures)
{
    Arena *arena = target->program.arena;
    /* An unreadable module's kernels may have the module id of another file's, and so share an
     * image. */
    vec_each (module, &target->program.modules)
        if ((*module)->why_unreadable && target->why_whole)
            return text_format(arena, "the engine cannot read %s, and %s", (*module)->name,
                               target->why_whole);
    const char *obstacle = NULL;
    for (size_t i = 0; !obstacle && i < target->archives.count; i++)
        obstacle = archive_obstacle(arena, &target->archives.items[i]);
    for (size_t i = 0; !obstacle && i < closures->count; i++)
        obstacle = closure_obstacle(arena, &closures->items[i]);
    return obstacle;
}

bool partitions_find(LinkTarget *target, Error *err)
{
    assert(!target->partitions.count);
    Program *program = &target->program;
    Arena *arena = program->arena;
    Closures closures = { 0 };
    if (!resolve(target, err))
        return false;
    if (target->weighs_cost)
        set_prices(target);
    bool is_left_to_vendor = target->vendor && !program->roots.count;
    if (!is_left_to_vendor && !program_split(program, split_mode(target), &closures, err))
        return false;
    const char *obstacle = target->vendor ? vendor_obstacle(target, &closures) : NULL;
    if (obstacle)
        return fail(err, ERR_INPUT, "%s", obstacle);
    vec_each (closure, &closures) {
        Partition *partition = arena_new(arena, Partition);
        *partition = (Partition){ .closure = *closure,
                                  .label = closure_describe(arena, closure),
                                  .kernels = closure_kernels(arena, closure) };
        vec_push(arena, &target->partitions, partition);
    }
    return true;
}
