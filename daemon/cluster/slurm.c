/* A build that srun has started is a step, which holds the allocation's CPUs and memory. Our steps
 * can then only overlap it, and Slurm neither counts such steps nor spreads them over the nodes. So
 * each takes an allocation slot here first. */
#include "daemon/cluster/slurm.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/lock.h"
#include "base/process.h"
#include "base/response_file.h"
#include "daemon/schedule/scheduler.h"

#include <getopt.h>
#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

enum { NODE_LIMIT = 1 << 16, CANCEL_POLL_MS = 100 };

/* The allocation slots of all requests, oldest first. No other lock is taken under this one. */
static pthread_mutex_t slots_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t slots_changed = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, AllocationSlot) slots = TAILQ_HEAD_INITIALIZER(slots);

static uint64_t number_in(const Strings *env, const char *name)
{
    const char *value = strings_lookup(env, name);
    return value ? strtoull(value, NULL, 10) : 0;
}

/* The list reads "72(x2),36" for two nodes of 72 CPUs and one of 36. */
static bool read_nodes(Arena *arena, const Strings *env, Allocation *allocation)
{
    uint64_t per_node = number_in(env, "SLURM_MEM_PER_NODE");
    uint64_t per_cpu = number_in(env, "SLURM_MEM_PER_CPU");
    Strings runs = text_split(arena, strings_lookup(env, "SLURM_JOB_CPUS_PER_NODE"), ",");
    vec_each (run, &runs) {
        char *rest;
        uint64_t cpus = strtoull(*run, &rest, 10), count = 1;
        if (text_starts_with(rest, "(x"))
            count = strtoull(rest + 2, &rest, 10);
        if (!cpus || count > NODE_LIMIT || (*rest && !text_equal(rest, ")")))
            return false;
        AllocatedNode node = { cpus, per_node ? per_node : per_cpu * cpus };
        for (uint64_t i = 0; i < count; i++)
            vec_push(arena, &allocation->nodes, node);
    }
    return true;
}

Allocation allocation_read(Arena *arena, const Strings *env, uint64_t megabytes_here)
{
    Allocation allocation = { .id = strings_lookup(env, "SLURM_JOB_ID") };
    if (!allocation.id)
        return allocation;
    allocation.is_held_by_build = strings_lookup(env, "SLURM_STEP_ID") != NULL;
    if (!read_nodes(arena, env, &allocation))
        allocation.nodes.count = 0;
    vec_each (node, &allocation.nodes)
        if (allocation.is_held_by_build && !node->megabytes)
            node->megabytes = megabytes_here;
    return allocation;
}

/* NULL if two jobs of that size can run at once, or if that is not known. */
static const char *allocation_why_serial(const Allocation *allocation, uint64_t megabytes)
{
    if (allocation->nodes.count != 1)
        return NULL;
    const AllocatedNode *node = &allocation->nodes.items[0];
    if (node->cpus == 1)
        return "has one CPU; ask for more with --cpus-per-task or --nodes";
    if (node->megabytes && node->megabytes < 2 * megabytes)
        return "has too little memory for two; ask for more with --mem";
    return NULL;
}

static bool share_allocation(const AllocationSlot *a, const AllocationSlot *b)
{
    return text_equal(a->allocation->id, b->allocation->id);
}

/* A job that is too large for an empty node gets it all the same, and srun says what is wrong. */
static uint64_t cpus_free_for(const AllocationSlot *slot, size_t position)
{
    const AllocatedNode *node = &slot->allocation->nodes.items[position];
    uint64_t jobs = 0, megabytes = slot->megabytes;
    list_each (other, &slots)
        if (other->is_taken && other->node == position && share_allocation(other, slot)) {
            jobs++;
            megabytes += other->megabytes;
        }
    if (jobs >= node->cpus || (jobs && node->megabytes && megabytes > node->megabytes))
        return 0;
    return node->cpus - jobs;
}

/* Of equally free nodes it takes the last, since the build itself runs on the first. */
static void try_to_take(AllocationSlot *slot)
{
    for (const AllocationSlot *earlier = TAILQ_FIRST(&slots); earlier != slot;
         earlier = TAILQ_NEXT(earlier, place))
        if (!earlier->is_taken && share_allocation(earlier, slot))
            return;
    uint64_t most_free = 0;
    for (size_t position = 0; position < slot->allocation->nodes.count; position++) {
        uint64_t free_cpus = cpus_free_for(slot, position);
        if (free_cpus && free_cpus >= most_free) {
            most_free = free_cpus;
            slot->node = position;
        }
    }
    slot->is_taken = most_free > 0;
}

/* Waits for a CPU and that much memory on some node, behind those who came earlier. Fails only with
 * ERR_CANCELLED. Either way, *slot and *allocation must stay where they are until its release. */
