/* A path is noted once for each program and each way of looking at it, with what lay there just
 * before the call. A call that would hide later reads from us makes the command untraceable, and
 * one that leaves the write sandbox ends the command. Nothing here judges what a result depends on:
 * the daemon does.
 *
 * A process waits while its notice is handled. What is read of it in /proc needs only the same
 * user: Yama's ptrace_scope does not restrict that. */
#include "observe/recorder.h"

#include "base/clock.h"
#include "base/files.h"
#include "observe/bundle_lists.h"
#include "observe/variable_log.h"

#include <stddef.h>
#include <unistd.h>

typedef struct {
    pid_t id;
    Executable next;     /* what it last tried to run */
    ListRequest listing; /* if it is a bundler whose answer we want; else all NULL */
} Process;

/* The process that has sent a notice, and the program that it runs. */
typedef struct {
    pid_t id;
    uint32_t program;
} Caller;

static const char *descriptor_path(Arena *arena, pid_t process, int fd)
{
    const char *name = fd == AT_FDCWD ? "cwd" : text_format(arena, "fd/%d", fd);
    return path_link_target(arena, text_format(arena, "/proc/%d/%s", process, name));
}

/* A file of texts that each end in a NUL. */
static Strings list_in_proc(Arena *arena, pid_t process, const char *name)
{
    enum { PROC_FILE_LIMIT = 64 << 20 };
    Bytes content;
    Strings list = { 0 };
    if (!file_read(text_format(arena, "/proc/%d/%s", process, name), arena, PROC_FILE_LIMIT,
                   &content))
        return list;
    for (size_t at = 0; at < content.size; at += strlen(content.data + at) + 1)
        vec_push(arena, &list, content.data + at);
    return list;
}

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
                       .first_directory = descriptor_path(arena, getpid(), AT_FDCWD),
                       .observation = OBSERVATION__INIT,
                       .seen.arena = arena,
                       .processes.arena = arena,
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
static const char *as_caller_sees(Arena *arena, Caller caller, const char *absolute)
{
    static const char *const aliases[][2] = {
        { "/proc/self/", "" },    { "/proc/thread-self/", "" }, { "/dev/fd/", "fd/" },
        { "/dev/stdin", "fd/0" }, { "/dev/stdout", "fd/1" },    { "/dev/stderr", "fd/2" },
    };
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        const char *rest = text_after(absolute, aliases[i][0]);
        if (rest)
            return text_format(arena, "/proc/%d/%s%s", caller.id, aliases[i][1], rest);
    }
    return absolute;
}

