#include "daemon/targets/aot_job.h"

#include "base/files.h"
#include "base/lock.h"
#include "base/process.h"
#include "base/spirv.h"
#include "daemon/action/execute.h"
#include "daemon/action/queue.h"
#include "daemon/exec/tool_run.h"
#include "daemon/targets/aot_tools.h"
#include "daemon/targets/ocloc_assembly.h"
#include "daemon/targets/ocloc_command.h"
#include "daemon/targets/ocloc_elf.h"
#include <unistd.h>

/* A compile of an empty kernel in place of the trial's input, to see what this ocloc does. */
static Action *probe_action(Session *session, const char *label, ToolJob *trial)
{
    static const ActionKind kind = { .name = "probe",
                                     .work = WORK_BOOKKEEPING,
                                     .estimate = ESTIMATE_AS_AOT };
    trial->inputs.items[0].blob = blob_from_bytes(session, spirv_tiny_module());
    return tool_job_action(session, &kind, label, trial);
}

/* ocloc compiles an empty kernel with the job's options, to a name with the same extension. That
 * is an ordinary action, so it runs once for an installation, a set of options and an extension. */
bool ocloc_output_suffix(Session *session, const ToolJob *job, const char *name,
                         const char **suffix, Error *err)
{
    const char *asked = text_format(session->arena, "named%s", path_extension(name));
    ToolJob trial = tool_job_copy(session, job);
    trial.is_trial = true;
    trial.required_output = NULL;
    trial.outputs = strings_of(session->arena, asked);
    vec_each (arg, &trial.args)
        if (text_equal(*arg, job->required_output))
            *arg = asked;
    Action *action = probe_action(session, "an empty kernel", &trial);
    if (!action_perform(session, action, err))
        return false;
    NamedBlobs written = tool_job_outputs(session, action);
    if (written.count != 1)
        return fail(err, ERR_TOOL, "it wrote %zu files for an empty kernel", written.count);
    *suffix = text_after(written.items[0].name, asked);
    if (!*suffix)
        return fail(err, ERR_TOOL, "it wrote %s for %s", written.items[0].name, asked);
    return true;
}

/* A self-test tells whether the installed ocloc does what we would do in its place. It compiles a
 * tiny module both ways, with the user's own options, and compares the bytes and the messages.
 * Those compiles are the probes. Each is an ordinary action, so it is stored by the tool's identity
 * and what it read, and runs once for an installation; a device that joins a list costs one probe
 * of the list and one of itself. A request works each self-test out only once. */

typedef struct {
    const char *objection; /* NULL when it holds; else as in "ocloc wrote no output" */
    Actions probes;        /* whatever rests on the self-test depends on what these have read */
    Assembly assembly;     /* of a list */
    Bytes model;           /* of one device: a binary with its IR, for ocloc_elf.h */
} SelfTest;

typedef VEC(OclocCommand) Commands;

/* Fails with ERR_TOOL where the self-test does not hold. */
typedef bool SelfTester(Session *session, const ToolJob *job, const OclocCommand *command,
                        SelfTest *self_test, Error *err);

/* `results` has room for one of each command. */
static bool probe(Session *session, const ToolJob *job, const Commands *commands,
                  SelfTest *self_test, OclocResult *results, Error *err)
{
    Actions probes = { 0 };
    vec_each (command, commands) {
        ToolJob trial = ocloc_trial(session, job, command);
        const char *label = text_format(session->arena, "an empty kernel for %s",
                                        ocloc_find(command, "-device")->values[0]);
        vec_push(session->arena, &probes, probe_action(session, label, &trial));
    }
    if (!actions_perform(session, &probes, err))
        return false;
    vec_each (done, &probes)
        vec_push(session->arena, &self_test->probes, *done);
    for (size_t i = 0; i < probes.count; i++)
        if (!ocloc_result(session, probes.items[i], &commands->items[i], session->arena,
                          &results[i], err))
            return false;
    return true;
}

