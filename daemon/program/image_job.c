/* An edit should rebuild only the images that it reaches. So an image's key holds only its recipe,
 * which says what it takes from each module, and the content of those modules, or of the symbols
 * taken where there are symbol hashes. */
#include "daemon/program/image_job.h"

#include "base/process.h"
#include "daemon/exec/engine_pool.h"
#include "daemon/program/module_ids.h"
#include "daemon/program/symbol_hashes.h"

#include <unistd.h>

const ActionKind image_kind = {
    .name = "image",
    .work = WORK_DEVICE,
    .estimate = ESTIMATE_AS_COMPILE,
    .is_shared = true,
    .shows_progress = true,
    .built = COUNTER_IMAGES_BUILT,
    .reused = COUNTER_IMAGES_REUSED,
};
static const ActionKind ir_kind = { .name = "image IR", .work = WORK_BOOKKEEPING };

/* From about here, reading a module again costs more than the fork that keeps it. */
enum { RESIDENT_SYMBOLS = 32 };

typedef struct {
    const Tool *engine;
    ImageRecipe recipe;
    const ModuleChoices *chosen; /* for each module */
    Modules modules;             /* those of its closure */
    bool goes_by_symbols;        /* its key may hold symbol hashes in place of whole modules */
    const char *resident;        /* as in EngineJob */
    const char *refusal;
} ImageJob;

static bool ask_engine(Session *session, Action *action, ImageRecipe *recipe, Bytes *answer,
                       Error *err)
{
    Arena *arena = session->arena;
    const ImageJob *job = action->context;
    Strings paths = { 0 };
    vec_each (input, &action->inputs)
        vec_push(arena, &paths, (*input)->path);
    EngineJob order = { PROTOBUF_BASE(engine_job), PROTOBUF_LIST(modules, paths), .recipe = recipe,
                        .resident = job->resident };
    Blob *output;
    if (!scratch_name(&session->scratch, arena, &order.output, err)
        || !engine_run(session, job->engine, ENGINE_BUILD, protobuf_pack(arena, &order.base),
                       answer, err)
        || !blob_from_scratch(session, order.output, &output, err))
        return false;
    vec_push(arena, &action->outputs, output);
    return true;
}

static bool explain_failure(Session *session, Action *action, Error *err)
{
    if (err->kind != ERR_INPUT)
        return false;
    ImageJob *job = action->context;
    job->refusal = arena_copy(session->arena, err->message, strcspn(err->message, "\n"));
    action->is_unstorable |= err->is_transient;
    Strings names = { 0 };
    vec_each (module, &job->modules)
        vec_push(session->arena, &names, (*module)->name);
    return fail_reworded(err, "cannot build the image of %.600s\n  %s\n  it draws on %s",
                         action->label, err->message, strings_join(session->arena, &names, ", "));
}

static bool run(Session *session, Action *action, Error *err)
{
    ImageRecipe recipe = ((const ImageJob *)action->context)->recipe;
    Buffer transcript = { .arena = session->arena }, metadata = { .arena = session->arena };
    Bytes answer;
    bool ok = ask_engine(session, action, &recipe, &answer, err);
    if (!ok && err->kind == ERR_INPUT && recipe.debug_info) {
        action->is_unstorable = err->is_transient;
        recipe.debug_info = false;
        ok = ask_engine(session, action, &recipe, &answer, err);
        transcript_add(
            &transcript, STDERR_FILENO,
            bytes_of("syclink: warning: LLVM cannot emit an image's debug info, so it was "
                     "left out\n"));
    }
    if (!ok)
        return explain_failure(session, action, err);
    const ImageReport *report = protobuf_unpack(session->arena, &image_report__descriptor, answer);
    if (!report)
        return fail(err, ERR_SYSTEM, "the engine's report on %s is malformed", action->label);
    put_text(&metadata, report->properties);
    action->metadata = buffer_bytes(&metadata);
    action->peak_memory = report->peak_memory;
    session_count(session, COUNTER_UNVALIDATED, report->unvalidated);
    transcript_add(&transcript, STDERR_FILENO, bytes_of(report->warnings));
    action->transcript = buffer_bytes(&transcript);
    return true;
}

static ImageJob *new_job(Arena *arena, const ImageOptions *options, const Closure *closure,
                         Product product)
{
    ImageJob *job = arena_new(arena, ImageJob);
    *job = (ImageJob){
        .engine = options->engine,
        .modules = closure->modules,
        .chosen = closure->choices.items,
        .recipe = { PROTOBUF_BASE(image_recipe), .product = product, .triple = options->triple,
                    .extensions = options->extensions },
    };
    return job;
}

/* A choice names its symbol by a position, which shifts whenever the file gains a symbol. So the
 * key names it by its digest. */
