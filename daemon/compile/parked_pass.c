#include "daemon/compile/parked_pass.h"

#include "base/environment.h"
#include "base/files.h"
#include "daemon/compile/compile.h"
#include "daemon/exec/tool_reads.h"
#include "daemon/request/ignored.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

void parked_pass_end(ParkedPass *pass)
{
    if (!pass->arena)
        return;
    int *fds[] = { &pass->control, &pass->report, &pass->streams[0], &pass->streams[1] };
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fd_close(fds[i]);
    /* It kills the compiler when its socket is closed. */
    if (pass->observer)
        process_stop(pass->observer, STOP_GRACE_MS);
    scratch_remove(&pass->scratch);
    arena_destroy(pass->arena);
    *pass = (ParkedPass){ 0 };
}

const char *parked_pass_changed_variable(const Session *session, const ParkedPass *pass,
                                         const Strings *names)
{
    vec_each (name, names) {
        const char *then = strings_lookup(&pass->env, *name), *now = session_getenv(session, *name);
        bool is_same = then && now ? text_equal(then, now) : then == now;
        if (!is_same && !variable_is_ignored(&session->settings, *name))
            return text_format(session->arena, "the variable %s", *name);
    }
    return NULL;
}

/* Equal content is not enough, since clang knows a file by its inode. Equal stamps are not either,
 * on a file system that does not keep them. */
static bool find_changed_file(Session *session, const ParkedPass *pass, const char **change,
                              Error *err)
{
    FileAccesses accesses = { 0 };
    accesses_decode(pass->accesses, session->arena, &accesses);
    if (!snapshot_compare(session, &accesses, change, err))
        return false;
    if (*change)
        return true;
    Digest state;
    if (!snapshot_state(session, pass->discovered.reads, &state, err))
        return false;
    if (!digest_equal(&state, &pass->discovered.state))
        *change = "a file that it had read";
    return true;
}

bool parked_pass_has_died(const ParkedPass *pass)
{
    return pass->memory
        && (poll(&(struct pollfd){ pass->control, POLLIN, 0 }, 1, 0) != 0
            || !file_exists(pass->directory));
}

static bool find_change(Session *session, const ParkedPass *pass, const Digest *command,
                        const char **change, Error *err)
{
    if (!digest_equal(&pass->command, command))
        *change = "the integration header";
    else
        *change = parked_pass_changed_variable(session, pass, &pass->variables);
    return *change || find_changed_file(session, pass, change, err);
}

bool parked_pass_check(Session *session, ParkedPass *pass, const Digest *command,
                       const char **change, Error *err)
{
    *change = NULL;
    if (pass->memory && !find_change(session, pass, command, change, err))
        return false;
    if (pass->memory && !*change)
        return true;
    parked_pass_end(pass);
    *pass = (ParkedPass){ arena_create(), .control = -1, .report = -1, .streams = { -1, -1 },
                          .command = *command };
    scratch_init(&pass->scratch, pass->arena, session->services->locations.store, NULL);
    return attempt_make_directory(&pass->scratch, pass->arena, &pass->directory, err);
}

static Strings copy_of(Arena *arena, const Strings *texts)
{
    Strings copy = { 0 };
    vec_each (text, texts)
        vec_push(arena, &copy, text_copy(arena, *text));
    return copy;
}

