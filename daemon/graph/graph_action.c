#include "daemon/graph/graph_action.h"

#include "base/files.h"
#include "daemon/action/execute.h"
#include "daemon/graph/evaluate.h"
#include "daemon/graph/job_action.h"
#include "daemon/program/module_ids.h"

/* The key of a run of jobs: their tools and options, how they are joined, and what they are
 * given. Neither the names of temporary files nor, where they reach no result, module ids are in
 * it. */

/* A plan numbers its temporary files through the whole link, so one more object would change the
 * key of every group. A key numbers them anew. `names` holds those that it has met. */
static const char *name_in_key(Map *names, const char *name)
{
    if (!map_get(names, name))
        map_put(names, name,
                (void *)text_format(names->arena, "%zu%s", names->count, path_extension(name)));
    return map_get(names, name);
}

static const char *argument_in_key(void *names, const char *name)
{
    return temp_argument(((Map *)names)->arena, name_in_key(names, name));
}

/* Whether all the bitcode ends as SPIR-V. A flag that embeds bitcode adds a job of the wrapper. */
static bool drops_module_ids(JobRange range, const Strings *results)
{
    size_t splits = 0, translations = 0, wraps = 0;
    each_job (job, range) {
        JobRole role = job->row->role;
        if (job->is_done)
            continue;
        if ((role == JOB_LINK || role == JOB_POST_LINK) && !job_has_only_known_flags(job))
            return false;
        splits += role == JOB_POST_LINK;
        translations += job_drops_module_ids(job);
        wraps += role == JOB_WRAP;
    }
    vec_each (name, results) {
        JobRole role = range_producer(range, *name)->row->role;
        if (role != JOB_WRAP && role != JOB_COMPILE_WRAPPER && role != JOB_UNBUNDLE)
            return false;
    }
    return splits && splits == translations && splits == wraps;
}

typedef struct {
    const Graph *graph;
    Key key;
    Map names;
    ModuleIdsList linked; /* those that are keyed without their ids */
} Keying;

/* What stands in the key for a file that the job reads. */
static const Digest *content_in_key(Keying *keying, const Job *job, Blob *blob)
{
    if (job->row->role != JOB_LINK)
        return &blob->id.digest;
    const ModuleIds *module = module_ids_of(keying->graph->session, blob);
    vec_push(keying->names.arena, &keying->linked, module);
    return &module->rest;
}

static void add_command_to_key(Keying *keying, const Job *job)
{
    Arena *arena = keying->names.arena;
    ToolJob command = job->prepared;
    command.args = (Strings){ 0 };
    vec_each (arg, job->prepared.tool ? &job->prepared.args : &job->args)
        vec_push(arena, &command.args,
                 arg_with_temps_named(arena, *arg, argument_in_key, &keying->names));
    if (command.tool)
        tool_job_add_to_key(&command, &keying->key);
    else
        key_strings(&keying->key, "args", &command.args);
    /* The ids of a device library are sorted among the others. */
    vec_each (file, &command.inputs)
        content_in_key(keying, job, file->blob);
}

static void add_input_to_key(Keying *keying, const Job *job, const char *input)
{
    const Value *value = graph_value(keying->graph, input);
    const char *name = name_in_key(&keying->names, input);
    if (!value)
        return;
    if (value->taken_part) {
        key_digest(&keying->key, name, value->taken_part);
        const ModuleIds *module = module_ids_of(keying->graph->session, value->blob);
        vec_push(keying->names.arena, &keying->linked, module);
        /* Symbol hashes leave out one id, and do not say which. */
        if (module->ids.count > 1)
            key_strings(&keying->key, "ids", &module->ids);
        return;
    }
    NamedBlobs files = { 0 };
    value_files(keying->graph->session, value, "", name, &files);
    vec_each (file, &files)
        key_digest(&keying->key, file->name, content_in_key(keying, job, file->blob));
}

static void add_job_to_key(Keying *keying, const Job *job)
{
    key_text(&keying->key, "job", job->row->tool->name);
    vec_each (list, &job->each_of)
        key_text(&keying->key, "each of", name_in_key(&keying->names, *list));
    key_text(&keying->key, "item", job_expands(job) ? job->item_extension : "");
    add_command_to_key(keying, job);
    vec_each (input, &job->inputs)
        add_input_to_key(keying, job, *input);
}

