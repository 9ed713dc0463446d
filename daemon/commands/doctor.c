/* `syclink doctor`: the daemon's checks. It tries the remote cache and the executor by using them.
 */
#include "daemon/commands/commands.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/program_search.h"
#include "cache/remote/entry.h"
#include "cache/store_upkeep.h"
#include "daemon/cluster/cluster.h"
#include "daemon/exec/attempt.h"
#include "daemon/program/summarise.h"
#include "daemon/remote/remote_use.h"
#include "daemon/remote/uploads.h"
#include "daemon/request/policy.h"
#include "daemon/targets/aot_tools.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { PATIENCE_MS = 1500, SAMPLE_LIMIT = 4096 };

/* A line of the report. The verdict "PROBLEM" makes the command fail. `remedy` may be NULL. */
static void print_finding(Session *session, const char *verdict, const char *finding,
                          const char *remedy)
{
    session_print(session, STDOUT_FILENO, "%-8s %s\n", verdict, finding);
    if (remedy)
        session_print(session, STDOUT_FILENO, "         %s\n", remedy);
    session->reply.status |= text_equal(verdict, "PROBLEM");
}

static RemoteStatus get(Remote *remote, const char *name, Buffer *content, Error *err)
{
    Deadline deadline = deadline_in(PATIENCE_MS * NS_PER_MS, 0, -1);
    return remote_get(remote, name, SAMPLE_LIMIT, deadline, 2, content, err);
}

static bool misses_what_is_absent(Session *session, Remote *remote, Error *err)
{
    Digest never_stored = digest_of(DIGEST_SHA256, bytes_of("no action has this key"));
    Buffer content = { .arena = session->arena };
    RemoteStatus status =
        get(remote, remote_entry_name(&never_stored, session->arena), &content, err);
    if (status == REMOTE_OK || status == REMOTE_UNFIT)
        return fail(err, ERR_SYSTEM, "it answers for entries that do not exist");
    return status == REMOTE_ABSENT;
}

static bool keeps_an_upload(Session *session, Remote *remote, Error *err)
{
    Bytes sample = bytes_of("syclink doctor\n");
    Digest digest = digest_of(DIGEST_SHA256, sample);
    const char *name = remote_object_name(&digest, session->arena);
    Buffer content = { .arena = session->arena };
    if (upload_object(remote, name, sample, err) != REMOTE_OK
        || !remote_status_is_answer(get(remote, name, &content, err)))
        return false;
    return bytes_equal(buffer_bytes(&content), sample)
        || fail(err, ERR_SYSTEM, "it does not give back what it was given");
}

static void check_remote(Session *session, Remote *remote)
{
    Arena *arena = session->arena;
    const char *shown = remote_endpoint(remote)->shown;
    bool is_read_only = session->settings.of[SETTING_REMOTE_READ_ONLY].number;
    Error err;
    if (!misses_what_is_absent(session, remote, &err)) {
        print_finding(session, "PROBLEM",
                      text_format(arena, "the remote cache %s: %s", shown, err.message),
                      "check the server, the URL and the remote_* settings");
        return;
    }
    const char *cause = remote_pause_cause(remote, LOOKUPS, arena);
    remote_resume(remote, LOOKUPS);
    if (cause)
        print_finding(session, "note", text_format(arena, "the remote cache was paused: %s", cause),
                      "links use it again from now on");
    if (!is_read_only && !keeps_an_upload(session, remote, &err)) {
        print_finding(session, "PROBLEM",
                      text_format(arena, "uploads to the remote cache %s: %s", shown, err.message),
                      "let the server take them, or set remote_read_only");
        return;
    }
    if (!is_read_only)
        remote_resume(remote, UPLOADS);
    print_finding(session, "ok",
                  text_format(arena, "the remote cache %s answers in %.1f ms%s", shown,
                              (double)remote_round_trip_ns(remote, 1) / NS_PER_MS,
                              is_read_only ? "; nothing is uploaded" : ", and takes uploads"),
                  NULL);
}

static void check_executor(Session *session)
{
    const char *node;
    Error err;
    if (!cluster_ping(session, &node, &err))
        print_finding(session, "PROBLEM",
                      text_format(session->arena, "the executor: %s", err.message),
                      "check the command, and executor_program");
    else if (node)
        print_finding(session, "ok", text_format(session->arena, "the executor reaches %s", node),
                      NULL);
    else
        print_finding(session, "note", text_format(session->arena, "the executor: %s", err.message),
                      "its queue may be long, or its nodes out of reach");
}