bool parked_pass_start(Session *session, ParkedPass *pass, const Strings *command,
                       const ParkOrder *order, Error *err)
{
    if (pass->observer) {
        parked_pass_stop(pass, PARK_RESUME);
        return true;
    }
    Arena *arena = session->arena;
    int ends[2] = { -1, -1 };
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    AUTO_CLOSE int theirs = ends[1];
    pass->control = ends[0];
    pass->report = fd_from_bytes(bytes_of(""));
    for (size_t i = 0; i < COUNT_OF(pass->streams); i++)
        pass->streams[i] = fd_from_bytes(bytes_of(""));
    if (theirs < 0 || pass->report < 0 || pass->streams[0] < 0 || pass->streams[1] < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot start %s", command->items[0]);
    pass->env = copy_of(pass->arena, &session->env);
    Strings changes = strings_of(arena, text_format(arena, "TMPDIR=%s", pass->directory));
    Strings env = environment_with(arena, &session->env, &changes);
    Spawn spawn = { .argv = parked_command(arena, command, pass->directory, order),
                    .env = &env,
                    .directory = session->request.cwd,
                    .fds = { theirs, pass->streams[0], pass->streams[1], pass->report },
                    .isolated = true };
    pid_t observer;
    if (!process_spawn(&spawn, &observer, err))
        return false;
    pass->observer = observer;
    return true;
}

void parked_pass_stop(const ParkedPass *pass, ParkCommand command)
{
    send(pass->control, &(char){ (char)command }, 1, MSG_NOSIGNAL);
}

bool parked_pass_await(Session *session, const ParkedPass *pass, Attempt *attempt, Error *err)
{
    Arena *arena = session->arena;
    struct pollfd watch[] = { { pass->control, POLLIN, 0 },
                              { session->cancellation.fd, POLLIN, 0 } };
    TEMP_FAILURE_RETRY(poll(watch, COUNT_OF(watch), -1));
    if (!watch[0].revents)
        parked_pass_stop(pass, PARK_ABANDON);
    char byte;
    bool stays = TEMP_FAILURE_RETRY(read(pass->control, &byte, 1)) == 1;
    const char *directory = text_copy(arena, pass->directory);
    *attempt = (Attempt){ .directory = directory,
                          .setup = { .temporary = directory,
                                     .own_prefixes = strings_of(
                                         arena, text_format(arena, "%s/", directory)) } };
    /* An observer that was killed leaves the report of the run before. */
    attempt->is_observed =
        observation_decode(attempt_read_capture(arena, pass->report), arena, &attempt->seen)
        && attempt->seen.park && stays == (attempt->seen.park->parked_memory != 0);
    if (!attempt->is_observed)
        return session_is_wanted(session, err);
    Buffer transcript = { .arena = arena };
    for (int i = 0; i < (int)COUNT_OF(pass->streams); i++) {
        Bytes printed = attempt_read_capture(arena, pass->streams[i]);
        if (printed.size)
            transcript_add(&transcript, STDOUT_FILENO + i, printed);
    }
    attempt->result = (RunResult){ .wait_status = attempt->seen.park->wait_status,
                                   .peak_memory = attempt->seen.park->peak_memory,
                                   .transcript = buffer_bytes(&transcript) };
    return true;
}

static Bytes copy_of_bytes(Arena *arena, Bytes bytes)
{
    return (Bytes){ arena_copy(arena, bytes.data, bytes.size), bytes.size };
}

/* The files that are written anew for each run are no reads, so they must come after it parks. */
static bool has_read_late_input(const FileAccesses *accesses, const char *directory)
{
    static const char *const late[] = { PASS_FOOTER, PASS_DEVICE_CODE, NULL };
    vec_each (access, accesses) {
        const char *name = path_below(access->path, directory);
        if (name && access->look != LOOK_WRITE && text_matches_any(name, late))
            return true;
    }
    return false;
}

static bool note_reads(Session *session, ParkedPass *pass, const Tool *compiler,
                       const Attempt *attempt, bool *is_sound, Error *err)
{
    Observation before = attempt->seen;
    FileAccesses accesses;
    if (!observation_accesses(&before, session->arena, &accesses, err))
        return false;
    if (accesses.count > before.park->parked_accesses)
        accesses.count = before.park->parked_accesses;
    before.accesses = protobuf_from_bytes(accesses_encode(&accesses, session->arena));
    ToolReads reads;
    if (!tool_reads_find(session, compiler, &before, &attempt->setup, &reads, err))
        return false;
    *is_sound = reads.is_bare && !reads.obstacle && !reads.differing
             && !has_read_late_input(&accesses, attempt->directory);
    pass->accesses = copy_of_bytes(pass->arena, accesses_encode(&reads.accesses, session->arena));
    pass->discovered.reads = copy_of_bytes(pass->arena, reads.reads);
    return snapshot_state(session, reads.reads, &pass->discovered.state, err);
}

bool parked_pass_learn(Session *session, ParkedPass *pass, const Tool *compiler,
                       const Attempt *attempt, Error *err)
{
    bool stays = attempt->is_observed && attempt->seen.park->parked_memory;
    bool ok = !stays || pass->memory || note_reads(session, pass, compiler, attempt, &stays, err);
    if (!ok || !stays) {
        parked_pass_end(pass);
        return ok;
    }
    pass->memory = attempt->seen.park->parked_memory;
    if (attempt->seen.n_variables != pass->variables.count)
        pass->variables = copy_of(pass->arena, &protobuf_strings(&attempt->seen, variables));
    return true;
}
