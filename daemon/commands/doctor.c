#include "daemon/commands/doctor.h"

#include "base/files.h"
#include "base/program_search.h"
#include "daemon/commands/checks.h"
#include "daemon/exec/engine_pool.h"
#include "daemon/program/summarise.h"
#include "daemon/request/policy.h"
#include "daemon/request/report.h"
#include "daemon/targets/aot_tools.h"

#include <inttypes.h>
#include <sys/statvfs.h>
#include <unistd.h>

static void check_store(Session *session, const StoreStats *stats)
{
    Arena *arena = session->arena;
    const Locations *locations = &session->services->locations;
    const char *folder;
    struct statvfs disk;
    Error err;
    if (!scratch_folder(&session->scratch, arena, &folder, &err)
        || !scratch_is_usable(&session->scratch, &err)) {
        report_finding(session, "PROBLEM", err.message,
                       "free some space, or set SYCLINK_DIR to another disk");
        return;
    }
    report_finding(session, "ok",
                   text_format(arena, "the store in %s holds %s", locations->root,
                               text_of_size(arena, stats->bytes)),
                   NULL);
    if (stats->max_size && !stats->entries && stats->bytes > stats->max_size)
        report_finding(session, "PROBLEM", "max_size leaves no room for any result",
                       "raise it: syclink config max_size SIZE");
    if (statvfs(folder, &disk) == 0
        && stats->max_size > stats->bytes + disk.f_bavail * disk.f_frsize)
        report_finding(session, "note", "the disk would fill before the store reaches its limit",
                       "lower it: syclink config max_size SIZE");
    if (locations->on_network)
        report_finding(session, "note",
                       "the store is on a network file system, so each host has its own",
                       "a local disk is faster: set SYCLINK_DIR");
}

static void check_engine(Session *session)
{
    Module module = { .name = "a test module",
                      .blob = blob_from_bytes(session,
                                              bytes_of(text_format(session->arena, "; %" PRId64,
                                                                   session->journal.started_ns))) };
    Modules modules = { 0 };
    vec_push(session->arena, &modules, &module);
    const Tool *engine;
    Error err;
    if (engine_identify(session, &engine, &err)
        && program_summarise(session, engine, &modules, &err))
        report_finding(session, "ok", "the engine runs", NULL);
    else if (!SYCLINK_HAS_ENGINE)
        report_finding(session, "note", err.message, NULL);
    else
        report_finding(session, "PROBLEM",
                       text_format(session->arena, "the engine does not run: %s", err.message),
                       "install syclink again, then run: syclink stop");
}

static void check_tool(Session *session, const char *name, const char *needed_for)
{
    Arena *arena = session->arena;
    const char *path =
        program_find(arena, name, session_getenv(session, "PATH"), session->request.cwd);
    if (path && policy_listed_path(session->policy, path, session->arena))
        report_finding(session, "ok", path, NULL);
    else if (path)
        report_finding(session, "note",
                       text_format(arena,
                                   "%s is in no toolchain of the shared daemon, and runs uncached",
                                   path),
                       "its administrator can add it to the setting `toolchains`");
    else
        report_finding(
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

static void check_settings(Session *session)
{
    Settings asked;
    Error err;
    settings_set_defaults(&asked);
    settings_import(&asked, &session->request.args, session->arena, &err);
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        const char *ours = session->services->settings.of[id].text;
        if (setting_rows[id].scope == SCOPE_DAEMON && !text_equal(ours, asked.of[id].text))
            report_finding(session, "note",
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
        { COUNTER_PASS_FAULT, "note", "daemon.log in the store says why" },
        { COUNTER_PASS_NO_DAEMON, "note", "each of those links printed a warning with the cause" },
        { COUNTER_STORE_ERRORS, "note", "check the disk, then run syclink verify" },
        { COUNTER_REMOTE_ERRORS, "note", "daemon.log in the store says why" },
        { COUNTER_UPLOADS_LOST, "note", "daemon.log in the store says why" },
        { COUNTER_CLUSTER_FALLBACKS, "note", "syclink explain says why, for each link" },
        { COUNTER_MEMORY_RETRIES, "note", "lower the setting max_memory" },
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (stats->counters[signs[i].counter])
            report_finding(session, signs[i].verdict,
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
    report_finding(session, "ok",
                   text_format(session->arena, "the daemon answers on %s",
                               session->services->locations.socket),
                   NULL);
    check_store(session, &stats);
    check_engine(session);
    check_tools(session);
    if (!session->policy->has_own_settings)
        check_settings(session);
    farm_check(session);
    check_counters(session, &stats);
    return true;
}
