#include "daemon/program/summarise.h"

#include "base/files.h"
#include "daemon/action/queue.h"
#include "daemon/action/slot.h"
#include "daemon/exec/engine_pool.h"
#include "daemon/program/symbol_hashes.h"

#include <unistd.h>

static const ActionKind summary_kind = { .name = "summary", .work = WORK_BOOKKEEPING };

typedef struct {
    const Tool *engine;
    const Module *module;
} SummaryJob;

/* `job` lacks only its module, which is the action's input. */
static bool ask_engine(Session *session, const Tool *engine, EngineMessage type,
                       const Action *action, EngineJob job, Bytes *answer, Error *err)
{
    job.modules = &action->inputs.items[0]->path;
    job.n_modules = 1;
    return engine_run(session, engine, type, protobuf_pack(session->arena, &job.base), answer, err);
}

static bool fail_malformed(const char *name, Error *err)
{
    return fail(err, ERR_SYSTEM, "the summary of %s is malformed", name);
}

static bool add_symbol_hashes(Session *session, const char *name, Bytes encoded,
                              const char *text_path, Buffer *metadata, Error *err)
{
    LOCAL_ARENA(arena);
    Summary summary;
    if (!summary_decode(encoded, arena, &summary))
        return fail_malformed(name, err);
    if (!summary_merits_symbol_hashes(&summary))
        return true;
    AUTO_UNMAP Bytes text = { 0 };
    if (!file_map(text_path, &text))
        return fail_errno(err, ERR_SYSTEM, "cannot read %s", text_path);
    symbol_hashes_put(metadata, session->algorithm, text);
    return true;
}

/* The complaint is stored like a summary, or every link would have the engine try again. */
static bool keep_complaint(Session *session, Action *action, Error *err)
{
    const Module *module = ((const SummaryJob *)action->context)->module;
    if (!module->is_users_code || err->kind != ERR_INPUT || err->is_transient)
        return fail_reworded(err, "%s: %s", module->name, err->message);
    Buffer metadata = { .arena = session->arena };
    put_text(&metadata, arena_copy(session->arena, err->message, strcspn(err->message, "\n")));
    action->metadata = buffer_bytes(&metadata);
    return true;
}

/* One job also makes the symbol hashes, because parsing the module is about half of either. The
 * metadata is a complaint; or "", the summary as a byte string, and the symbol hashes if there are
 * any. */
static bool summarise(Session *session, Action *action, Error *err)
{
    const SummaryJob *job = action->context;
    bool wants_symbol_hashes = job->module->wants_symbol_hashes;
    const char *text_path = "";
    if (wants_symbol_hashes && !scratch_name(&session->scratch, session->arena, &text_path, err))
        return false;
    EngineJob question = { PROTOBUF_BASE(engine_job), .output = text_path };
    Bytes summary;
    if (!ask_engine(session, job->engine, ENGINE_SUMMARISE, action, question, &summary, err))
        return keep_complaint(session, action, err);
    Buffer metadata = { .arena = session->arena };
    put_text(&metadata, "");
    put_bytes(&metadata, summary);
    if (wants_symbol_hashes
        && !add_symbol_hashes(session, action->label, summary, text_path, &metadata, err))
        return false;
    action->metadata = buffer_bytes(&metadata);
    return true;
}

static Action *summary_action(Session *session, const Tool *engine, const Module *module)
{
    SummaryJob *job = arena_copy(session->arena, &(SummaryJob){ engine, module }, sizeof *job);
    Action *action = action_create(session, &summary_kind, module->name, summarise, job);
    Key key = action_key_start(session, &summary_kind);
    key_digest(&key, "engine", &engine->identity);
    key_digest(&key, "module", &module->blob->id.digest);
    key_number(&key, "outlined", module->wants_symbol_hashes);
    key_number(&key, "user's code", module->is_users_code);
    key_own_code(&key);
    action->key = key_finish(&key);
    vec_push(session->arena, &action->inputs, module->blob);
    return action;
}

static bool read_metadata(Arena *arena, Bytes metadata, Module *module, Error *err)
{
    Reader in = { .rest = metadata };
    const char *complaint = get_text(&in);
    if (*complaint) {
        module->why_unreadable = complaint;
        return true;
    }
    Bytes summary = get_bytes(&in);
    while (in.rest.size && !in.failed)
        vec_push(arena, &module->symbol_hashes, get_digest(&in));
    if (in.failed || !summary_decode(summary, arena, &module->summary))
        return fail_malformed(module->name, err);
    if (module->symbol_hashes.count
        && module->symbol_hashes.count != module->summary.symbols.count + 1)
        return fail_malformed(module->name, err);
    return true;
}

bool program_summarise(Session *session, const Tool *engine, const Modules *modules, Error *err)
{
    if (!engine && !engine_identify(session, &engine, err))
        return false;
    Actions actions = { 0 };
    vec_each (module, modules)
        vec_push(session->arena, &actions, summary_action(session, engine, *module));
    if (!actions_perform(session, &actions, err))
        return false;
    for (size_t i = 0; i < actions.count; i++)
        if (!read_metadata(session->arena, actions.items[i]->metadata, modules->items[i], err))
            return false;
    return true;
}

typedef struct {
    TextDetail detail;
    Bytes *text;
} PrintJob;

static bool print(Session *session, Action *action, Error *err)
{
    const PrintJob *job = action->context;
    const Tool *engine;
    const char *path;
    if (!engine_identify(session, &engine, err)
        || !scratch_name(&session->scratch, session->arena, &path, err))
        return false;
    EngineJob question = { PROTOBUF_BASE(engine_job), .output = path,
                           .strips_debug_info = job->detail == TEXT_WITHOUT_DEBUG_INFO };
    Bytes answer;
    if (!ask_engine(session, engine, ENGINE_PRINT, action, question, &answer, err))
        return false;
    bool ok = file_map(path, job->text) || fail_errno(err, ERR_SYSTEM, "cannot read %s", path);
    unlink(path);
    return ok;
}

bool module_text(Session *session, Blob *module, TextDetail detail, Bytes *text, Error *err)
{
    static const ActionKind kind = { .name = "text", .work = WORK_BOOKKEEPING };
    PrintJob job = { detail, text };
    Action *action = action_create(session, &kind, "a module, to compare it", print, &job);
    vec_push(session->arena, &action->inputs, module);
    return blob_pin(session, module, err) && slot_run(session, action, err);
}
