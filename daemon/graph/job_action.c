#include "daemon/graph/job_action.h"

#include "base/files.h"
#include "daemon/exec/tool_run.h"
#include "daemon/graph/spirv_names.h"
#include "daemon/program/module_ids.h"
#include "daemon/targets/aot_job.h"
#include "daemon/targets/aot_tools.h"

static const char *staged_name(void *names, const char *name)
{
    return map_get(names, name);
}

static const char *output_name(Arena *arena, const Job *job, size_t position)
{
    return text_format(arena, "out%zu%s", position, path_extension(job->outputs.items[position]));
}

/* A tool runs several times where there are several targets, or archives. */
static const char *label_of_step(const Graph *graph, const Job *job)
{
    bool adds_libraries = job_links_only_needed(job);
    size_t alike = 0, place = 0;
    vec_each (other, &graph->jobs) {
        if (other->row == job->row && job_links_only_needed(other) == adds_libraries)
            alike++;
        if (other == job)
            place = alike;
    }
    const char *which = "";
    if (place && alike > 1)
        which = text_format(graph->arena, " (%zu of %zu)", place, alike);
    return text_format(graph->arena, "%s of %s%s%s", path_base(job->path), graph->label,
                       adds_libraries ? " with libraries" : "", which);
}

static const char *label_of(const Graph *graph, const Job *job)
{
    if (!job->item)
        return label_of_step(graph, job);
    const char *label = graph_value(graph, job->item)->label;
    return label ? label : text_format(graph->arena, "image %zu", job->item_number);
}

bool job_drops_module_ids(const Job *job)
{
    /* A file that an option names may hold more flags. */
    return job->row->role == JOB_TO_SPIRV && job_has_only_known_flags(job)
        && !job->prepared.inputs.count;
}

Action *job_action_create(const Graph *graph, const Job *job)
{
    Arena *arena = graph->arena;
    ToolJob tool_job = tool_job_copy(graph->session, &job->prepared);
    Map staged = { .arena = arena };
    for (size_t i = 0; i < job->inputs.count; i++) {
        const Value *input = graph_value(graph, job->inputs.items[i]);
        const char *name = text_format(arena, "in%zu%s", i, input->extension);
        map_put(&staged, job->inputs.items[i], (void *)name);
        value_files(graph->session, input, "", name, &tool_job.inputs);
    }
    if (job_drops_module_ids(job))
        vec_each (input, &tool_job.inputs)
            input->keyed_as = &module_ids_of(graph->session, input->blob)->rest;
    for (size_t i = 0; i < job->outputs.count; i++) {
        const char *name = output_name(arena, job, i);
        map_put(&staged, job->outputs.items[i], (void *)name);
        vec_push(arena, &tool_job.outputs, name);
    }
    vec_each (arg, &tool_job.args)
        *arg = arg_with_temps_named(arena, *arg, staged_name, &staged);
    if (job_lists_members(job)) {
        vec_push(arena, &tool_job.args, "-base-temp-dir=.");
        vec_push(arena, &tool_job.outputs, ".");
    }
    if (job->row->action == &aot_action)
        return aot_job_action(graph->session, label_of(graph, job), &tool_job);
    return tool_job_action(graph->session, job->row->action, label_of(graph, job), &tool_job);
}

bool job_has_intermediates(const Job *job)
{
    JobRole role = job->row->role;
    return role == JOB_LINK || role == JOB_POST_LINK || role == JOB_WRAP;
}

static bool renumber_names(Session *session, Blob **spirv, Error *err)
{
    LOCAL_ARENA(arena);
    Bytes content;
    if (!blob_read(session, *spirv, arena, &content, err))
        return false;
    *spirv = blob_from_bytes(session, spirv_renumber_names(session->arena, content));
    return true;
}

/* For NVIDIA and AMD, the driver gives sycl-post-link's table the ending of bitcode. */
static bool writes_table(const Job *job, const char *extension)
{
    if (job->row->role == JOB_POST_LINK)
        return !strings_contain(&job->args, "-ir-output-only");
    return job_lists_members(job) || text_equal(extension, ".table");
}

bool job_action_results(const Graph *graph, const Job *job, Row *results, Error *err)
{
    NamedBlobs files = tool_job_outputs(graph->session, job->action);
    for (size_t i = 0; i < job->outputs.count; i++) {
        const char *name = output_name(graph->arena, job, i), *extension = path_extension(name);
        Blob *blob = named_blob_find(&files, name);
        if (!blob)
            return decline(err, COUNTER_PASS_SIDE_FILES, "%s wrote its output elsewhere",
                           job->path);
        bool is_renumbered = graph->renumbers_names && job->row->role == JOB_TO_SPIRV;
        if (is_renumbered && !renumber_names(graph->session, &blob, err))
            return false;
        Value *value = value_of_blob(graph->arena, blob, extension);
        if (writes_table(job, extension)
            && !value_parse_table(graph->session, blob, &files, &value, err))
            return false;
        value->label = job->item ? job->action->label : NULL;
        vec_push(graph->arena, results, value);
    }
    return true;
}
