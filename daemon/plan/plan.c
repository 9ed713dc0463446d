/* The plan is the driver's job list. Asking for it takes half a second on a large link, so it is
 * remembered, but nothing is assumed about what decides it. Its key holds the command, the
 * directory and the whole environment, and it is kept with every path that the driver was seen to
 * look at. It is used again only while the client finds the same at each of them. A driver that
 * cannot be observed is asked every time, and so is one that starts a program that we do not
 * know.
 *
 * The list quotes variables, as it does LIBRARY_PATH in the linker's flags, so it is stored
 * encrypted. */
#include "daemon/plan/plan.h"

#include "base/files.h"
#include "base/magic.h"
#include "cache/cipher.h"
#include "daemon/exec/tool.h"
#include "daemon/plan/graph_builder.h"
#include "daemon/plan/probe.h"
#include "daemon/request/ignored.h"
#include "daemon/request/log.h"
#include "proto/observation.h"

#include <elf.h>
#include <unistd.h>

/* The link's own objects and libraries, as far as the driver looks into them: what kind of file
 * each is, and which bundles it holds. Their code does not matter to the plan, so an edit keeps
 * it. */

typedef struct {
    Strings bundles;          /* objects and archives */
    Strings shared_libraries; /* of which only the header is read */
} PlanInputs;

/* An ELF header up to its machine. Everything after that moves with the file's code. */
typedef struct {
    unsigned char identity[EI_NIDENT];
    uint16_t type, machine;
} FileHead;

static bool read_head(void *heads, size_t index, int fd, int error, Error *err)
{
    (void)err;
    FileHead *head = (FileHead *)heads + index;
    if (error || pread(fd, head, sizeof *head, 0) < 0)
        *head = (FileHead){ 0 };
    /* An archive goes on with its first member's name. */
    if (memcmp(head->identity, ELFMAG, SELFMAG) != 0)
        memset((char *)head + strlen(ARCHIVE_MAGIC), 0, sizeof *head - strlen(ARCHIVE_MAGIC));
    return true;
}

static bool read_heads(Session *session, const Strings *paths, FileHead **heads, Error *err)
{
    *heads = arena_array(session->arena, FileHead, paths->count);
    return client_files_visit(session, paths, read_head, *heads, err);
}

static bool starts_with(const FileHead *head, const char *magic)
{
    return memcmp(head->identity, magic, strlen(magic)) == 0;
}

/* The regular files that only the driver's own programs have opened, and that it has either given
 * to the bundler or merely found on its command line. Its libraries and settings are neither. */
static Strings find_candidates(Arena *arena, const Jobs *jobs, const bool *is_vendors,
                               const FileAccesses *accesses)
{
    Map in_jobs = { .arena = arena }, taken = { .arena = arena };
    vec_each (job, jobs)
        vec_each (arg, &job->args) {
            const char *input = text_after(*arg, "-input=");
            map_put(&in_jobs, input ? input : *arg, job);
        }
    vec_each (access, accesses)
        if (!is_vendors[access->program] && access->look == LOOK_CONTENT)
            map_put(&taken, access->path, access);
    Strings candidates = { 0 };
    vec_each (access, accesses) {
        bool may_be_input = map_get(&in_jobs, access->path) || text_ends_with(access->path, ".a");
        if (access->look != LOOK_CONTENT || !S_ISREG(access->metadata.mode) || !may_be_input
            || map_get(&taken, access->path))
            continue;
        map_put(&taken, access->path, access);
        vec_push(arena, &candidates, access->path);
    }
    return candidates;
}

/* The bundler opens the members of a thin archive too. */
static void add_members(const Bundle *bundle, Map *taken)
{
    vec_each (member, &bundle->member_paths)
        map_put(taken, *member, taken);
}

/* Moves these out of the file accesses, of which the others count by their whole content.
 * `is_vendors` tells the driver's own programs from any others, which may read anything in a
 * file. */