static void check_remote_and_cluster(Session *session)
{
    Remote *remote = NULL;
    Error err;
    if (*session->settings.of[SETTING_REMOTE].text && !remote_use_open(session, &remote, &err))
        print_finding(session, "PROBLEM", err.message, NULL);
    if (remote)
        check_remote(session, remote);
    remote_release(remote);
    if (*session->settings.of[SETTING_EXECUTOR].text)
        check_executor(session);
    Strings asked = protobuf_strings(&session->request, settings);
    if (session->policy->has_own_settings
        && (strings_lookup(&asked, "SYCLINK_REMOTE") || strings_lookup(&asked, "SYCLINK_EXECUTOR")))
        print_finding(session, "note",
                      "a shared daemon uses its own remote and executor, not yours",
                      "its administrator sets them in its config file");
}

static void check_store(Session *session, const StoreStats *stats)
{
    Arena *arena = session->arena;
    const Locations *locations = &session->services->locations;
    const char *directory;
    struct statvfs disk;
    Error err;
    if (!scratch_directory(&session->scratch, arena, &directory, &err)
        || !scratch_is_usable(&session->scratch, &err)) {
        print_finding(session, "PROBLEM", err.message,
                      "free some space, or set SYCLINK_DIR to another disk");
        return;
    }
    print_finding(session, "ok",
                  text_format(arena, "the store in %s holds %s", locations->root,
                              text_of_size(arena, stats->bytes)),
                  NULL);
    if (stats->max_size && !stats->entries && stats->bytes > stats->max_size)
        print_finding(session, "PROBLEM", "max_size leaves no room for any result",
                      "raise it: syclink config max_size SIZE");
    if (statvfs(directory, &disk) == 0
        && stats->max_size > stats->bytes + disk.f_bavail * disk.f_frsize)
        print_finding(session, "note", "the disk would fill before the store reaches its limit",
                      "lower it: syclink config max_size SIZE");
    if (locations->on_network)
        print_finding(session, "note",
                      "the store is on a network file system, so each host has its own",
                      "a local disk is faster: set SYCLINK_DIR");
}

static void check_engine(Session *session)
{
    Module module = { .name = "a test module",
                      .blob = blob_from_bytes(session,
                                              bytes_of(text_format(session->arena, "; %" PRId64,
                                                                   session->report.started_ns))) };
    Modules modules = { 0 };
    vec_push(session->arena, &modules, &module);
    Error err;
    if (program_summarise(session, NULL, &modules, &err))
        print_finding(session, "ok", "the engine runs", NULL);
    else if (!SYCLINK_HAS_ENGINE)
        print_finding(session, "note", err.message, NULL);
    else
        print_finding(session, "PROBLEM",
                      text_format(session->arena, "the engine does not run: %s", err.message),
                      "install syclink again, then run: syclink stop");
}

/* The daemon needs these two to start the observer at all, which names any other itself. */
static const char *reason_for_no_observer(Arena *arena, const Error *err)
{
    AUTO_CLOSE int memory = fd_from_bytes(bytes_of(""));
    if (memory < 0)
        return text_format(arena, "memfd_create is refused: %s", strerror(errno));
    if (prctl(PR_GET_PDEATHSIG, &(int){ 0 }) != 0)
        return text_format(arena, "prctl is refused: %s", strerror(errno));
    return err->message;
}

/* Tries it on env, which every system has. */
static void check_observer(Session *session)
{
    Arena *arena = session->arena;
    Spawn spawn = { .argv = strings_of(arena, "/usr/bin/env"),
                    .env = &(Strings){ 0 },
                    .directory = "/" };
    RunLimits limits = { .cancel_fd = session->cancellation.fd };
    Attempt attempt = { 0 };
    Error err;
    const char *cause = NULL;
    if (!attempt_observed(arena, spawn, &(WriteSandbox){ 0 }, limits, &attempt, &err))
        cause = reason_for_no_observer(arena, &err);
    else if (!attempt.is_observed)
        cause = attempt.seen.refusal;
    else if (*attempt.seen.untraceable)
        cause = text_format(arena, "/usr/bin/env %s", attempt.seen.untraceable);
    else if (attempt.result.wait_status != 0)
        cause = text_format(arena, "/usr/bin/env ends with status %d when it is observed",
                            process_exit_code(attempt.result.wait_status));
    if (cause)
        print_finding(session, "PROBLEM", text_format(arena, "tools cannot be observed: %s", cause),
                      "they run uncached until this machine or container allows it");
    else if (attempt.seen.missed_variables)
        print_finding(session, "note", "tools are observed, but their calls of getenv are not",
                      "every variable counts in their keys; the machine may forbid writable code");
    else
        print_finding(session, "ok", "tools are observed, which needs no ptrace", NULL);
}

