/* A device's binary holds the module when it is compiled alone, and not when it is part of a list.
 * So the two compiles have different keys, though one section is all that tells their results
 * apart. We call them twins. Before either is built, the other is sought in the store and the
 * remote cache, and the section is added or removed. Whoever has no twin pays for no proof. */
#include "daemon/targets/ocloc_device.h"

#include "daemon/action/road.h"
#include "daemon/exec/tool_run.h"
#include "daemon/targets/aot_tools.h"
#include "daemon/targets/ocloc_elf.h"
#include "daemon/targets/ocloc_proof.h"
#include "daemon/targets/spirv_module.h"

static bool excludes_ir(const OclocCommand *command)
{
    return ocloc_find(command, "-exclude_ir") != NULL;
}

static Action *twin_of(Session *session, const Action *action, const OclocCommand *command)
{
    OclocCommand other;
    if (excludes_ir(command))
        other = ocloc_without(session->arena, command, "-exclude_ir");
    else
        other = ocloc_without_ir(session->arena, command);
    ToolJob job = ocloc_trial(session, action->tool_job, &other);
    return tool_job_action(session, &aot_action, action->label, &job);
}

static bool convert(Arena *arena, const OclocCommand *command, Bytes model, Bytes spirv,
                    Bytes *binary)
{
    /* The proof's kernel says nothing about the back end for vector code. */
    SpirvHead head;
    if (!spirv_read_head(spirv, arena, &head) || head.has_vector_code)
        return false;
    if (excludes_ir(command))
        return ocloc_elf_remove_ir(arena, model, *binary, spirv, binary);
    return ocloc_elf_add_ir(arena, model, *binary, spirv, binary);
}

static bool derive_from_twin(Session *session, Action *action)
{
    const ToolJob *job = action->tool_job;
    OclocCommand command;
    if (ocloc_command_parse(session->arena, job, &command))
        return false;
    Action *twin = twin_of(session, action, &command);
    const Proof *proof;
    Error ignored;
    if (!action_find(session, twin) || !ocloc_prove_twins(session, job, &command, &proof, &ignored)
        || proof->objection)
        return false;
    LOCAL_ARENA(arena);
    OclocResult result;
    Bytes spirv;
    if (!ocloc_result(session, twin, &command, arena, &result, &ignored)
        || !blob_read(session, job->inputs.items[0].blob, arena, &spirv, &ignored)
        || !convert(arena, &command, proof->model, spirv, &result.binary)
        || !ocloc_set_result(session, action, &command, result, &ignored))
        return false;
    action->conditions.reads = twin->conditions.reads;
    action->cost_us = twin->cost_us;
    action_absorb_reads(session, action, &proof->probes);
    return true;
}

Action *ocloc_device_action(Session *session, const char *label, const ToolJob *job)
{
    Action *action = tool_job_action(session, &aot_action, label, job);
    action->derive = derive_from_twin;
    return action;
}
