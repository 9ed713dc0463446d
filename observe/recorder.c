/* The tracer stops a thread at each call that names a path, starts a program or writes, and hands
 * it to us. A path is noted once for each program and each way of looking at it, with what lay
 * there just before the call. A call that would hide later reads from us makes the command
 * untraceable, and one that leaves the write sandbox ends the command. Nothing here judges what a
 * result depends on: the daemon does. */
#include "observe/recorder.h"

#include "base/clock.h"
#include "base/files.h"
#include "observe/tracee.h"
#include "observe/variable_log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Writes are judged by where they really land, so each prefix needs its real form too. */
static Strings with_real_prefixes(Arena *arena, const Strings *prefixes)
{
    Strings all = { 0 };
    vec_each (prefix, prefixes) {
        const char *slash = strrchr(*prefix, '/');
        const char *real =
            slash ? path_real(arena, arena_copy(arena, *prefix, (size_t)(slash - *prefix))) : NULL;
        vec_push(arena, &all, *prefix);
        if (real)
            strings_add_once(arena, &all, text_format(arena, "%s%s", real, slash));
    }
    return all;
}

Recorder recorder_create(Arena *arena, WriteSandbox sandbox)
{
    sandbox.writable = with_real_prefixes(arena, &sandbox.writable);
    return (Recorder){ .arena = arena,
                       .sandbox = sandbox,
                       .first_directory = tracee_link(arena, getpid(), "cwd"),
                       .observation = OBSERVATION__INIT,
                       .seen.arena = arena,
                       .bundle_lists.arena = arena };
}

/* Only the first is kept. */
static void note_untraceable(Recorder *recorder, const char *what)
{
    if (!*recorder->observation.untraceable)
        recorder->observation.untraceable = text_copy(recorder->arena, what);
}

/* A file's times move in ticks, so a change in the tick of the last one would not show. Holding
 * the program until that tick is over makes the stamp stand for what it is about to read. */
static PathMetadata examine_settled(Arena *arena, const char *path, Look look)
{
    enum { FINE_TICK_MS = 10, COARSE_TICK_MS = 2000 };
    PathMetadata metadata = path_examine(arena, path, look);
    bool is_coarse = metadata.stamp.changed_ns % NS_PER_SECOND == 0;
    int64_t tick_ns = (is_coarse ? COARSE_TICK_MS : FINE_TICK_MS) * NS_PER_MS;
    int64_t age_ns = wall_ns() - metadata.stamp.changed_ns;
    if (S_ISREG(metadata.mode) && age_ns >= 0 && age_ns < tick_ns) {
        struct timespec rest = timespec_of(tick_ns - age_ns);
        nanosleep(&rest, NULL);
    }
    return metadata;
}

static bool is_writable(const Recorder *recorder, const char *absolute)
{
    vec_each (prefix, &recorder->sandbox.writable) {
        const char *rest = text_after(absolute, *prefix);
        if (rest && !strstr(rest, "../"))
            return true;
        /* The directory itself, as for mkdir -p. */
        rest = text_after(*prefix, absolute);
        if (rest && text_equal(rest, "/"))
            return true;
    }
    return false;
}

/* These directories differ from process to process. */
static const char *as_thread_sees(Arena *arena, const Thread *thread, const char *absolute)
{
    static const char *const aliases[][2] = {
        { "/proc/self/", "" },    { "/proc/thread-self/", "" }, { "/dev/fd/", "fd/" },
        { "/dev/stdin", "fd/0" }, { "/dev/stdout", "fd/1" },    { "/dev/stderr", "fd/2" },
    };
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        const char *rest = text_after(absolute, aliases[i][0]);
        if (rest)
            return text_format(arena, "/proc/%d/%s%s", thread->id, aliases[i][1], rest);
    }
    return absolute;
}