static bool plan_inputs_take(Bundles *bundles, const Jobs *jobs, const bool *is_vendors,
                             FileAccesses *accesses, PlanInputs *inputs, Error *err)
{
    Arena *arena = bundles->session->arena;
    Strings candidates = find_candidates(arena, jobs, is_vendors, accesses), objects = { 0 };
    FileHead *heads;
    if (!read_heads(bundles->session, &candidates, &heads, err))
        return false;
    *inputs = (PlanInputs){ 0 };
    Map taken = { .arena = arena };
    for (size_t i = 0; i < candidates.count; i++) {
        bool is_elf = starts_with(&heads[i], ELF_MAGIC);
        if (is_elf && heads[i].type == ET_DYN) {
            vec_push(arena, &inputs->shared_libraries, candidates.items[i]);
            map_put(&taken, candidates.items[i], &taken);
        } else if (is_elf || starts_with(&heads[i], ARCHIVE_MAGIC)
                   || starts_with(&heads[i], THIN_ARCHIVE_MAGIC)) {
            vec_push(arena, &objects, candidates.items[i]);
        }
    }
    if (!bundles_load(bundles, &objects, err))
        return false;
    vec_each (path, &objects) {
        const Bundle *bundle = bundles_get(bundles, *path);
        if (!bundle->is_understood)
            continue;
        vec_push(arena, &inputs->bundles, *path);
        map_put(&taken, *path, &taken);
        add_members(bundle, &taken);
    }
    FileAccesses others = { 0 };
    vec_each (access, accesses) {
        bool is_summed_up = access->look == LOOK_CONTENT || access->look == LOOK_STATUS;
        if (!is_summed_up || !is_vendors[access->program] || !map_get(&taken, access->path))
            vec_push(arena, &others, *access);
    }
    *accesses = others;
    return true;
}

static void add_bundle(Arena *arena, const Bundle *bundle, Key *key)
{
    Strings names = { 0 };
    vec_each (code, &bundle->codes)
        strings_add_once(arena, &names, code->bundle);
    key_number(key, "understood", bundle->is_understood);
    key_strings(key, "bundles", &names);
}

static bool plan_inputs_digest(Bundles *bundles, const PlanInputs *inputs, Digest *digest,
                               Error *err)
{
    Arena *arena = bundles->session->arena;
    FileHead *heads;
    if (!read_heads(bundles->session, &inputs->shared_libraries, &heads, err)
        || !bundles_load(bundles, &inputs->bundles, err))
        return false;
    Key key = key_start(arena, bundles->session->algorithm, "inputs");
    key_bytes(&key, "heads",
              (Bytes){ (const char *)heads, inputs->shared_libraries.count * sizeof *heads });
    vec_each (path, &inputs->bundles) {
        const Bundle *bundle = bundles_get(bundles, *path);
        bool is_elf = client_file_starts_with(bundle->file, ELF_MAGIC);
        key_bytes(&key, "head",
                  (Bytes){ bundle->file->head, is_elf ? sizeof(FileHead) : strlen(ARCHIVE_MAGIC) });
        add_bundle(arena, bundle, &key);
    }
    *digest = key_finish(&key);
    return true;
}

/* The driver's answer, and what it rests on. This is what the store keeps. */
typedef struct {
    JobList list;
    Strings env_changes;
    DiscoveredInputs discovered;
    PlanInputs inputs;
    Digest inputs_digest;
} DriverAnswer;

typedef struct {
    const Invocation *invocation;
    Session *session;
    Arena *arena;
    Bundles *bundles;
    Prefetch *prefetch;
    Plan *plan;
} Planner;

typedef struct {
    Digest secret; /* of the command, its directory and its environment; never stored */
    Digest name;   /* of the record, made from the secret */
} PlanKey;

