/* Each partition is one image of the engine's. Wrapping an image takes longer than making it, so
 * the partitions of one file, or for JIT of a few light ones, are a batch, which is wrapped
 * together and cached as one action. A piece that is compiled ahead of time is a batch by itself,
 * so that a compiler that fails on it costs no other.
 *
 * Whatever links with the vendor's tools must link here too. So each partition also has the action
 * that incremental mode would give it, which is performed if the engine refuses the partition, or
 * if a later tool fails on the engine's image. A real error thus comes with the vendor's own
 * message. */
#include "daemon/link/batches.h"

#include "base/files.h"
#include "daemon/action/queue.h"
#include "daemon/graph/evaluate.h"
#include "daemon/graph/graph_action.h"
#include "daemon/link/obstacles.h"
#include "daemon/program/closure.h"
#include "proto/engine/properties.h"

/* The engine replaces sycl-post-link and llvm-spirv only if we know what each of their arguments
 * means. Any other argument leaves the whole target to the vendor's tools. */

/* The engine always does what these ask for, or they concern only code that it refuses: -O and the
 * library directory are for ESIMD and bfloat16. The splitting has been read from the pipeline
 * before. */
static const char *const post_link_flags[] = { "-o",
                                               "-O*",
                                               "--device-lib-dir=*",
                                               "-split-esimd",
                                               "-lower-esimd",
                                               "-split=*",
                                               "-device-globals",
                                               "-properties",
                                               "-symbols",
                                               "-emit-param-info",
                                               "-emit-exported-symbols",
                                               "-emit-imported-symbols",
                                               "-emit-only-kernels-as-entry-points",
                                               "-spec-const=native",
                                               "-spec-const=emulation",
                                               NULL };

/* The engine writes SPIR-V 1.4, with its own kind of debug info, and refuses unknown intrinsics. */
static const char *const translator_flags[] = { "-o",
                                                "-spirv-max-version=1.4",
                                                "-spirv-max-version=1.5",
                                                "-spirv-max-version=1.6",
                                                "-spirv-debug-info-version=*",
                                                "-spirv-allow-extra-diexpressions",
                                                "-spirv-allow-unknown-intrinsics=*",
                                                "-spirv-ext=*",
                                                NULL };

static const char *unknown_argument(Arena *arena, const Job *job, const char *const *known)
{
    vec_each (arg, &job->args) {
        bool names_file = strchr(*arg, *TEMP_OPEN) && **arg != '-' && **arg != '@';
        if (!names_file && !text_matches_any(*arg, known))
            return text_format(arena, "it does not know '%s' of %s", *arg, path_base(job->path));
    }
    return NULL;
}

static bool translator_allows(Arena *arena, const Job *translator, const char *name)
{
    bool is_allowed = false;
    vec_each (arg, &translator->args) {
        const char *list = text_after(*arg, "-spirv-ext=");
        Strings changes = text_split(arena, list ? list : "", ",");
        vec_each (change, &changes)
            if (text_equal(*change + 1, name) || text_equal(*change + 1, "all"))
                is_allowed = **change == '+';
    }
    return is_allowed;
}

static const char *allowed_extensions(Arena *arena, const Job *translator)
{
    /* Only Intel's drivers get these images, so two more are safe than in `syclink link`. */
    static const char wanted[] = DEFAULT_EXTENSIONS ",+SPV_INTEL_optnone,+SPV_KHR_bit_instructions";
    Strings defaults = text_split(arena, wanted, ","), allowed = { 0 };
    vec_each (extension, &defaults)
        if (translator_allows(arena, translator, *extension + 1))
            vec_push(arena, &allowed, *extension);
    strings_sort(&allowed);
    return strings_join(arena, &allowed, ",");
}

static const char *target_obstacle(Arena *arena, const TargetPipeline *pipeline)
{
    static const char *const targets[] = { "spir64", "spir64_x86_64", "spir64_gen", NULL };
    const Job *wrapper = pipeline_job(pipeline, JOB_WRAP);
    /* Under -fsycl-link the wrapper names the targets of all pipelines, each before its table. */
    const char *target = NULL;
    for (size_t i = 0; wrapper && i < wrapper->args.count; i++) {
        const char *arg = wrapper->args.items[i];
        if (text_starts_with(arg, "-target="))
            target = arg + strlen("-target=");
        if (target && pipeline_writes(pipeline, arg) && !text_matches_any(target, targets))
            return text_format(arena, "it does not link for %s", target);
    }
    return NULL;
}

