/* After the request, the daemon leads: the client answers each message until one ends the talk.
 * Outputs are only staged on the way, and take their names when that last message reports success.
 * So whenever the daemon dies, hangs or passes the request through, the caller can still run the
 * plain command. */
#include "client/conversation.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "client/cleanup.h"
#include "client/jobserver.h"
#include "client/outputs.h"
#include "client/progress.h"
#include "client/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct {
    Client *client;
    int socket;
    Outputs outputs;
    Progress progress;
    Supervisor supervisor;
    Answer *answer;
    bool finished; /* the last message has come */
} Conversation;

Request request_create(Client *client, const char *command, const Strings *args)
{
    static const char *const links[] = { "link", "launch", NULL };
    char cwd[PATH_MAX];
    Strings env = environment_of_process(client->arena);
    Strings settings = settings_export(&client->settings, SCOPE_REQUEST, client->arena);
    struct winsize terminal = { 0 };
    bool has_terminal = ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0;
    return (Request){
        PROTOBUF_BASE(request),
        .build_id = syclink_build_id,
        .command = command,
        PROTOBUF_LIST(args, *args),
        .cwd = getcwd(cwd, sizeof cwd) ? text_copy(client->arena, cwd) : "/",
        PROTOBUF_LIST(env, env),
        PROTOBUF_LIST(settings, settings),
        .wants_progress = text_matches_any(command, links) && progress_suits_terminal(),
        .has_jobserver = jobserver_is_present(),
        .has_terminal = has_terminal,
        .terminal_columns = terminal.ws_col,
    };
}

static int open_for_daemon(const char *path)
{
    /* Without O_NONBLOCK, a named pipe would hang the build. */
    int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, fd = open(path, flags);
    struct rlimit limit;
    if (fd < 0 && errno == EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
        fd = open(path, flags);
    }
    return fd;
}

static bool open_files(Conversation *talk, const Frame *question, Error *err)
{
    LOCAL_ARENA(arena);
    const StringList *paths = message_unpack(question, arena, &string_list__descriptor, err);
    if (!paths || paths->n_items > FRAME_MAX_FDS)
        return fail(err, ERR_SYSTEM, "the daemon sent a malformed list of files");
    AUTO_FRAME Frame opened = { 0 };
    int32_t errors[FRAME_MAX_FDS];
    for (size_t i = 0; i < paths->n_items; i++) {
        int fd = open_for_daemon(paths->items[i]);
        errors[i] = fd < 0 ? errno : 0;
        if (fd >= 0)
            opened.fds[opened.fd_count++] = fd;
    }
    OpenResults results = { PROTOBUF_BASE(open_results), paths->n_items, errors };
    Message answer = { MSG_OPENED, protobuf_pack(arena, &results.base), opened.fds,
                       opened.fd_count };
    return frame_send(talk->socket, answer, -1, err);
}

static bool examine_paths(const Conversation *talk, const Frame *question, Error *err)
{
    LOCAL_ARENA(arena);
    FileAccesses accesses;
    if (!accesses_decode(frame_reader(question).rest, arena, &accesses))
        return fail(err, ERR_SYSTEM, "the daemon sent a malformed list of paths");
    vec_each (access, &accesses)
        *access = (FileAccess){ .metadata = path_examine(arena, access->path, access->look) };
    Message answer = { .type = MSG_EXAMINED, .payload = accesses_encode(&accesses, arena) };
    return frame_send(talk->socket, answer, -1, err);
}

static bool make_directory(Conversation *talk, Error *err)
{
    if (!supervisor_make_directory(&talk->supervisor, err))
        return false;
    Message answer = { .type = MSG_DIRECTORY_MADE,
                       .payload = bytes_of(talk->supervisor.directory) };
    return frame_send(talk->socket, answer, -1, err);
}

