/* Whatever srun takes from a variable is set by a variable. That also reaches an srun inside a
 * script, means nothing to any other executor, and leaves the last word to the prefix's options. */
#include "daemon/cluster/executor_command.h"

#include "base/environment.h"
#include "base/lock.h"
#include "base/process.h"
#include "base/response_file.h"
#include "daemon/cluster/srun_options.h"
#include "daemon/remote/farm.h"
#include "daemon/schedule/scheduler.h"

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

/* These label or redirect a task's streams, or put a terminal in their way. */
static const char *const stream_variables[] = { "SLURM_LABELIO=*",    "SLURM_UNBUFFEREDIO=*",
                                                "SLURM_STDINMODE=*",  "SLURM_STDOUTMODE=*",
                                                "SLURM_STDERRMODE=*", NULL };

/* In an allocation these describe the user's own tasks, and each step of ours would claim as much.
 */
static const char *const shape_variables[] = { "SLURM_NTASKS*",
                                               "SLURM_NPROCS=*",
                                               "SLURM_CPUS_PER_*",
                                               "SRUN_CPUS_PER_TASK=*",
                                               "SLURM_TRES_*",
                                               "SRUN_TRES_PER_TASK=*",
                                               "SLURM_MEM_PER_*",
                                               "SLURM_GPU*",
                                               "SLURM_GRES*",
                                               "SLURM_CPU_BIND*",
                                               "SLURM_MEM_BIND*",
                                               "SLURM_DISTRIBUTION=*",
                                               "SLURM_HOSTFILE=*",
                                               "SLURM_EXCLUSIVE=*",
                                               "SLURM_EXACT=*",
                                               "SLURM_OVERLAP=*",
                                               "SLURM_OVERCOMMIT=*",
                                               "SLURM_RESV_PORTS=*",
                                               NULL };

static bool starts_with_srun(const SrunPrefix *prefix)
{
    return prefix->is_present && prefix->before.count == 1;
}

/* srun exports Slurm's own variables whatever it is told, and this one holds the user's token. */
static bool is_hidden_from_prefix(const char *variable)
{
    return text_starts_with(variable, "SLURM_JWT=") || text_starts_with(variable, "SYCLINK_");
}

/* What a node needs to find syclink's libraries and the tool, and what the user has exported by
 * name. The tool's own variables travel with the job. */
static const char *exports_for(Arena *arena, const SrunPrefix *prefix, const Strings *env)
{
    Strings names = strings_of(arena, "PATH", "LD_LIBRARY_PATH", "TMPDIR", "OCL_ICD_VENDORS",
                               "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "SYCLINK_JOB_MEMORY_MB");
    /* As in `env NAME=VALUE srun`. */
    vec_each (word, &prefix->before)
        if (**word != '-' && strchr(*word, '='))
            vec_push(arena, &names, variable_name(arena, *word));
    const char *asked = prefix->exports;
    if (!asked)
        asked = strings_lookup(env, "SRUN_EXPORT_ENV");
    if (!asked)
        asked = strings_lookup(env, "SLURM_EXPORT_ENV");
    Strings items = text_split(arena, asked, ",");
    vec_each (item, &items)
        if (strcasecmp(*item, "ALL") != 0 && strcasecmp(*item, "NONE") != 0)
            vec_push(arena, &names, *item);
    return strings_join(arena, &names, ",");
}

/* Left alone, a step takes all of its node's CPUs and GPUs, and the next one waits for it. */
static Strings step_variables(Arena *arena, const Allocation *allocation)
{
    if (allocation->is_held_by_build)
        return strings_of(arena, "SLURM_STEP_GRES=none", "SLURM_OVERLAP=1", "SLURM_CPU_BIND=none");
    return strings_of(arena, "SLURM_STEP_GRES=none", "SLURM_EXACT=1");
}

static Strings environment_for(Arena *arena, const Strings *inherited, const SrunPrefix *prefix,
                               const Allocation *allocation, uint64_t megabytes)
{
    bool makes_step = allocation->id || prefix->names_job;
    Strings env = { 0 }, changes = { 0 };
    vec_each (variable, inherited) {
        if (is_hidden_from_prefix(*variable) || text_matches_any(*variable, stream_variables))
            continue;
        if (!makes_step || !text_matches_any(*variable, shape_variables))
            vec_push(arena, &env, *variable);
    }
    if (makes_step)
        changes = step_variables(arena, allocation);
    vec_push(arena, &changes, text_format(arena, "SRUN_EXPORT_ENV=%s", prefix->exports));
    vec_push(arena, &changes, text_format(arena, "SYCLINK_JOB_MEMORY_MB=%" PRIu64, megabytes));
    return environment_with(arena, &env, &changes);
}

static bool has_remark(Journal *journal, const char *remark)
{
    LOCK(&journal->mutex);
    return strings_contain(&journal->remarks, remark);
}

static bool add_new_remark(Session *session, const char *remark)
{
    LOCK(&session->farm->mutex);
    if (has_remark(&session->journal, remark))
        return false;
    journal_add_remark(&session->journal, remark);
    return true;
}

/* Other warnings come when the link ends, which is too late to ask for a larger allocation. */
static void warn_at_once(Session *session, const char *remark)
{
    Buffer transcript = { .arena = session->arena };
    const char *line = text_format(session->arena, "syclink: warning: %s\n", remark);
    transcript_add(&transcript, STDERR_FILENO, bytes_of(line));
    Error ignored;
    peer_send(session->peer, (Message){ .type = MSG_PRINT, .payload = buffer_bytes(&transcript) },
              &ignored);
}

static void warn_if_serial(Session *session, const Allocation *allocation, uint64_t megabytes)
{
    const char *reason = allocation_why_serial(allocation, megabytes);
    if (!reason)
        return;
    const char *remark =
        text_format(session->arena, "AOT jobs run one at a time: Slurm allocation %s %s",
                    allocation->id, reason);
    if (add_new_remark(session, remark) && session->peer)
        warn_at_once(session, remark);
}

bool executor_command_prepare(Session *session, uint64_t memory, ExecutorCommand *command,
                              Error *err)
{
    Arena *arena = session->arena;
    const Setting *settings = session->settings.of;
    uint64_t megabytes = (memory >> 20) + 1;
    Strings words = words_split(arena, bytes_of(settings[SETTING_EXECUTOR].text));
    SrunPrefix prefix = srun_prefix_read(arena, &words);
    Strings inherited = farm_environment(session);
    prefix.exports = exports_for(arena, &prefix, &inherited);
    uint64_t megabytes_here = scheduler_load(session->services->scheduler).memory_limit >> 20;
    *command =
        (ExecutorCommand){ .allocation = allocation_read(arena, &inherited, megabytes_here) };
    const Allocation *allocation = &command->allocation;

    /* Behind another program, srun may be on another machine, and know of no allocation. */
    if (starts_with_srun(&prefix) && !prefix.names_job && allocation->nodes.count) {
        warn_if_serial(session, allocation, megabytes);
        bool needs_seat = allocation->is_held_by_build && !prefix.picks_nodes;
        if (needs_seat && !seat_take(session, allocation, megabytes, &command->seat, err))
            return false;
    }
    const size_t *node = command->seat.is_taken ? &command->seat.node : NULL;
    const char *program = settings[SETTING_EXECUTOR_PROGRAM].text;
    command->argv = srun_prefix_write(arena, &prefix, megabytes, node);
    vec_push(arena, &command->argv, *program ? program : installed_path(arena, "bin/syclinkd"));
    vec_push(arena, &command->argv, "--node");
    command->env = environment_for(arena, &inherited, &prefix, allocation, megabytes);
    return true;
}