/* Follows symbolic links, since one in our directory, or /proc/self/cwd, may lead to the user's. */
static bool may_write(const Recorder *recorder, Arena *arena, const Thread *thread,
                      const char *spelled)
{
    const char *path =
        as_thread_sees(arena, thread, path_join(arena, recorder->first_directory, spelled));
    uint32_t mode = path_examine(arena, path, LOOK_STATUS).mode;
    const char *real = path_real(arena, path);
    /* A terminal, /dev/null, and a pipe or file that has no name keep nothing. */
    if (S_ISCHR(mode) || (mode && !real))
        return true;
    if (real)
        return text_starts_with(real, "/proc/") || is_writable(recorder, real);
    bool is_dangling_link = S_ISLNK(path_examine(arena, path, LOOK_LINK).mode);
    if (is_dangling_link)
        return false;
    /* The call fails if the parent is missing. */
    const char *parent = path_real(arena, path_directory(arena, path));
    return is_writable(recorder, parent ? path_join(arena, parent, path_base(path)) : path);
}

/* Whether the command missed a file that it would have found in the user's directory. */
static bool misses_users_file(const Recorder *recorder, Arena *arena, const FileAccess *access)
{
    const char *users_directory = recorder->sandbox.users_directory;
    if (!users_directory || *access->path == '/' || access->metadata.mode)
        return false;
    const char *absolute = path_join(arena, recorder->first_directory, access->path);
    return !is_writable(recorder, text_replace(arena, absolute, "/./", "/"))
        && file_exists(path_join(arena, users_directory, access->path));
}

/* Files in /proc and files of the command's own are always new, and nobody keys on them. */
static bool must_settle(const Recorder *recorder, Arena *arena, const char *path, Look look)
{
    bool is_read = look == LOOK_CONTENT || look == LOOK_PROGRAM;
    bool is_in_our_directory = recorder->sandbox.users_directory && *path != '/';
    return is_read && !is_in_our_directory && !text_starts_with(path, "/proc/")
        && !text_starts_with(path, "/sys/")
        && !is_writable(recorder, path_join(arena, recorder->first_directory, path));
}

/* False when the call would cross the write sandbox. */
static bool add_access(Recorder *recorder, Arena *arena, const Thread *thread, const char *path,
                       Look look)
{
    if (thread->program == NO_PROGRAM)
        return true;
    if (look == LOOK_WRITE && recorder->sandbox.writable.count
        && !may_write(recorder, arena, thread, path)) {
        recorder->observation.denied_path = text_copy(recorder->arena, path);
        recorder->observation.denied_write = true;
        return false;
    }
    const char *name = text_format(arena, "%d %d %s", look, thread->program, path);
    if (map_get(&recorder->seen, name))
        return true;
    map_put(&recorder->seen, text_copy(recorder->arena, name), recorder);
    FileAccess access = {
        look, text_copy(recorder->arena, path), (uint32_t)thread->program, { 0 }
    };
    if (must_settle(recorder, arena, path, look))
        access.metadata = examine_settled(recorder->arena, path, look);
    else
        access.metadata = path_examine(recorder->arena, path, look);
    vec_push(recorder->arena, &recorder->accesses, access);
    if (!misses_users_file(recorder, arena, &access))
        return true;
    recorder->observation.denied_path = access.path;
    return false;
}

static const char *descriptor_path(Arena *arena, const Thread *thread, int fd)
{
    return tracee_link(arena, thread->id, fd == AT_FDCWD ? "cwd" : text_format(arena, "fd/%d", fd));
}

/* NULL when the call is about a descriptor, and not a path. */
static const char *path_argument(Recorder *recorder, Arena *arena, const Thread *thread,
                                 const Call *call, const CallState *state, int position)
{
    if (position == NO_ARGUMENT || !state->args[position])
        return NULL;
    const char *path = tracee_text(arena, thread->id, state->args[position]);
    if (!path)
        note_untraceable(recorder, "keeps its memory from being read");
    if (!path || !*path)
        return NULL;
    if (*path == '/')
        return path;
    int directory_fd = call->is_at ? (int)state->args[position - 1] : AT_FDCWD;
    const char *directory = descriptor_path(arena, thread, directory_fd);
    return text_equal(directory, recorder->first_directory) ? path
                                                            : path_join(arena, directory, path);
}