static bool allocation_slot_take(Session *session, const Allocation *allocation, uint64_t megabytes,
                                 AllocationSlot *slot, Error *err)
{
    *slot = (AllocationSlot){ .allocation = allocation, .megabytes = megabytes };
    LOCK(&slots_mutex);
    TAILQ_INSERT_TAIL(&slots, slot, place);
    for (try_to_take(slot); !slot->is_taken; try_to_take(slot)) {
        if (!session_is_wanted(session, err))
            return false;
        struct timespec until = timespec_of(wall_ns() + CANCEL_POLL_MS * NS_PER_MS);
        pthread_cond_timedwait(&slots_changed, &slots_mutex, &until);
    }
    pthread_cond_broadcast(&slots_changed);
    return true;
}

void allocation_slot_release(AllocationSlot *slot)
{
    if (!slot->allocation)
        return;
    LOCK(&slots_mutex);
    TAILQ_REMOVE(&slots, slot, place);
    *slot = (AllocationSlot){ 0 };
    pthread_cond_broadcast(&slots_changed);
}

/* srun reads its options with getopt_long, and so do we. The code of a long option is its letter,
 * where we care about it and it has one. */
enum { OPTION_OTHER = 256, OPTION_PTY, OPTION_EXPORT, OPTION_MEMORY, OPTION_JOB };

#define OPTION(name, code) { name, required_argument, NULL, code }
/* The word after one of these is never its value. */
#define FLAG(name, code) { name, optional_argument, NULL, code }
#define OTHER_FLAG(name) FLAG(name, OPTION_OTHER)

/* clang-format off */
static const struct option long_options[] = {
    FLAG("label", 'l'), FLAG("unbuffered", 'u'), FLAG("pty", OPTION_PTY),
    OPTION("input", 'i'), OPTION("output", 'o'), OPTION("error", 'e'),
    OPTION("export", OPTION_EXPORT), OPTION("jobid", OPTION_JOB), OPTION("mem", OPTION_MEMORY),
    OPTION("mem-per-cpu", OPTION_MEMORY), OPTION("mem-per-gpu", OPTION_MEMORY),
    OPTION("nodelist", 'w'), OPTION("nodefile", 'F'), OPTION("exclude", 'x'), OPTION("relative", 'r'),
    OTHER_FLAG("bcast"), OTHER_FLAG("compress"), OTHER_FLAG("contiguous"), OTHER_FLAG("disable-status"),
    OTHER_FLAG("exact"), OTHER_FLAG("exclusive"), OTHER_FLAG("hold"), OTHER_FLAG("immediate"),
    OTHER_FLAG("kill-on-bad-exit"), OTHER_FLAG("multi-prog"), OTHER_FLAG("nice"), OTHER_FLAG("no-allocate"),
    OTHER_FLAG("no-kill"), OTHER_FLAG("overcommit"), OTHER_FLAG("overlap"), OTHER_FLAG("oversubscribe"),
    OTHER_FLAG("preserve-env"), OTHER_FLAG("propagate"), OTHER_FLAG("quiet"), OTHER_FLAG("quit-on-interrupt"),
    OTHER_FLAG("reboot"), OTHER_FLAG("resv-ports"), OTHER_FLAG("send-libs"), OTHER_FLAG("spread-job"),
    OTHER_FLAG("test-only"), OTHER_FLAG("use-min-nodes"), OTHER_FLAG("verbose"), OTHER_FLAG("x11"),
    { 0 },
};
/* clang-format on */

/* A letter that srun does not have yet is taken to need a value. */
static const char letters[] =
    "+:EhHlOQsuvVXZI::k::K::"
    "a:A:b:B:c:C:d:D:e:f:F:g:G:i:j:J:L:m:M:n:N:o:p:P:q:r:R:S:t:T:U:w:W:x:y:Y:z:";

/* For the option that getopt_long has just found. Returns whether it is passed on. */
static bool note_option(SrunPrefix *prefix, int code)
{
    prefix->sets_memory |= code == OPTION_MEMORY;
    prefix->names_job |= code == OPTION_JOB;
    prefix->picks_nodes |= code == 'w' || code == 'F' || code == 'x' || code == 'r';
    if (code == OPTION_EXPORT)
        prefix->exports = optarg;
    bool changes_streams = code == OPTION_PTY || (code < OPTION_OTHER && strchr("luioe", code));
    return !changes_streams && code != OPTION_EXPORT;
}

