/* The wrapper's dry run gives its modules and its tools' options. Incremental and native mode make
 * a DeviceLink of those, and never run the wrapper itself. Exact mode needs the objects that it
 * makes in its own process, so there they only key an action that runs it. */
#include "daemon/frontend/new_driver.h"

#include "base/files.h"
#include "daemon/action/execute.h"
#include "daemon/exec/tool_run.h"
#include "daemon/frontend/host_code.h"
#include "daemon/frontend/linker_wrapper.h"
#include "daemon/frontend/wrapper_plan.h"
#include "daemon/graph/graph_action.h"
#include "daemon/graph/job_action.h"
#include "daemon/graph/unbundle.h"
#include "daemon/link/device_link.h"
#include "daemon/link/vendor_jobs.h"
#include "daemon/program/container.h"

#include <unistd.h>

static const ToolKind wrapper_tool = { .name = "clang-linker-wrapper" };

typedef struct {
    ClientSide *client;
    Session *session;
    const Job *wrapper;
    WrapperPlan plan;
} Link;

static bool prepare(const Link *link, WrapperTarget *target, VendorJobs *jobs, Error *err)
{
    Job *first = target->jobs.items;
    if (!graph_prepare(link->client->graph, (JobRange){ first, first + target->jobs.count }, err))
        return false;
    *jobs = (VendorJobs){ *first, .rest = { .items = first + 1, .count = target->jobs.count - 1 } };
    return true;
}

static void set_objects(const Link *link, const WrapperTarget *target, Value *objects)
{
    const Job *last = &target->jobs.items[target->jobs.count - 1];
    graph_set_value(link->client->graph, last->outputs.items[0], objects);
}

/* Incremental and native mode. */

/* A container like the target's first, with the least code. */
static bool make_stand_in(Session *session, const WrapperTarget *target, Blob **container,
                          Error *err)
{
    Blob *least = target->modules.items[0]->blob;
    vec_each (module, &target->modules)
        if ((*module)->blob->id.size < least->id.size)
            least = (*module)->blob;
    const DeviceCode *first = target->codes.items[0];
    FileImage image = file_image_of(bytes_of(""));
    if (!blob_read(session, least, session->arena, &image.code, err))
        return false;
    image.version = 1;
    image.image_kind = IMAGE_KIND_BITCODE;
    image.offload_kind = first->offload_kind;
    image.triple = first->triple;
    image.arch = first->arch;
    image.strings = first->strings;
    Bytes parts[] = { container_head(&image, 1, session->arena), image.code,
                      container_padding(image.code.size) };
    Buffer whole = { .arena = session->arena };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_add(&whole, parts[i].data, parts[i].size);
    *container = blob_from_bytes(session, buffer_bytes(&whole));
    return true;
}

/* A JIT image carries options for the device's compiler. Releases of the wrapper put them together
 * differently, and a dry run does not show them. So it links a stand-in, and says what it did. */
static bool add_image_options(const Link *link, WrapperTarget *target, Error *err)
{
    Session *session = link->session;
    Arena *arena = session->arena;
    if (!text_starts_with(target->codes.items[0]->triple, "spir64-"))
        return true;
    ToolJob job = { .args = strings_of(arena, "--wrapper-verbose", "--sycl-device-link", "-o",
                                       "out0.o", "in0.o"),
                    .outputs = strings_of(arena, "out0.o"),
                    .is_trial = true };
    strings_append(arena, &job.args, &link->plan.own_options);
    Blob *stand_in;
    if (!tool_identify(session, &wrapper_tool, link->wrapper->path, &job.tool, err)
        || !make_stand_in(session, target, &stand_in, err))
        return false;
    /* Its code has no say in the options. */
    Digest strings = digest_of(
        session->algorithm, bytes_of(strings_join(arena, &target->codes.items[0]->strings, "\n")));
    vec_push(arena, &job.inputs, (NamedBlob){ "in0.o", stand_in, .keyed_as = &strings });
    Action *action = tool_job_action(session, &self_test_kind, wrapper_tool.name, &job);
    if (!action_perform(session, action, err) && err->kind != ERR_TOOL)
        return false;
    static const char first[] = "offload-wrapper: compile-opts: ", second[] = ", link-opts: ";
    const char *compile = strstr(transcript_text(arena, action->transcript, 0), first);
    const char *linking = compile ? strstr(compile, second) : NULL;
    if (!linking)
        return fail(err, ERR_INPUT,
                    "clang-linker-wrapper does not say which options an image gets");
    compile += strlen(first);
    const char *end = linking + strlen(second);
    Job *wrap = &target->jobs.items[target->wrapping];
    Strings args = strings_of(
        arena, text_format(arena, "-compile-opts=%.*s", (int)(linking - compile), compile),
        text_format(arena, "-link-opts=%.*s", (int)strcspn(end, "\n"), end));
    strings_append(arena, &args, &wrap->args);
    wrap->args = args;
    return true;
}

static bool describe_target(const Link *link, WrapperTarget *described, LinkTarget *target,
                            Error *err)
{
    Arena *arena = link->session->arena;
    VendorJobs *jobs = arena_new(arena, VendorJobs);
    *target = (LinkTarget){ .program = { .arena = arena, .modules = described->modules } };
    const char *wrapping_tool = described->jobs.items[described->wrapping].path;
    if (!file_is_executable(wrapping_tool))
        return fail(err, ERR_INPUT, "there is no %s", wrapping_tool);
    return add_image_options(link, described, err) && prepare(link, described, jobs, err)
        && vendor_jobs_adopt(link->session, jobs, target, err);
}

