#include "daemon/frontend/linker_wrapper.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/magic.h"
#include "daemon/action/execute.h"
#include "daemon/action/queue.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/graph/graph.h"
#include "daemon/graph/job_action.h"
#include "daemon/request/client_files.h"
#include "daemon/request/client_jobs.h"

/* With no AOT, whose images are better cached one by one, by the shims. */
static bool is_sycl_link_for_jit(const Strings *call)
{
    static const char *const for_jit[] = { "--target=spir64", "--target=spir64-*",
                                           "--target=spirv*", NULL };
    vec_each (arg, call) {
        const char *arch = text_after(*arg + text_starts_with(*arg, "--"), "-arch=");
        if (arch && *arch && !text_equal(arch, "generic"))
            return false;
    }
    return strings_contain(call, "--sycl-link") && strings_find_match(call, for_jit);
}

/* NULL for a program, or a use of it, that is no step of a device link as we know it. */
static const VendorTool *row_for(const Strings *call)
{
    static const char *const for_gpu[] = { "--target=nvptx*", "--target=amdgcn*",
                                           "--target=amdgpu*", NULL };
    static const char *const for_spirv[] = { "--target=spir*", NULL };
    const char *program = path_base(call->items[0]);
    if (text_equal(program, "clang-offload-bundler"))
        return &gpu_bundle_job;
    if (!dpcpp_is_compiler(program)) {
        const VendorTool *row = vendor_tool_named(program);
        return row && row->action ? row : NULL;
    }
    if (strings_find_match(call, for_gpu))
        return &gpu_compile_job;
    if (is_sycl_link_for_jit(call))
        return &sycl_link_job;
    bool compiles_wrapper = strings_contain(call, "-c") && !strings_find_match(call, for_spirv);
    return compiles_wrapper ? vendor_tool_named("clang") : NULL;
}

static bool is_output(const Strings *args, size_t position)
{
    static const char *const before[] = { "-o", "-output", "--output-file", "--create", NULL };
    static const char *const joined[] = { "-o=*", "-output=*", NULL };
    return text_matches_any(args->items[position], joined)
        || (position && text_matches_any(args->items[position - 1], before));
}

/* False where an argument is more than we can follow, such as a list of files. */
static bool find_files(Arena *arena, const char *temp_directory, Job *job)
{
    const char *prefix = text_format(arena, "%s/", temp_directory);
    for (size_t i = 0; i < job->args.count; i++) {
        const char *arg = job->args.items[i], *path = strstr(arg, prefix);
        if (strpbrk(arg, TEMP_OPEN TEMP_CLOSE) || *arg == '@')
            return false;
        if (!path && is_output(&job->args, i))
            return false;
        if (!path)
            continue;
        const char *name = path + strlen(prefix);
        if (strchr(name, '/'))
            return false;
        strings_add_once(arena, is_output(&job->args, i) ? &job->outputs : &job->inputs, name);
        job->args.items[i] =
            text_format(arena, "%.*s%s", (int)(path - arg), arg, temp_argument(arena, name));
    }
    return job->outputs.count == 1 && !strings_contain(&job->inputs, job->outputs.items[0]);
}

CallKind tool_call_read(Arena *arena, const Strings *call, const char *temp_directory, Job *job)
{
    const char *program = path_base(call->items[0]);
    bool reads_bundle = strings_contain(call, "-list") || strings_contain(call, "-unbundle");
    if (dpcpp_is_linker(program) || (text_equal(program, "clang-offload-bundler") && reads_bundle))
        return CALL_HOST_WORK;
    *job = (Job){ .row = row_for(call), .path = call->items[0] };
    Strings args = strings_tail(call, 1);
    if (job->row == &gpu_compile_job)
        args = dpcpp_without_front_end_paths(arena, &args);
    strings_append(arena, &job->args, &args);
    return job->row && find_files(arena, temp_directory, job) ? CALL_DEVICE_JOB : CALL_UNKNOWN;
}

typedef struct {
    ClientSide *client;
    Session *session;
    Arena *arena;
    Graph *graph;
    const Job *wrapper;
    WrapperRun *run;
    Row images; /* as sycl-post-link, or the last step that was prefetched, has left them */
} Service;