/* Follows symbolic links, since one in our directory, or /proc/self/cwd, may lead to the user's. */
static bool may_write(const Recorder *recorder, Arena *arena, Caller caller, const char *spelled)
{
    const char *path =
        as_caller_sees(arena, caller, path_join(arena, recorder->first_directory, spelled));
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

static const char *access_name(Arena *arena, const FileAccess *access)
{
    return text_format(arena, "%d %u %s", access->look, access->program, access->path);
}

static void keep_access(Recorder *recorder, FileAccess access)
{
    Arena *arena = recorder->arena;
    access.path = text_copy(arena, access.path);
    map_put(&recorder->seen, access_name(arena, &access),
            arena_copy(arena, &access.metadata, sizeof access.metadata));
    vec_push(arena, &recorder->accesses, access);
}

void recorder_read_log(Recorder *recorder, const AccessLog *log)
{
    LOCAL_ARENA(arena);
    while (recorder->log_position < log->used) {
        const LoggedAccess *entry = (const void *)(log->entries + recorder->log_position);
        if (!entry->size)
            return;
        recorder->log_position += entry->size;
        const struct statx *found = (const void *)(entry + 1);
        FileAccess access = { entry->look, (const char *)found, entry->program, { .text = "" } };
        if (entry->is_found) {
            access.path += sizeof *found;
            access.metadata = path_metadata_from_statx(found);
        }
        /* An entry may be older than a notice that was handled first, so a difference counts. */
        const PathMetadata *known = map_get(&recorder->seen, access_name(arena, &access));
        if (!known || !path_metadata_agree(known, &access.metadata))
            keep_access(recorder, access);
    }
}

/* False when the call would cross the write sandbox. */
static bool add_access(Recorder *recorder, Arena *arena, Caller caller, const char *path, Look look)
{
    if (look == LOOK_WRITE && recorder->sandbox.writable.count
        && !may_write(recorder, arena, caller, path)) {
        recorder->observation.denied_path = text_copy(recorder->arena, path);
        recorder->observation.denied_write = true;
        return false;
    }
    FileAccess access = { look, path, caller.program, { 0 } };
    if (map_get(&recorder->seen, access_name(arena, &access)))
        return true;
    if (must_settle(recorder, arena, path, look))
        access.metadata = examine_settled(recorder->arena, path, look);
    else
        access.metadata = path_examine(recorder->arena, path, look);
    keep_access(recorder, access);
    if (!misses_users_file(recorder, arena, &access))
        return true;
    recorder->observation.denied_path = text_copy(recorder->arena, path);
    return false;
}

/* Absolute, or relative to the directory in which the command started. */
static const char *placed_path(Recorder *recorder, Arena *arena, Caller caller, int directory_fd,
                               const char *path)
{
    if (*path == '/')
        return path;
    const char *directory = descriptor_path(arena, caller.id, directory_fd);
    if (!*directory && directory_fd == AT_FDCWD)
        note_untraceable(recorder, "hides its directory");
    if (!*path)
        return directory;
    return text_equal(directory, recorder->first_directory) ? path
                                                            : path_join(arena, directory, path);
}

/* Programs. */

static Process *find_process(const Recorder *recorder, pid_t id)
{
    return map_find(&recorder->processes, (Bytes){ (const char *)&id, sizeof id });
}

void recorder_expect(Recorder *recorder, pid_t id, Executable executable)
{
    Process *process = arena_new(recorder->arena, Process);
    *process = (Process){ .id = id, .next = executable };
    map_set(&recorder->processes, (Bytes){ (const char *)&process->id, sizeof id }, process);
}

static bool take_exec(Recorder *recorder, Arena *arena, Caller caller, const char *path, int *error)
{
    const char *placed = placed_path(recorder, arena, caller, AT_FDCWD, path);
    if (recorder->sandbox.is_single_program) {
        recorder->observation.started = text_copy(recorder->arena, placed);
        return false;
    }
    if (!add_access(recorder, arena, caller, placed, LOOK_PROGRAM))
        return false;
    const char *directory = descriptor_path(arena, caller.id, AT_FDCWD);
    Executable executable = executable_resolve(recorder->arena, directory, path);
    if (executable.needs_kernel) {
        note_untraceable(recorder,
                         text_format(arena, "starts %s, which only the kernel can load", placed));
        return false;
    }
    *error = executable.error;
    recorder_expect(recorder, caller.id, executable);
    return true;
}

static uint32_t place_of_program(Recorder *recorder, const char *path)
{
    vec_each (program, &recorder->programs)
        if (text_equal(program->path, path))
            return (uint32_t)(program - recorder->programs.items);
    vec_push(recorder->arena, &recorder->programs,
             (ObservedProgram){ PROTOBUF_BASE(observed_program), .path = path });
    return (uint32_t)recorder->programs.count - 1;
}

/* Returns its place in the observation. */
static uint32_t add_program(Recorder *recorder, const Process *process, const Strings *args)
{
    Arena *arena = recorder->arena;
    Caller caller = { .id = process->id };
    const char *path = placed_path(recorder, arena, caller, AT_FDCWD, process->next.path);
    recorder->exec_count++;
    caller.program = place_of_program(recorder, path);
    ObservedProgram *program = &recorder->programs.items[caller.program];
    program->executable = process->next.file;
    program->is_script = process->next.words.count > 0;
    Strings env = list_in_proc(arena, process->id, "environ");
    env = variable_log_hide(arena, &env);
    protobuf_set_strings(program, args, *args);
    protobuf_set_strings(program, env, env);
    add_access(recorder, arena, caller, path, LOOK_PROGRAM);
    if (program->is_script)
        add_access(recorder, arena, caller, program->executable, LOOK_PROGRAM);
    return caller.program;
}

/* True if the process would only list bundles, and has been given the known answer. */
static bool spare_bundler(Recorder *recorder, Process *process, const Strings *args)
{
    Arena *arena = recorder->arena;
    ListRequest request;
    if (!recorder->exec_count
        || !text_equal(descriptor_path(arena, process->id, AT_FDCWD), recorder->first_directory)
        || !list_request_parse(arena, args, descriptor_path(arena, process->id, STDOUT_FILENO),
                               &request))
        return false;
    /* The input is read either way, though not by a program that we see. */
    add_access(recorder, arena, (Caller){ process->id, 0 }, request.input, LOOK_CONTENT);
    if (list_request_answer(&recorder->bundle_lists, &request))
        return true;
    process->listing = request;
    return false;
}

static bool take_start(Recorder *recorder, Arena *arena, pid_t id, Bytes *answer)
{
    Process *process = find_process(recorder, id);
    if (!process || !process->next.file) {
        note_untraceable(recorder, "starts a program in a way that cannot be followed");
        return false;
    }
    const Executable *next = &process->next;
    Strings given = list_in_proc(recorder->arena, id, "cmdline"), args = { 0 };
    Strings rest = strings_tail(&given, next->words.count ? 1 : 0);
    strings_append(recorder->arena, &args, &next->words);
    strings_append(recorder->arena, &args, &rest);
    StartAnswer *start = arena_new(arena, StartAnswer);
    start->is_done = spare_bundler(recorder, process, &args);
    if (!start->is_done)
        start->program = add_program(recorder, process, &args);
    start->tells_success = process->listing.question != NULL;
    start->word_count = (uint32_t)next->words.count;
    /* Three paths at most, and the lines of a few scripts. */
    char *end = stpcpy(stpcpy(start->texts, next->file) + 1, next->path) + 1;
    vec_each (word, &next->words)
        end = stpcpy(end, *word) + 1;
    *answer = (Bytes){ (const char *)start, (size_t)(end - (char *)start) };
    return true;
}

/* The C library asks these for users' names, and logs to them. */
static bool is_system_service(const char *socket)
{
    static const char *const services[] = { "/var/run/nscd/*", "/run/nscd/*", "/var/lib/sss/*",
                                            "/run/systemd/*",  "/dev/log",    NULL };
    return text_matches_any(socket, services);
}

/* As is the one on which an intercepted job tells the client of its calls. */
static bool is_socket_in_sandbox(const Recorder *recorder, Arena *arena, Caller caller,
                                 const char *socket)
{
    const char *real =
        *socket == '/' ? path_real(arena, as_caller_sees(arena, caller, socket)) : NULL;
    return real && is_writable(recorder, real);
}

/* What it did from here on would be beyond the write sandbox's reach. */
static bool take_untraceable(Recorder *recorder, const char *what)
{
    note_untraceable(recorder, what);
    return !recorder->sandbox.writable.count;
}

bool recorder_take_notice(Recorder *recorder, Arena *arena, pid_t process, const Notice *notice,
                          const char *text, Bytes *answer)
{
    Caller caller = { process, notice->program };
    int *error = arena_new(arena, int);
    *answer = (Bytes){ (const char *)error, sizeof *error };
    const Process *known = find_process(recorder, process);
    switch (notice->kind) {
    case NOTICE_START:
        return take_start(recorder, arena, process, answer);
    case NOTICE_LOOK:
        if (notice->look == LOOK_PROGRAM)
            return take_exec(recorder, arena, caller, text, error);
        return add_access(recorder, arena, caller,
                          placed_path(recorder, arena, caller, notice->directory, text),
                          notice->look);
    case NOTICE_CONNECT:
        return is_system_service(text) || take_untraceable(recorder, "talks to a server")
            || is_socket_in_sandbox(recorder, arena, caller, text);
    case NOTICE_UNTRACEABLE:
        return take_untraceable(recorder, "enters a container, or makes an unknown system call");
    case NOTICE_SUCCESS:
        if (known && known->listing.question)
            list_request_learn(&recorder->bundle_lists, &known->listing);
        return true;
    case NOTICE_UNSUPPORTED:
        note_untraceable(recorder, text);
        return false;
    default:
        return false;
    }
}

void recorder_finish(Recorder *recorder, const AccessLog *log)
{
    Arena *arena = recorder->arena;
    recorder_read_log(recorder, log);
    if (recorder->log_position < log->used)
        note_untraceable(recorder, "was killed while it looked at a file");
    if (log->notice_error)
        note_untraceable(recorder, text_format(arena, "cannot reach its observer: %s",
                                               strerror(log->notice_error)));
    if (log->failed_write == WRITE_FELL_SHORT)
        recorder->observation.failed_write = "only a part of it found room";
    else if (log->failed_write)
        recorder->observation.failed_write = text_copy(arena, strerror(log->failed_write));
}

RecorderMark recorder_mark(const Recorder *recorder, const AccessLog *log)
{
    return (RecorderMark){ recorder->observation, recorder->accesses.count, log->failed_write };
}

void recorder_rewind(Recorder *recorder, AccessLog *log, const RecorderMark *mark)
{
    while (recorder->accesses.count > mark->access_count) {
        const FileAccess *last = &recorder->accesses.items[--recorder->accesses.count];
        map_put(&recorder->seen, access_name(recorder->arena, last), NULL);
    }
    recorder->observation = mark->observation;
    recorder->log_position = 0;
    memset(log->entries, 0, log->used);
    log->used = 0;
    log->failed_write = mark->failed_write;
}