static PlanKey plan_key(const Planner *planner)
{
    const Session *session = planner->session;
    Strings variables =
        variables_that_may_matter(&session->settings, &session->env, planner->arena);
    Key key = key_start(planner->arena, DIGEST_SHA256, "plan");
    key_own_code(&key);
    key_number(&key, "user", session->user);
    key_text(&key, "compiler", planner->invocation->compiler);
    key_text(&key, "directory", session->request.cwd);
    key_strings(&key, "args", &planner->invocation->args);
    key_strings(&key, "variables", &variables);
    /* For -march=native, in a store that CI carries from machine to machine. */
    key_host_cpu(&key);
    key_what_is_ignored(&key, &session->settings);
    Digest secret = key_finish(&key);
    return (PlanKey){ secret, digest_of(session->algorithm, digest_bytes(&secret)) };
}

/* What the link's jobs depend on. */
static void put_orders(Buffer *out, const DriverAnswer *answer)
{
    put_job_list(out, &answer->list);
    put_strings(out, &answer->env_changes);
}

static Bytes answer_encode(const DriverAnswer *answer, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_orders(&out, answer);
    put_discovered_inputs(&out, &answer->discovered);
    put_strings(&out, &answer->inputs.bundles);
    put_strings(&out, &answer->inputs.shared_libraries);
    put_digest(&out, &answer->inputs_digest);
    return buffer_bytes(&out);
}

static bool answer_decode(Bytes encoded, Arena *arena, DriverAnswer *answer)
{
    Reader in = { .rest = encoded };
    answer->list = get_job_list(&in, arena);
    answer->env_changes = get_strings(&in, arena);
    answer->discovered = get_discovered_inputs(&in);
    answer->inputs.bundles = get_strings(&in, arena);
    answer->inputs.shared_libraries = get_strings(&in, arena);
    answer->inputs_digest = get_digest(&in);
    return !in.failed;
}

static bool recall(Planner *planner, const PlanKey *key, DriverAnswer *answer, bool *holds,
                   Error *err)
{
    Session *session = planner->session;
    Record record;
    Bytes encoded;
    Digest state, inputs;
    *holds = false;
    if (!store_get(session->services->store, &key->name, planner->arena, &record)
        || !cipher_decrypt(&key->secret, record.metadata, planner->arena, &encoded)
        || !answer_decode(encoded, planner->arena, answer))
        return true;
    if (!snapshot_state(session, answer->discovered.reads, &state, err))
        return false;
    if (!digest_equal(&state, &answer->discovered.state))
        return true;
    if (!plan_inputs_digest(planner->bundles, &answer->inputs, &inputs, err))
        return false;
    *holds = digest_equal(&inputs, &answer->inputs_digest);
    return true;
}

static bool may_be_remembered(const Planner *planner, const Probe *probe)
{
    if (!probe->is_observed || probe->seen.missed_variables || probe->filtered.obstacle
        || probe->ran_unknown_program)
        return false;
    /* A compile's job list has names in it that must be new each time. */
    vec_each (job, &planner->plan->jobs)
        if (job->row->role == JOB_IN_CLIENT)
            return false;
    return true;
}

static Bytes find_reads(Session *session, const Probe *probe, const FileAccesses *accesses)
{
    Reads reads = { 0 };
    accesses_add_variables(session, &probe->seen, NULL, &reads);
    accesses_add_paths(session, accesses, "", NULL, &reads);
    /* A config file finds its includes from where it really lies. */
    vec_each (read, &reads)
        if (read->kind == READ_CONTENT)
            read->kind = READ_PROGRAM;
    return reads_encode(&reads, session->arena);
}

static bool remember(Planner *planner, const PlanKey *key, const Probe *probe, DriverAnswer *answer,
                     Error *err)
{
    Session *session = planner->session;
    FileAccesses accesses = probe->filtered.inputs;
    const char *changed;
    /* The inputs are read first and compared last, so they are what the driver saw. */
    snapshot_forget(session);
    if (!plan_inputs_take(planner->bundles, &planner->plan->jobs, probe->is_vendors, &accesses,
                          &answer->inputs, err)
        || !plan_inputs_digest(planner->bundles, &answer->inputs, &answer->inputs_digest, err)
        || !snapshot_compare(session, &probe->filtered.inputs, &changed, err))
        return false;
    if (changed)
        return true;
    answer->discovered.reads = find_reads(session, probe, &accesses);
    if (!snapshot_state(session, answer->discovered.reads, &answer->discovered.state, err))
        return false;
    Record record = { 0 };
    Bytes encoded = answer_encode(answer, planner->arena);
    if (cipher_encrypt(&key->secret, encoded, planner->arena, &record.metadata))
        store_put(session->services->store, &key->name, &record, &(Strings){ 0 });
    return true;
}

