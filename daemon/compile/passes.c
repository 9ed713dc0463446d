/* Each pass has a thread, which performs it as an action whenever pass_states.h says that it may
 * start. The host's back end and the bundler follow when the passes are decided. */
#include "daemon/compile/passes.h"

#include "base/lock.h"
#include "daemon/action/execute.h"
#include "daemon/action/slot.h"
#include "daemon/compile/back_end.h"
#include "daemon/compile/link_prefetch.h"
#include "daemon/compile/pass_run.h"
#include "daemon/compile/pass_states.h"
#include "daemon/exec/tool_run.h"
#include "daemon/schedule/workers.h"

enum { USUAL_PEAK_MEMORY = 512 << 20 };

static const ActionKind pass_kind = { .name = "compile",
                                      .work = WORK_PASS,
                                      .is_never_stored = true };
static const ActionKind packing_kind = { .name = "packing",
                                         .work = WORK_BOOKKEEPING,
                                         .is_never_stored = true };

typedef struct Run Run;

typedef struct {
    Run *run;
    size_t index;
    const char *label;
    bool has_thread;
    bool has_started_afresh; /* in any of its runs */
    PassRun *under_way;      /* or NULL */
    PassResult result;
} Pass;

struct Run {
    Session *session;
    Arena *arena;
    const Compile *compile;
    const LastCompile *last;
    ParkedCompile *parked;
    bool splits_host_pass;
    KnownLinks links; /* that use the object, until they have been offered it */
    atomic_bool is_over;
    _Atomic uint32_t lessons;

    pthread_mutex_t mutex; /* for the rest */
    pthread_cond_t changed;
    ClientSide *client;
    VEC(Pass) passes;
    PassStates states;
    Blob *device_code; /* packaged, for the new offload driver */
    Actions others;    /* than the passes */
    bool have_overlapped;
    bool has_error;
    Error err;
};

static Blobs outputs_of(const Run *run, size_t count)
{
    Blobs outputs = { 0 };
    for (size_t i = 0; i < count; i++)
        vec_push(run->arena, &outputs, run->passes.items[i].result.output);
    return outputs;
}

/* It is over in a moment, so it neither waits for a slot nor goes to the store. */
static bool pack(Run *run, const Blobs *inputs, Blob **packed, Error *err)
{
    ToolJob job = compile_packing_job(run->session, run->compile, inputs);
    Action *action = tool_job_action(run->session, &packing_kind, run->compile->source, &job);
    vec_each (input, inputs)
        if (!blob_pin(run->session, *input, err))
            return false;
    if (!action->run(run->session, action, err))
        return err->kind == ERR_TOOL
            && pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB, "%s", err->message);
    vec_push(run->arena, &run->others, action);
    *packed = tool_job_required_output(run->session, action);
    return true;
}

/* The functions from here to run_pass() hold the mutex. */

/* Stops the runs that no longer count, and wakes the threads. `err` is NULL if all went well. */
static void settle(Run *run, const Error *err)
{
    if (err && !run->is_over) {
        run->has_error = true;
        run->err = *err;
    }
    run->is_over = run->has_error || pass_states_are_decided(&run->states);
    vec_each (pass, &run->passes)
        if (pass->under_way && (run->is_over || run->states.of[pass->index] != PASS_RUNNING))
            pass_run_stop(pass->under_way, !run->is_over);
    pthread_cond_broadcast(&run->changed);
}

static bool is_last_device_pass(const Pass *pass)
{
    return pass->index + 1 == pass->run->states.host;
}

static void learn_files(Run *run, Integration real)
{
    pass_states_learn_files(&run->states, real,
                            integration_as_seen(run->arena, run->compile, real));
}

static void on_files(void *context, Integration real)
{
    Run *run = context;
    LOCK(&run->mutex);
    if (!run->is_over)
        learn_files(run, real);
    settle(run, NULL);
}

