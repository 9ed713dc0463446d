#include "daemon/graph/segment_key.h"

#include "base/files.h"
#include "daemon/graph/job_action.h"
#include "daemon/program/module_ids.h"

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
static bool drops_module_ids(Segment segment, const Strings *results)
{
    size_t splits = 0, translations = 0, wraps = 0;
    each_job (job, segment) {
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
        JobRole role = segment_producer(segment, *name)->row->role;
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
        /* An outline leaves out one id, and does not say which. */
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

Digest segment_key(const Graph *graph, Segment segment, const Strings *results,
                   const ActionKind *kind)
{
    LOCAL_ARENA(arena);
    Keying keying = { .graph = graph,
                      .key = action_key_start(graph->session, kind),
                      .names.arena = arena };
    key_own_code(&keying.key);
    key_number(&keying.key, "renumbered", graph->renumbers_names);
    each_job (job, segment)
        if (!job->is_done)
            add_job_to_key(&keying, job);
    vec_each (result, results)
        key_text(&keying.key, "result", name_in_key(&keying.names, *result));
    if (drops_module_ids(segment, results))
        module_ids_add_order_to_key(&keying.linked, &keying.key);
    else
        vec_each (module, &keying.linked)
            key_strings(&keying.key, "ids", &(*module)->ids);
    return key_finish(&keying.key);
}