/* `results` are the temporary files that outlive these jobs. */
static Digest key_of_jobs(const Graph *graph, JobRange range, const Strings *results,
                          const ActionKind *kind)
{
    LOCAL_ARENA(arena);
    Keying keying = { .graph = graph,
                      .key = action_key_start(graph->session, kind),
                      .names.arena = arena };
    key_own_code(&keying.key);
    key_number(&keying.key, "renumbered", graph->renumbers_names);
    each_job (job, range)
        if (!job->is_done)
            add_job_to_key(&keying, job);
    vec_each (result, results)
        key_text(&keying.key, "result", name_in_key(&keying.names, *result));
    if (drops_module_ids(range, results))
        module_ids_add_order_to_key(&keying.linked, &keying.key);
    else
        vec_each (module, &keying.linked)
            key_strings(&keying.key, "ids", &(*module)->ids);
    return key_finish(&keying.key);
}

const ActionKind device_link_kind = { .name = "device link",
                                      .work = WORK_NESTED,
                                      .is_shared = true };

typedef struct {
    Graph *graph;
    JobRange range;
    Strings results; /* the temporary files that outlive it */
} Work;

static Strings find_results(const Graph *graph, JobRange range)
{
    Map read_later = { .arena = graph->arena };
    each_job (job, graph_from(graph, range.end))
        vec_each (name, &job->inputs)
            map_put(&read_later, *name, job);
    Strings results = { 0 };
    each_job (job, range)
        vec_each (name, &job->outputs)
            if (!job->is_done && (job->destination || map_get(&read_later, *name)))
                vec_push(graph->arena, &results, *name);
    return results;
}

static bool run(Session *session, Action *action, Error *err)
{
    const Work *work = action->context;
    bool ok = graph_evaluate(work->graph, work->range, err);
    Actions parts = { 0 };
    range_add_actions(session->arena, work->range, &parts);
    action_absorb(session, action, &parts);
    if (!ok)
        return false;
    Buffer metadata = { .arena = session->arena };
    vec_each (name, &work->results) {
        const Value *value = graph_value(work->graph, *name);
        if (!value)
            return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB, "a job's input is missing");
        put_value(&metadata, &action->outputs, value);
    }
    action->metadata = buffer_bytes(&metadata);
    return true;
}

Action *graph_action_create(Graph *graph, JobRange range, const Strings *results,
                            const ActionKind *kind)
{
    Session *session = graph->session;
    Work work = { graph, range, *results };
    Action *action = action_create(session, kind, graph->label, run,
                                   arena_copy(graph->arena, &work, sizeof work));
    action->key = key_of_jobs(graph, range, results, kind);
    return action;
}

bool graph_action_results(Session *session, const Action *action, Row *values, Error *err)
{
    Reader in = { .rest = action->metadata };
    Blobs blobs = action->outputs;
    for (size_t count = ((const Work *)action->context)->results.count; count; count--)
        vec_push(session->arena, values, get_value(&in, &blobs, session->arena));
    return !in.failed || fail(err, ERR_SYSTEM, "a stored device link is malformed");
}

static bool perform(Graph *graph, JobRange range, Error *err)
{
    bool has_work = false;
    each_job (job, range)
        has_work |= !job->is_done;
    if (!has_work)
        return true;
    Strings results = find_results(graph, range);
    Action *action = graph_action_create(graph, range, &results, &device_link_kind);
    bool ok = action_perform(graph->session, action, err);
    session_print_transcript(graph->session, action->transcript);
    Row values = { 0 };
    if (!ok || !graph_action_results(graph->session, action, &values, err))
        return false;
    for (size_t i = 0; i < values.count && i < results.count; i++)
        graph_set_value(graph, results.items[i], values.items[i]);
    return true;
}

static bool deliver_destinations(Graph *graph, JobRange range, Error *err)
{
    each_job (job, range) {
        if (!job->destination)
            continue;
        const Value *value = graph_value(graph, job->outputs.items[0]);
        if (value && !blob_deliver(graph->session, value->blob, job->destination, 0, err))
            return false;
    }
    return true;
}

bool graph_run_whole(Graph *graph, JobRange range, Error *err)
{
    return perform(graph, range, err) && deliver_destinations(graph, range, err);
}
