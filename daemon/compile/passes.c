/* Each pass has a thread, which performs it as an action whenever pass_states.h says that it may
 * start. A run has its own header, footer and dependency file, so that no other can disturb them.
 */
#include "daemon/compile/passes.h"

#include "base/files.h"
#include "base/lock.h"
#include "daemon/action/execute.h"
#include "daemon/action/slot.h"
#include "daemon/compile/link_prefetch.h"
#include "daemon/compile/pass_states.h"
#include "daemon/request/client_jobs.h"
#include "daemon/request/client_paths.h"
#include "daemon/schedule/workers.h"

#include <fnmatch.h>

enum { USUAL_PEAK_MEMORY = 512 << 20, TEXT_LIMIT = 256 << 20 };

#define DEPENDENCIES "headers.d"

static const ActionKind pass_kind = { .name = "compile",
                                      .work = WORK_PASS,
                                      .is_never_stored = true };

typedef struct Run Run;

typedef struct {
    Run *run;
    size_t index;
    const Job *job;
    bool has_thread;
    uint32_t number; /* of its latest run, which marks that run's own files */
    ClientJob in_client;
    RunResult result;
} Pass;

struct Run {
    Session *session;
    Arena *arena;
    const Compile *compile;
    uint64_t memory;  /* that a pass is expected to take */
    KnownLinks links; /* that use the object, until they have been offered it */
    atomic_bool is_over;

    pthread_mutex_t mutex; /* for the rest */
    pthread_cond_t changed;
    ClientSide *client;
    VEC(Pass) passes;
    PassStates states;
    uint32_t started;
    bool has_error;
    Error err;
};

static const char *own_name(const Run *run, const Pass *pass, const char *name)
{
    return text_format(run->arena, "pass%u-%s", pass->number, name);
}

typedef struct {
    Arena *arena;
    Strings *texts;
} Reading;

static bool add_text(void *context, size_t index, int fd, int error, Error *err)
{
    (void)index;
    const Reading *reading = context;
    Bytes text;
    if (error || !fd_read_all(fd, reading->arena, TEXT_LIMIT, &text)
        || strlen(text.data) != text.size)
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                            "a pass did not write the text that it should");
    vec_push(reading->arena, reading->texts, text.data);
    return true;
}

static bool read_own_file(Run *run, const Pass *pass, const char *name, Strings *texts, Error *err)
{
    const char *directory = run->client->invocation->temp_directory;
    Strings paths =
        strings_of(run->arena, path_join(run->arena, directory, own_name(run, pass, name)));
    return client_files_visit(run->session, &paths, add_text, &(Reading){ run->arena, texts }, err);
}

/* An error with no place in a file may come from how we have run the pass. So may one about a
 * descriptor, since a pass has none of the user's. */
static bool blames_source(Arena *arena, Bytes transcript)
{
    static const char *const of_descriptor[] = { "/dev/std", "/dev/fd/", "/proc/self/fd/",
                                                 "cannot open file" };
    const char *text = transcript_text(arena, transcript, 0);
    for (size_t i = 0; i < COUNT_OF(of_descriptor); i++)
        if (strstr(text, of_descriptor[i]))
            return false;
    Strings lines = text_split(arena, text, "\n");
    vec_each (line, &lines)
        if (fnmatch("*:[0-9]*: *error: *", *line, 0) == 0)
            return true;
    return false;
}

/* The driver would have done otherwise with this pass, so the whole compile is left to it. */
static bool check_conduct(Arena *arena, const ClientRun *ended, Error *err)
{
    if (!ended->is_observed || *ended->seen.failed_write || *ended->seen.untraceable)
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB, "a pass could not be followed");
    if (*ended->seen.denied_path)
        return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES, "a pass writes %s",
                            ended->seen.denied_path);
    int status = process_exit_code(ended->result.wait_status);
    if (status > 1 || (status == 1 && !blames_source(arena, ended->result.transcript)))
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                            "a pass failed, and not for its source");
    return true;
}