static bool print_the_same(Arena *arena, OclocResult a, OclocResult b)
{
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (!text_equal(transcript_text(arena, a.transcript, stream),
                        transcript_text(arena, b.transcript, stream)))
            return false;
    return true;
}

/* Only a compile without -q names the devices. */
static bool probe_whole(Session *session, const ToolJob *job, const OclocCommand *command,
                        SelfTest *self_test, OclocResult *whole, Error *err)
{
    Commands commands = { 0 };
    vec_push(session->arena, &commands, *command);
    if (ocloc_find(command, "-q"))
        vec_push(session->arena, &commands, ocloc_without(session->arena, command, "-q"));
    OclocResult results[2] = { 0 };
    if (!probe(session, job, &commands, self_test, results, err))
        return false;
    *whole = results[0];
    OclocResult loud = results[commands.count - 1];
    if (!assembly_learn(session->arena, command, *whole, loud, &self_test->assembly))
        return fail(err, ERR_TOOL, "this ocloc does not write an archive that we know");
    return true;
}

/* That the list of `command` can be put together from its devices. */
static bool test_list(Session *session, const ToolJob *job, const OclocCommand *command,
                      SelfTest *self_test, Error *err)
{
    Arena *arena = session->arena;
    OclocResult theirs, ours;
    if (!probe_whole(session, job, command, self_test, &theirs, err))
        return false;
    Commands commands = { 0 };
    vec_each (device, &self_test->assembly.devices)
        vec_push(arena, &commands, device->command);
    OclocResult *parts = arena_array(arena, OclocResult, commands.count);
    if (!probe(session, job, &commands, self_test, parts, err))
        return false;
    if (!assembly_apply(arena, &self_test->assembly, spirv_tiny_module(), parts, &ours)
        || !bytes_equal(ours.binary, theirs.binary) || !print_the_same(arena, ours, theirs))
        return fail(err, ERR_TOOL, "this ocloc gives another result for each device alone");
    return true;
}

/* That -exclude_ir does no more to the one device of `command` than leave out a section. */
static bool test_twins(Session *session, const ToolJob *job, const OclocCommand *command,
                       SelfTest *self_test, Error *err)
{
    enum { FULL, BARE };
    Arena *arena = session->arena;
    Commands commands = { 0 };
    vec_push(arena, &commands, ocloc_without(arena, command, "-exclude_ir"));
    vec_push(arena, &commands, ocloc_without_ir(arena, command));
    OclocResult results[2] = { 0 };
    if (!probe(session, job, &commands, self_test, results, err))
        return false;
    self_test->model = results[FULL].binary;
    /* Removing the section also checks that adding it gives the original. */
    Bytes bare;
    if (!ocloc_elf_remove_ir(arena, self_test->model, self_test->model, spirv_tiny_module(), &bare)
        || !bytes_equal(bare, results[BARE].binary)
        || !print_the_same(arena, results[FULL], results[BARE]))
        return fail(err, ERR_TOOL, "this ocloc gives another result with -exclude_ir");
    return true;
}

/* A command lists devices or has one, so it needs only one of the testers. The lock makes the
 * request's other images wait for the answer. */
static bool test_once(Session *session, const ToolJob *job, const OclocCommand *command,
                      SelfTester *tester, const SelfTest **known, Error *err)
{
    ToolExperience *experience = job->tool->experience;
    Buffer name = { .arena = session->arena };
    put_strings(&name, &job->args);
    LOCK(&experience->self_tests_mutex);
    *known = map_find(&experience->self_tests, buffer_bytes(&name));
    if (*known)
        return true;
    SelfTest *self_test = arena_new(session->arena, SelfTest);
    if (!tester(session, job, command, self_test, err)) {
        if (err->kind != ERR_TOOL)
            return false;
        self_test->objection = text_copy(session->arena, err->message);
    }
    map_set(&experience->self_tests, buffer_bytes(&name), self_test);
    *known = self_test;
    return true;
}

