/* The device jobs between two client jobs are one action, so that a hit is one lookup. It is keyed
 * by the device code after unbundling, which a host-only edit does not change. */
#include "base/files.h"
#include "daemon/driver/launch.h"

static const ActionKind segment_kind = { "device link", WORK_NESTED, COUNTER_NONE, COUNTER_NONE };

typedef struct {
    Launch *launch;
    Segment segment;
    Strings results; /* the temporary files that outlive it */
} Work;

static bool is_all_ir(const Value *value)
{
    if (!value || value->blob)
        return value && value->is_ir;
    vec_each (row, &value->rows)
        if (!is_all_ir(row->items[0]))
            return false;
    return true;
}

static bool take_shortcuts(Launch *launch, Segment segment, Error *err)
{
    each_job (job, segment) {
        if (job->row->kind == JOB_UNBUNDLE && !launch_try_unbundle(launch, job, err))
            return false;
        if (job->row->kind == JOB_TO_IR && job->inputs.count == 1
            && is_all_ir(map_get(&launch->values, job->inputs.items[0]))
            && !launch_evaluate(launch, (Segment){ job, job + 1 }, err))
            return false;
    }
    return true;
}

/* What compiles and trial links have left in the client's folder. */
static bool fetch_from_client(Launch *launch, Segment segment, Error *err)
{
    Strings names = { 0 }, paths = { 0 };
    each_job (job, segment)
        vec_each (name, &job->inputs)
            if (map_get(&launch->in_client, *name) && !map_get(&launch->values, *name)) {
                vec_push(launch->arena, &names, *name);
                vec_push(launch->arena, &paths,
                         path_join(launch->arena, launch->temp_folder, *name));
            }
    ClientFile *files;
    if (!client_files_identify(launch->session, &paths, &files, err))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        if (!files[i].blob)
            return decline(err, COUNTER_PASS_UNKNOWN_JOB, "no job wrote %s", files[i].path);
        map_put(&launch->values, names.items[i],
                value_of_blob(launch->arena, files[i].blob, path_extension(names.items[i])));
    }
    return true;
}

static Strings find_results(const Launch *launch, Segment segment)
{
    Map read_later = { .arena = launch->arena };
    each_job (job, ((Segment){ segment.end, launch->jobs.items + launch->jobs.count }))
        vec_each (name, &job->inputs)
            map_put(&read_later, *name, job);
    Strings results = { 0 };
    each_job (job, segment)
        vec_each (name, &job->outputs)
            if (!job->is_done && (job->destination || map_get(&read_later, *name)))
                vec_push(launch->arena, &results, *name);
    return results;
}

static void add_job_to_key(const Launch *launch, const Job *job, Key *key)
{
    key_text(key, "job", job->row->program);
    key_text(key, "each of", job->each_of ? job->each_of : "");
    key_text(key, "item", job->each_of ? job->item_extension : "");
    if (job->prepared.tool)
        tool_job_add_to_key(&job->prepared, key);
    else
        key_strings(key, "args", &job->args);
    vec_each (name, &job->inputs) {
        const Value *value = map_get(&launch->values, *name);
        NamedBlobs files = { 0 };
        if (value)
            value_files(launch->session, value, "", *name, &files);
        vec_each (file, &files)
            key_digest(key, file->name, &file->blob->id.digest);
    }
}

static bool run(Session *session, Action *action, Error *err)
{
    const Work *work = action->context;
    bool ok = launch_evaluate(work->launch, work->segment, err);
    each_job (job, work->segment)
        action_absorb(session, action, &job->actions);
    Buffer facts = { .arena = session->arena };
    vec_each (name, &work->results) {
        const Value *value = map_get(&work->launch->values, *name);
        if (ok && !value)
            return decline(err, COUNTER_PASS_UNKNOWN_JOB, "a job's input is missing");
        if (ok)
            put_value(&facts, &action->outputs, value);
    }
    action->facts = buffer_bytes(&facts);
    return ok;
}

Action *launch_segment_action(Launch *launch, Segment segment, const Strings *results,
                              const ActionKind *kind)
{
    Session *session = launch->session;
    Work work = { launch, segment, *results };
    Key key = action_key_start(session, kind);
    key_own_code(&key);
    key_strings(&key, "results", results);
    each_job (job, segment)
        if (!job->is_done)
            add_job_to_key(launch, job, &key);
    Action *action = action_create(session, kind, launch->label, run,
                                   arena_copy(launch->arena, &work, sizeof work));
    action->key = key_finish(&key);
    return action;
}

bool launch_segment_results(Launch *launch, const Action *action, Row *values, Error *err)
{
    Reader in = { .rest = action->facts };
    Blobs blobs = action->outputs;
    for (size_t count = ((const Work *)action->context)->results.count; count; count--)
        vec_push(launch->arena, values, get_value(&in, &blobs, launch->arena));
    return !in.failed || fail(err, ERR_SYSTEM, "a stored device link is malformed");
}

static bool perform(Launch *launch, Segment segment, Error *err)
{
    bool has_work = false;
    each_job (job, segment)
        has_work |= !job->is_done;
    if (!has_work)
        return true;
    Strings results = find_results(launch, segment);
    Action *action = launch_segment_action(launch, segment, &results, &segment_kind);
    bool ok = action_perform(launch->session, action, err);
    session_print_transcript(launch->session, action->transcript);
    Row values = { 0 };
    if (!ok || !launch_segment_results(launch, action, &values, err))
        return false;
    for (size_t i = 0; i < values.count && i < results.count; i++)
        map_put(&launch->values, results.items[i], values.items[i]);
    return true;
}

static bool deliver_destinations(Launch *launch, Segment segment, Error *err)
{
    each_job (job, segment) {
        const Value *value =
            job->destination ? map_get(&launch->values, job->outputs.items[0]) : NULL;
        if (value && !blob_deliver(launch->session, value->blob, job->destination, 0, err))
            return false;
    }
    return true;
}

bool launch_run_segment(Launch *launch, Segment segment, Error *err)
{
    bool is_incremental = launch->session->settings.of[SETTING_MODE].number == MODE_INCREMENTAL,
         did_run = false;
    return fetch_from_client(launch, segment, err) && take_shortcuts(launch, segment, err)
        && launch_prepare_jobs(launch, segment, err)
        && (!is_incremental || launch_run_in_groups(launch, segment, &did_run, err))
        && (did_run
            || (perform(launch, segment, err) && deliver_destinations(launch, segment, err)));
}