static bool finish(Conversation *talk, const Frame *frame, Error *err)
{
    const Ending *ending = message_unpack(frame, talk->client->arena, &ending__descriptor, err);
    if (!ending)
        return false;
    talk->finished = true;
    error_set(err, ERR_SYSTEM, "%s", ending->error);
    if (ending->passes_through) {
        talk->answer->outcome = ending->is_fault ? OUTCOME_FAULT : OUTCOME_PASSTHROUGH;
        talk->answer->use_shims = ending->use_shims;
        talk->answer->met_wrapper = ending->met_wrapper;
        return true;
    }
    talk->answer->outcome = OUTCOME_DONE;
    talk->answer->status = ending->status;
    if (*ending->error)
        client_fail(err);
    outputs_remove(&protobuf_strings(ending, outputs_to_remove));
    /* The answer to "stop" brings a descriptor that becomes readable when the daemon has exited. */
    if (frame->fd_count)
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){ frame->fds[0], POLLIN, 0 }, 1, -1));
    if (ending->status != 0)
        return true;
    return outputs_commit(&talk->outputs, err);
}

static void offer_tokens(const Conversation *talk)
{
    Error ignored;
    LOCAL_ARENA(arena);
    TokenCount held = { PROTOBUF_BASE(token_count), jobserver_take() };
    /* The daemon may have finished meanwhile, and its last message is still to be read. */
    frame_send(talk->socket, message_of(arena, MSG_TOKENS, &held.base), -1, &ignored);
}

static bool want_tokens(const Conversation *talk, const Frame *frame, Error *err)
{
    LOCAL_ARENA(arena);
    const TokenCount *wanted = message_unpack(frame, arena, &token_count__descriptor, err);
    if (!wanted)
        return false;
    cleanup_catch_signals();
    jobserver_want(wanted->count);
    offer_tokens(talk);
    return true;
}

static bool add_known_link(const Conversation *talk, const Frame *frame, Error *err)
{
    Arena *arena = talk->client->arena;
    const Speculation *link = message_unpack(frame, arena, &speculation__descriptor, err);
    if (link && link->request)
        vec_push(arena, &talk->answer->links, *link);
    return link;
}

/* Handles MSG_SPECULATE. A failure only loses the prefetch. */
static void speculative_link_start(Client *client, const Frame *frame)
{
    Error ignored;
    const Speculation *link =
        message_unpack(frame, client->arena, &speculation__descriptor, &ignored);
    if (!link || !link->request)
        return;
    AUTO_CLOSE int payload = fd_from_bytes(frame_reader(frame).rest);
    AUTO_CLOSE int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    AUTO_CLOSE int replacement = open(link->request->replacement, O_RDONLY | O_CLOEXEC);
    if (payload < 0 || nothing < 0 || replacement < 0)
        return;
    Spawn spawn = { .argv = strings_of(client->arena, installed_path(client->arena, "bin/syclink"),
                                       SPECULATE_FLAG),
                    .fds = { payload, nothing, nothing, [REPLACEMENT_FD] = replacement },
                    .isolated = true };
    pid_t pid;
    process_spawn(&spawn, &pid, &ignored);
}

/* Meanwhile it follows the jobs, keeps the progress line current, and takes tokens as they come
 * free. */
static bool await_message(Conversation *talk, Frame *frame, Error *err)
{
    int64_t deadline = monotonic_ns() + SILENCE_LIMIT_MS * NS_PER_MS;
    for (;;) {
        /* A slow daemon is no reason to cut a host link short. */
        if (supervisor_uses_terminal(&talk->supervisor))
            deadline = monotonic_ns() + SILENCE_LIMIT_MS * NS_PER_MS;
        else
            progress_draw(&talk->progress);
        struct pollfd watch[] = { { talk->socket, POLLIN, 0 },
                                  { jobserver_descriptor(), POLLIN, 0 } };
        int timeout_ms = talk->progress.is_wanted ? PROGRESS_REDRAW_MS : ms_until(deadline);
        if (!supervisor_poll(&talk->supervisor, watch, COUNT_OF(watch), timeout_ms, err))
            return false;
        if (watch[0].revents)
            return frame_receive(talk->socket, -1, SILENCE_LIMIT_MS, frame, err);
        if (watch[1].revents & POLLIN)
            offer_tokens(talk);
        else if (watch[1].revents)
            jobserver_return_all();
        /* After a suspension, the daemon gets one more chance to be heard. */
        if (ms_until(deadline) == 0 && !supervisor_uses_terminal(&talk->supervisor)
            && poll(watch, 1, HEARTBEAT_MS) == 0)
            return fail(err, ERR_SYSTEM, "the daemon has not answered for %d s",
                        SILENCE_LIMIT_MS / 1000);
    }
}

