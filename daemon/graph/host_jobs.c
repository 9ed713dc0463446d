#include "daemon/graph/host_jobs.h"

#include "base/files.h"
#include "base/magic.h"
#include "base/response_file.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/request/client_files.h"
#include "daemon/request/client_jobs.h"

/* Well below the kernel's limit, which the environment shares. */
enum { COMMAND_LINE_LIMIT = 256 * 1024 };

Host host_create(const Invocation *invocation, Graph *graph, Bundles *bundles)
{
    return (Host){ .invocation = invocation,
                   .session = invocation->session,
                   .arena = invocation->arena,
                   .graph = graph,
                   .bundles = bundles,
                   .in_client.arena = invocation->arena };
}

static const char *client_path(void *context, const char *name)
{
    const Host *host = context;
    const Value *value = graph_value(host->graph, name);
    if (value && value->stand_in)
        return value->stand_in;
    return path_join(host->arena, host->invocation->temp_folder, name);
}

static bool hand_over(Host *host, const char *name, Blob *blob, Error *err)
{
    return blob_deliver(host->session, blob,
                        path_join(host->arena, host->invocation->temp_folder, name),
                        WRITE_TEMPORARY, err);
}

static bool hand_over_inputs(Host *host, const Job *job, Error *err)
{
    NamedBlobs files = { 0 };
    const char *prefix = text_format(host->arena, "%s/", host->invocation->temp_folder);
    vec_each (name, &job->inputs) {
        const Value *value = graph_value(host->graph, *name);
        if (value && !value->stand_in && !map_get(&host->in_client, *name))
            value_files(host->session, value, prefix, *name, &files);
        map_put(&host->in_client, *name, host);
    }
    if (job->linker_script) {
        const char *script = dpcpp_linker_script(&host->invocation->args);
        if (!script)
            return decline(err, COUNTER_PASS_UNKNOWN_JOB, "the driver writes a linker script");
        Blob *blob = blob_from_bytes(host->session, bytes_of(script));
        vec_push(host->arena, &files, (NamedBlob){ .name = job->linker_script, .blob = blob });
    }
    vec_each (file, &files)
        if (!hand_over(host, file->name, file->blob, err))
            return false;
    return true;
}

static const char *argument_for_client(Host *host, const char *arg)
{
    const char *named = arg_with_temps_named(host->arena, arg, client_path, host);
    if (*arg != *TEMP_OPEN)
        return named;
    /* Incremental mode has a list of objects where the driver expects one. */
    const Value *value = graph_value(host->graph, path_base(named));
    bool is_list = value && !value->blob;
    return is_list ? text_format(host->arena, "@%s", named) : named;
}

static bool command_line(Host *host, const Job *job, Strings *argv, Error *err)
{
    Arena *arena = host->arena;
    Strings args = { 0 };
    size_t size = 0;
    vec_each (arg, &job->args) {
        const char *named = argument_for_client(host, *arg);
        vec_push(arena, &args, named);
        size += strlen(named) + 1 + sizeof named;
    }
    *argv = strings_of(arena, job->path);
    if (size <= COMMAND_LINE_LIMIT || job->row->role != JOB_HOST_LINK) {
        strings_append(arena, argv, &args);
        return true;
    }
    const char *name = text_format(arena, "arguments%zu", host->jobs_run);
    vec_push(arena, argv, text_format(arena, "@%s", client_path(host, name)));
    Blob *response_file = blob_from_bytes(host->session, bytes_of(words_quote(arena, &args)));
    return hand_over(host, name, response_file, err);
}

static bool fail_as_job(const Job *job, int status, Error *err)
{
    bool is_linker = job->row->role == JOB_HOST_LINK;
    /* A compiler that merely found errors has said all there is to say. */
    if (!is_linker && status == 1)
        return fail(err, ERR_TOOL, "%s", "");
    error_set(err, ERR_TOOL, "%s command failed with exit code %d",
              is_linker ? "linker" : path_base(job->path), status);
    err->status = status;
    return false;
}

bool host_begin(Host *host, const Job *job, Strings *argv, Error *err)
{
    host->jobs_run++;
    return hand_over_inputs(host, job, err) && command_line(host, job, argv, err);
}

bool host_end(Host *host, const Job *job, int status, Error *err)
{
    vec_each (name, &job->outputs)
        map_put(&host->in_client, *name, host);
    return status == 0 || fail_as_job(job, status, err);
}

bool host_run(Host *host, const Job *job, Error *err)
{
    /* A rehearsal runs only trial links, whose output is temporary. */
    if (session_is_rehearsal(host->session)) {
        if (job->row->role != JOB_HOST_LINK)
            return decline(err, COUNTER_PASS_NO_DEVICE_LINK, "a rehearsal does not compile");
        if (job_users_output(job))
            return true;
    }
    Strings argv;
    int status;
    return host_begin(host, job, &argv, err) && client_run(host->session, &argv, &status, err)
        && host_end(host, job, status, err);
}

bool host_run_quietly(Host *host, const Job *job, RunResult *result, Error *err)
{
    Strings argv;
    ClientRun run;
    if (!host_begin(host, job, &argv, err)
        || !client_run_tool(host->session, &argv, false, &run, err))
        return false;
    *result = run.result;
    return true;
}

/* Device code that the command has compiled itself is in no input, so `explain` is told of it. */
static void note_if_compiled(Host *host, const ClientFile *file)
{
    if (is_bitcode((Bytes){ file->head, sizeof file->head }))
        journal_add_factor(&host->session->journal, "compiled",
                           text_format(host->arena, "module %zu", ++host->modules_compiled),
                           text_copy(host->arena, digest_hex(&file->blob->id.digest).text));
}

bool host_fetch_inputs(Host *host, Segment segment, Error *err)
{
    Strings names = { 0 }, paths = { 0 };
    each_job (job, segment)
        vec_each (name, &job->inputs)
            if (map_get(&host->in_client, *name) && !graph_value(host->graph, *name)) {
                vec_push(host->arena, &names, *name);
                vec_push(host->arena, &paths,
                         path_join(host->arena, host->invocation->temp_folder, *name));
            }
    ClientFile *files;
    if (!client_files_identify(host->session, &paths, &files, err))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        if (!files[i].blob)
            return decline(err, COUNTER_PASS_UNKNOWN_JOB, "no job wrote %s", files[i].path);
        note_if_compiled(host, &files[i]);
        graph_set_value(host->graph, names.items[i],
                        value_of_blob(host->arena, files[i].blob, path_extension(names.items[i])));
    }
    return true;
}