static PassRun order_for(Run *run, const Pass *pass)
{
    bool is_host = pass->index == run->states.host;
    Integration files = is_host ? run->states.given : (Integration){ 0 };
    if (is_host && run->splits_host_pass)
        files.footer = back_end_footer(run->arena, run->compile, files.footer);
    return (PassRun){ .session = run->session,
                      .compile = run->compile,
                      .job = compile_pass(run->compile, pass->index),
                      .label = pass->label,
                      .files = files,
                      .is_guess = is_host && run->states.is_guessing,
                      .is_front_end = is_host && run->splits_host_pass,
                      .device_code = run->device_code,
                      .parked = run->parked ? &run->parked->passes.items[pass->index] : NULL,
                      .edited_since_ns = run->parked ? run->parked->edited_since_ns : 0,
                      .last_compile_ns = run->last->started_ns,
                      .lessons = &run->lessons,
                      .on_files = is_last_device_pass(pass) ? on_files : NULL,
                      .context = run,
                      .mutex = PTHREAD_MUTEX_INITIALIZER };
}

static bool take_result(Run *run, Pass *pass, const PassResult *result, Error *err)
{
    pass->result = *result;
    bool has_succeeded = result->run.wait_status == 0;
    if (has_succeeded && is_last_device_pass(pass))
        learn_files(run, result->files);
    pass_end(&run->states, pass->index, has_succeeded);
    if (!run->compile->packager || pass_states_first_unfinished(&run->states) != run->states.host
        || run->device_code)
        return true;
    Blobs inputs = outputs_of(run, run->states.host);
    return pack(run, &inputs, &run->device_code, err);
}

/* Its end is settled while it still has its slot, so the pass that takes over knows of it. */
static bool run_pass(Session *session, Action *action, Error *err)
{
    (void)session;
    Pass *pass = action->context;
    Run *run = pass->run;
    LOCK(&run->mutex);
    if (run->is_over)
        return true;
    pass_start(&run->states, pass->index);
    vec_each (other, &run->passes)
        run->have_overlapped |= other->under_way != NULL;
    PassRun order = order_for(run, pass);
    pass->under_way = &order;
    settle(run, NULL);
    pthread_mutex_unlock(&run->mutex);
    bool ok = pass_run(&order, err);
    pthread_mutex_lock(&run->mutex);
    pass->under_way = NULL;
    pass->has_started_afresh |= !order.result.was_resumed;
    /* A guess may make a pass fail in any way. */
    if (!ok && order.is_guess && err->kind == ERR_PASSTHROUGH) {
        order.result.run.wait_status = 1;
        ok = true;
    }
    ok = ok && (run->is_over || take_result(run, pass, &order.result, err));
    settle(run, ok ? NULL : err);
    return ok;
}

static void prepare_for_slot(Run *run, Action *action)
{
    action->estimate.memory = run->last->peak_memory ? run->last->peak_memory : USUAL_PEAK_MEMORY;
    /* One file can take tens of gigabytes. */
    action->may_overlap = run->last->peak_memory > 0;
    action->is_dropped = &run->is_over;
}

static Action *pass_action(Run *run, Pass *pass)
{
    Action *action = action_create(run->session, &pass_kind, pass->label, run_pass, pass);
    /* Other requests join the whole compile, and not its passes. */
    Key key = action_key_start(run->session, &pass_kind);
    key_text(&key, "directory", run->client->temp_directory);
    key_number(&key, "pass", pass->index);
    action->key = key_finish(&key);
    prepare_for_slot(run, action);
    return action;
}

/* False once the pass cannot be needed any more. Only the host pass may run twice. */
static bool await_turn(Run *run, Pass *pass)
{
    LOCK(&run->mutex);
    pass->has_thread = true;
    bool is_host = pass->index == run->states.host;
    while (!run->is_over
           && (!pass_may_start(&run->states, pass->index)
               || (is_host && run->compile->packager && !run->device_code))) {
        if (!is_host && run->states.of[pass->index] != PASS_WAITING)
            return false;
        pthread_cond_wait(&run->changed, &run->mutex);
    }
    return !run->is_over;
}

