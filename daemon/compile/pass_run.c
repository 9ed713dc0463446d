/* A parked compiler is our own arrangement, and so the first suspect. Whatever is unusual about its
 * copy sends the pass to the client, and a lesson keeps the next compile from trying the same. */
#include "daemon/compile/pass_run.h"

#include "base/bitcode.h"
#include "base/files.h"
#include "base/lock.h"
#include "base/magic.h"
#include "daemon/compile/back_end.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_host_pass(const PassRun *run)
{
    return run->job == run->compile->host_pass;
}

static Strings command_in(const PassRun *run, const char *directory)
{
    Strings command = compile_pass_command(run->session->arena, run->compile, run->job, directory);
    if (run->is_front_end)
        back_end_leave_out(run->session->arena, &command);
    return command;
}

/* A parked compiler has read the `early` ones. */
static NamedBlobs inputs_of(const PassRun *run, Integration files, bool early)
{
    Session *session = run->session;
    NamedBlobs inputs = { 0 };
    if (!early && run->compile->renews_prefix)
        vec_push(
            session->arena, &inputs,
            (NamedBlob){ PARK_UNIQUE_PREFIX_FILE,
                         .blob = blob_from_bytes(session, bytes_of(run->compile->unique_prefix)) });
    if (!is_host_pass(run))
        return inputs;
    Blob *text = blob_from_bytes(session, bytes_of(early ? files.header : files.footer));
    vec_push(session->arena, &inputs,
             (NamedBlob){ early ? PASS_HEADER : PASS_FOOTER, .blob = text });
    if (early && run->compile->remapped_text)
        vec_push(session->arena, &inputs,
                 (NamedBlob){ PASS_REMAPPED, .blob = blob_from_bytes(
                                                 session, bytes_of(run->compile->remapped_text)) });
    if (!early && run->device_code)
        vec_push(session->arena, &inputs,
                 (NamedBlob){ PASS_DEVICE_CODE, .blob = run->device_code });
    return inputs;
}

/* Padding shifts the offsets that !srcloc holds, as for inline assembly. The back end drops them.
 */
static bool shows_offsets(const PassRun *run)
{
    AUTO_UNMAP Bytes content = { 0 };
    Error ignored;
    return run->result.output && !run->is_front_end
        && blob_map(run->session, run->result.output, &content, &ignored) && is_bitcode(content)
        && bitcode_may_have_attachment(content, "srcloc");
}

static bool was_stopped(PassRun *run)
{
    LOCK(&run->mutex);
    if (run->is_stopped)
        run->result = (PassResult){ .run.wait_status = W_EXITCODE(0, SIGKILL) };
    return run->is_stopped;
}

void pass_run_stop(PassRun *run, bool will_restart)
{
    LOCK(&run->mutex);
    run->is_stopped = true;
    run->will_restart = will_restart;
    if (run->is_in_daemon)
        parked_pass_stop(run->parked, will_restart ? PARK_STOP : PARK_ABANDON);
    if (run->in_client)
        client_job_stop(run->in_client);
}

/* In the client. */

static bool hand_over(PassRun *run, const char *directory, bool early, Error *err)
{
    NamedBlobs inputs = inputs_of(run, run->files, early);
    vec_each (input, &inputs)
        if (!blob_deliver(run->session, input->blob,
                          path_join(run->session->arena, directory, input->name), WRITE_TEMPORARY,
                          err))
            return false;
    return true;
}

static void set_client_job(PassRun *run, ClientJob *job)
{
    LOCK(&run->mutex);
    run->in_client = job;
    if (job && run->is_stopped)
        client_job_stop(job);
}

static bool follow(PassRun *run, ClientJob *job, Attempt *attempt, Error *err)
{
    JobEvent event;
    while (client_job_await(job, &event, err)) {
        if (event.type == MSG_JOB_ENDED) {
            attempt->result = event.run.result;
            attempt->is_observed = event.run.is_observed;
            attempt->seen = event.run.seen;
            return true;
        }
        Integration files =
            pass_read_files(run->session, (PassDirectory){ attempt->directory, true });
        if (files.header && *files.header)
            run->on_files(run->context, files);
    }
    return false;
}

