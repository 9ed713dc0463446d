#include "daemon/commands/checks.h"

#include "base/clock.h"
#include "cache/remote/entry.h"
#include "daemon/cluster/cluster.h"
#include "daemon/remote/farm.h"
#include "daemon/remote/upload.h"
#include "daemon/request/report.h"

enum { PATIENCE_MS = 1500, SAMPLE_LIMIT = 4096 };

static RemoteStatus get(Remote *remote, const char *name, Buffer *content, Error *err)
{
    Deadline deadline = deadline_in(PATIENCE_MS * NS_PER_MS, 0, -1);
    Receiver receiver = receiver_into(content, SAMPLE_LIMIT);
    RemoteRequest request = { .name = name, .receiver = &receiver, .deadline = &deadline };
    return remote_send(remote, &request, 2, err);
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
        report_finding(session, "PROBLEM",
                       text_format(arena, "the remote cache %s: %s", shown, err.message),
                       "check the server, the URL and the remote_* settings");
        return;
    }
    const char *cause = remote_pause_cause(remote, LOOKUPS, arena);
    remote_resume(remote, LOOKUPS);
    if (cause)
        report_finding(session, "note",
                       text_format(arena, "the remote cache was paused: %s", cause),
                       "links use it again from now on");
    if (!is_read_only && !keeps_an_upload(session, remote, &err)) {
        report_finding(session, "PROBLEM",
                       text_format(arena, "uploads to the remote cache %s: %s", shown, err.message),
                       "let the server take them, or set remote_read_only");
        return;
    }
    if (!is_read_only)
        remote_resume(remote, UPLOADS);
    report_finding(session, "ok",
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
        report_finding(session, "PROBLEM",
                       text_format(session->arena, "the executor: %s", err.message),
                       "check the command, and executor_program");
    else if (node)
        report_finding(session, "ok", text_format(session->arena, "the executor reaches %s", node),
                       NULL);
    else
        report_finding(session, "note",
                       text_format(session->arena, "the executor: %s", err.message),
                       "its queue may be long, or its nodes out of reach");
}

void farm_check(Session *session)
{
    Remote *remote = NULL;
    Error err;
    if (*session->settings.of[SETTING_REMOTE].text && !farm_open_remote(session, &remote, &err))
        report_finding(session, "PROBLEM", err.message, NULL);
    if (remote)
        check_remote(session, remote);
    remote_release(remote);
    if (*session->settings.of[SETTING_EXECUTOR].text)
        check_executor(session);
    if (session->policy->has_own_settings
        && (strings_lookup(&session->request.settings, "SYCLINK_REMOTE")
            || strings_lookup(&session->request.settings, "SYCLINK_EXECUTOR")))
        report_finding(session, "note",
                       "a shared daemon uses its own remote and executor, not yours",
                       "its administrator sets them in its config file");
}