/* With the device code finished, its links can run beside the host pass, on an idle machine. */
static bool offer_to_links(Run *run, Error *err)
{
    LOCK(&run->mutex);
    size_t host = run->states.host;
    if (!run->links.count || pass_states_first_unfinished(&run->states) != host)
        return true;
    KnownLinks links = run->links;
    run->links = (KnownLinks){ 0 };
    while (!run->is_over && run->passes.items[host].has_thread
           && run->states.of[host] == PASS_WAITING)
        pthread_cond_wait(&run->changed, &run->mutex);
    bool is_only_compile = scheduler_load(run->session->services->scheduler).compiles == 1;
    if (run->is_over || !is_only_compile || !slot_is_idle(run->session))
        return true;
    Blobs device_code = outputs_of(run, host);
    return link_prefetch_start(run->client, run->compile, &device_code, &links, err);
}

/* An error ends all passes, so the run keeps it. */
static bool perform_pass(void *context, size_t index, Error *err)
{
    Run *run = context;
    Pass *pass = &run->passes.items[index];
    bool ok = true;
    while (ok && await_turn(run, pass))
        ok = action_perform(run->session, pass_action(run, pass), err);
    ok = ok && (run->is_over || offer_to_links(run, err));
    LOCK(&run->mutex);
    settle(run, ok ? NULL : err);
    return true;
}

/* From IR alone, clang words its messages otherwise. So a back end that has any makes way for the
 * whole host pass. */
static bool finish_host_pass(Run *run, Error *err)
{
    Pass *host = &run->passes.items[run->states.host];
    Action *action = back_end_action(run->session, run->compile, host->result.output);
    run->is_over = false;
    prepare_for_slot(run, action);
    bool has_succeeded = action_perform(run->session, action, err);
    if (!has_succeeded && err->kind != ERR_TOOL)
        return false;
    Blob *object = has_succeeded && !action->transcript.size
                     ? tool_job_required_output(run->session, action)
                     : NULL;
    if (object
        && !back_end_restore_prefix(run->session, run->compile, run->states.given.footer, &object,
                                    err))
        return false;
    if (object) {
        host->result.output = object;
        vec_push(run->arena, &run->others, action);
        return true;
    }
    report_add_remark(&run->session->report, "The host pass ran again in one step, because its "
                                             "back end has messages or has changed a name.");
    run->lessons |= LESSON_WHOLE_HOST_PASS;
    run->splits_host_pass = false;
    pass_states_repeat_host(&run->states);
    return perform_pass(run, host->index, err);
}

static void collect_passes(Run *run, PassResults *results)
{
    vec_each (pass, &run->passes) {
        const PassResult *result = &pass->result;
        buffer_add(&results->transcript, result->run.transcript.data, result->run.transcript.size);
        session_count(run->session, COUNTER_PASSES_RESUMED, !pass->has_started_afresh);
        session_count(run->session, COUNTER_TIME_SAVED_MS,
                      pass->has_started_afresh ? 0 : result->saved_ms);
        if (!pass->has_started_afresh)
            report_add_remark(
                &run->session->report,
                text_format(run->arena, "The %s went on from a parked compiler.", pass->label));
        if (result->dependencies)
            vec_push(run->arena, &results->dependency_files, result->dependencies);
        else
            results->dependency_files.count = 0;
        results->found_errors = result->run.wait_status != 0;
        if (results->found_errors)
            return;
        reads_decode(result->reads, run->arena, &results->reads);
        results->obstacle = result->obstacle ? result->obstacle : results->obstacle;
        results->parks_too_early |= result->parks_too_early;
    }
}

