/* Compiles and host links run in the client, with the caller's folder, terminal and umask. */
#include "base/files.h"
#include "base/response_file.h"
#include "daemon/driver/launch.h"
#include "daemon/request/client_jobs.h"

/* Well below the kernel's limit, which the environment shares. */
enum { COMMAND_LINE_LIMIT = 256 * 1024 };

/* The driver writes this script for -flink-huge-device-code, but not under -###. It moves the
 * device code behind .bss, where its size cannot put host code out of reach of its data. */
static const char huge_code_script[] =
    "SECTIONS {\n"
    "  . = SEGMENT_START(\"offload-device-code\", .);\n"
    "  OFFLOAD_DEVICE_CODE ALIGN(CONSTANT(MAXPAGESIZE)) + (. & (CONSTANT(MAXPAGESIZE) - 1)) :\n"
    "    { *(__CLANG_OFFLOAD_BUNDLE__*) }\n"
    "} INSERT AFTER .bss\n";

static const char *client_path(void *context, const char *name)
{
    const Launch *launch = context;
    const Value *value = map_get(&launch->values, name);
    return value && value->stand_in ? value->stand_in
                                    : path_join(launch->arena, launch->temp_folder, name);
}

static bool hand_over(Launch *launch, const char *name, Blob *blob, Error *err)
{
    return blob_deliver(launch->session, blob, path_join(launch->arena, launch->temp_folder, name),
                        WRITE_TEMPORARY, err);
}

static bool hand_over_inputs(Launch *launch, const Job *job, Error *err)
{
    NamedBlobs files = { 0 };
    const char *prefix = text_format(launch->arena, "%s/", launch->temp_folder);
    vec_each (name, &job->inputs) {
        const Value *value = map_get(&launch->values, *name);
        if (value && !value->stand_in && !map_get(&launch->in_client, *name))
            value_files(launch->session, value, prefix, *name, &files);
        map_put(&launch->in_client, *name, launch);
    }
    if (job->linker_script) {
        if (!strings_contain(&launch->args, "-flink-huge-device-code")
            && !strings_contain(&launch->args, "-fsycl-link-huge-device-code"))
            return decline(err, COUNTER_PASS_UNKNOWN_JOB, "the driver writes a linker script");
        vec_push(
            launch->arena, &files,
            (NamedBlob){ .name = job->linker_script,
                         .blob = blob_from_bytes(launch->session, bytes_of(huge_code_script)) });
    }
    vec_each (file, &files)
        if (!hand_over(launch, file->name, file->blob, err))
            return false;
    return true;
}

static bool command_line(Launch *launch, const Job *job, Strings *argv, Error *err)
{
    Arena *arena = launch->arena;
    Strings args = { 0 };
    size_t size = 0;
    vec_each (arg, &job->args) {
        const char *named = arg_with_temps_named(arena, *arg, client_path, launch);
        const Value *value =
            **arg == *TEMP_OPEN ? map_get(&launch->values, path_base(named)) : NULL;
        /* Incremental mode has a list of objects where the driver expects one. */
        vec_push(arena, &args, value && !value->blob ? text_format(arena, "@%s", named) : named);
        size += strlen(named) + 1 + sizeof named;
    }
    /* A trial link must not write the user's map or dependency file ahead of the build. */
    static const char *const side_files[] = { "-Map*", "--Map*", "--dependency-file*",
                                              "--out-implib*", NULL };
    const char *side_file = strings_find_match(&args, side_files);
    if (side_file && session_is_rehearsal(launch->session))
        return decline(err, COUNTER_PASS_SIDE_FILES, "%s", side_file);
    *argv = strings_of(arena, job->path);
    if (size <= COMMAND_LINE_LIMIT || !job->is_linker) {
        strings_append(arena, argv, &args);
        return true;
    }
    const char *name = text_format(arena, "arguments%zu", launch->in_client_jobs);
    vec_push(arena, argv, text_format(arena, "@%s", client_path(launch, name)));
    return hand_over(launch, name,
                     blob_from_bytes(launch->session, bytes_of(words_quote(arena, &args))), err);
}

bool launch_run_in_client(Launch *launch, const Job *job, Error *err)
{
    Strings argv;
    int status;
    /* A rehearsal runs only trial links, whose output is temporary. */
    if (session_is_rehearsal(launch->session) && job_is_compile(job))
        return decline(err, COUNTER_PASS_NO_DEVICE_LINK, "a rehearsal does not compile");
    if (session_is_rehearsal(launch->session) && job->outputs.count <= (job->linker_script != NULL))
        return true;
    launch->in_client_jobs++;
    if (!hand_over_inputs(launch, job, err) || !command_line(launch, job, &argv, err)
        || !client_run(launch->session, &argv, &status, err))
        return false;
    vec_each (name, &job->outputs)
        map_put(&launch->in_client, *name, launch);
    if (status == 0)
        return true;
    /* A compiler that merely found errors has said all there is to say. */
    if (!job->is_linker && status == 1)
        return fail(err, ERR_TOOL, "%s", "");
    error_set(err, ERR_TOOL, "%s command failed with exit code %d",
              job->is_linker ? "linker" : path_base(job->path), status);
    err->status = status;
    return false;
}