/* After sycl-post-link, the code must only be listed, translated once, compiled and wrapped. */
static bool has_known_shape(const TargetPipeline *pipeline)
{
    const Job *post_link = pipeline_job(pipeline, JOB_POST_LINK);
    const Job *translator = pipeline_job(pipeline, JOB_TO_SPIRV);
    if (!translator || post_link->outputs.count != 1 || translator->each_of.count != 1)
        return false;
    vec_each (item, &pipeline->rest) {
        const Job *job = *item;
        JobRole role = job->row->role;
        bool comes_before = job > post_link && job < translator;
        bool may_come_after = role == JOB_AOT || role == JOB_WRAP || role == JOB_COMPILE_WRAPPER;
        if (job != post_link && job != translator && role != JOB_TRANSFORM
            && (comes_before || !may_come_after))
            return false;
    }
    return true;
}

const char *native_options_read(Arena *arena, const TargetPipeline *pipeline, ImageOptions *options)
{
    const char *obstacle = target_obstacle(arena, pipeline);
    if (obstacle)
        return obstacle;
    if (!has_known_shape(pipeline))
        return "the driver's jobs have an unknown shape";
    const Job *post_link = pipeline_job(pipeline, JOB_POST_LINK);
    const Job *translator = pipeline_job(pipeline, JOB_TO_SPIRV);
    obstacle = unknown_argument(arena, post_link, post_link_flags);
    if (!obstacle)
        obstacle = unknown_argument(arena, translator, translator_flags);
    *options = (ImageOptions){
        .triple = "spirv64-unknown-unknown",
        .extensions = allowed_extensions(arena, translator),
        .emulates_spec_constants = strings_contain(&post_link->args, "-spec-const=emulation"),
        .is_aot = pipeline_is_aot(pipeline),
        .splits_by_kernel = pipeline_splits_by_kernel(pipeline),
        .has_fallback = true,
    };
    return obstacle;
}

/* Where a target names one device, as intel_gpu_pvc and spir64_x86_64 do, sycl-post-link does
 * two more things. It marks each image with that name, by which the runtime chooses among them,
 * and it leaves out the images that need what the device lacks. Native mode must do as much. */

/* NULL if the pipeline's target names none. The output is given as DEVICE,FILE. */
static const char *named_device_of(Arena *arena, const TargetPipeline *pipeline)
{
    vec_each (arg, &pipeline_job(pipeline, JOB_POST_LINK)->args) {
        const char *end = strstr(*arg, "," TEMP_OPEN);
        if (end && **arg != '-')
            return arena_copy(arena, *arg, (size_t)(end - *arg));
    }
    return NULL;
}

/* An image's properties with the mark. `device` may be NULL. */
static const char *named_device_mark(Arena *arena, const char *device, const char *properties)
{
    Properties marked = { .arena = arena };
    if (!device || !properties_parse(properties, &marked))
        return properties;
    properties_add_bytes(&marked, SET_REQUIREMENTS, PROPERTY_COMPILE_TARGET, bytes_of(device));
    return properties_format(&marked);
}

/* NULL, or why only sycl-post-link can tell whether the device gets this code. */
static const char *named_device_obstacle(Arena *arena, const char *device, const Closure *closure)
{
    /* The aspects fp16, fp64 and atomic64 show in the code, as a sub-group size does. An AOT
     * compiler fails on those that its device lacks, which brings in the vendor's tools as well. */
    static const char *const in_the_code[] = { "5", "6", "28", NULL };
    vec_each (aspect, &closure->aspects)
        if (device && !text_matches_any(*aspect, in_the_code))
            return text_format(arena, "only they know whether %s has aspect %s", device, *aspect);
    return NULL;
}

static const ActionKind fallback_kind = { .name = "fallback",
                                          .work = WORK_NESTED,
                                          .is_shared = true };

typedef struct {
    const Partition *partition;
    Action *image;       /* NULL if the summaries already show a refusal */
    Action *fallback;    /* the vendor's tools on the same code */
    const char *refusal; /* why the engine's image is not used, or NULL */
} Member;

typedef struct {
    Graph *graph;
    const TargetPipeline *pipeline;
    VEC(Member) members;
    uint64_t weight;
} Batch;

