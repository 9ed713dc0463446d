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

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

enum { NODE_LIMIT = 1 << 16, CANCEL_POLL_MS = 100 };

/* The allocation slots of all requests, oldest first. No other lock is taken under this one. */
static pthread_mutex_t slots_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t slots_changed = PTHREAD_COND_INITIALIZER;
static AllocationSlot *slots;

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
    for (const AllocationSlot *other = slots; other; other = other->next)
        if (other->is_taken && other->node == position && share_allocation(other, slot)) {
            jobs++;
            megabytes += other->megabytes;
        }
    if (jobs >= node->cpus || (jobs && node->megabytes && megabytes > node->megabytes))
        return 0;
    return node->cpus - jobs;
}

/* Of equally free nodes it takes the last, since the build itself runs on the first. */
static void try_to_sit(AllocationSlot *slot)
{
    for (const AllocationSlot *earlier = slots; earlier != slot; earlier = earlier->next)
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

/* The link that points to `seat`; for NULL, the end of the list. */
static AllocationSlot **link_to(const AllocationSlot *slot)
{
    AllocationSlot **link = &slots;
    while (*link != slot)
        link = &(*link)->next;
    return link;
}

static void join_line(AllocationSlot *slot)
{
    LOCK(&slots_mutex);
    *link_to(NULL) = slot;
}

static bool sit_or_wait_a_moment(AllocationSlot *slot)
{
    LOCK(&slots_mutex);
    try_to_sit(slot);
    if (slot->is_taken) {
        pthread_cond_broadcast(&slots_changed);
        return true;
    }
    struct timespec until = timespec_of(wall_ns() + CANCEL_POLL_MS * NS_PER_MS);
    pthread_cond_timedwait(&slots_changed, &slots_mutex, &until);
    return false;
}

/* Waits for a CPU and that much memory on some node, behind those who came earlier. Fails only with
 * ERR_CANCELLED. Either way, *seat and *allocation must stay where they are until
 * allocation_slot_release. */
static bool allocation_slot_take(Session *session, const Allocation *allocation, uint64_t megabytes,
                                 AllocationSlot *slot, Error *err)
{
    *slot = (AllocationSlot){ .allocation = allocation, .megabytes = megabytes };
    join_line(slot);
    while (!sit_or_wait_a_moment(slot))
        if (!session_is_wanted(session, err))
            return false;
    return true;
}

void allocation_slot_release(AllocationSlot *slot)
{
    if (!slot->allocation)
        return;
    LOCK(&slots_mutex);
    *link_to(slot) = slot->next;
    *slot = (AllocationSlot){ 0 };
    pthread_cond_broadcast(&slots_changed);
}

/* srun reads its options with getopt_long, so letters may be bundled, a name may be cut short, and
 * a value may be the next word. Options that are not listed here are passed on. */

typedef enum {
    PASSED_ON,
    CHANGES_STREAMS,
    SETS_EXPORTS,
    SETS_MEMORY,
    NAMES_JOB,
    PICKS_NODES
} Effect;

typedef struct {
    char letter;
    const char *name;
    const char *shortest; /* of its abbreviations that no other option shares */
    Effect effect;
} SrunOption;

static const SrunOption known_options[] = {
    { 'l', "--label", "--la", CHANGES_STREAMS },
    { 'u', "--unbuffered", "--un", CHANGES_STREAMS },
    { 0, "--pty", "--pt", CHANGES_STREAMS },
    { 'i', "--input", "--inp", CHANGES_STREAMS },
    { 'o', "--output", "--ou", CHANGES_STREAMS },
    { 'e', "--error", "--er", CHANGES_STREAMS },
    { 0, "--export", "--exp", SETS_EXPORTS },
    { 0, "--mem", "--mem", SETS_MEMORY },
    { 0, "--mem-per-cpu", "--mem-per-c", SETS_MEMORY },
    { 0, "--mem-per-gpu", "--mem-per-g", SETS_MEMORY },
    { 0, "--jobid", "--jobi", NAMES_JOB },
    { 'w', "--nodelist", "--nodel", PICKS_NODES },
    { 'F', "--nodefile", "--nodef", PICKS_NODES },
    { 'x', "--exclude", "--exclud", PICKS_NODES },
    { 'r', "--relative", "--rel", PICKS_NODES },
};

#define LETTERS_WITHOUT_VALUE "EhHlOQsuvVXZ"
#define LETTERS_WITH_OPTIONAL_VALUE "IkK"

/* The word after one of these is never its value. */
static const char *const flags[] = {
    "--bcast",
    "--compress",
    "--contiguous",
    "--disable-status",
    "--exact",
    "--exclusive",
    "--hold",
    "--immediate",
    "--kill-on-bad-exit",
    "--label",
    "--multi-prog",
    "--nice",
    "--no-allocate",
    "--no-kill",
    "--overcommit",
    "--overlap",
    "--oversubscribe",
    "--preserve-env",
    "--propagate",
    "--pty",
    "--quiet",
    "--quit-on-interrupt",
    "--reboot",
    "--resv-ports",
    "--send-libs",
    "--spread-job",
    "--test-only",
    "--unbuffered",
    "--use-min-nodes",
    "--verbose",
    "--x11",
};

static Effect effect_of_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(known_options); i++)
        if (text_starts_with(known_options[i].name, name)
            && text_starts_with(name, known_options[i].shortest))
            return known_options[i].effect;
    return PASSED_ON;
}

