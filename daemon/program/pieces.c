/* A device's compiler takes an image whole, on one core, and has a cost for starting. So heavy
 * kernels should be alone, light ones together, and an edit should move as few of them as it can.
 *
 * Kernels that must share an image are first joined into a unit. A heavy unit is a piece. The light
 * units are the leaves of a binary tree over their modules and the hashes of their names, and each
 * largest subtree that is light enough is a piece. A leaf's place depends on nothing else, so a
 * kernel that is changed, added or removed can only divide or join the pieces on its own branch.
 *
 * Each piece starts the tools once more, and has a copy of whatever it shares with others. So no
 * cut is made unless each part pays for itself: the code and data that it alone reaches must be at
 * least the program's price, and far more than what it shares. All pieces together are then
 * at most 4/3 of the image, whatever its call graph. Types count as shared. Debug info is shared
 * too, and outweighs the code, so a file that has it is cut only at a size that the user chose.
 *
 * The cut depends on nothing but the summaries, the piece size and the price. */
#include "daemon/program/pieces.h"

#include "daemon/program/kernel_names.h"

#include <assert.h>

/* A piece has at least this many times as much of its own as it shares. */
enum { OWN_PER_SHARED = 3 };

typedef VEC(const Symbol *) Symbols;

typedef struct Unit {
    struct Unit *joined_to; /* an earlier unit; NULL for a leader, which alone has the rest */
    const char *name;       /* the least of its kernels' names */
    size_t tree, module;    /* the numbers of those of its first kernel */
    Symbols reached;        /* by its kernels, with repeats */
    uint64_t weight, hash;
    struct Unit *piece; /* one unit that stands for all in its piece */
    Sites roots;        /* of the piece that it stands for */
} Unit;

static Unit *leader_of(Unit *unit)
{
    while (unit->joined_to) {
        if (unit->joined_to->joined_to)
            unit->joined_to = unit->joined_to->joined_to;
        unit = unit->joined_to;
    }
    return unit;
}

/* Units lie in one array, so their addresses give their order. */
static void join(Unit *unit, Unit *other)
{
    Unit *a = leader_of(other), *b = leader_of(unit);
    if (a == b)
        return;
    Unit *first = a < b ? a : b, *second = a < b ? b : a;
    second->joined_to = first;
    first->weight += second->weight;
    if (strcmp(second->name, first->name) < 0)
        first->name = second->name;
}

/* Kernels that demand different things of a device have a tree each, since DPC++ would divide a
 * piece that had both, and its compiler would start twice. `trees` holds the first unit of each. */
static void find_tree(Map *trees, Site root, Strings *aspects, Unit *unit)
{
    Arena *arena = trees->arena;
    strings_sort(aspects);
    const char *name =
        text_format(arena, "%s %s", site_symbol(root)->demands, strings_join(arena, aspects, ","));
    const Unit *first = map_get(trees, name);
    unit->tree = first ? first->tree : trees->count;
    if (!first)
        map_put(trees, name, unit);
}

/* Joins the unit to the first that used the variable. */
static void tie_by_variable(Map *bonds, Site variable, Unit *unit)
{
    Unit *first = map_find_address(bonds, site_symbol(variable));
    if (first)
        join(unit, first);
    else
        map_set_address(bonds, site_symbol(variable), unit);
}

/* Each image has its own copy of a constant, at its own address. A specialization_id is such a
 * constant too, and a bundle sets its value only in the images that the bundle holds. A device
 * library hands no address to its caller. */
static void tie_by_constants(Map *bonds, const Closure *closure, Unit *unit)
{
    for (size_t i = 0; i < closure->modules.count; i++) {
        Module *module = closure->modules.items[i];
        if (module_is_device_library(module))
            continue;
        vec_each (choice, &closure->choices.items[i].choices) {
            Site site = { module, choice->symbol };
            const Global *global = module->globals[site.index];
            if (site_symbol(site)->flags & SYMBOL_ADDRESS_MATTERS)
                tie_by_variable(bonds, global ? global->definition : site, unit);
        }
    }
}