/* The functions from here to run_pass() hold the mutex. */

/* Stops the jobs that no longer count, and wakes the threads. `err` is NULL if all went well. */
static void settle(Run *run, const Error *err)
{
    if (err && !run->is_over) {
        run->has_error = true;
        run->err = *err;
    }
    run->is_over = run->has_error || pass_states_are_decided(&run->states);
    vec_each (pass, &run->passes)
        if (run->is_over || run->states.of[pass->index] != PASS_RUNNING)
            client_job_stop(&pass->in_client);
    pthread_cond_broadcast(&run->changed);
}

static bool is_last_device_pass(const Pass *pass)
{
    return pass->index + 1 == pass->run->states.host;
}

static void give_host_pass_its_files(Run *run, const Pass *pass, Job *job)
{
    const char *texts[] = { run->states.given.header, run->states.given.footer };
    job->inputs = strings_of(run->arena, own_name(run, pass, run->compile->header),
                             own_name(run, pass, run->compile->footer));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        Blob *blob = blob_from_bytes(run->session, bytes_of(texts[i]));
        graph_set_value(run->client->graph, job->inputs.items[i],
                        value_of_blob(run->arena, blob, ".h"));
    }
}

static bool start(Run *run, Pass *pass, Error *err)
{
    pass_start(&run->states, pass->index);
    pass->number = run->started++;
    Job job = *pass->job;
    const char *header = own_name(run, pass, run->compile->header);
    job_rename_temp(run->arena, &job, run->compile->header, header);
    job_rename_temp(run->arena, &job, run->compile->footer,
                    own_name(run, pass, run->compile->footer));
    const char **dependency_file = job_value_after(&job, "-dependency-file");
    if (dependency_file)
        *dependency_file = temp_argument(run->arena, own_name(run, pass, DEPENDENCIES));
    if (pass->index == run->states.host)
        give_host_pass_its_files(run, pass, &job);
    Strings words = { 0 };
    if (!client_side_begin(run->client, &job, &words, err))
        return false;
    JobOrder order = client_job_order(RUN_PASS, &words);
    order.awaited_file = is_last_device_pass(pass) ? header : NULL;
    return client_add_sandbox(run->session, OBSERVE_OR_SKIP, &order, err)
        && client_job_start(run->session, order, &pass->in_client, err);
}

static bool learn_real_files(Run *run, const Pass *writer, bool has_ended, Error *err)
{
    Strings texts = { 0 };
    if (!read_own_file(run, writer, run->compile->header, &texts, err))
        return false;
    /* A pass creates both files as it starts. Later it writes the footer, and then the header. */
    if (!*texts.items[0] && !has_ended)
        return true;
    if (!read_own_file(run, writer, run->compile->footer, &texts, err))
        return false;
    Integration real = { texts.items[0], texts.items[1] };
    pass_states_learn_files(&run->states, real,
                            integration_as_seen(run->arena, run->compile, real));
    return true;
}

static bool take_event(Run *run, Pass *pass, const JobEvent *job_event, Error *err)
{
    if (job_event->type == MSG_JOB_WROTE)
        return !is_last_device_pass(pass) || learn_real_files(run, pass, false, err);
    pass->result = job_event->run.result;
    bool has_succeeded = pass->result.wait_status == 0;
    if (has_succeeded && is_last_device_pass(pass)
        && !(check_conduct(run->arena, &job_event->run, err)
             && learn_real_files(run, pass, true, err)))
        return false;
    return !pass_end(&run->states, pass->index, has_succeeded)
        || check_conduct(run->arena, &job_event->run, err);
}

static bool await_event(Run *run, Pass *pass, JobEvent *job_event, Error *err)
{
    pthread_mutex_unlock(&run->mutex);
    bool ok = client_job_await(&pass->in_client, job_event, err);
    pthread_mutex_lock(&run->mutex);
    return ok;
}