/* The queue stops at a failure, so after a refusal it is started again with what is left. */
static bool make_images(Session *session, Batch *batch, Error *err)
{
    for (;;) {
        Actions left = { 0 };
        vec_each (member, &batch->members)
            if (!member->refusal && !member->image->outputs.count)
                vec_push(session->arena, &left, member->image);
        if (actions_perform(session, &left, err))
            return true;
        bool was_refusal = false;
        vec_each (member, &batch->members)
            if (!member->refusal && image_refusal(member->image)) {
                member->refusal = image_refusal(member->image);
                was_refusal = true;
            }
        if (!was_refusal)
            return false;
    }
}

static Value *text_value(Session *session, const char *text, const char *extension)
{
    return value_of_blob(session->arena, blob_from_bytes(session, bytes_of(text)), extension);
}

/* The row that sycl-post-link would write for the image, but with SPIR-V for its code. */
static Row table_row(Session *session, const TargetPipeline *pipeline, const Member *member)
{
    Arena *arena = session->arena;
    Strings kernels = closure_kernels(arena, member->partition->closure);
    Value *code = value_of_blob(arena, member->image->outputs.items[0], ".spv");
    code->label = value_label_for(arena, &kernels);
    const char *symbols = text_format(arena, "%s\n", strings_join(arena, &kernels, "\n"));
    const char *properties =
        named_device_mark(arena, named_device_of(arena, pipeline), image_properties(member->image));
    Row row = { 0 };
    vec_push(arena, &row, code);
    vec_push(arena, &row, text_value(session, properties, ".prop"));
    vec_push(arena, &row, text_value(session, symbols, ".sym"));
    return row;
}

static void refuse_all_images(Batch *batch, const char *reason)
{
    vec_each (member, &batch->members)
        if (!member->refusal)
            member->refusal = reason;
}

static bool wrap_images(Session *session, Action *action, Row *objects, Error *err)
{
    Arena *arena = session->arena;
    Batch *batch = action->context;
    Value *table = arena_new(arena, Value);
    *table = (Value){ .extension = ".table",
                      .titles = strings_of(arena, "Code", "Properties", "Symbols") };
    Actions parts = { 0 };
    vec_each (member, &batch->members)
        if (!member->refusal) {
            vec_push(arena, &table->rows, table_row(session, batch->pipeline, member));
            vec_push(arena, &parts, member->image);
        }
    if (!table->rows.count)
        return true;
    Graph *rest = pipeline_after_translation(batch->graph, batch->pipeline, action->label, table);
    JobRange all = graph_from(rest, rest->jobs.items);
    bool ok = graph_evaluate(rest, all, err);
    each_job (job, all)
        job_add_actions(arena, job, &parts);
    if (!ok && err->kind == ERR_TOOL && !err->was_killed && !err->is_transient) {
        action_absorb_reads(session, action, &parts);
        refuse_all_images(batch, "a later tool failed on the engine's image");
        return true;
    }
    action_absorb(session, action, &parts);
    if (ok)
        vec_push(arena, objects,
                 graph_value(rest, pipeline_last(batch->pipeline)->outputs.items[0]));
    return ok;
}

static bool run_fallbacks(Session *session, Action *action, Row *objects, Error *err)
{
    const Batch *batch = action->context;
    Actions fallbacks = { 0 };
    vec_each (member, &batch->members)
        if (member->refusal) {
            vec_push(session->arena, &fallbacks, member->fallback);
            action->is_unstorable |= member->image && member->image->is_unstorable;
        }
    bool ok = actions_perform(session, &fallbacks, err);
    action_absorb(session, action, &fallbacks);
    vec_each (fallback, &fallbacks)
        ok = ok && graph_action_results(batch->graph, *fallback, objects, err);
    return ok;
}

/* The metadata is each member's refusal or "", and then the list of objects. */
static bool run_batch(Session *session, Action *action, Error *err)
{
    Batch *batch = action->context;
    Row objects = { 0 };
    if (!make_images(session, batch, err) || !wrap_images(session, action, &objects, err)
        || !run_fallbacks(session, action, &objects, err))
        return false;
    Buffer metadata = { .arena = session->arena };
    vec_each (member, &batch->members)
        put_text(&metadata, member->refusal ? member->refusal : "");
    put_value(&metadata, &action->outputs, value_of_list(session->arena, &objects));
    action->metadata = buffer_bytes(&metadata);
    return true;
}

