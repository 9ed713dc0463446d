/* Wrapping an image takes longer than making it, so the partitions of one file, or for JIT of a few
 * light ones, are a batch, which is wrapped together and cached as one action. A piece that is
 * compiled ahead of time is a batch by itself, so that a compiler that fails on it costs no other.
 *
 * Whatever links with the vendor's tools must link here too. So they build a partition if the
 * engine refuses it, or if a later tool fails on the engine's image. A real error thus comes with
 * the vendor's own message. */
#include "daemon/link/batches.h"

#include "daemon/action/queue.h"
#include "daemon/graph/evaluate.h"
#include "daemon/graph/graph_action.h"
#include "daemon/link/images.h"
#include "daemon/link/obstacles.h"
#include "daemon/link/vendor_build.h"
#include "daemon/link/vendor_jobs.h"

typedef struct {
    const LinkTarget *target;
    Partitions partitions; /* one has no `lowered` if its summaries already show a refusal */
    uint64_t weight;
} Batch;

static bool wrap_images(Session *session, const Action *action, Actions *parts, Row *objects,
                        Error *err)
{
    Arena *arena = session->arena;
    const Batch *batch = action->context;
    const VendorJobs *jobs = batch->target->vendor;
    Value *table = arena_new(arena, Value);
    *table = (Value){ .extension = ".table",
                      .titles = strings_of(arena, "Code", "Properties", "Symbols") };
    vec_each (partition, &batch->partitions)
        if (!(*partition)->refusal)
            vec_push(arena, &table->rows, image_table_row(session, batch->target, *partition));
    if (!table->rows.count)
        return true;
    Graph *graph = vendor_jobs_from_images(session, jobs, action->label, table);
    JobRange all = graph_from(graph, graph->jobs.items);
    bool ok = graph_evaluate(graph, all, err);
    range_add_actions(arena, all, parts);
    if (ok)
        vec_push(arena, objects, graph_value(graph, vendor_jobs_last(jobs)->outputs.items[0]));
    return ok;
}

static bool build_by_engine(Session *session, Action *action, Row *objects, Error *err)
{
    const Batch *batch = action->context;
    Actions parts = { 0 };
    bool ok = images_build(session, batch->target, &batch->partitions, &parts, err)
           && wrap_images(session, action, &parts, objects, err);
    if (ok || err->kind != ERR_TOOL || err->was_killed || err->is_transient) {
        action_absorb(session, action, &parts);
        return ok;
    }
    action_absorb_reads(session, action, &parts);
    vec_each (partition, &batch->partitions)
        if (!(*partition)->refusal)
            (*partition)->refusal = "a later tool failed on the engine's image";
    return true;
}

static bool build_refused(Session *session, Action *action, Row *objects, Error *err)
{
    const Batch *batch = action->context;
    Actions fallbacks = { 0 };
    vec_each (partition, &batch->partitions)
        if ((*partition)->refusal) {
            vec_push(session->arena, &fallbacks, (*partition)->by_vendor);
            action->is_unstorable |= (*partition)->lowered && (*partition)->lowered->is_unstorable;
        }
    bool ok = actions_perform(session, &fallbacks, err);
    action_absorb(session, action, &fallbacks);
    vec_each (fallback, &fallbacks)
        ok = ok && graph_action_results(session, *fallback, objects, err);
    return ok;
}

/* The metadata is each partition's refusal or "", and then the list of objects. */
static bool run_batch(Session *session, Action *action, Error *err)
{
    const Batch *batch = action->context;
    Row objects = { 0 };
    if (!build_by_engine(session, action, &objects, err)
        || !build_refused(session, action, &objects, err))
        return false;
    Buffer metadata = { .arena = session->arena };
    vec_each (partition, &batch->partitions)
        put_text(&metadata, (*partition)->refusal ? (*partition)->refusal : "");
    put_value(&metadata, &action->outputs, value_of_list(session->arena, &objects));
    action->metadata = buffer_bytes(&metadata);
    return true;
}

static const char *batch_label(Arena *arena, const Batch *batch)
{
    if (batch->partitions.count == 1)
        return batch->partitions.items[0]->label;
    Strings files = { 0 };
    vec_each (partition, &batch->partitions)
        strings_add_once(arena, &files, (*partition)->closure.modules.items[0]->name);
    return text_format(arena, "the kernels in %s", strings_join(arena, &files, ", "));
}

/* A fallback's key holds the vendor's tools and options, so it covers the jobs after the engine. */
static Action *batch_action(Session *session, Batch *batch)
{
    Key key = action_key_start(session, &partition_kind);
    key_own_code(&key);
    key_text(&key, "mode", "native");
    vec_each (partition, &batch->partitions) {
        if ((*partition)->lowered)
            key_digest(&key, "image", &(*partition)->lowered->key);
        key_digest(&key, "fallback", &(*partition)->by_vendor->key);
    }
    const char *label = batch_label(session->arena, batch);
    Action *action = action_create(session, &partition_kind, label, run_batch, batch);
    action->key = key_finish(&key);
    action->estimate = partition_estimate(batch->weight);
    return action;
}

static void add_to_batch(Session *session, Batch *batch, Partition *partition)
{
    partition->refusal =
        engine_obstacle(session->arena, &partition->closure, batch->target->named_device);
    if (!partition->refusal)
        partition->lowered = images_lowering(session, batch->target, partition);
    batch->weight += partition->closure.weight;
    vec_push(session->arena, &batch->partitions, partition);
}

static bool may_join(const Batch *batch, const Closure *first_of_file)
{
    enum { HEAVY_BATCH = 100000 };
    return !first_of_file->is_piece && batch->weight < HEAVY_BATCH
        && !closure_starts_run(first_of_file);
}

Actions batches_create(Session *session, const LinkTarget *target)
{
    Arena *arena = session->arena;
    VEC(Batch *) batches = { 0 };
    Map by_file = { .arena = arena };
    vec_each (partition, &target->partitions) {
        const Closure *closure = &(*partition)->closure;
        bool is_alone = target->is_aot && closure->is_piece;
        Bytes file = { (const char *)closure->modules.items, sizeof(Module *) };
        Batch *batch = is_alone ? NULL : map_find(&by_file, file);
        if (!batch && !target->is_aot && batches.count
            && may_join(batches.items[batches.count - 1], closure))
            batch = batches.items[batches.count - 1];
        if (!batch) {
            batch = arena_copy(arena, &(Batch){ .target = target }, sizeof *batch);
            vec_push(arena, &batches, batch);
        }
        if (!is_alone)
            map_set(&by_file, file, batch);
        add_to_batch(session, batch, *partition);
    }
    Actions actions = { 0 };
    vec_each (batch, &batches)
        vec_push(arena, &actions, batch_action(session, *batch));
    return actions;
}

bool batch_results(Session *session, const Action *action, Row *objects, Error *err)
{
    Arena *arena = session->arena;
    const Batch *batch = action->context;
    Reader in = { .rest = action->metadata };
    vec_each (partition, &batch->partitions) {
        const char *refusal = get_text(&in);
        /* The stored text may name the file as an earlier link knew it. */
        if (!(*partition)->lowered)
            refusal = (*partition)->refusal;
        if (*refusal)
            report_add_remark(&session->report,
                              text_format(arena, "The vendor's tools linked %s: %s",
                                          (*partition)->label, refusal));
    }
    Blobs blobs = action->outputs;
    const Value *list = get_value(&in, &blobs, arena);
    vec_each (row, &list->rows)
        vec_each (object, row)
            vec_push(arena, objects, *object);
    return !in.failed || fail(err, ERR_SYSTEM, "a stored group is malformed");
}
