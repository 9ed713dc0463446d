/* ocloc compiles a list one device after another. We make an action of each device, so that they
 * run side by side, here or on nodes, and are reused by any list that has them. The archive is put
 * together on each use and is not stored, since it would only repeat its parts.
 *
 * Whatever stands in the way, the list is compiled whole instead. That includes a device that
 * fails, so the user gets ocloc's own messages and status for the list. */
#include "daemon/targets/ocloc_list.h"

#include "daemon/action/queue.h"
#include "daemon/action/road.h"
#include "daemon/exec/tool_run.h"
#include "daemon/targets/aot_tools.h"
#include "daemon/targets/ocloc_device.h"
#include "daemon/targets/ocloc_proof.h"
#include "daemon/targets/spirv_module.h"

static const ActionKind list_kind = { .name = "device list",
                                      .work = WORK_NESTED,
                                      .estimate = ESTIMATE_AS_AOT,
                                      .is_never_stored = true,
                                      .shows_progress = true };

static Actions device_actions(Session *session, const Action *list, const Assembly *assembly)
{
    Actions parts = { 0 };
    vec_each (device, &assembly->devices) {
        ToolJob job = ocloc_trial(session, list->tool_job, &device->command);
        const char *label = text_format(session->arena, "%s for %s", list->label, device->name);
        vec_push(session->arena, &parts, ocloc_device_action(session, label, &job));
    }
    return parts;
}

static bool put_together(Session *session, Action *list, const OclocCommand *command,
                         const Assembly *assembly, const Actions *parts, Error *err)
{
    LOCAL_ARENA(arena);
    OclocResult *results = arena_array(arena, OclocResult, parts->count), whole;
    for (size_t i = 0; i < parts->count; i++)
        if (!ocloc_result(session, parts->items[i], command, arena, &results[i], err))
            return false;
    Bytes spirv;
    SpirvHead head;
    if (!blob_read(session, list->inputs.items[0], arena, &spirv, err))
        return false;
    if (!spirv_read_head(spirv, arena, &head))
        return fail(err, ERR_TOOL, "%s is not SPIR-V", list->label);
    if (!assembly_apply(arena, assembly, spirv, results, &whole))
        return fail(err, ERR_TOOL, "ocloc printed something unknown for %s", list->label);
    return ocloc_set_result(session, list, command, whole, err);
}

/* Fails with ERR_TOOL, and leaves `list` as it was, where the list must be compiled whole. */
static bool compile_by_device(Session *session, Action *list, Error *err)
{
    OclocCommand command;
    const char *objection = ocloc_command_parse(session->arena, list->tool_job, &command);
    if (objection)
        return fail(err, ERR_TOOL, "%s", objection);
    const Proof *proof;
    if (!ocloc_prove_list(session, list->tool_job, &command, &proof, err))
        return false;
    if (proof->objection)
        return fail(err, ERR_TOOL, "%s", proof->objection);
    Actions parts = device_actions(session, list, &proof->assembly);
    if (!actions_perform(session, &parts, err)
        || !put_together(session, list, &command, &proof->assembly, &parts, err))
        return false;
    vec_each (part, &parts)
        list->cost_us += (*part)->cost_us;
    action_absorb_reads(session, list, &parts);
    action_absorb_reads(session, list, &proof->probes);
    return true;
}

static void adopt(Session *session, Action *list, Action *whole)
{
    Actions parts = { 0 };
    vec_push(session->arena, &parts, whole);
    action_absorb(session, list, &parts);
    list->outputs = whole->outputs;
    list->facts = whole->facts;
}

static bool run(Session *session, Action *list, Error *err)
{
    /* If an earlier link had to compile it whole, the reason need not be found again. */
    Action *whole = tool_job_action(session, &aot_action, list->label, list->tool_job);
    action_seek_locally(session, whole);
    if (whole->reused) {
        adopt(session, list, whole);
        return true;
    }
    if (compile_by_device(session, list, err))
        return true;
    if (err->kind != ERR_TOOL)
        return false;
    journal_add_remark(
        &session->journal,
        text_format(session->arena, "A list of devices is compiled whole: %s", err->message));
    bool ok = action_perform_miss(session, whole, err);
    adopt(session, list, whole);
    return ok;
}

Action *ocloc_list_action(Session *session, const char *label, const ToolJob *job)
{
    Action *list = tool_job_action(session, &list_kind, label, job);
    list->run = run;
    return list;
}
