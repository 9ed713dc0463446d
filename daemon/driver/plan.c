/* The plan is the driver's job list. Asking for it takes half a second on a large link, so it is
 * remembered, but nothing is assumed about what decides it. Its key holds the command, the folder
 * and the whole environment, and it is kept with every path that the driver and any wrapper were
 * seen to look at. It is used again only while the client finds the same at each of them. A driver
 * that cannot be observed is asked every time, and so is one behind a wrapper that is not plain. */
#include "daemon/driver/plan.h"

#include "daemon/driver/graph_builder.h"
#include "daemon/driver/plan_inputs.h"
#include "daemon/driver/probe.h"
#include "daemon/request/harmless.h"
#include "daemon/request/log.h"
#include "daemon/tools/wrappers.h"

/* The driver's answer, and what it rests on. This is what the store keeps. */
typedef struct {
    JobList list;
    Strings env_changes;
    bool has_waiting_wrapper;
    Conditions conditions;
    PlanInputs inputs;
    Digest inputs_digest;
} Answer;

typedef struct {
    const Invocation *invocation;
    Session *session;
    Arena *arena;
    Bundles *bundles;
    Speculation *speculation;
    Plan *plan;
} Planner;

static Digest plan_key(const Planner *planner)
{
    const Session *session = planner->session;
    Strings variables =
        variables_that_may_matter(&session->settings, &session->env, planner->arena);
    Key key = key_start(planner->arena, session->algorithm, "plan");
    key_own_code(&key);
    key_number(&key, "user", session->user);
    key_text(&key, "compiler", planner->invocation->compiler);
    key_text(&key, "folder", session->request.cwd);
    key_strings(&key, "args", &planner->invocation->args);
    key_strings(&key, "variables", &variables);
    /* For -march=native, in a store that CI carries from machine to machine. */
    key_host_cpu(&key);
    key_what_is_ignored(&key, &session->settings);
    return key_finish(&key);
}

/* What the link's jobs depend on. */
static void put_orders(Buffer *out, const Answer *answer)
{
    put_job_list(out, &answer->list);
    put_strings(out, &answer->env_changes);
    put_u32(out, answer->has_waiting_wrapper);
}

static Bytes answer_encode(const Answer *answer, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_orders(&out, answer);
    put_conditions(&out, &answer->conditions);
    put_strings(&out, &answer->inputs.bundles);
    put_strings(&out, &answer->inputs.shared_libraries);
    put_digest(&out, &answer->inputs_digest);
    return buffer_bytes(&out);
}

static bool answer_decode(Bytes encoded, Arena *arena, Answer *answer)
{
    Reader in = { .rest = encoded };
    answer->list = get_job_list(&in, arena);
    answer->env_changes = get_strings(&in, arena);
    answer->has_waiting_wrapper = get_u32(&in);
    answer->conditions = get_conditions(&in);
    answer->inputs.bundles = get_strings(&in, arena);
    answer->inputs.shared_libraries = get_strings(&in, arena);
    answer->inputs_digest = get_digest(&in);
    return !in.failed;
}

static bool recall(Planner *planner, const Digest *key, Answer *answer, bool *holds, Error *err)
{
    Session *session = planner->session;
    Record record;
    Digest state, inputs;
    *holds = false;
    if (!store_get(session->services->store, key, planner->arena, &record)
        || !answer_decode(record.facts, planner->arena, answer))
        return true;
    if (!view_state(session, answer->conditions.reads, &state, err))
        return false;
    if (!digest_equal(&state, &answer->conditions.state))
        return true;
    if (!plan_inputs_digest(planner->bundles, &answer->inputs, &inputs, err))
        return false;
    *holds = digest_equal(&inputs, &answer->inputs_digest);
    return true;
}

static bool may_be_remembered(const Planner *planner, const Probe *probe)
{
    if (!probe->is_observed || probe->sifted.obstacle)
        return false;
    /* A compile's job list has names in it that must be new each time. */
    vec_each (job, &planner->plan->jobs)
        if (job->row->role == JOB_IN_CLIENT)
            return false;
    vec_each (change, &probe->env_changes)
        if (variable_may_be_secret(*change))
            return false;
    return true;
}

