#include "daemon/program/summarise.h"

#include "daemon/tools/engine_pool.h"

static const ActionKind summary_kind = { "summary", WORK_BOOKKEEPING, COUNTER_NONE, COUNTER_NONE };

Action *module_action(Session *session, const ActionKind *kind, const Tool *engine,
                      const Module *module, ActionRun *run)
{
    Action *action = action_create(session, kind, module->name, run, (void *)engine);
    Key key = action_key_start(session, kind);
    key_digest(&key, "engine", &engine->identity);
    key_digest(&key, "module", &module->blob->id.digest);
    action->key = key_finish(&key);
    vec_push(session->arena, &action->inputs, module->blob);
    return action;
}

static bool summarise(Session *session, Action *action, Error *err)
{
    Buffer job = { .arena = session->arena };
    put_text(&job, action->inputs.items[0]->path);
    return engine_run(session, action->context, ENGINE_SUMMARISE, buffer_bytes(&job),
                      &action->facts, err)
        || fail_reworded(err, "%s: %s", action->label, err->message);
}

bool program_summarise(Session *session, const Tool *engine, const Modules *modules, Error *err)
{
    Actions actions = { 0 };
    vec_each (module, modules)
        vec_push(session->arena, &actions,
                 module_action(session, &summary_kind, engine, *module, summarise));
    if (!actions_perform(session, &actions, err))
        return false;
    for (size_t i = 0; i < actions.count; i++)
        if (!summary_decode(actions.items[i]->facts, session->arena, &modules->items[i]->summary))
            return fail(err, ERR_SYSTEM, "the summary of %s is malformed", modules->items[i]->name);
    return true;
}