static bool run_in_client(PassRun *run, Error *err)
{
    Session *session = run->session;
    Arena *arena = session->arena;
    Attempt attempt = { 0 };
    if (!client_temp_directory(session, &attempt.setup.temporary, err)
        || !client_job_directory(session, &attempt.directory, err)
        || !hand_over(run, attempt.directory, true, err)
        || !hand_over(run, attempt.directory, false, err))
        return false;
    attempt.setup.own_prefixes =
        strings_of(arena, text_format(arena, "%s/", attempt.setup.temporary));
    Strings command = command_in(run, attempt.directory);
    JobOrder order = client_job_order(RUN_PASS, &command);
    if (run->on_files)
        order.awaited_file = path_join(arena, attempt.directory, PASS_HEADER);
    AUTO_CLIENT_JOB job = NO_CLIENT_JOB;
    if (!client_add_sandbox(session, OBSERVE_OR_SKIP, &order, err)
        || !client_job_start(session, order, &job, err))
        return false;
    set_client_job(run, &job);
    bool ok = follow(run, &job, &attempt, err);
    set_client_job(run, NULL);
    if (!ok || was_stopped(run))
        return ok;
    if (!pass_result_take(session, run->compile, run->job, &attempt, true, &run->result, err))
        return false;
    if (!(*run->lessons & LESSON_NO_PADDING) && shows_offsets(run))
        *run->lessons |= LESSON_NO_PADDING;
    return true;
}

/* By a parked compiler. */

static void remark(const PassRun *run, const char *what)
{
    report_add_remark(&run->session->report,
                      text_format(run->session->arena, "The %s %s.", run->label, what));
}

static Digest digest_of_start(const PassRun *run, const NamedBlobs *early_inputs)
{
    Key key = key_start(run->session->arena, run->session->algorithm, "parked pass");
    key_number(&key, "front end", run->is_front_end);
    vec_each (input, early_inputs)
        key_digest(&key, input->name, &input->blob->id.digest);
    return key_finish(&key);
}

/* The early inputs keep their inodes, since clang knows them by those. */
static bool renew_directory(const PassRun *run, const NamedBlobs *early, const NamedBlobs *late,
                            Error *err)
{
    Arena *arena = run->session->arena;
    const char *directory = run->parked->directory;
    Strings names = directory_list(arena, directory);
    vec_each (name, &names)
        if (!named_blob_find(early, *name))
            unlink(path_join(arena, directory, *name));
    vec_each (input, early)
        if (!strings_contain(&names, input->name)
            && !blob_stage(run->session, input->blob, path_join(arena, directory, input->name),
                           err))
            return false;
    /* A device pass has created these before it parked, and may leave them empty. */
    if (!is_host_pass(run)) {
        file_write(path_join(arena, directory, PASS_HEADER), bytes_of(""));
        file_write(path_join(arena, directory, PASS_FOOTER), bytes_of(""));
    }
    vec_each (input, late)
        if (!blob_stage(run->session, input->blob, path_join(arena, directory, input->name), err))
            return false;
    return true;
}

static bool start_parked(PassRun *run, const ParkOrder *order, Error *err)
{
    Strings command = command_in(run, run->parked->directory);
    LOCK(&run->mutex);
    run->is_in_daemon = parked_pass_start(run->session, run->parked, &command, order, err);
    if (run->is_in_daemon && run->is_stopped)
        parked_pass_stop(run->parked, run->will_restart ? PARK_STOP : PARK_ABANDON);
    return run->is_in_daemon;
}

static bool await_parked(PassRun *run, Attempt *attempt, Error *err)
{
    bool ok = parked_pass_await(run->session, run->parked, attempt, err);
    LOCK(&run->mutex);
    run->is_in_daemon = false;
    return ok;
}

typedef struct {
    Attempt attempt;
    ParkOrder order;
    bool has_late_kernels, was_resumed;
} ParkedRun;

static bool attempt_parked(PassRun *run, ParkedRun *tried, Error *err)
{
    Session *session = run->session;
    Integration files = run->files;
    if (is_host_pass(run) && !(*run->lessons & LESSON_WHOLE_HEADER))
        files = integration_with_late_kernels(session->arena, run->compile, files);
    NamedBlobs early = inputs_of(run, files, true), late = inputs_of(run, files, false);
    Digest start = digest_of_start(run, &early);
    if (parked_pass_has_died(run->parked)) {
        remark(run, "could not use its parked compiler, which has died");
        parked_pass_end(run->parked);
    }
    const char *change;
    if (!parked_pass_check(session, run->parked, &start, &change, err)
        || !renew_directory(run, &early, &late, err))
        return false;
    if (change)
        remark(run,
               text_format(session->arena,
                           "could not use its parked compiler, because %s has changed", change));
    *tried = (ParkedRun){ .order = { run->compile->source, run->edited_since_ns,
                                     !(*run->lessons & LESSON_NO_PADDING) },
                          .has_late_kernels = files.header != run->files.header,
                          .was_resumed = run->parked->memory > 0 };
    return start_parked(run, &tried->order, err) && await_parked(run, &tried->attempt, err);
}

