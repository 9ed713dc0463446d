/* A proof compiles a tiny module both ways, with the user's own options, and compares the bytes and
 * the messages. Those compiles are the probes. Each is an ordinary action, so it is stored by the
 * tool's identity and what it read, and runs once for an installation; a device that joins a list
 * costs one probe of the list and one of itself. A request works each proof out only once. */
#include "daemon/targets/ocloc_proof.h"

#include "base/lock.h"
#include "base/process.h"
#include "daemon/action/queue.h"
#include "daemon/exec/tool_run.h"
#include "daemon/targets/ocloc_elf.h"
#include "daemon/targets/spirv_module.h"

#include <unistd.h>

const ActionKind ocloc_probe_kind = { .name = "probe",
                                      .work = WORK_BOOKKEEPING,
                                      .estimate = ESTIMATE_AS_AOT };

typedef VEC(OclocCommand) Commands;

/* Fails with ERR_TOOL where the proof does not hold. */
typedef bool Prover(Session *session, const ToolJob *job, const OclocCommand *command, Proof *proof,
                    Error *err);

static Action *probe_action(Session *session, const ToolJob *job, const OclocCommand *command)
{
    ToolJob trial = ocloc_trial(session, job, command);
    trial.inputs.items[0].blob = blob_from_bytes(session, spirv_tiny_module());
    const char *label = text_format(session->arena, "an empty kernel for %s",
                                    ocloc_find(command, "-device")->values[0]);
    return tool_job_action(session, &ocloc_probe_kind, label, &trial);
}

/* `results` has room for one of each command. */
static bool probe(Session *session, const ToolJob *job, const Commands *commands, Proof *proof,
                  OclocResult *results, Error *err)
{
    Actions probes = { 0 };
    vec_each (command, commands)
        vec_push(session->arena, &probes, probe_action(session, job, command));
    if (!actions_perform(session, &probes, err))
        return false;
    vec_each (done, &probes)
        vec_push(session->arena, &proof->probes, *done);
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
                        Proof *proof, OclocResult *whole, Error *err)
{
    Commands commands = { 0 };
    vec_push(session->arena, &commands, *command);
    if (ocloc_find(command, "-q"))
        vec_push(session->arena, &commands, ocloc_without(session->arena, command, "-q"));
    OclocResult results[2] = { 0 };
    if (!probe(session, job, &commands, proof, results, err))
        return false;
    *whole = results[0];
    OclocResult loud = results[commands.count - 1];
    if (!assembly_learn(session->arena, command, *whole, loud, &proof->assembly))
        return fail(err, ERR_TOOL, "this ocloc does not write an archive that we know");
    return true;
}

static bool prove_list(Session *session, const ToolJob *job, const OclocCommand *command,
                       Proof *proof, Error *err)
{
    Arena *arena = session->arena;
    OclocResult theirs, ours;
    if (!probe_whole(session, job, command, proof, &theirs, err))
        return false;
    Commands commands = { 0 };
    vec_each (device, &proof->assembly.devices)
        vec_push(arena, &commands, device->command);
    OclocResult *parts = arena_array(arena, OclocResult, commands.count);
    if (!probe(session, job, &commands, proof, parts, err))
        return false;
    if (!assembly_apply(arena, &proof->assembly, spirv_tiny_module(), parts, &ours)
        || !bytes_equal(ours.binary, theirs.binary) || !print_the_same(arena, ours, theirs))
        return fail(err, ERR_TOOL, "this ocloc gives another result for each device alone");
    return true;
}

static bool prove_twins(Session *session, const ToolJob *job, const OclocCommand *command,
                        Proof *proof, Error *err)
{
    enum { FULL, BARE };
    Arena *arena = session->arena;
    Commands commands = { 0 };
    vec_push(arena, &commands, ocloc_without(arena, command, "-exclude_ir"));
    vec_push(arena, &commands, ocloc_without_ir(arena, command));
    OclocResult results[2] = { 0 };
    if (!probe(session, job, &commands, proof, results, err))
        return false;
    proof->model = results[FULL].binary;
    /* Removing the section also checks that adding it gives the original. */
    Bytes bare;
    if (!ocloc_elf_remove_ir(arena, proof->model, proof->model, spirv_tiny_module(), &bare)
        || !bytes_equal(bare, results[BARE].binary)
        || !print_the_same(arena, results[FULL], results[BARE]))
        return fail(err, ERR_TOOL, "this ocloc gives another result with -exclude_ir");
    return true;
}

/* A command lists devices or has one, so it needs only one of the provers. The lock makes the
 * request's other images wait for the answer. */
static bool prove_once(Session *session, const ToolJob *job, const OclocCommand *command,
                       Prover *prover, const Proof **known, Error *err)
{
    ToolExperience *experience = job->tool->experience;
    Buffer name = { .arena = session->arena };
    put_strings(&name, &job->args);
    LOCK(&experience->proofs_mutex);
    *known = map_find(&experience->proofs, buffer_bytes(&name));
    if (*known)
        return true;
    Proof *proof = arena_new(session->arena, Proof);
    if (!prover(session, job, command, proof, err)) {
        if (err->kind != ERR_TOOL)
            return false;
        proof->objection = text_copy(session->arena, err->message);
    }
    map_set(&experience->proofs, buffer_bytes(&name), proof);
    *known = proof;
    return true;
}

bool ocloc_prove_list(Session *session, const ToolJob *job, const OclocCommand *command,
                      const Proof **proof, Error *err)
{
    return prove_once(session, job, command, prove_list, proof, err);
}

bool ocloc_prove_twins(Session *session, const ToolJob *job, const OclocCommand *command,
                       const Proof **proof, Error *err)
{
    return prove_once(session, job, command, prove_twins, proof, err);
}
