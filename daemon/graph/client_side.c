#include "daemon/graph/client_side.h"

#include "base/files.h"
#include "base/magic.h"
#include "base/response_file.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/request/client_files.h"
#include "daemon/request/client_jobs.h"

/* Well below the kernel's limit, which the environment shares. */
enum { COMMAND_LINE_LIMIT = 256 * 1024 };

static const char *client_path(void *context, const char *name)
{
    const ClientSide *client = context;
    const Value *value = graph_value(client->graph, name);
    if (value && value->client_file)
        return value->client_file;
    return path_join(client->arena, client->temp_directory, name);
}

static bool hand_over(ClientSide *client, const char *name, Blob *blob, Error *err)
{
    return blob_deliver(client->session, blob,
                        path_join(client->arena, client->temp_directory, name), WRITE_TEMPORARY,
                        err);
}

static bool hand_over_inputs(ClientSide *client, const Job *job, Error *err)
{
    NamedBlobs files = { 0 };
    const char *prefix = text_format(client->arena, "%s/", client->temp_directory);
    vec_each (name, &job->inputs) {
        const Value *value = graph_value(client->graph, *name);
        if (value && !value->client_file && !map_get(&client->in_client, *name))
            value_files(client->session, value, prefix, *name, &files);
        map_put(&client->in_client, *name, client);
    }
    if (job->linker_script) {
        const char *script = dpcpp_linker_script(&client->args);
        if (!script)
            return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                                "the driver writes a linker script");
        Blob *blob = blob_from_bytes(client->session, bytes_of(script));
        vec_push(client->arena, &files, (NamedBlob){ .name = job->linker_script, .blob = blob });
    }
    vec_each (file, &files)
        if (!hand_over(client, file->name, file->blob, err))
            return false;
    return true;
}

const char *client_side_argument(ClientSide *client, const char *arg)
{
    const char *named = arg_with_temps_named(client->arena, arg, client_path, client);
    if (*arg != *TEMP_OPEN)
        return named;
    /* Incremental mode has a list of objects where the driver expects one. */
    const Value *value = graph_value(client->graph, path_base(named));
    bool is_list = value && !value->blob;
    return is_list ? text_format(client->arena, "@%s", named) : named;
}

static bool command_line(ClientSide *client, const Job *job, Strings *argv, Error *err)
{
    Arena *arena = client->arena;
    Strings args = { 0 };
    size_t size = 0;
    vec_each (arg, &job->args) {
        const char *named = client_side_argument(client, *arg);
        vec_push(arena, &args, named);
        size += strlen(named) + 1 + sizeof named;
    }
    *argv = strings_of(arena, job->path);
    if (size <= COMMAND_LINE_LIMIT || job->row->role != JOB_HOST_LINK) {
        strings_append(arena, argv, &args);
        return true;
    }
    const char *name = text_format(arena, "arguments%zu", client->jobs_run);
    vec_push(arena, argv, text_format(arena, "@%s", client_path(client, name)));
    Blob *response_file = blob_from_bytes(client->session, bytes_of(words_quote(arena, &args)));
    return hand_over(client, name, response_file, err);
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

bool client_side_provide(ClientSide *client, const char *name, Blob *blob, Error *err)
{
    map_put(&client->in_client, name, client);
    return hand_over(client, name, blob, err);
}

bool client_side_begin(ClientSide *client, const Job *job, Strings *argv, Error *err)
{
    client->jobs_run++;
    return hand_over_inputs(client, job, err) && command_line(client, job, argv, err);
}

bool client_side_end(ClientSide *client, const Job *job, int status, Error *err)
{
    vec_each (name, &job->outputs)
        map_put(&client->in_client, *name, client);
    return status == 0 || fail_as_job(job, status, err);
}

bool client_side_run(ClientSide *client, const Job *job, Error *err)
{
    /* A speculative link runs only trial links, whose output is temporary. */
    if (session_is_speculative(client->session)) {
        if (job->row->role != JOB_HOST_LINK)
            return pass_through(err, COUNTER_PASSTHROUGH_NO_DEVICE_LINK,
                                "a speculative link does not compile");
        if (job_users_output(job))
            return true;
    }
    Strings argv;
    int status;
    return client_side_begin(client, job, &argv, err)
        && client_run_on_terminal(client->session, &argv, &status, err)
        && client_side_end(client, job, status, err);
}

bool client_side_run_quietly(ClientSide *client, const Job *job, RunResult *result, Error *err)
{
    Strings argv;
    ClientRun run;
    if (!client_side_begin(client, job, &argv, err)
        || !client_run_tool(client->session, &argv, false, &run, err))
        return false;
    *result = run.result;
    return true;
}

/* Device code that the command has compiled itself is in no input, so `explain` is told of it. */
static void note_if_compiled(ClientSide *client, const ClientFile *file)
{
    if (is_bitcode((Bytes){ file->head, sizeof file->head }))
        report_add_key_input(&client->session->report, "compiled",
                             text_format(client->arena, "module %zu", ++client->modules_compiled),
                             text_copy(client->arena, digest_hex(&file->blob->id.digest).text));
}

bool client_side_fetch_inputs(ClientSide *client, JobRange range, Error *err)
{
    Strings names = { 0 }, paths = { 0 };
    each_job (job, range)
        vec_each (name, &job->inputs)
            if (map_get(&client->in_client, *name) && !graph_value(client->graph, *name)) {
                vec_push(client->arena, &names, *name);
                vec_push(client->arena, &paths,
                         path_join(client->arena, client->temp_directory, *name));
            }
    ClientFile *files;
    if (!client_files_identify(client->session, &paths, &files, err))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        if (!files[i].blob)
            return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB, "no job wrote %s",
                                files[i].path);
        note_if_compiled(client, &files[i]);
        graph_set_value(
            client->graph, names.items[i],
            value_of_blob(client->arena, files[i].blob, path_extension(names.items[i])));
    }
    return true;
}