static Look look_of_open(const Thread *thread, const Call *call, const CallState *state)
{
    uint64_t flags = state->args[call->path + 1];
    if (call->kind == CALL_OPENS_HOW && !tracee_read(thread->id, flags, &flags, sizeof flags))
        return LOOK_WRITE;
    if (flags & O_PATH)
        return LOOK_STATUS;
    /* A file with no name leaves nothing behind, and its writes are checked like any others. */
    if ((flags & O_TMPFILE) == O_TMPFILE)
        return LOOK_EXISTS;
    bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & (O_CREAT | O_TRUNC));
    return writes ? LOOK_WRITE : LOOK_CONTENT;
}

static void spare_bundler(Recorder *recorder, Arena *arena, Thread *thread, uint64_t arguments)
{
    enum { WORDS_OF_A_LISTING = 4 };
    Strings command = tracee_texts(recorder->arena, thread->id, arguments, WORDS_OF_A_LISTING);
    ListRequest request;
    if (!text_equal(descriptor_path(arena, thread, AT_FDCWD), recorder->first_directory)
        || !list_request_parse(recorder->arena, thread->id, &command, &request))
        return;
    /* The input is read either way, though not by a program that we see. */
    add_access(recorder, arena, thread, request.input, LOOK_CONTENT);
    if (!list_request_answer(&recorder->bundle_lists, &request) || !tracee_exit_instead(thread->id))
        thread->listing = request;
}

static Verdict record_paths(Recorder *recorder, Arena *arena, Thread *thread, const Call *call,
                            const CallState *state)
{
    Look look = call->kind == CALL_LOOKS ? call->look : look_of_open(thread, call, state);
    const char *path = path_argument(recorder, arena, thread, call, state, call->path);
    const char *second = path_argument(recorder, arena, thread, call, state, call->second_path);
    if (look == LOOK_PROGRAM && recorder->sandbox.is_single_program
        && thread->program != NO_PROGRAM) {
        recorder->observation.started = text_copy(recorder->arena, path ? path : "a program");
        return VERDICT_KILL;
    }
    if (look == LOOK_PROGRAM)
        thread->exec_path = path ? text_copy(recorder->arena, path) : NULL;
    if (path && !add_access(recorder, arena, thread, path, look))
        return VERDICT_KILL;
    if (second && !add_access(recorder, arena, thread, second, look))
        return VERDICT_KILL;
    if (path && look == LOOK_PROGRAM)
        spare_bundler(recorder, arena, thread, state->args[call->path + 1]);
    if (path && call_sees_link(call, state->args)
        && !add_access(recorder, arena, thread, path, LOOK_LINK))
        return VERDICT_KILL;
    return look == LOOK_WRITE ? VERDICT_SHOW_RESULT : VERDICT_GO_ON;
}

/* The C library asks these for users' names, and logs to them. */
static bool is_system_service(const char *socket)
{
    static const char *const services[] = { "/var/run/nscd/*", "/run/nscd/*", "/var/lib/sss/*",
                                            "/run/systemd/*",  "/dev/log",    NULL };
    return text_matches_any(socket, services);
}

static void record_connection(Recorder *recorder, const Thread *thread, const CallState *state)
{
    struct sockaddr_un address = { 0 };
    size_t size = state->args[2] < sizeof address ? state->args[2] : sizeof address - 1;
    tracee_read(thread->id, state->args[1], &address, size);
    if (address.sun_family != AF_UNIX || !is_system_service(address.sun_path))
        note_untraceable(recorder, "talks to a server");
}

