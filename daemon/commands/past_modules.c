#include "daemon/commands/past_modules.h"

#include "daemon/program/resolve.h"
#include "daemon/request/blob.h"
#include "daemon/request/outcome.h"

#include <assert.h>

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

Program past_program(Arena *arena, const Modules *modules, const char *triple)
{
    /* A report also names the archive members that the link did not take. */
    Program program = { .arena = arena, .allows_duplicates = true };
    vec_each (module, modules)
        if (!(*module)->why_unreadable && text_equal((*module)->summary.triple, triple))
            vec_push(arena, &program.modules, *module);
    Error err;
    bool is_resolved = program_resolve(&program, &err);
    assert(is_resolved); /* only duplicates and kept symbols make it fail */
    return program;
}
