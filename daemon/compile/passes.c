/* The host pass needs the header and the footer that the last device pass writes. It is given
 * copies of its own: of the real ones if they are there, and otherwise of the last compile's, as a
 * guess. Whenever the real ones are written, and again when that device pass has ended, they are
 * compared with the copies. A host pass whose copies differ is stopped and waits for its turn
 * again, and so does one that fails on a guess. So the host pass that counts has run on what the
 * driver would have given it.
 *
 * Passes start in the driver's order. One always runs, and the others need an idle slot. */
#include "daemon/compile/passes.h"

#include "base/files.h"
#include "daemon/compile/idle_slots.h"
#include "daemon/compile/link_prefetch.h"
#include "daemon/request/blob.h"
#include "daemon/request/client_jobs.h"
#include "daemon/request/client_paths.h"

#include <fnmatch.h>

enum { USUAL_PEAK_MEMORY = 512 << 20, TEXT_LIMIT = 256 << 20, RETRY_MS = 20 };

#define DEPENDENCIES "headers.d"

typedef enum { PASS_WAITING, PASS_RUNNING, PASS_ENDED } PassState;

typedef struct {
    const Job *job;
    PassState state;
    uint32_t number; /* of its latest run in the client, which also marks that run's own files */
    RunResult result;
} Pass;

typedef struct {
    ClientSide *client;
    Session *session;
    Arena *arena;
    const Compile *compile;
    VEC(Pass) passes;
    Pass *last_device, *host_pass;
    IdleSlots slots;
    uint32_t started;
    KnownLinks links; /* that use the object */

    Integration guess; /* unknown once it has been dropped */
    Integration real;
    Integration given; /* to the host pass */
    bool is_guessing;  /* the host pass runs on `guess`, and not on `real` */
} Run;

/* A run has its own header, footer and dependency file, so that no other can disturb them. */
static const char *own_name(const Run *run, const Pass *pass, const char *name)
{
    return text_format(run->arena, "pass%u-%s", pass->number, name);
}

static void give_host_pass_its_files(Run *run, Job *job)
{
    run->is_guessing = !run->real.header;
    run->given = run->is_guessing ? run->guess : run->real;
    const char *texts[] = { run->given.header, run->given.footer };
    job->inputs = strings_of(run->arena, own_name(run, run->host_pass, run->compile->header),
                             own_name(run, run->host_pass, run->compile->footer));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        Blob *blob = blob_from_bytes(run->session, bytes_of(texts[i]));
        graph_set_value(run->client->graph, job->inputs.items[i],
                        value_of_blob(run->arena, blob, ".h"));
    }
}

static bool start(Run *run, Pass *pass, Error *err)
{
    pass->number = run->started++;
    pass->state = PASS_RUNNING;
    Job job = *pass->job;
    job_rename_temp(run->arena, &job, run->compile->header,
                    own_name(run, pass, run->compile->header));
    job_rename_temp(run->arena, &job, run->compile->footer,
                    own_name(run, pass, run->compile->footer));
    const char **dependency_file = job_value_after(&job, "-dependency-file");
    if (dependency_file)
        *dependency_file = temp_argument(run->arena, own_name(run, pass, DEPENDENCIES));
    if (pass == run->host_pass)
        give_host_pass_its_files(run, &job);
    Strings argv;
    return client_side_begin(run->client, &job, &argv, err)
        && client_start_job(run->session, &argv, err);
}

static Pass *next_ready(const Run *run)
{
    bool host_has_files = run->real.header || run->guess.header;
    vec_each (pass, &run->passes)
        if (pass->state == PASS_WAITING && (pass != run->host_pass || host_has_files))
            return pass;
    return NULL;
}

static size_t count_running(const Run *run)
{
    size_t count = 0;
    vec_each (pass, &run->passes)
        count += pass->state == PASS_RUNNING;
    return count;
}

static bool start_ready_passes(Run *run, Error *err)
{
    for (Pass *pass = next_ready(run); pass; pass = next_ready(run)) {
        if (count_running(run) == run->slots.held && !idle_slots_grow(&run->slots))
            break;
        if (!start(run, pass, err))
            return false;
    }
    idle_slots_shrink(&run->slots, count_running(run), next_ready(run) != NULL);
    return true;
}

