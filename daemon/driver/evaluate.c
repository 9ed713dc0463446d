/* Runs device jobs in waves: all whose inputs are ready go to the workers together, and a job under
 * llvm-foreach is one action for each item. */
#include "base/files.h"
#include "daemon/driver/head_start.h"
#include "daemon/driver/table_transform.h"

/* One run of a job. */
typedef struct {
    Launch *launch;
    Job *job;
    Row inputs, outputs; /* in the order of the job's names */
    Map file_names;      /* temporary name -> the name in the tool's folder */
    Action *action;
} Run;

typedef VEC(Run *) Runs;

static const char *staged_name(void *run, const char *name)
{
    return map_get(&((Run *)run)->file_names, name);
}

/* Files are named by their place in this job alone, so its key does not depend on other jobs. */
static Action *tool_action(Run *run, const char *label)
{
    Session *session = run->launch->session;
    Arena *arena = session->arena;
    const Job *job = run->job;
    ToolJob tool_job = tool_job_copy(session, &job->prepared);
    for (size_t i = 0; i < run->inputs.count; i++) {
        const char *name = text_format(arena, "in%zu%s", i, run->inputs.items[i]->extension);
        map_put(&run->file_names, job->inputs.items[i], (void *)name);
        value_files(session, run->inputs.items[i], "", name, &tool_job.inputs);
    }
    for (size_t i = 0; i < job->outputs.count; i++) {
        const char *extension =
            job->each_of ? job->item_extension : path_extension(job->outputs.items[i]);
        const char *name = text_format(arena, "out%zu%s", i, extension);
        map_put(&run->file_names, job->outputs.items[i], (void *)name);
        vec_push(arena, &tool_job.outputs, name);
    }
    vec_each (arg, &tool_job.args)
        *arg = arg_with_temps_named(arena, *arg, staged_name, run);
    if (job->row->kind == JOB_UNBUNDLE && strings_contain(&job->args, "-type=aoo")) {
        vec_push(arena, &tool_job.args, "-base-temp-dir=.");
        vec_push(arena, &tool_job.outputs, ".");
    }
    return tool_job_action(session, job->row->action, label, &tool_job);
}

static bool start_run(Launch *launch, Job *job, Value *item, size_t number, Runs *runs, Error *err)
{
    Arena *arena = launch->arena;
    Run *run = arena_new(arena, Run);
    *run = (Run){ .launch = launch, .job = job, .file_names.arena = arena };
    vec_push(arena, runs, run);
    vec_each (name, &job->inputs)
        vec_push(arena, &run->inputs,
                 item && text_equal(*name, job->each_of) ? item : map_get(&launch->values, *name));
    /* Only a real table may be transformed, or the user's bytes could pose as one. */
    vec_each (input, &run->inputs)
        if (job->row->kind == JOB_TRANSFORM && (*input)->blob)
            return decline(err, COUNTER_PASS_UNKNOWN_JOB,
                           "file-table-tform on something that is no table");
    Value *result = run->inputs.count == 1 ? run->inputs.items[0] : NULL;
    if (job->row->kind == JOB_TRANSFORM) {
        if (!table_transform(arena, &job->args, &run->inputs, &result, err))
            return false;
    } else if (job->row->kind != JOB_TO_IR || !result || !result->is_ir) {
        run->action = tool_action(
            run, item && item->label ? item->label
                 : item ? text_format(arena, "image %zu", number)
                        : text_format(arena, "%s of %s", path_base(job->path), launch->label));
        vec_push(arena, &job->actions, run->action);
        return true;
    }
    vec_push(arena, &run->outputs, result);
    return true;
}

static bool start_job(Launch *launch, Job *job, Runs *runs, Error *err)
{
    if (!job->each_of)
        return start_run(launch, job, NULL, 0, runs, err);
    const Value *list = map_get(&launch->values, job->each_of);
    if (!list || list->blob || list->titles.count)
        return decline(err, COUNTER_PASS_UNKNOWN_JOB,
                       "llvm-foreach over something that is no list");
    for (size_t i = 0; i < list->rows.count; i++)
        if (!start_run(launch, job, list->rows.items[i].items[0], i, runs, err))
            return false;
    return true;
}

static bool collect_outputs(Run *run, Error *err)
{
    Session *session = run->launch->session;
    const Job *job = run->job;
    NamedBlobs files = tool_job_outputs(session, run->action);
    bool lists_members = job->row->kind == JOB_UNBUNDLE && strings_contain(&job->args, "-type=aoo");
    vec_each (output, &job->outputs) {
        const char *name = staged_name(run, *output), *extension = path_extension(name);
        Blob *blob = named_blob_find(&files, name);
        if (!blob)
            return decline(err, COUNTER_PASS_SIDE_FILES, "%s wrote its output elsewhere",
                           job->path);
        Value *value = value_of_blob(session->arena, blob, extension);
        if ((lists_members || text_equal(extension, ".table"))
            && !value_parse_table(session, blob, &files, &value, err))
            return false;
        value->label = job->each_of ? run->action->label : NULL;
        vec_push(session->arena, &run->outputs, value);
    }
    return true;
}

static bool finish_job(Launch *launch, Job *job, const Runs *runs, size_t *next, Error *err)
{
    Row results = { 0 };
    for (; *next < runs->count && runs->items[*next]->job == job; ++*next) {
        Run *run = runs->items[*next];
        if (run->action && !collect_outputs(run, err))
            return false;
        vec_each (output, &run->outputs)
            vec_push(launch->arena, &results, *output);
    }
    if (job->each_of)
        map_put(&launch->values, job->outputs.items[0], value_of_list(launch->arena, &results));
    for (size_t i = 0; !job->each_of && i < results.count; i++)
        map_put(&launch->values, job->outputs.items[i], results.items[i]);
    job->is_done = true;
    return true;
}

static bool is_ready(const Launch *launch, const Job *job)
{
    vec_each (name, &job->inputs)
        if (!map_get(&launch->values, *name))
            return false;
    return !job->is_done;
}

bool launch_evaluate(Launch *launch, Segment segment, Error *err)
{
    for (;;) {
        VEC(Job *) wave = { 0 };
        Runs runs = { 0 };
        Actions actions = { 0 };
        each_job (job, segment) {
            if (!is_ready(launch, job))
                continue;
            vec_push(launch->arena, &wave, job);
            if (!start_job(launch, job, &runs, err))
                return false;
            vec_each (action, &job->actions)
                if (!head_start_supplies(launch->head_start, *action))
                    vec_push(launch->arena, &actions, *action);
        }
        if (!wave.count)
            return true;
        if (!actions_perform(launch->session, &actions, err))
            return false;
        size_t next = 0;
        vec_each (job, &wave)
            if (!finish_job(launch, *job, &runs, &next, err))
                return false;
    }
}
