#include "daemon/program/summarise.h"

#include "base/files.h"
#include "daemon/action/queue.h"
#include "daemon/program/outline_text.h"
#include "daemon/tools/engine_pool.h"

static const ActionKind summary_kind = { .name = "summary", .work = WORK_BOOKKEEPING };

static bool ask_engine(Session *session, const Action *action, const char *text_path, Bytes *answer,
                       Error *err)
{
    Buffer job = { .arena = session->arena };
    put_text(&job, action->inputs.items[0]->path);
    put_text(&job, text_path);
    if (!engine_run(session, action->context, ENGINE_SUMMARISE, buffer_bytes(&job), answer, err))
        return fail_reworded(err, "%s: %s", action->label, err->message);
    return true;
}

static bool fail_malformed(const char *name, Error *err)
{
    return fail(err, ERR_SYSTEM, "the summary of %s is malformed", name);
}

/* The facts are the summary. */
static bool summarise(Session *session, Action *action, Error *err)
{
    return ask_engine(session, action, "", &action->facts, err);
}

/* One job does both, because parsing the module is about half of either. The facts are the summary
 * as a byte string, and then the outline's digests, if there are any. */
static bool summarise_and_outline(Session *session, Action *action, Error *err)
{
    const char *text_path;
    Bytes answer;
    if (!scratch_name(&session->scratch, session->arena, &text_path, err)
        || !ask_engine(session, action, text_path, &answer, err))
        return false;
    LOCAL_ARENA(arena);
    Summary summary;
    if (!summary_decode(answer, arena, &summary))
        return fail_malformed(action->label, err);
    Buffer facts = { .arena = session->arena };
    put_bytes(&facts, answer);
    if (summary_merits_outline(&summary)) {
        AUTO_UNMAP Bytes text = { 0 };
        if (!file_map(text_path, &text))
            return fail_errno(err, ERR_SYSTEM, "cannot read %s", text_path);
        outline_put(&facts, session->algorithm, text);
    }
    action->facts = buffer_bytes(&facts);
    return true;
}

static Action *summary_action(Session *session, const Tool *engine, const Module *module)
{
    ActionRun *run = module->wants_outline ? summarise_and_outline : summarise;
    Action *action = action_create(session, &summary_kind, module->name, run, (void *)engine);
    Key key = action_key_start(session, &summary_kind);
    key_digest(&key, "engine", &engine->identity);
    key_digest(&key, "module", &module->blob->id.digest);
    if (module->wants_outline)
        key_own_code(&key);
    action->key = key_finish(&key);
    vec_push(session->arena, &action->inputs, module->blob);
    return action;
}

static bool read_facts(Arena *arena, Bytes facts, Module *module)
{
    if (!module->wants_outline)
        return summary_decode(facts, arena, &module->summary);
    Reader in = { .rest = facts };
    Bytes summary = get_bytes(&in);
    while (in.rest.size && !in.failed)
        vec_push(arena, &module->outline, get_digest(&in));
    if (in.failed || !summary_decode(summary, arena, &module->summary))
        return false;
    return !module->outline.count || module->outline.count == module->summary.symbols.count + 1;
}

bool program_summarise(Session *session, const Tool *engine, const Modules *modules, Error *err)
{
    Actions actions = { 0 };
    vec_each (module, modules)
        vec_push(session->arena, &actions, summary_action(session, engine, *module));
    if (!actions_perform(session, &actions, err))
        return false;
    for (size_t i = 0; i < actions.count; i++)
        if (!read_facts(session->arena, actions.items[i]->facts, modules->items[i]))
            return fail_malformed(modules->items[i]->name, err);
    return true;
}