/* An inline function counts as one, whichever file's copy is taken. */
static Symbols definitions_in(Arena *arena, const Closure *closure)
{
    Symbols symbols = { 0 };
    for (size_t i = 0; i < closure->modules.count; i++)
        vec_each (choice, &closure->choices.items[i].choices) {
            Site site = { closure->modules.items[i], choice->symbol };
            const Global *global = site.module->globals[site.index];
            if (choice->role != ROLE_ELSEWHERE)
                vec_push(arena, &symbols, site_symbol(global ? global->definition : site));
        }
    return symbols;
}

static void start_unit(Program *program, Site root, Map *trees, Map *twins, Map *bonds, Unit *unit)
{
    LOCAL_ARENA(arena);
    Sites alone = { .items = &root, .count = 1 };
    /* The walk of the whole image has already reported what this one could. */
    Strings problems = { 0 };
    Closure closure = program_closure(program, arena, alone, &problems);
    unit->name = site_symbol(root)->name;
    unit->module = root.module->number;
    unit->weight = closure.weight;
    unit->reached = definitions_in(twins->arena, &closure);
    find_tree(trees, root, &closure.aspects, unit);
    const char *name = kernel_name_of_twins(twins->arena, demangle(twins->arena, unit->name));
    Unit *twin = map_get(twins, name);
    if (twin)
        join(unit, twin);
    else
        map_put(twins, name, unit);
    vec_each (variable, &closure.state)
        tie_by_variable(bonds, *variable, unit);
    tie_by_constants(bonds, &closure, unit);
}

/* One for each root. */
static Unit *find_units(Program *program, Arena *arena, const Sites *roots)
{
    Unit *units = arena_array(arena, Unit, roots->count);
    Map trees = { .arena = arena }, twins = { .arena = arena }, bonds = { .arena = arena };
    for (size_t i = 0; i < roots->count; i++)
        start_unit(program, roots->items[i], &trees, &twins, &bonds, &units[i]);
    for (Unit *unit = units; unit < units + roots->count; unit++)
        if (unit->joined_to)
            vec_each (symbol, &unit->reached)
                vec_push(arena, &leader_of(unit)->reached, *symbol);
    return units;
}

/* The module comes first, so that an edit of one leaves the others' pieces alone. */
static uint64_t hash_of(const Unit *unit)
{
    enum { MODULE_BITS = 20 };
    Digest digest = digest_of(DIGEST_XXH3, bytes_of(unit->name));
    Reader in = { .rest = { (const char *)digest.value, sizeof digest.value } };
    return (uint64_t)unit->module << (64 - MODULE_BITS) | get_u64(&in) >> MODULE_BITS;
}

static int by_tree_and_hash(const void *a, const void *b)
{
    const Unit *first = *(Unit *const *)a, *second = *(Unit *const *)b;
    if (first->tree != second->tree)
        return first->tree < second->tree ? -1 : 1;
    return (first->hash > second->hash) - (first->hash < second->hash);
}

/* How many of the leaders reach a symbol: of all, and of those that are being weighed. */
typedef struct {
    size_t all, weighed;
    size_t last_weighing;
    const Unit *last_user;
} Users;

typedef struct {
    const Program *program;
    Map users; /* by the address of a symbol */
    size_t weighings;
} Cutting;

/* This also takes the repeats out of the unit's list. */
static void count_users(Cutting *cutting, Unit *unit)
{
    size_t kept = 0;
    vec_each (symbol, &unit->reached) {
        Users *users = map_find_address(&cutting->users, *symbol);
        if (!users) {
            users = arena_new(cutting->users.arena, Users);
            map_set_address(&cutting->users, *symbol, users);
        }
        if (users->last_user == unit)
            continue;
        users->last_user = unit;
        users->all++;
        unit->reached.items[kept++] = *symbol;
    }
    unit->reached.count = kept;
}

static bool pays_as_piece(Cutting *cutting, Unit *const *units, size_t count, uint64_t price)
{
    uint64_t all = 0, own = 0, own_unrolled = 0, types = 0;
    if (!price)
        return true;
    cutting->weighings++;
    for (size_t i = 0; i < count; i++)
        vec_each (symbol, &units[i]->reached) {
            Users *users = map_find_address(&cutting->users, *symbol);
            if (users->last_weighing != cutting->weighings) {
                users->last_weighing = cutting->weighings;
                users->weighed = 0;
                all += (*symbol)->size;
                types = (*symbol)->type_size > types ? (*symbol)->type_size : types;
            }
            users->weighed++;
            if (users->weighed == users->all) {
                own += (*symbol)->size;
                own_unrolled += (*symbol)->unrolled_size;
            }
        }
    return own_unrolled >= price && own >= OWN_PER_SHARED * (all - own + types);
}