static bool find_reads(Planner *planner, const Probe *probe, const Sights *sights, Reads *reads,
                       bool *are_complete, Error *err)
{
    Session *session = planner->session;
    sightings_add_variables(session, &probe->seen, NULL, reads);
    sightings_add_paths(session, &probe->seen, sights, "", NULL, reads);
    /* A config file finds its includes from where it really lies. */
    vec_each (read, reads)
        if (read->kind == READ_CONTENT)
            read->kind = READ_PROGRAM;
    *are_complete = true;
    if (!wrappers_are_present(&probe->seen, probe->is_vendors))
        return true;
    return wrappers_add_variables(session, &probe->seen, probe->is_vendors, sights, reads,
                                  are_complete, err);
}

static bool remember(Planner *planner, const Digest *key, const Probe *probe, Answer *answer,
                     Error *err)
{
    Session *session = planner->session;
    Sights sights = probe->sifted.inputs;
    Reads reads = { 0 };
    const char *changed;
    /* The inputs are read first and compared last, so they are what the driver saw. */
    view_forget(session);
    if (!plan_inputs_take(planner->bundles, &planner->plan->jobs, probe->is_vendors, &sights,
                          &answer->inputs, err)
        || !plan_inputs_digest(planner->bundles, &answer->inputs, &answer->inputs_digest, err)
        || !view_compare(session, &probe->sifted.inputs, &changed, err))
        return false;
    if (changed)
        return true;
    bool are_complete;
    if (!find_reads(planner, probe, &sights, &reads, &are_complete, err))
        return false;
    if (!are_complete)
        return true;
    answer->conditions.reads = reads_encode(&reads, planner->arena);
    if (!view_state(session, answer->conditions.reads, &answer->conditions.state, err))
        return false;
    Record record = { .facts = answer_encode(answer, planner->arena) };
    store_put(session->services->store, key, &record, &(Strings){ 0 });
    return true;
}

static bool take_jobs(Planner *planner, const Answer *answer, Error *err)
{
    planner->plan->warnings = answer->list.warnings;
    planner->plan->has_waiting_wrapper = answer->has_waiting_wrapper;
    Jobs *jobs = &planner->plan->jobs;
    if (!jobs_from_list(planner->arena, &answer->list, planner->session->policy, jobs, err))
        return false;
    if (!planner->invocation->is_compile && !jobs_have_device_link(jobs))
        return decline(err, COUNTER_PASS_NO_DEVICE_LINK, "no device link");
    return true;
}

static bool ask(Planner *planner, const Digest *key, Answer *answer, Error *err)
{
    session_count(planner->session, COUNTER_PLANS_ASKED, 1);
    if (!planner->invocation->is_compile)
        speculation_begin(planner->speculation, planner->invocation);
    /* They may change while we ask. */
    bundles_forget(planner->bundles);
    Probe probe;
    if (!probe_driver(planner->invocation, &probe, err))
        return false;
    planner->plan->was_asked_unobserved = !probe.is_observed;
    *answer = (Answer){ .list = probe.list,
                        .env_changes = probe.env_changes,
                        .has_waiting_wrapper = probe.has_waiting_wrapper };
    if (!take_jobs(planner, answer, err))
        return false;
    return !may_be_remembered(planner, &probe) || remember(planner, key, &probe, answer, err);
}

static void judge_recheck(Session *session, const Answer *remembered, const Answer *asked)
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

static bool find_answer(Planner *planner, Answer *answer, Error *err)
{
    Session *session = planner->session;
    Digest key = plan_key(planner);
    Answer remembered;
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

bool plan_get(const Invocation *invocation, Bundles *bundles, Speculation *speculation, Plan *plan,
              Error *err)
{
    Planner planner = { invocation, invocation->session, invocation->arena,
                        bundles,    speculation,         plan };
    Answer answer;
    if (!find_answer(&planner, &answer, err))
        return false;
    view_change_environment(invocation->session, &answer.env_changes);
    return true;
}
