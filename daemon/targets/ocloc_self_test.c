/* A self-test compiles a tiny module both ways, with the user's own options, and compares the bytes
 * and the messages. Those compiles are the probes. Each is an ordinary action, so it is stored by
 * the tool's identity and what it read, and runs once for an installation; a device that joins a
 * list costs one probe of the list and one of itself. A request works each self-test out only
 * once. */
#include "daemon/targets/ocloc_self_test.h"

#include "base/lock.h"
#include "base/process.h"
#include "base/spirv.h"
#include "daemon/action/queue.h"
#include "daemon/exec/tool_run.h"
#include "daemon/targets/ocloc_elf.h"

#include <unistd.h>

const ActionKind ocloc_probe_kind = { .name = "probe",
                                      .work = WORK_BOOKKEEPING,
                                      .estimate = ESTIMATE_AS_AOT };

typedef VEC(OclocCommand) Commands;

/* Fails with ERR_TOOL where the self-test does not hold. */
typedef bool SelfTester(Session *session, const ToolJob *job, const OclocCommand *command,
                        SelfTest *self_test, Error *err);

static Action *probe_action(Session *session, const ToolJob *job, const OclocCommand *command)
{
    ToolJob trial = ocloc_trial(session, job, command);
    trial.inputs.items[0].blob = blob_from_bytes(session, spirv_tiny_module());
    const char *label = text_format(session->arena, "an empty kernel for %s",
                                    ocloc_find(command, "-device")->values[0]);
    return tool_job_action(session, &ocloc_probe_kind, label, &trial);
}

/* `results` has room for one of each command. */
static bool probe(Session *session, const ToolJob *job, const Commands *commands,
                  SelfTest *self_test, OclocResult *results, Error *err)
{
    Actions probes = { 0 };
    vec_each (command, commands)
        vec_push(session->arena, &probes, probe_action(session, job, command));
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

bool ocloc_self_test_list(Session *session, const ToolJob *job, const OclocCommand *command,
                          const SelfTest **self_test, Error *err)
{
    return test_once(session, job, command, test_list, self_test, err);
}

bool ocloc_self_test_twins(Session *session, const ToolJob *job, const OclocCommand *command,
                           const SelfTest **self_test, Error *err)
{
    return test_once(session, job, command, test_twins, self_test, err);
}