static bool follow(Run *run, Pass *pass, Error *err)
{
    while (!run->is_over && !pass->in_client.has_ended) {
        settle(run, NULL);
        JobEvent job_event;
        if (!await_event(run, pass, &job_event, err))
            return false;
        if (!run->is_over && !take_event(run, pass, &job_event, err))
            return false;
    }
    return true;
}

/* Its end is settled while it still has its slot, so the pass that takes over knows of it. */
static bool run_pass(Session *session, Action *action, Error *err)
{
    (void)session;
    Pass *pass = action->context;
    Run *run = pass->run;
    LOCK(&run->mutex);
    bool ok = run->is_over || (start(run, pass, err) && follow(run, pass, err));
    settle(run, ok ? NULL : err);
    client_job_finish(&pass->in_client);
    return ok;
}

static Action *pass_action(Run *run, Pass *pass)
{
    Action *action = action_create(run->session, &pass_kind, run->compile->source, run_pass, pass);
    /* Its output stays in this client, so no other request may join it. */
    Key key = action_key_start(run->session, &pass_kind);
    key_text(&key, "directory", run->client->invocation->temp_directory);
    key_number(&key, "pass", pass->index);
    action->key = key_finish(&key);
    action->estimate.memory = run->memory;
    action->is_dropped = &run->is_over;
    return action;
}

/* False once the pass cannot be needed any more. Only the host pass may run twice. */
static bool await_turn(Run *run, Pass *pass)
{
    LOCK(&run->mutex);
    pass->has_thread = true;
    while (!run->is_over && !pass_may_start(&run->states, pass->index)) {
        if (pass->index != run->states.host && run->states.of[pass->index] != PASS_WAITING)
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
    return link_prefetch_start(run->client, run->compile, &links, err);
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

static bool collect_results(Run *run, PassResults *results, Error *err)
{
    *results = (PassResults){ .transcript.arena = run->arena,
                              .learned = { .files = run->states.real, .refused_args = "" } };
    vec_each (pass, &run->passes) {
        const RunResult *result = &pass->result;
        buffer_add(&results->transcript, result->transcript.data, result->transcript.size);
        results->found_errors = result->wait_status != 0;
        if (results->found_errors) {
            /* A pass that misses a header leaves no dependency file. */
            Error missing;
            if (!read_own_file(run, pass, DEPENDENCIES, &results->dependency_files, &missing))
                results->dependency_files.count = 0;
            return true;
        }
        if (result->peak_memory > results->learned.peak_memory)
            results->learned.peak_memory = result->peak_memory;
        if (run->compile->dependency_file
            && !read_own_file(run, pass, DEPENDENCIES, &results->dependency_files, err))
            return false;
    }
    session_count(run->session, COUNTER_GUESSES_KEPT, run->states.is_guessing);
    return true;
}

bool passes_run(ClientSide *client, const Compile *compile, const LastCompile *last,
                PassResults *results, Error *err)
{
    Run run = { .session = client->session,
                .arena = client->arena,
                .compile = compile,
                .memory = last->peak_memory ? last->peak_memory : USUAL_PEAK_MEMORY,
                .links = link_prefetch_find(client->session, compile),
                .mutex = PTHREAD_MUTEX_INITIALIZER,
                .changed = PTHREAD_COND_INITIALIZER,
                .client = client };
    each_job (job, compile->passes) {
        Pass pass = { &run, run.passes.count, job, .in_client = NO_CLIENT_JOB };
        vec_push(run.arena, &run.passes, pass);
    }
    Integration guess =
        last->files.header ? integration_as_seen(run.arena, compile, last->files) : last->files;
    run.states = pass_states_create(run.arena, run.passes.count, guess);
    workers_run(run.passes.count, run.passes.count, perform_pass, &run, err);
    session_count(run.session, COUNTER_GUESSES_DROPPED, run.states.has_dropped_guess);
    if (!run.has_error)
        return collect_results(&run, results, err);
    *err = run.err;
    return false;
}