/* We do the work of some tools ourselves, such as file-table-tform, which would skip their
 * wrappers. */
static bool check_no_scripts(const Planner *planner, const JobList *list, Error *err)
{
    Strings programs = { 0 };
    for (size_t i = 0; i < list->commands.count; i++)
        if (!job_runs_in_client(&planner->plan->jobs.items[i]))
            strings_add_once(planner->arena, &programs, list->commands.items[i].items[0]);
    vec_each (program, &programs) {
        const char *path = path_join(planner->arena, planner->session->request.cwd, *program);
        if (tool_is_wrapper_script(planner->session, path))
            return tool_pass_wrapper_through(path, err);
    }
    return true;
}

static bool take_jobs(Planner *planner, const DriverAnswer *answer, Error *err)
{
    planner->plan->warnings = answer->list.warnings;
    Jobs *jobs = &planner->plan->jobs;
    if (!jobs_from_list(planner->arena, &answer->list, planner->session->policy, jobs, err))
        return false;
    if (!planner->invocation->is_compile && !jobs_have_device_link(jobs))
        return pass_through(err, COUNTER_PASSTHROUGH_NO_DEVICE_LINK, "no device link");
    return check_no_scripts(planner, &answer->list, err);
}

static bool ask(Planner *planner, const PlanKey *key, DriverAnswer *answer, Error *err)
{
    session_count(planner->session, COUNTER_PLANS_ASKED, 1);
    if (!planner->invocation->is_compile)
        prefetch_begin(planner->prefetch, planner->invocation);
    /* They may change while we ask. */
    bundles_forget(planner->bundles);
    Probe probe;
    if (!probe_driver(planner->invocation, &probe, err))
        return false;
    planner->plan->was_asked_unobserved = !probe.is_observed;
    *answer = (DriverAnswer){ .list = probe.list, .env_changes = probe.env_changes };
    if (!take_jobs(planner, answer, err))
        return false;
    return !may_be_remembered(planner, &probe) || remember(planner, key, &probe, answer, err);
}

static void judge_recheck(Session *session, const DriverAnswer *remembered,
                          const DriverAnswer *asked)
{
    Buffer then = { .arena = session->arena }, now = { .arena = session->arena };
    put_orders(&then, remembered);
    put_orders(&now, asked);
    session_count(session, COUNTER_RECHECKED, 1);
    if (bytes_equal(buffer_bytes(&then), buffer_bytes(&now)))
        return;
    static const char remark[] = "false hit, now replaced: the driver's job list";
    session_count(session, COUNTER_FALSE_HITS, 1);
    report_add_remark(&session->report, remark);
    log_line("%s", remark);
}

static bool find_answer(Planner *planner, DriverAnswer *answer, Error *err)
{
    Session *session = planner->session;
    PlanKey key = plan_key(planner);
    DriverAnswer remembered;
    bool holds;
    if (!recall(planner, &key, &remembered, &holds, err))
        return false;
    if (holds && !session->rechecks) {
        session_count(session, COUNTER_PLANS_REUSED, 1);
        *answer = remembered;
        return take_jobs(planner, answer, err);
    }
    if (!ask(planner, &key, answer, err))
        return false;
    if (holds)
        judge_recheck(session, &remembered, answer);
    return true;
}

bool plan_get(const Invocation *invocation, Bundles *bundles, Prefetch *prefetch, Plan *plan,
              Error *err)
{
    Planner planner = {
        invocation, invocation->session, invocation->arena, bundles, prefetch, plan
    };
    DriverAnswer answer;
    if (!find_answer(&planner, &answer, err))
        return false;
    snapshot_change_environment(invocation->session, &answer.env_changes);
    return true;
}