static Effect effect_of_letter(char letter)
{
    for (size_t i = 0; i < COUNT_OF(known_options); i++)
        if (known_options[i].letter == letter)
            return known_options[i].effect;
    return PASSED_ON;
}

static bool is_flag(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (text_starts_with(flags[i], name))
            return true;
    return false;
}

/* `value` is NULL unless it is a word of its own. */
static void add_option(Arena *arena, SrunPrefix *prefix, Effect effect, const char *option,
                       const char *value)
{
    if (effect == CHANGES_STREAMS)
        return;
    if (effect == SETS_EXPORTS) {
        const char *equals = strchr(option, '=');
        prefix->exports = equals ? equals + 1 : value;
        return;
    }
    prefix->sets_memory |= effect == SETS_MEMORY;
    prefix->names_job |= effect == NAMES_JOB;
    prefix->picks_nodes |= effect == PICKS_NODES;
    vec_push(arena, &prefix->options, option);
    if (value)
        vec_push(arena, &prefix->options, value);
}

/* Both of these return whether they took `next`, which may be NULL, as a value. */
static bool read_named(Arena *arena, SrunPrefix *prefix, const char *word, const char *next)
{
    const char *name = arena_copy(arena, word, strcspn(word, "="));
    /* A newer srun has flags that we do not know, so an option is never taken for a value. */
    bool takes_next = next && *next != '-' && !strchr(word, '=') && !is_flag(name);
    add_option(arena, prefix, effect_of_name(name), word, takes_next ? next : NULL);
    return takes_next;
}

static bool read_letters(Arena *arena, SrunPrefix *prefix, const char *word, const char *next)
{
    const char *letter = word + 1;
    for (; *letter && strchr(LETTERS_WITHOUT_VALUE, *letter); letter++)
        add_option(arena, prefix, effect_of_letter(*letter), text_format(arena, "-%c", *letter),
                   NULL);
    if (!*letter)
        return false;
    bool takes_next = next && !letter[1] && !strchr(LETTERS_WITH_OPTIONAL_VALUE, *letter);
    add_option(arena, prefix, effect_of_letter(*letter), text_format(arena, "-%s", letter),
               takes_next ? next : NULL);
    return takes_next;
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && !text_equal(word, "--");
}

SrunPrefix srun_prefix_read(Arena *arena, const Strings *words)
{
    SrunPrefix prefix = { 0 };
    size_t at = 0;
    for (; at < words->count && !prefix.is_present; at++) {
        vec_push(arena, &prefix.before, words->items[at]);
        prefix.is_present = text_equal(path_base(words->items[at]), "srun");
    }
    while (at < words->count && is_option(words->items[at])) {
        const char *word = words->items[at++];
        const char *next = at < words->count ? words->items[at] : NULL;
        if (word[1] == '-')
            at += read_named(arena, &prefix, word, next);
        else
            at += read_letters(arena, &prefix, word, next);
    }
    prefix.after = strings_tail(words, at);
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