static bool take_back_host_pass(Run *run, Error *err)
{
    bool was_running = run->host_pass->state == PASS_RUNNING;
    run->host_pass->state = PASS_WAITING;
    if (run->is_guessing)
        session_count(run->session, COUNTER_GUESSES_DROPPED, 1);
    run->is_guessing = false;
    run->guess = (Integration){ 0 };
    if (!was_running)
        return true;
    return client_stop_job(run->session, run->host_pass->number, err);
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

static bool check_against_real_files(Run *run, Error *err)
{
    Strings texts = { 0 };
    if (!read_own_file(run, run->last_device, run->compile->header, &texts, err))
        return false;
    /* A pass creates both files as it starts. Later it writes the footer, and then the header. */
    if (!*texts.items[0] && run->last_device->state == PASS_RUNNING)
        return true;
    if (!read_own_file(run, run->last_device, run->compile->footer, &texts, err))
        return false;
    run->real = (Integration){ texts.items[0], texts.items[1] };
    if (run->host_pass->state == PASS_WAITING)
        return true;
    Integration wanted = run->real;
    if (run->is_guessing)
        wanted = integration_as_seen(run->arena, run->compile, wanted);
    return integration_equal(run->given, wanted) || take_back_host_pass(run, err);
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

static bool end_pass(Run *run, Pass *pass, const ClientRun *ended, Error *err)
{
    pass->state = PASS_ENDED;
    pass->result = ended->result;
    bool has_failed = pass->result.wait_status != 0;
    if (has_failed && pass == run->host_pass && run->is_guessing)
        return take_back_host_pass(run, err);
    if (!check_conduct(run->arena, ended, err))
        return false;
    return has_failed || pass != run->last_device || check_against_real_files(run, err);
}

static bool take_event(Run *run, Error *err)
{
    JobEvent job_event;
    ClientRun ended;
    if (!client_await_event(run->session, next_ready(run) ? RETRY_MS : 0, &job_event, &ended, err))
        return false;
    vec_each (pass, &run->passes)
        if (pass->state == PASS_RUNNING && pass->number == job_event.ended
            && !end_pass(run, pass, &ended, err))
            return false;
    const Pass *writer = run->last_device;
    if (writer->state != PASS_RUNNING
        || !strings_contain(&job_event.written, own_name(run, writer, run->compile->header)))
        return true;
    return check_against_real_files(run, err);
}

/* The first, in the driver's order, that has not succeeded; or NULL. */
static const Pass *first_unfinished(const Run *run)
{
    vec_each (pass, &run->passes)
        if (pass->state != PASS_ENDED || pass->result.wait_status != 0)
            return pass;
    return NULL;
}

static bool run_until_decided(Run *run, Error *err)
{
    bool has_offered_links = false;
    for (;;) {
        const Pass *unfinished = first_unfinished(run);
        if (!unfinished || unfinished->state == PASS_ENDED)
            return true;
        if (!start_ready_passes(run, err))
            return false;
        if (unfinished == run->host_pass && !has_offered_links) {
            has_offered_links = true;
            if (idle_slots_are_plenty(&run->slots)
                && !link_prefetch_start(run->client, run->compile, &run->links, err))
                return false;
        }
        if (!take_event(run, err))
            return false;
    }
}

static bool collect_results(Run *run, PassResults *results, Error *err)
{
    *results = (PassResults){ .transcript.arena = run->arena,
                              .learned = { .files = run->real, .refused_args = "" } };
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
    session_count(run->session, COUNTER_GUESSES_KEPT, run->is_guessing);
    return true;
}

bool passes_run(ClientSide *client, const Compile *compile, const LastCompile *last,
                PassResults *results, Error *err)
{
    Run run = {
        .client = client, .session = client->session, .arena = client->arena, .compile = compile
    };
    each_job (job, compile->passes)
        vec_push(run.arena, &run.passes, (Pass){ .job = job });
    if (run.passes.count < 2)
        return fail(err, ERR_SYSTEM, "a compile lacks its device or its host pass");
    run.host_pass = &run.passes.items[run.passes.count - 1];
    run.last_device = run.host_pass - 1;
    if (last->files.header)
        run.guess = integration_as_seen(run.arena, compile, last->files);
    run.links = link_prefetch_find(run.session, compile);
    uint64_t memory = last->peak_memory ? last->peak_memory : USUAL_PEAK_MEMORY;
    bool ok =
        idle_slots_begin(&run.slots, run.session, compile->source, memory, run.passes.count, err)
        && run_until_decided(&run, err);
    idle_slots_shrink(&run.slots, 0, false);
    return ok && collect_results(&run, results, err);
}