static void check_tool(Session *session, const char *name, const char *needed_for)
{
    Arena *arena = session->arena;
    const char *path =
        program_find(arena, name, session_getenv(session, "PATH"), session->request.cwd);
    if (path && policy_listed_path(session->policy, path, session->arena))
        print_finding(session, "ok", path, NULL);
    else if (path)
        print_finding(session, "note",
                      text_format(arena,
                                  "%s is in no toolchain of the shared daemon, and runs uncached",
                                  path),
                      "its administrator can add it to the setting `toolchains`");
    else
        print_finding(
            session, "note",
            text_format(arena, "%s is not on PATH; it is needed only for %s", name, needed_for),
            NULL);
}

static void check_tools(Session *session)
{
    check_tool(session, "icpx", "the launcher");
    for (const ToolKind *const *kind = aot_tools; *kind; kind++)
        check_tool(session, (*kind)->name, (*kind)->needed_for);
}

/* The runtime reads it, so it must be set where the program runs, which is usually this shell. */
static void check_jit_cache(Session *session)
{
    const char *value = session_getenv(session, "SYCL_CACHE_PERSISTENT");
    if (!value || !text_equal(value, "1"))
        print_finding(session, "note", "a program for JIT compiles its kernels again in every run",
                      "with SYCL_CACHE_PERSISTENT=1 it compiles only the images that have changed");
}

static void check_settings(Session *session)
{
    Settings asked;
    Error err;
    settings_set_defaults(&asked);
    settings_import(&asked, &session->args, session->arena, &err);
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        const char *ours = session->services->settings.of[id].text;
        if (setting_rows[id].scope == SCOPE_DAEMON && !text_equal(ours, asked.of[id].text))
            print_finding(session, "note",
                          text_format(session->arena, "the daemon has %s = %s, not your %s",
                                      setting_rows[id].key, ours, asked.of[id].text),
                          "it reads its settings when it starts: run syclink stop");
    }
}

static void check_counters(Session *session, const StoreStats *stats)
{
    static const struct {
        Counter counter;
        const char *verdict, *remedy;
    } signs[] = {
        { COUNTER_FALSE_HITS, "PROBLEM",
          "a tool reads something that is not in its key: run syclink clean, and report this" },
        { COUNTER_PASSTHROUGH_FAULT, "note", "daemon.log in the store says why" },
        { COUNTER_PASSTHROUGH_NO_DAEMON, "note",
          "each of those links printed a warning with the cause" },
        { COUNTER_STORE_ERRORS, "note", "check the disk, then run syclink verify" },
        { COUNTER_REMOTE_ERRORS, "note", "daemon.log in the store says why" },
        { COUNTER_UPLOADS_LOST, "note", "daemon.log in the store says why" },
        { COUNTER_CLUSTER_FALLBACKS, "note", "syclink explain says why, for each link" },
        { COUNTER_MEMORY_RETRIES, "note", "lower the setting max_memory" },
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (stats->counters[signs[i].counter])
            print_finding(session, signs[i].verdict,
                          text_format(session->arena, "%s is %" PRIu64,
                                      counter_rows[signs[i].counter].name,
                                      stats->counters[signs[i].counter]),
                          signs[i].remedy);
}

bool doctor_command(Session *session, Error *err)
{
    (void)err;
    StoreStats stats;
    store_stats(session->services->store, false, &stats);
    print_finding(session, "ok",
                  text_format(session->arena, "the daemon answers on %s",
                              session->services->locations.socket),
                  NULL);
    check_store(session, &stats);
    check_engine(session);
    check_observer(session);
    check_tools(session);
    check_jit_cache(session);
    if (!session->policy->has_own_settings)
        check_settings(session);
    check_remote_and_cluster(session);
    check_counters(session, &stats);
    return true;
}