static bool handle(Conversation *talk, Frame *frame, Error *err)
{
    if (frame->type != MSG_ALIVE && frame->type != MSG_PROGRESS && frame->type != MSG_OPEN
        && frame->type != MSG_WANT_TOKENS && frame->type != MSG_EXAMINE)
        progress_erase(&talk->progress);
    switch (frame->type) {
    case MSG_PROGRESS:
        return progress_update(&talk->progress, frame, err);
    case MSG_WANT_TOKENS:
        return want_tokens(talk, frame, err);
    case MSG_KNOWN_LINK:
        return add_known_link(talk, frame, err);
    case MSG_ALIVE:
        /* The daemon may have finished meanwhile, and its last message is still to be read. */
        frame_send(talk->socket, (Message){ .type = MSG_AWAKE }, -1, err);
        return true;
    case MSG_OPEN:
        return open_files(talk, frame, err);
    case MSG_EXAMINE:
        return examine_paths(talk, frame, err);
    case MSG_PRINT:
        transcript_replay(frame_reader(frame).rest);
        return true;
    case MSG_WRITE:
        return outputs_stage(&talk->outputs, frame, err);
    case MSG_MAKE_DIRECTORY:
        return make_directory(talk, err);
    case MSG_START_JOB:
        return supervisor_start(&talk->supervisor, frame, err);
    case MSG_SPECULATE:
        speculative_link_start(talk->client, frame);
        return true;
    case MSG_DONE:
        return finish(talk, frame, err);
    case MSG_DECLINED:
        talk->answer->outcome = OUTCOME_FAULT;
        return fail(err, ERR_SYSTEM, "the daemon is of another build; run `syclink stop`");
    case MSG_OUTDATED:
        talk->answer->outcome = OUTCOME_TURNED_AWAY;
        return fail(err, ERR_SYSTEM, "the daemon is being replaced");
    default:
        return fail(err, ERR_SYSTEM, "the daemon sent an unknown message (%u)", frame->type);
    }
}

static bool is_ready(int socket, short event)
{
    return poll(&(struct pollfd){ socket, event, 0 }, 1, 0) == 1;
}

void converse(Client *client, int socket, const Request *request, Answer *answer)
{
    Conversation talk = {
        .client = client, .socket = socket, .outputs.arena = client->arena, .answer = answer
    };
    talk.supervisor = supervisor_create(client, socket, &talk.progress);
    *answer = (Answer){ .outcome = OUTCOME_LOST };
    Error *err = &answer->err;
    bool ok = frame_send(socket, message_of(client->arena, MSG_REQUEST, &request->base), -1, err);
    /* A daemon that has already hung up may have said why. */
    if (!ok)
        ok = is_ready(socket, POLLIN);
    talk.progress =
        (Progress){ .is_wanted = request->wants_progress, .started_ns = monotonic_ns() };
    for (bool is_first = true; ok && !talk.finished; is_first = false) {
        AUTO_FRAME Frame frame = { 0 };
        ok = await_message(&talk, &frame, err);
        /* A daemon on its way out closes the connections that it has not accepted yet. */
        if (!ok && is_first && is_ready(socket, POLLRDHUP))
            answer->outcome = OUTCOME_TURNED_AWAY;
        if (ok)
            ok = handle(&talk, &frame, err);
    }
    outputs_discard(&talk.outputs);
    supervisor_finish(&talk.supervisor);
    jobserver_return_all();
    progress_erase(&talk.progress);
    if (!ok && err->kind == ERR_INPUT) {
        answer->outcome = OUTCOME_DONE;
        answer->status = client_fail(err);
    }
}