/* Fails with ERR_INPUT where exact mode is needed. */
static bool partition(Link *link, DeviceLink *device_link, Error *err)
{
    Arena *arena = link->session->arena;
    vec_each (described, &link->plan.targets) {
        LinkTarget *target = arena_new(arena, LinkTarget);
        if (!describe_target(link, described, target, err))
            return false;
        vec_push(arena, &device_link->targets, target);
    }
    if (!host_code_may_see_images(link->client, &link->plan.host_link, &link->plan.code_files,
                                  &device_link->why_whole, err)
        || !device_link_partition(device_link, err))
        return false;
    vec_each (target, &device_link->targets)
        if (!(*target)->partitions.count)
            return fail(err, ERR_INPUT, "a target has no kernels");
    return true;
}

static bool build_partitions(Link *link, DeviceLink *device_link, Error *err)
{
    session_print(link->session, STDERR_FILENO, "%s", link->plan.warnings);
    bool ok = device_link_build(device_link, err);
    actions_print_transcripts(link->session, &device_link->parts);
    if (!ok)
        return false;
    for (size_t i = 0; i < link->plan.targets.count; i++)
        set_objects(link, &link->plan.targets.items[i],
                    value_of_list(link->session->arena, &device_link->targets.items[i]->objects));
    return client_side_run(link->client, &link->plan.host_link, err);
}

/* Exact mode. */

static void add_code_to_key(const WrapperTarget *target, Key *key)
{
    vec_each (code, &target->codes) {
        key_text(key, (*code)->triple, (*code)->arch);
        key_strings(key, "strings", &(*code)->strings);
    }
    vec_each (module, &target->modules)
        key_digest(key, (*module)->use == USE_WHOLE ? "module" : "library",
                   &(*module)->blob->id.digest);
}

/* The names of the wrapper's files have the program's in them, which reaches no result. */
static const char *without_name(void *arena, const char *name)
{
    return temp_argument(arena, path_extension(name));
}

static bool add_jobs_to_key(const Link *link, const WrapperTarget *target, Key *key, Error *err)
{
    Arena *arena = link->session->arena;
    vec_each (listed, &target->jobs) {
        Job job = *listed;
        job.prepared = (ToolJob){ 0 };
        /* The wrapper does these itself. */
        if (job.row->role == JOB_TRANSFORM || job.row->role == JOB_WRAP)
            continue;
        if (!graph_prepare(link->client->graph, (JobRange){ &job, &job + 1 }, err))
            return false;
        vec_each (arg, &job.prepared.args)
            *arg = arg_with_temps_named(arena, *arg, without_name, arena);
        tool_job_add_to_key(&job.prepared, key);
    }
    return true;
}

static bool key_of_objects(const Link *link, Digest *digest, Error *err)
{
    Session *session = link->session;
    const Tool *wrapper;
    if (!tool_identify(session, &wrapper_tool, link->wrapper->path, &wrapper, err))
        return false;
    Key key = action_key_start(session, &device_link_kind);
    key_own_code(&key);
    key_digest(&key, "wrapper", &wrapper->identity);
    key_strings(&key, "options", &link->plan.own_options);
    vec_each (target, &link->plan.targets) {
        add_code_to_key(target, &key);
        if (!add_jobs_to_key(link, target, &key, err))
            return false;
    }
    *digest = key_finish(&key);
    return true;
}

static bool run_wrapper(Session *session, Action *action, Error *err)
{
    Link *link = action->context;
    WrapperRun run = { .objects_wanted = link->plan.targets.count };
    bool ok = linker_wrapper_run(link->client, link->wrapper, &run, err);
    action_absorb(session, action, &run.parts);
    action->outputs = run.objects;
    action->is_unstorable |= link->client->uncached || !run.objects.count;
    return ok;
}

static bool link_whole(Link *link, Error *err)
{
    Session *session = link->session;
    Action *action =
        action_create(session, &device_link_kind, link->client->graph->label, run_wrapper, link);
    if (!key_of_objects(link, &action->key, err) || !action_perform(session, action, err))
        return false;
    /* A wrapper that runs prints for itself. */
    if (action->reused) {
        session_print(session, STDERR_FILENO, "%s", link->plan.warnings);
        session_print_transcript(session, action->transcript);
    }
    /* With no outputs, it has also run the linker. */
    if (!action->outputs.count)
        return true;
    for (size_t i = 0; i < action->outputs.count; i++)
        graph_set_value(link->client->graph, link->plan.host_link.inputs.items[i],
                        value_of_blob(session->arena, action->outputs.items[i], ".o"));
    return client_side_run(link->client, &link->plan.host_link, err);
}

bool new_driver_link(ClientSide *client, const Job *wrapper, LinkMode mode, Error *err)
{
    Session *session = client->session;
    /* It would have to trust each command. */
    if (session->policy->confines_jobs)
        return pass_through(err, COUNTER_PASSTHROUGH_NEW_DRIVER,
                            "a shared daemon does not follow clang-linker-wrapper");
    Link link = { client, session, .wrapper = wrapper };
    bool has_plan = wrapper_plan_get(client, wrapper, &link.plan, err);
    if (!has_plan && err->kind != ERR_INPUT)
        return false;
    unbundle_note_all_inputs(client->graph, client->bundles);
    DeviceLink device_link = { .session = session,
                               .form = FORM_OBJECTS,
                               .offers_to_engine = mode == MODE_NATIVE };
    if (mode != MODE_EXACT && has_plan && partition(&link, &device_link, err))
        return build_partitions(&link, &device_link, err);
    /* A real error in the program ends here too, and the vendor's tools report it. */
    if (mode != MODE_EXACT && !device_link_falls_back(session, err))
        return false;
    if (has_plan && link.plan.targets.count)
        return link_whole(&link, err);
    return linker_wrapper_run(client, wrapper, &(WrapperRun){ 0 }, err);
}
