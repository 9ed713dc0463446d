#include "daemon/commands/past_modules.h"

#include "daemon/exec/engine_pool.h"
#include "daemon/program/summarise.h"
#include "daemon/request/outcome.h"

Modules past_modules_named(Session *session, const KeyInputs *key_inputs)
{
    Modules modules = { 0 };
    vec_each (key_input, key_inputs) {
        BlobId id;
        if (!outcome_code_of(key_input, &id))
            continue;
        Module *module = arena_new(session->arena, Module);
        *module = (Module){ .name = key_input->name,
                            .blob = blob_from_id(session, id),
                            .is_users_code = true };
        vec_push(session->arena, &modules, module);
    }
    return modules;
}

bool past_modules_summarise(Session *session, const Modules *modules, Error *err)
{
    const Tool *engine;
    return engine_identify(session, &engine, err)
        && program_summarise(session, engine, modules, err);
}