Verdict recorder_call_began(Recorder *recorder, Thread *thread, const Call *call)
{
    LOCAL_ARENA(arena);
    CallState state;
    if (!tracee_call_state(thread->id, &state))
        return VERDICT_GO_ON;
    thread->size_to_write = call->kind == CALL_WRITES_SIZE ? state.args[2] : 0;
    switch (call->kind) {
    case CALL_LOOKS:
    case CALL_OPENS:
    case CALL_OPENS_HOW:
        return record_paths(recorder, arena, thread, call, &state);
    case CALL_LISTS:
        add_access(recorder, arena, thread, descriptor_path(arena, thread, (int)state.args[0]),
                   LOOK_NAMES);
        return VERDICT_GO_ON;
    case CALL_WRITES:
    case CALL_WRITES_SIZE:
        thread->written_fd = (int)state.args[0];
        return VERDICT_SHOW_RESULT;
    case CALL_CONNECTS:
        record_connection(recorder, thread, &state);
        break;
    case CALL_UNTRACEABLE:
        note_untraceable(recorder, "enters a container, or makes an unknown system call");
        break;
    }
    /* What it did from here on would be beyond the write sandbox's reach. */
    bool escapes = recorder->sandbox.writable.count && *recorder->observation.untraceable;
    return escapes ? VERDICT_KILL : VERDICT_GO_ON;
}

static bool is_shortage(int64_t error)
{
    return error == ENOSPC || error == EDQUOT || error == EFBIG || error == EIO || error == EROFS
        || error == EMFILE || error == ENFILE || error == ENOMEM || error == ESTALE;
}

/* A pipe may take less than it is offered. A file does so only when it has no more room. */
static bool fell_short(const Thread *thread, int64_t result)
{
    /* The kernel never takes more than this at once. */
    enum { LARGEST_WRITE = 0x7FFFF000 };
    if (result < 0 || (uint64_t)result >= thread->size_to_write || result == LARGEST_WRITE)
        return false;
    LOCAL_ARENA(arena);
    const char *file = text_format(arena, "/proc/%d/fd/%d", thread->id, thread->written_fd);
    return S_ISREG(path_examine(arena, file, LOOK_STATUS).mode);
}

void recorder_call_ended(Recorder *recorder, const Thread *thread)
{
    CallState state;
    if (!tracee_call_state(thread->id, &state))
        return;
    if (state.result < 0 && is_shortage(-state.result))
        recorder->observation.failed_write =
            text_copy(recorder->arena, strerror((int)-state.result));
    else if (fell_short(thread, state.result))
        recorder->observation.failed_write = "only a part of it found room";
}

static int place_of_program(Recorder *recorder, const char *path)
{
    vec_each (program, &recorder->programs)
        if (text_equal(program->path, path))
            return (int)(program - recorder->programs.items);
    vec_push(recorder->arena, &recorder->programs,
             (ObservedProgram){ PROTOBUF_BASE(observed_program), .path = path });
    return (int)recorder->programs.count - 1;
}

void recorder_program_began(Recorder *recorder, Thread *thread)
{
    Arena *arena = recorder->arena;
    const char *executable = tracee_link(arena, thread->id, "exe");
    const char *path = thread->exec_path ? thread->exec_path : executable;
    recorder->exec_count++;
    thread->program = place_of_program(recorder, path);
    ObservedProgram *program = &recorder->programs.items[thread->program];
    program->executable = executable;
    program->is_script = file_stamp_at(path).inode != file_stamp_at(executable).inode;
    Strings args = tracee_list(arena, thread->id, "cmdline");
    Strings env = tracee_list(arena, thread->id, "environ");
    env = variable_log_hide(arena, &env);
    protobuf_set_strings(program, args, args);
    protobuf_set_strings(program, env, env);
    if (!*executable)
        note_untraceable(recorder, "keeps its memory from being read");
    add_access(recorder, arena, thread, path, LOOK_PROGRAM);
    if (program->is_script)
        add_access(recorder, arena, thread, executable, LOOK_PROGRAM);
}

void recorder_thread_ended(Recorder *recorder, const Thread *thread, int wait_status)
{
    if (thread->listing.question && wait_status == 0)
        list_request_learn(&recorder->bundle_lists, &thread->listing);
}
