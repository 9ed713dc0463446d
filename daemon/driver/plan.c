/* The plan is the driver's job list. Asking for it takes half a second on a large link, so it is
 * remembered, but nothing is assumed about what decides it. Its key holds the command, the folder
 * and the whole environment, and it is kept with every path that the driver and any wrapper were
 * seen to look at. It is used again only while the client finds the same at each of them. A driver
 * that cannot be observed is asked every time. */
#include "daemon/driver/head_start.h"
#include "daemon/driver/plan_inputs.h"
#include "daemon/driver/probe.h"
#include "daemon/request/harmless.h"
#include "daemon/request/log.h"

typedef struct {
    JobList list;
    Strings env_changes;
    Conditions conditions;
    PlanInputs inputs;
    Digest inputs_digest;
} Plan;

static Digest plan_key(const Launch *launch)
{
    const Session *session = launch->session;
    Strings variables = variables_that_may_matter(&session->settings, &session->env, launch->arena);
    Key key = key_start(launch->arena, session->algorithm, "plan");
    key_own_code(&key);
    key_number(&key, "user", session->user);
    key_text(&key, "compiler", launch->compiler);
    key_text(&key, "folder", session->request.cwd);
    key_strings(&key, "args", &launch->args);
    key_strings(&key, "variables", &variables);
    /* For -march=native, in a store that CI carries from machine to machine. */
    key_host_cpu(&key);
    key_what_is_ignored(&key, &session->settings);
    return key_finish(&key);
}

/* What the link's jobs depend on. */
static void put_orders(Buffer *out, const Plan *plan)
{
    put_job_list(out, &plan->list);
    put_strings(out, &plan->env_changes);
}

static Bytes plan_encode(const Plan *plan, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_orders(&out, plan);
    put_conditions(&out, &plan->conditions);
    put_strings(&out, &plan->inputs.bundles);
    put_strings(&out, &plan->inputs.shared_libraries);
    put_digest(&out, &plan->inputs_digest);
    return buffer_bytes(&out);
}

static bool plan_decode(Bytes encoded, Arena *arena, Plan *plan)
{
    Reader in = { .rest = encoded };
    plan->list = get_job_list(&in, arena);
    plan->env_changes = get_strings(&in, arena);
    plan->conditions = get_conditions(&in);
    plan->inputs.bundles = get_strings(&in, arena);
    plan->inputs.shared_libraries = get_strings(&in, arena);
    plan->inputs_digest = get_digest(&in);
    return !in.failed;
}

static bool recall(Launch *launch, const Digest *key, Plan *plan, bool *holds, Error *err)
{
    Session *session = launch->session;
    Record record;
    Digest state, inputs;
    *holds = false;
    if (!store_get(session->services->store, key, launch->arena, &record)
        || !plan_decode(record.facts, launch->arena, plan))
        return true;
    if (!view_state(session, plan->conditions.reads, &state, err))
        return false;
    if (!digest_equal(&state, &plan->conditions.state))
        return true;
    if (!plan_inputs_digest(launch, &plan->inputs, &inputs, err))
        return false;
    *holds = digest_equal(&inputs, &plan->inputs_digest);
    return true;
}

static bool may_be_remembered(const Launch *launch, const Probe *probe)
{
    if (!probe->is_observed || probe->sifted.obstacle)
        return false;
    /* A compile's job list has names in it that must be new each time. */
    vec_each (job, &launch->jobs)
        if (job_is_compile(job))
            return false;
    vec_each (change, &probe->env_changes)
        if (variable_may_be_secret(*change))
            return false;
    return true;
}

static bool find_reads(Launch *launch, const Probe *probe, const Sights *sights, Reads *reads,
                       Error *err)
{
    Session *session = launch->session;
    sightings_add_variables(session, &probe->seen, NULL, reads);
    sightings_add_paths(session, &probe->seen, sights, "", NULL, reads);
    /* A config file finds its includes from where it really lies. */
    vec_each (read, reads)
        if (read->kind == READ_CONTENT)
            read->kind = READ_PROGRAM;
    if (!observation_has_scripts(&probe->seen))
        return true;
    return sightings_add_environment(session, &probe->seen, sights, reads, err);
}

static bool remember(Launch *launch, const Digest *key, const Probe *probe, Plan *plan, Error *err)
{
    Session *session = launch->session;
    Sights sights = probe->sifted.inputs;
    Reads reads = { 0 };
    const char *changed;
    /* The inputs are read first and compared last, so they are what the driver saw. */
    session->view = view_create(launch->arena);
    if (!plan_inputs_take(launch, probe->is_vendors, &sights, &plan->inputs, err)
        || !plan_inputs_digest(launch, &plan->inputs, &plan->inputs_digest, err)
        || !view_compare(session, &probe->sifted.inputs, &changed, err))
        return false;
    if (changed)
        return true;
    if (!find_reads(launch, probe, &sights, &reads, err))
        return false;
    plan->conditions.reads = reads_encode(&reads, launch->arena);
    if (!view_state(session, plan->conditions.reads, &plan->conditions.state, err))
        return false;
    Record record = { .facts = plan_encode(plan, launch->arena) };
    store_put(session->services->store, key, &record, &(Strings){ 0 });
    return true;
}

static bool take_jobs(Launch *launch, const Plan *plan, Error *err)
{
    launch->list = plan->list;
    return jobs_from_list(launch->arena, &plan->list, launch->session->services->is_shared,
                          &launch->jobs, err);
}

static bool ask(Launch *launch, const Digest *key, Plan *plan, Error *err)
{
    session_count(launch->session, COUNTER_PLANS_ASKED, 1);
    preload_start(&launch->preload, launch->session, launch->compiler);
    launch->head_start = head_start_begin(launch);
    /* A guess that failed may have left some half loaded, and they may change while we ask. */
    launch->bundles = (Map){ .arena = launch->arena };
    Probe probe;
    if (!probe_driver(launch, &probe, err))
        return false;
    *plan = (Plan){ .list = probe.list, .env_changes = probe.env_changes };
    if (!take_jobs(launch, plan, err))
        return false;
    return !may_be_remembered(launch, &probe) || remember(launch, key, &probe, plan, err);
}

static void judge_recheck(Session *session, const Plan *remembered, const Plan *asked)
{
    Buffer then = { .arena = session->arena }, now = { .arena = session->arena };
    put_orders(&then, remembered);
    put_orders(&now, asked);
    session_count(session, COUNTER_RECHECKED, 1);
    if (bytes_equal(buffer_bytes(&then), buffer_bytes(&now)))
        return;
    static const char remark[] = "false hit, now replaced: the driver's job list";
    session_count(session, COUNTER_FALSE_HITS, 1);
    journal_add_remark(&session->journal, remark);
    log_line("%s", remark);
}

bool launch_get_plan(Launch *launch, Error *err)
{
    Session *session = launch->session;
    Digest key = plan_key(launch);
    Plan remembered, plan;
    bool holds;
    if (!recall(launch, &key, &remembered, &holds, err))
        return false;
    if (holds && !session->rechecks) {
        session_count(session, COUNTER_PLANS_REUSED, 1);
        plan = remembered;
        if (!take_jobs(launch, &plan, err))
            return false;
    } else if (!ask(launch, &key, &plan, err)) {
        return false;
    }
    if (holds && session->rechecks)
        judge_recheck(session, &remembered, &plan);
    view_change_environment(session, &plan.env_changes);
    return true;
}