static const char *batch_label(Arena *arena, const Batch *batch)
{
    const Partition *first = batch->members.items[0].partition;
    if (batch->members.count == 1)
        return first->label;
    Strings files = { 0 };
    vec_each (member, &batch->members)
        strings_add_once(arena, &files, member->partition->closure->modules.items[0]->name);
    return text_format(arena, "the kernels in %s", strings_join(arena, &files, ", "));
}

/* A fallback's key holds the pipeline's tools and options, so it covers the jobs after the
 * engine. */
static Action *batch_action(Session *session, Batch *batch)
{
    Key key = action_key_start(session, &partition_kind);
    key_own_code(&key);
    key_text(&key, "mode", "native");
    vec_each (member, &batch->members) {
        if (member->image)
            key_digest(&key, "image", &member->image->key);
        key_digest(&key, "fallback", &member->fallback->key);
    }
    const char *label = batch_label(session->arena, batch);
    Action *action = action_create(session, &partition_kind, label, run_batch, batch);
    action->key = key_finish(&key);
    action->estimate = partition_estimate(batch->weight);
    return action;
}

static Member member_for(Graph *graph, const TargetPipeline *pipeline, const ImageOptions *options,
                         const Partition *partition)
{
    Member member = { .partition = partition,
                      .fallback = partition_action(graph, pipeline, partition, &fallback_kind),
                      .refusal = engine_obstacle(graph->arena, partition->closure) };
    if (!member.refusal)
        member.refusal = named_device_obstacle(
            graph->arena, named_device_of(graph->arena, pipeline), partition->closure);
    if (!member.refusal)
        member.image = image_action(graph->session, options, partition->closure, partition->label,
                                    PRODUCT_CODE);
    return member;
}

/* A file's first kernel decides by its name, so that an edit of one file regroups no others. */
static bool may_join(const Batch *batch, const Closure *first_of_file)
{
    enum { USUAL_FILES = 4, HEAVY_BATCH = 100000 };
    if (first_of_file->is_piece || batch->weight >= HEAVY_BATCH)
        return false;
    const char *kernel = site_symbol(first_of_file->roots.items[0])->name;
    return digest_of(DIGEST_XXH3, bytes_of(kernel)).value[0] % USUAL_FILES != 0;
}

void native_add_actions(Graph *graph, const TargetPipeline *pipeline, const ImageOptions *options,
                        const Partitions *partitions, Actions *actions)
{
    Arena *arena = graph->arena;
    VEC(Batch *) batches = { 0 };
    Map by_owner = { .arena = arena };
    vec_each (partition, partitions) {
        const Closure *closure = partition->closure;
        bool is_alone = options->is_aot && closure->is_piece;
        const char *owner = text_format(arena, "%p",
                                        is_alone ? (const void *)partition
                                                 : (const void *)closure->modules.items[0]);
        Batch *batch = map_get(&by_owner, owner);
        if (!batch && !options->is_aot && batches.count
            && may_join(batches.items[batches.count - 1], closure))
            batch = batches.items[batches.count - 1];
        if (!batch) {
            batch =
                arena_copy(arena, &(Batch){ .graph = graph, .pipeline = pipeline }, sizeof *batch);
            vec_push(arena, &batches, batch);
        }
        map_put(&by_owner, owner, batch);
        batch->weight += closure->weight;
        vec_push(arena, &batch->members, member_for(graph, pipeline, options, partition));
    }
    vec_each (batch, &batches)
        vec_push(arena, actions, batch_action(graph->session, *batch));
}

bool native_results(Graph *graph, const Action *action, Row *objects, Error *err)
{
    const Batch *batch = action->context;
    Reader in = { .rest = action->metadata };
    vec_each (member, &batch->members) {
        const char *refusal = get_text(&in);
        /* The stored text may name the file as an earlier link knew it. */
        if (!member->image)
            refusal = member->refusal;
        if (*refusal)
            report_add_remark(&graph->session->report,
                              text_format(graph->arena, "The vendor's tools linked %s: %s",
                                          member->partition->label, refusal));
    }
    Blobs blobs = action->outputs;
    const Value *list = get_value(&in, &blobs, graph->arena);
    vec_each (row, &list->rows)
        vec_each (object, row)
            vec_push(graph->arena, objects, *object);
    return !in.failed || fail(err, ERR_SYSTEM, "a stored group is malformed");
}
