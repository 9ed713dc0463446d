#include "daemon/driver/head_start.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/magic.h"
#include "daemon/schedule/scheduler.h"
#include "daemon/schedule/workers.h"

/* The driver takes about 10 ms for each. */
enum { LEAST_OBJECTS = 8, CANCEL_CHECK_MS = 100 };

typedef struct HeadStart {
    Session *owner, *own; /* a session of its own can be cancelled alone */
    Action *action;
    pthread_t thread;
    bool is_running, succeeded;
} HeadStart;

/* It needs a second job beside the client's, and with a remote the whole link may be there. */
static bool is_worth_trying(const Session *session)
{
    return session->settings.of[SETTING_MODE].number == MODE_EXACT
        && !*session->settings.of[SETTING_REMOTE].text && !session->rechecks && !session->careful
        && !(session->request.flags & (REQUEST_JOBSERVER | REQUEST_REHEARSAL))
        && scheduler_load(session->services->scheduler).job_limit > 1;
}

static const char *first_target(const Launch *launch)
{
    static const char *const flag[] = { "-fsycl-targets=*", NULL };
    const char *given = strings_find_match(&launch->args, flag);
    const char *list = given ? strchr(given, '=') + 1 : "spir64";
    return text_format(launch->arena, "sycl-%.*s-", (int)strcspn(list, ",-"), list);
}

/* False for anything but a link of objects. */
static bool guess_inputs(Launch *launch, Blobs *inputs)
{
    Strings files = { 0 };
    vec_each (arg, &launch->args)
        if (text_ends_with(*arg, ".o") || text_ends_with(*arg, ".a"))
            vec_push(launch->arena, &files, *arg);
    Error ignored;
    if (files.count < LEAST_OBJECTS || !launch_load_bundles(launch, &files, &ignored))
        return false;
    const char *target = first_target(launch);
    vec_each (path, &files) {
        const Bundle *bundle = map_get(&launch->bundles, *path);
        if (!bundle->file->blob)
            continue;
        if (!client_file_starts_with(bundle->file, ELF_MAGIC))
            return false;
        Blob *blob = blob_from_bytes(launch->session, bytes_of(""));
        vec_each (code, &bundle->codes)
            if (code->is_bitcode && text_starts_with(code->bundle, target))
                blob = code->code;
        vec_push(launch->arena, inputs, blob);
    }
    return inputs->count >= LEAST_OBJECTS;
}

static Action *guess_action(const Launch *launch, const Blobs *inputs)
{
    Session *session = launch->session;
    Arena *arena = launch->arena;
    const JobRow *row = job_row_named("llvm-link");
    const char *path = path_join(arena, dpcpp_tool_folder(arena, launch->compiler), row->program);
    ToolJob job = { 0 };
    Error ignored;
    if (!file_is_executable(path) || !tool_identify(session, row->tool, path, &job.tool, &ignored))
        return NULL;
    for (size_t i = 0; i < inputs->count; i++) {
        vec_push(arena, &job.args, text_format(arena, "in%zu.o", i));
        tool_job_add_input(session, &job, job.args.items[i], inputs->items[i]);
    }
    job.outputs = strings_of(arena, "out0.bc");
    Strings rest = strings_of(arena, "-o", "out0.bc", "--suppress-warnings");
    strings_append(arena, &job.args, &rest);
    return tool_job_action(session, row->action, "llvm-link, begun early", &job);
}

static void *perform(void *context)
{
    HeadStart *start = context;
    Error ignored;
    start->succeeded = action_perform(start->own, start->action, &ignored);
    return NULL;
}

HeadStart *head_start_begin(Launch *launch)
{
    Session *session = launch->session;
    Blobs inputs = { 0 };
    Action *action = is_worth_trying(session) && guess_inputs(launch, &inputs)
                       ? guess_action(launch, &inputs)
                       : NULL;
    if (!action)
        return NULL;
    HeadStart *start = arena_new(launch->arena, HeadStart);
    Session *own = session_create(session->services, session->peer);
    own->is_guess = true;
    own->request = session->request;
    own->env = session->env;
    view_add_root(own, &((const ToolJob *)action->context)->tool->root);
    own->user = session->user;
    own->settings = session->settings;
    own->algorithm = session->algorithm;
    own->journal.output = session->journal.output;
    own->journal.started_ns = session->journal.started_ns;
    *start = (HeadStart){ .owner = session, .own = own, .action = action };
    start->is_running = worker_thread_start(&start->thread, perform, start);
    return start;
}

static void await(HeadStart *start)
{
    while (start->is_running) {
        if (start->owner->cancelled)
            session_cancel(start->own);
        struct timespec until = timespec_of(wall_ns() + CANCEL_CHECK_MS * NS_PER_MS);
        start->is_running = pthread_timedjoin_np(start->thread, NULL, &until) != 0;
    }
}

/* The guess ran before anyone knew which variables a wrapper would set. */
static bool holds_for(Session *owner, const Action *guess)
{
    Digest state;
    Error ignored;
    return view_state(owner, guess->conditions.reads, &state, &ignored)
        && digest_equal(&state, &guess->conditions.state);
}

bool head_start_supplies(HeadStart *start, Action *action)
{
    if (!start || !digest_equal(&action->key, &start->action->key))
        return false;
    await(start);
    Session *owner = start->owner;
    if (!start->succeeded || !holds_for(owner, start->action))
        return false;
    *action = *start->action;
    owner->did_device_work |= !action->reused;
    journal_count(&owner->journal, action->kind->name, action->reused);
    vec_each (span, &start->own->journal.spans)
        vec_push(owner->arena, &owner->journal.spans, *span);
    return true;
}

void head_start_end(HeadStart *start)
{
    if (!start)
        return;
    session_cancel(start->own);
    await(start);
    session_destroy(start->own);
}