/* An ocloc job for one device, alone or as a part of a list.
 *
 * A device's binary holds the module when it is compiled alone, and not when it is part of a
 * list. So the two compiles have different keys, though one section is all that tells their
 * results apart. We call them twins. Before either is built, the other is sought in the store
 * and the remote cache, and the section is added or removed. Whoever has no twin pays for no
 * self-test. */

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
    /* The self-test's kernel says nothing about the back end that compiles ESIMD. */
    SpirvModule module;
    if (!spirv_parse(arena, spirv, SPIRV_DECLARATIONS, &module)
        || spirv_has_capability(&module, SpvCapabilityVectorComputeINTEL))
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
    const SelfTest *self_test;
    Error ignored;
    if (!action_find(session, twin)
        || !test_once(session, job, &command, test_twins, &self_test, &ignored)
        || self_test->objection)
        return false;
    LOCAL_ARENA(arena);
    OclocResult result;
    Bytes spirv;
    if (!ocloc_result(session, twin, &command, arena, &result, &ignored)
        || !blob_read(session, job->inputs.items[0].blob, arena, &spirv, &ignored)
        || !convert(arena, &command, self_test->model, spirv, &result.binary)
        || !ocloc_set_result(session, action, &command, result, &ignored))
        return false;
    action->discovered.reads = twin->discovered.reads;
    action->cost_us = twin->cost_us;
    action_absorb_reads(session, action, &self_test->probes);
    return true;
}

static Action *ocloc_device_action(Session *session, const char *label, const ToolJob *job)
{
    Action *action = tool_job_action(session, &aot_action, label, job);
    action->derive = derive_from_twin;
    return action;
}

/* An ocloc job for a list, family or range of devices.
 *
 * ocloc compiles a list one device after another. We make an action of each device, so that they
 * run side by side, here or on nodes, and are reused by any list that has them. The archive is
 * put together on each use and is not stored, since it would only repeat its parts.
 *
 * Whatever stands in the way, the list is compiled whole instead. That includes a device that
 * fails, so the user gets ocloc's own messages and status for the list. */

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
        Action *part = ocloc_device_action(session, label, &job);
        part->is_prefetch = list->is_prefetch;
        vec_push(session->arena, &parts, part);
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
    SpirvModule module;
    if (!blob_read(session, list->inputs.items[0], arena, &spirv, err))
        return false;
    if (!spirv_parse(arena, spirv, SPIRV_DECLARATIONS, &module))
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
    const SelfTest *self_test;
    if (!test_once(session, list->tool_job, &command, test_list, &self_test, err))
        return false;
    if (self_test->objection)
        return fail(err, ERR_TOOL, "%s", self_test->objection);
    Actions parts = device_actions(session, list, &self_test->assembly);
    if (!actions_perform(session, &parts, err)
        || !put_together(session, list, &command, &self_test->assembly, &parts, err))
        return false;
    vec_each (part, &parts)
        list->cost_us += (*part)->cost_us;
    action_absorb_reads(session, list, &parts);
    action_absorb_reads(session, list, &self_test->probes);
    return true;
}

static void adopt(Session *session, Action *list, Action *whole)
{
    Actions parts = { 0 };
    vec_push(session->arena, &parts, whole);
    action_absorb(session, list, &parts);
    list->outputs = whole->outputs;
    list->metadata = whole->metadata;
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
    report_add_remark(
        &session->report,
        text_format(session->arena, "A list of devices is compiled whole: %s", err->message));
    bool ok = action_perform_miss(session, whole, err);
    adopt(session, list, whole);
    return ok;
}

/* Its result and its failures are those of the job's own action. */
static Action *ocloc_list_action(Session *session, const char *label, const ToolJob *job)
{
    Action *list = tool_job_action(session, &list_kind, label, job);
    list->run = run;
    return list;
}

Action *aot_job_action(Session *session, const char *label, const ToolJob *job)
{
    if (job->tool->kind != &ocloc_tool)
        return tool_job_action(session, &aot_action, label, job);
    if (ocloc_may_list_devices(&job->args))
        return ocloc_list_action(session, label, job);
    return ocloc_device_action(session, label, job);
}