/* `argv` starts with srun. Returns the position of the first word after its options. */
static size_t read_options(Arena *arena, const Strings *argv, SrunPrefix *prefix)
{
    static pthread_mutex_t getopt_mutex = PTHREAD_MUTEX_INITIALIZER; /* its state is global */
    LOCK(&getopt_mutex);
    optind = 0;
    for (int at = 1;; at = optind) {
        int code =
            getopt_long((int)argv->count, (char *const *)argv->items, letters, long_options, NULL);
        if (code == -1)
            return (size_t)at;
        const char *word = argv->items[at], *next = argv->items[optind];
        bool is_long = word[1] == '-';
        /* A newer srun has flags that we do not know, so an option is never taken for a value. */
        if (code == '?' && is_long && !strchr(word, '=') && next && *next != '-')
            optind++;
        bool has_value_word = optind == at + 2;
        /* Bundled letters are written one by one, since some may be left out. */
        if (!is_long)
            word = text_format(arena, "-%c%s", code == '?' || code == ':' ? optopt : code,
                               optarg && !has_value_word ? optarg : "");
        if (!note_option(prefix, code))
            continue;
        vec_push(arena, &prefix->options, word);
        if (has_value_word)
            vec_push(arena, &prefix->options, argv->items[at + 1]);
    }
}

SrunPrefix srun_prefix_read(Arena *arena, const Strings *words)
{
    SrunPrefix prefix = { 0 };
    for (size_t at = 0; at < words->count && !prefix.is_present; at++) {
        vec_push(arena, &prefix.before, words->items[at]);
        prefix.is_present = text_equal(path_base(words->items[at]), "srun");
    }
    if (prefix.is_present) {
        Strings argv = strings_tail(words, prefix.before.count - 1);
        prefix.after = strings_tail(&argv, read_options(arena, &argv, &prefix));
    }
    return prefix;
}

/* Of two options the later wins. The user may rename the job, but several tasks would all answer
 * on the one stream. */
Strings srun_prefix_write(Arena *arena, const SrunPrefix *prefix, uint64_t megabytes,
                          const size_t *node)
{
    Strings words = { 0 };
    strings_append(arena, &words, &prefix->before);
    if (!prefix->is_present)
        return words;
    vec_push(arena, &words, "--job-name=syclink");
    strings_append(arena, &words, &prefix->options);
    vec_push(arena, &words, "--nodes=1");
    vec_push(arena, &words, "--ntasks=1");
    if (prefix->exports)
        vec_push(arena, &words, text_format(arena, "--export=%s", prefix->exports));
    if (!prefix->sets_memory)
        vec_push(arena, &words, text_format(arena, "--mem=%" PRIu64 "M", megabytes));
    if (node)
        vec_push(arena, &words, text_format(arena, "--relative=%zu", *node));
    strings_append(arena, &words, &prefix->after);
    return words;
}

/* Whatever srun takes from a variable is set by a variable. That also reaches an srun inside a
 * script, means nothing to any other executor, and leaves the last word to the prefix's options. */

/* These label or redirect a task's streams, or put a terminal in their way. */
static const char *const stream_variables[] = { "SLURM_LABELIO=*",    "SLURM_UNBUFFEREDIO=*",
                                                "SLURM_STDINMODE=*",  "SLURM_STDOUTMODE=*",
                                                "SLURM_STDERRMODE=*", NULL };

/* In an allocation these describe the user's own tasks, and each step of ours would claim
 * as much. */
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
    if (!reason || atomic_exchange(&session->cluster_use.has_warned_serial, true))
        return;
    const char *remark =
        text_format(session->arena, "AOT jobs run one at a time: Slurm allocation %s %s",
                    allocation->id, reason);
    report_add_remark(&session->report, remark);
    if (session->peer)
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
    Strings inherited = session_service_environment(session);
    prefix.exports = exports_for(arena, &prefix, &inherited);
    uint64_t megabytes_here = scheduler_load(session->services->scheduler).memory_limit >> 20;
    *command =
        (ExecutorCommand){ .allocation = allocation_read(arena, &inherited, megabytes_here) };
    const Allocation *allocation = &command->allocation;

    /* Behind another program, srun may be on another machine, and know of no allocation. */
    if (starts_with_srun(&prefix) && !prefix.names_job && allocation->nodes.count) {
        warn_if_serial(session, allocation, megabytes);
        bool needs_slot = allocation->is_held_by_build && !prefix.picks_nodes;
        if (needs_slot
            && !allocation_slot_take(session, allocation, megabytes, &command->slot, err))
            return false;
    }
    const size_t *node = command->slot.is_taken ? &command->slot.node : NULL;
    const char *program = settings[SETTING_EXECUTOR_PROGRAM].text;
    command->argv = srun_prefix_write(arena, &prefix, megabytes, node);
    vec_push(arena, &command->argv, *program ? program : installed_path(arena, "bin/syclinkd"));
    vec_push(arena, &command->argv, "--node");
    command->env = environment_for(arena, &inherited, &prefix, allocation, megabytes);
    return true;
}