/* A fatal error may hide the one that would have named those files. */
static bool may_blame_late_kernels(const PassRun *run)
{
    const char *printed = transcript_text(run->session->arena, run->result.run.transcript, 0);
    return strstr(printed, STABLE_DIRECTORY "/") || strstr(printed, "fatal error: ");
}

/* NULL if the run stands for the real thing. Otherwise it gives the reason, and may add a lesson.
 */
static const char *find_flaw(PassRun *run, const ParkedRun *tried)
{
    Session *session = run->session;
    const Attempt *attempt = &tried->attempt;
    if (attempt->is_observed && *attempt->seen.untraceable) {
        *run->lessons |= tried->order.may_pad ? LESSON_NO_PADDING : LESSON_NO_PARKING;
        return text_format(session->arena, "it %s", attempt->seen.untraceable);
    }
    Error err;
    if (!pass_result_take(session, run->compile, run->job, attempt, false, &run->result, &err))
        return text_copy(session->arena, err.message);
    if (run->result.saw_other_files || run->result.read_clock)
        return text_format(session->arena, "it %s", run->result.obstacle);
    if (tried->order.may_pad && shows_offsets(run)) {
        *run->lessons |= LESSON_NO_PADDING;
        return "its code records places in the source, as inline assembly does";
    }
    const char *variable = parked_pass_changed_variable(
        session, run->parked, &protobuf_strings(&attempt->seen, variables));
    return variable ? text_format(session->arena, "it read %s", variable) : NULL;
}

/* Whether a header has made it park before half of its files, and has not been edited again. */
static bool parks_too_early(const PassRun *run, const Observation *seen)
{
    FileAccesses accesses;
    Error ignored;
    Strings edited = protobuf_strings(seen->park, edited_headers);
    if (!edited.count || !observation_accesses(seen, run->session->arena, &accesses, &ignored))
        return false;
    vec_each (access, &accesses)
        if (access->metadata.stamp.changed_ns >= run->last_compile_ns
            && strings_contain(&edited, access->path))
            return false;
    return 2 * (size_t)seen->park->parked_accesses < accesses.count;
}

static bool run_parked(PassRun *run, bool *counts, Error *err)
{
    Session *session = run->session;
    ParkedRun tried;
    if (!attempt_parked(run, &tried, err))
        return false;
    if (tried.attempt.is_observed && *tried.attempt.seen.park->stale_path) {
        remark(run, text_format(session->arena,
                                "could not use its parked compiler, because %s has other #include "
                                "lines, has gone, or has grown past 4 MB",
                                tried.attempt.seen.park->stale_path));
        parked_pass_end(run->parked);
        if (!attempt_parked(run, &tried, err))
            return false;
    }
    if (!session_is_wanted(session, err))
        return parked_pass_learn(session, run->parked, run->compile->compiler, &tried.attempt, err)
            && session_is_wanted(session, err);
    bool is_stopped = was_stopped(run);
    const char *flaw = is_stopped ? NULL : find_flaw(run, &tried);
    if (flaw) {
        remark(run, text_format(session->arena, "ran again without a parked compiler, because %s",
                                flaw));
        parked_pass_end(run->parked);
        return true;
    }
    /* A guess that fails is tried again on the real files in any case. */
    bool is_failed_guess = run->is_guess && run->result.run.wait_status != 0;
    *counts =
        is_stopped || is_failed_guess || !tried.has_late_kernels || !may_blame_late_kernels(run);
    if (!*counts) {
        *run->lessons |= LESSON_WHOLE_HEADER;
        remark(run, "ran again, because it needs the whole integration header first");
    }
    run->result.was_resumed = tried.was_resumed;
    if (tried.was_resumed && tried.attempt.is_observed)
        run->result.saved_ms = tried.attempt.seen.park->parked_after_ms;
    run->result.parks_too_early =
        tried.was_resumed && !is_stopped && parks_too_early(run, &tried.attempt.seen);
    return parked_pass_learn(session, run->parked, run->compile->compiler, &tried.attempt, err);
}

bool pass_run(PassRun *run, Error *err)
{
    bool counts = false;
    if (run->parked && !(*run->lessons & LESSON_NO_PARKING) && !run_parked(run, &counts, err))
        return false;
    return counts || was_stopped(run) || run_in_client(run, err);
}