static bool collect_outputs(Run *run, PassResults *results, Error *err)
{
    Blobs outputs = outputs_of(run, run->passes.count);
    Blob *object = run->passes.items[run->passes.count - 1].result.output;
    if (run->compile->bundler && !pack(run, &outputs, &object, err))
        return false;
    if (run->compile->packer)
        vec_push(run->arena, &results->outputs, object);
    else
        results->outputs = outputs;
    vec_each (action, &run->others) {
        buffer_add(&results->transcript, (*action)->transcript.data, (*action)->transcript.size);
        reads_decode((*action)->discovered.reads, run->arena, &results->reads);
        if ((*action)->is_unstorable)
            results->obstacle = "has a tool that runs uncached";
    }
    session_count(run->session, COUNTER_GUESSES_KEPT, run->states.is_guessing);
    bool could_overlap = run->compile->host_pass && !run->compile->packager;
    if (run->last->peak_memory && could_overlap && !run->have_overlapped)
        report_add_remark(
            &run->session->report,
            "The passes ran one after another, because no core, token or memory was free.");
    return true;
}

static void bring_up_to_date(const Run *run, LastCompile *last)
{
    last->lessons = run->lessons;
    if (run->has_error || pass_states_first_unfinished(&run->states) <= run->states.host)
        return;
    last->files = run->states.real;
    last->used_prefix = integration_mentions(last->files, run->compile->unique_prefix);
    last->read_clock = false;
    last->peak_memory = 0;
    vec_each (pass, &run->passes) {
        last->read_clock |= pass->result.read_clock;
        if (pass->result.run.peak_memory > last->peak_memory)
            last->peak_memory = pass->result.run.peak_memory;
    }
    vec_each (action, &run->others)
        if ((*action)->peak_memory > last->peak_memory)
            last->peak_memory = (*action)->peak_memory;
}

static const char *label_of(Arena *arena, const Compile *compile, size_t index)
{
    if (!compile->host_pass)
        return text_format(arena, "later device pass of %s", compile->source);
    size_t devices = compile_pass_count(compile) - 1;
    if (index == devices || devices == 1)
        return text_format(arena, "%s pass of %s", index == devices ? "host" : "device",
                           compile->source);
    return text_format(arena, "device pass %zu of %s", index + 1, compile->source);
}

static PassStates first_states(const Run *run)
{
    if (!run->compile->host_pass)
        return pass_states_without_host(run->arena);
    Integration guess = { 0 };
    if (run->last->files.header && !run->compile->packager)
        guess = integration_as_seen(run->arena, run->compile, run->last->files);
    return pass_states_create(run->arena, run->passes.count, guess);
}

static bool run_all(Run *run, PassResults *results, Error *err)
{
    workers_run(run->passes.count, run->passes.count, perform_pass, run, err);
    session_count(run->session, COUNTER_GUESSES_DROPPED, run->states.has_dropped_guess);
    bool has_ir = !run->has_error && run->splits_host_pass
               && pass_states_first_unfinished(&run->states) > run->states.host;
    if (has_ir && !finish_host_pass(run, err))
        return false;
    if (run->has_error) {
        *err = run->err;
        return false;
    }
    collect_passes(run, results);
    return results->found_errors || collect_outputs(run, results, err);
}

bool passes_run(ClientSide *client, const Compile *compile, ParkedCompile *parked,
                LastCompile *last, PassResults *results, Error *err)
{
    /* Two steps take longer than one, so only a file that is being edited takes them. */
    bool splits = compile->host_pass && last->started_ns && !client->session->rechecks
               && !(last->lessons & LESSON_WHOLE_HOST_PASS) && back_end_can_be_split(compile);
    Run run = { .session = client->session,
                .arena = client->arena,
                .compile = compile,
                .last = last,
                .parked = parked,
                .splits_host_pass = splits,
                .links = compile->bundler ? link_prefetch_find(client->session, compile)
                                          : (KnownLinks){ 0 },
                .lessons = last->lessons,
                .mutex = PTHREAD_MUTEX_INITIALIZER,
                .changed = PTHREAD_COND_INITIALIZER,
                .client = client };
    for (size_t i = 0; i < compile_pass_count(compile); i++)
        vec_push(run.arena, &run.passes,
                 (Pass){ &run, i, .label = label_of(run.arena, compile, i) });
    run.states = first_states(&run);
    *results = (PassResults){ .transcript.arena = run.arena };
    bool ok = run_all(&run, results, err);
    bring_up_to_date(&run, last);
    return ok;
}