static bool works_on_an_image(const Service *service, const Job *job)
{
    if (job->inputs.count != 1)
        return false;
    const Value *input = graph_value(service->graph, job->inputs.items[0]);
    vec_each (image, &service->images)
        if ((*image)->blob && digest_equal(&(*image)->blob->id.digest, &input->blob->id.digest))
            return true;
    return false;
}

/* clang-linker-wrapper finishes one image before it starts the next. When it asks for a step on
 * one image, we guess that it will ask the same for the others, and prefetch them all in parallel.
 */
static bool prefetch_for_each_image(Service *service, const Job *job, Error *err)
{
    Graph *graph = service->graph;
    const char *name = job->inputs.items[0];
    Value *asked = graph_value(graph, name);
    Jobs guesses = { 0 };
    Actions actions = { 0 };
    vec_each (image, &service->images) {
        Job guess = *job;
        guess.item = name;
        guess.item_number = guesses.count;
        guess.prepared.is_trial = true;
        graph_set_value(graph, name, *image);
        guess.action = job_action_create(graph, &guess);
        guess.action->is_prefetch = true;
        vec_push(service->arena, &guesses, guess);
        vec_push(service->arena, &actions, guess.action);
    }
    graph_set_value(graph, name, asked);
    /* A guess that fails is no error until the wrapper asks for it. */
    if (!actions_perform(service->session, &actions, err) && err->kind != ERR_TOOL)
        return false;
    service->images = (Row){ 0 };
    vec_each (guess, &guesses)
        if (guess->action->outputs.count
            && !job_action_results(graph, guess, &service->images, err))
            return false;
    return true;
}

/* The wrapper may have rewritten a file that we gave it, so each is read anew. */
static bool read_inputs(Service *service, const Job *job, bool *are_there, Error *err)
{
    Strings paths = { 0 };
    vec_each (name, &job->inputs)
        vec_push(service->arena, &paths,
                 path_join(service->arena, service->client->temp_directory, *name));
    ClientFile *files;
    if (!client_files_identify(service->session, &paths, &files, err))
        return false;
    *are_there = false;
    for (size_t i = 0; i < paths.count; i++) {
        if (!files[i].blob)
            return true;
        Value *value = value_of_blob(service->arena, files[i].blob, path_extension(paths.items[i]));
        value->is_ir = is_bitcode((Bytes){ files[i].head, sizeof files[i].head });
        graph_set_value(service->graph, job->inputs.items[i], value);
    }
    *are_there = true;
    return true;
}

static bool compute(Service *service, Job *job, Row *results, Error *err)
{
    if (job->row->role == JOB_TO_IR && job->inputs.count == 1) {
        Value *input = graph_value(service->graph, job->inputs.items[0]);
        if (input->is_ir) {
            vec_push(service->arena, results, input);
            return true;
        }
    }
    if (!graph_prepare(service->graph, (JobRange){ job, job + 1 }, err))
        return false;
    if (works_on_an_image(service, job) && !prefetch_for_each_image(service, job, err))
        return false;
    job->action = job_action_create(service->graph, job);
    if (!action_perform(service->session, job->action, err)) {
        session_print_transcript(service->session, job->action->transcript);
        return false;
    }
    return job_action_results(service->graph, job, results, err);
}

static bool write_output(Service *service, const char *name, const Value *value, Error *err)
{
    const char *prefix = text_format(service->arena, "%s/", service->client->temp_directory);
    NamedBlobs files = { 0 };
    value_files(service->session, value, prefix, name, &files);
    vec_each (file, &files)
        if (!blob_deliver(service->session, file->blob,
                          path_join(service->arena, service->client->temp_directory, file->name),
                          WRITE_TEMPORARY | WRITE_OWN_COPY, err))
            return false;
    return true;
}

static bool pass_call_through(Service *service, const char *reason, Error *err)
{
    if (!service->client->uncached)
        service->client->uncached = reason;
    /* Passing through is then an error, which need not wait for the rest of the link. */
    if (service->session->settings.of[SETTING_REQUIRE].number)
        return pass_through(err, COUNTER_PASSTHROUGH_NEW_DRIVER, "%s", reason);
    return true;
}