static void add_chosen_to_key(const Module *module, const ModuleChoices *chosen, Key *key)
{
    Positions positions = { 0 };
    vec_each (choice, &chosen->choices) {
        vec_push(key->fields.arena, &positions, choice->symbol);
        key_digest(key, "chosen", &module->symbol_hashes.items[choice->symbol]);
        key_number(key, "role", choice->role);
    }
    symbol_hashes_add_to_key(module, &positions, key);
}

static bool has_module_ids(const Module *module)
{
    vec_each (symbol, &module->summary.symbols)
        if (*symbol->source_id)
            return true;
    return false;
}

/* SPIR-V has no module ids, while the other products are or come from IR that does. */
static void add_module_to_key(Session *session, const ImageJob *job, size_t position, Key *key)
{
    const Module *module = job->modules.items[position];
    const ModuleIds *ids = &(ModuleIds){ .rest = module->blob->id.digest };
    if (has_module_ids(module))
        ids = module_ids_of(session, module->blob);
    if (job->recipe.product != PRODUCT_CODE)
        key_strings(key, "ids", &ids->ids);
    if (job->goes_by_symbols && module->symbol_hashes.count) {
        add_chosen_to_key(module, &job->chosen[position], key);
    } else {
        key_digest(key, "module", &ids->rest);
        key_bytes(key, "choices", protobuf_bytes(job->recipe.choices[position]));
    }
}

static Action *engine_action(Session *session, const ActionKind *kind, const char *label,
                             ImageJob *job, Blobs inputs)
{
    Action *action = action_create(session, kind, label, run, job);
    action->inputs = inputs;
    LOCAL_ARENA(arena);
    Key key = key_start(arena, session->algorithm, kind->name);
    key_digest(&key, "engine", &job->engine->identity);
    for (size_t i = 0; i < inputs.count; i++) {
        if (job->recipe.product == PRODUCT_CODE_FROM_BITCODE)
            key_digest(&key, "module", &inputs.items[i]->id.digest);
        else
            add_module_to_key(session, job, i, &key);
    }
    ImageRecipe rest = job->recipe;
    rest.n_choices = 0;
    key_bytes(&key, "recipe", protobuf_pack(arena, &rest.base));
    action->key = key_finish(&key);
    return action;
}

static const char *with_extension(Arena *arena, const char *list, const char *extension)
{
    return *list ? text_format(arena, "%s,%s", list, extension) : extension;
}

Action *image_action(Session *session, const ImageOptions *options, const Closure *closure,
                     const char *label, Product product)
{
    ImageJob *job = new_job(session->arena, options, closure, product);
    ImageRecipe *recipe = &job->recipe;
    recipe->n_choices = closure->choices.count;
    recipe->choices = arena_array(session->arena, ProtobufCBinaryData, recipe->n_choices);
    for (size_t i = 0; i < recipe->n_choices; i++) {
        const ModuleChoices *chosen = &job->chosen[i];
        recipe->choices[i] = (ProtobufCBinaryData){ chosen->choices.count * sizeof(Choice),
                                                    (uint8_t *)chosen->choices.items };
    }
    /* An image without constants is the same in both modes, so JIT and AOT links share it. */
    recipe->emulate_spec_constants =
        closure->has_spec_constants && options->emulates_spec_constants;
    recipe->has_fallback = options->has_fallback;
    Blobs inputs = { 0 };
    vec_each (module, &closure->modules) {
        recipe->debug_info |= (*module)->summary.has_debug_info && (*module)->use != USE_LIBRARY;
        vec_push(session->arena, &inputs, (*module)->blob);
    }
    const Module *first = closure->modules.count ? closure->modules.items[0] : NULL;
    if (first && (options->splits_by_kernel || closure->is_piece)
        && first->summary.symbols.count >= RESIDENT_SYMBOLS)
        job->resident = text_copy(session->arena, digest_hex(&first->blob->id.digest).text);
    /* Text does not show the order of a value's uses, which reaches these images. */
    job->goes_by_symbols =
        product != PRODUCT_LINKED_TEXT && !recipe->debug_info && !closure->has_spec_constants;
    /* Older AOT compilers refuse an image that has the extension. */
    if (recipe->debug_info && !options->is_aot)
        recipe->extensions =
            with_extension(session->arena, recipe->extensions, DEBUG_INFO_EXTENSION);
    const ActionKind *kind = product == PRODUCT_CODE ? &image_kind : &ir_kind;
    return engine_action(session, kind, label, job, inputs);
}

Action *image_emit_action(Session *session, const ImageOptions *options, const Closure *closure,
                          const Action *lowered, const char *processor)
{
    ImageJob *job = new_job(session->arena, options, closure, PRODUCT_CODE_FROM_BITCODE);
    job->recipe.processor = processor;
    return engine_action(session, &image_kind, lowered->label, job, lowered->outputs);
}

const char *image_properties(const Action *action)
{
    Reader in = { .rest = action->metadata };
    return get_text(&in);
}

const char *image_refusal(const Action *action)
{
    return ((const ImageJob *)action->context)->refusal;
}