/* The leaves are sorted, and their hashes agree in all bits above `bit`. */
static void cut_subtree(Cutting *cutting, Unit **leaves, size_t count, uint64_t bit)
{
    uint64_t weight = 0;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        weight += leaves[i]->weight;
        if (!(leaves[i]->hash & bit))
            left++;
    }
    size_t right = count - left;
    uint64_t price = cutting->program->piece_price;
    bool is_heavy = weight > cutting->program->piece_size && bit;
    if (is_heavy && (!left || !right)) {
        cut_subtree(cutting, leaves, count, bit >> 1);
    } else if (is_heavy && pays_as_piece(cutting, leaves, left, price)
               && pays_as_piece(cutting, leaves + left, right, price)) {
        cut_subtree(cutting, leaves, left, bit >> 1);
        cut_subtree(cutting, leaves + left, right, bit >> 1);
    } else {
        for (size_t i = 0; i < count; i++)
            leaves[i]->piece = leaves[0];
    }
}

static void choose_pieces(const Program *program, Arena *arena, Unit *units, size_t count)
{
    Cutting cutting = { program, .users.arena = arena };
    for (Unit *unit = units; unit < units + count; unit++)
        if (!unit->joined_to)
            count_users(&cutting, unit);
    VEC(Unit *) light = { 0 };
    for (Unit *unit = units; unit < units + count; unit++) {
        if (unit->joined_to)
            continue;
        unit->hash = hash_of(unit);
        if (unit->weight > program->piece_size / 2
            && pays_as_piece(&cutting, &unit, 1, program->kernel_price))
            unit->piece = unit;
        else
            vec_push(arena, &light, unit);
    }
    vec_sort(&light, by_tree_and_hash);
    for (size_t first = 0, end = 0; first < light.count; first = end) {
        while (end < light.count && light.items[end]->tree == light.items[first]->tree)
            end++;
        cut_subtree(&cutting, light.items + first, end - first, UINT64_C(1) << 63);
    }
}

static bool is_light(const Unit *units, size_t count, uint64_t piece_size)
{
    uint64_t weight = 0;
    for (const Unit *unit = units; unit < units + count; unit++)
        if (!unit->joined_to)
            weight += unit->weight;
    return weight <= piece_size;
}

/* The roots of each piece, in the program's arena. */
typedef VEC(const Sites *) Cut;

static Cut find_cut(Program *program, Arena *arena, const Sites *roots)
{
    Cut cut = { 0 };
    if (!program->piece_size || roots->count < 2)
        return cut;
    Unit *units = find_units(program, arena, roots);
    if (is_light(units, roots->count, program->piece_size))
        return cut;
    choose_pieces(program, arena, units, roots->count);
    for (size_t i = 0; i < roots->count; i++) {
        Unit *piece = leader_of(&units[i])->piece;
        assert(piece); /* choose_pieces has placed every leader */
        if (!piece->roots.count)
            vec_push(arena, &cut, &piece->roots);
        vec_push(program->arena, &piece->roots, roots->items[i]);
    }
    return cut;
}

static bool has_debug_info(const Sites *roots)
{
    vec_each (root, roots)
        if (root->module->summary.has_debug_info)
            return true;
    return false;
}

void pieces_cut(Program *program, const Closure *image, Closures *pieces)
{
    LOCAL_ARENA(arena);
    Cut cut = { 0 };
    if (!program->piece_price || !has_debug_info(&image->roots))
        cut = find_cut(program, arena, &image->roots);
    if (cut.count < 2) {
        vec_push(program->arena, pieces, *image);
        return;
    }
    Strings problems = { 0 };
    vec_each (roots, &cut) {
        Closure piece = program_closure(program, program->arena, **roots, &problems);
        piece.is_piece = true;
        vec_push(program->arena, pieces, piece);
    }
}

/* A price is the size of the code that takes about as long to compile as a piece's tools take to
 * start. An AOT compiler is far slower on a heavy kernel than on as much code in light ones. */
void pieces_set_aot_prices(Program *program)
{
    program->piece_price = 800;
    program->kernel_price = 320;
}