/* They are the linker's temporary inputs that the wrapper was not given. */
static bool take_objects(Service *service, const Strings *call, CallAnswer *answer, Error *err)
{
    WrapperRun *run = service->run;
    if (!run->objects_wanted || !dpcpp_is_linker(path_base(call->items[0])))
        return true;
    answer->is_done = session_is_speculative(service->session);
    Strings paths = { 0 };
    vec_each (arg, call) {
        const char *name = path_below(*arg, service->client->temp_directory);
        if (name && !strings_contain(&service->wrapper->inputs, name))
            vec_push(service->arena, &paths, *arg);
    }
    if (paths.count != run->objects_wanted)
        return true;
    ClientFile *files;
    if (!client_files_identify(service->session, &paths, &files, err))
        return false;
    for (const ClientFile *file = files; file < files + paths.count; file++) {
        if (!client_file_check(file, err) || !blob_pin(service->session, file->blob, err))
            return false;
        vec_push(service->arena, &run->objects, file->blob);
    }
    answer->is_done = true;
    return true;
}

static bool answer_call(Service *service, const Strings *call, CallAnswer *answer, Error *err)
{
    Job job;
    CallKind kind = tool_call_read(service->arena, call, service->client->temp_directory, &job);
    if (kind == CALL_HOST_WORK)
        return take_objects(service, call, answer, err);
    bool is_understood = kind == CALL_DEVICE_JOB;
    if (is_understood && !read_inputs(service, &job, &is_understood, err))
        return false;
    if (!is_understood)
        return pass_call_through(
            service,
            text_format(service->arena,
                        "clang-linker-wrapper runs %s in a way that is not understood",
                        call->items[0]),
            err);
    Row results = { 0 };
    if (!compute(service, &job, &results, err)
        || !write_output(service, job.outputs.items[0], results.items[0], err))
        return false;
    if (job.row->role == JOB_POST_LINK) {
        service->images = (Row){ 0 };
        vec_each (row, &results.items[0]->rows)
            vec_push(service->arena, &service->images, row->items[0]);
    }
    answer->is_done = true;
    if (job.action) {
        answer->transcript = protobuf_from_bytes(job.action->transcript);
        vec_push(service->arena, &service->run->parts, job.action);
    }
    return true;
}

static bool serve(Service *service, const Strings *argv, int *status, Error *err)
{
    Session *session = service->session;
    JobOrder order = client_job_order(RUN_INTERCEPTED, argv);
    AUTO_CLIENT_JOB wrapper = NO_CLIENT_JOB;
    JobEvent next;
    if (!client_job_start(session, order, &wrapper, err) || !client_job_await(&wrapper, &next, err))
        return false;
    if (next.type == MSG_JOB_ENDED && next.run.result.wait_status == 0)
        service->client->uncached = "the tools of clang-linker-wrapper could not be intercepted";
    while (next.type == MSG_JOB_CALLS) {
        const char *program = path_base(next.call.items[0]);
        CallAnswer answer = CALL_ANSWER__INIT;
        if (!answer_call(service, &next.call, &answer, err))
            return false;
        int64_t started_ns = monotonic_ns();
        if (!client_job_answer(&wrapper, &answer, err) || !client_job_await(&wrapper, &next, err))
            return false;
        if (!answer.is_done)
            report_add_span(&session->report, "client", program, started_ns);
    }
    *status = process_exit_code(next.run.result.wait_status);
    return true;
}

bool linker_wrapper_run(ClientSide *client, const Job *job, WrapperRun *run, Error *err)
{
    Session *session = client->session;
    if (session_is_speculative(session) && !run->objects_wanted)
        return pass_through(
            err, COUNTER_PASSTHROUGH_NEW_DRIVER,
            "a link ahead of the build cannot tell what clang-linker-wrapper makes");
    Service service = { client, session, client->arena, client->graph, job, .run = run };
    Strings argv;
    int status;
    return client_side_begin(client, job, &argv, err) && serve(&service, &argv, &status, err)
        && client_side_end(client, job, status, err);
}
