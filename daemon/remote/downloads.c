/* A remote may cost a link two seconds more than it saves, and no more. So a request has a stock of
 * patience: the time in which any of its lookups runs is taken from it, and each hit pays in what
 * its work would have taken. Every request's deadline is what is left, and with too little left the
 * link builds the rest itself. */
#include "daemon/remote/downloads.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/lock.h"
#include "cache/compression.h"
#include "cache/remote/entry.h"
#include "daemon/action/estimate.h"
#include "daemon/action/variants.h"
#include "daemon/remote/uploads.h"
#include "daemon/request/log.h"
#include "daemon/schedule/scheduler.h"
#include "daemon/schedule/workers.h"

#include <stdio.h>

/* How much longer than its hits have saved it a link may wait. The rest of the promised two
 * seconds is for the work around the requests. */
#define PATIENCE_NS (1600 * NS_PER_MS)
/* With less left, a sound server could be blamed for running out of time. */
#define LEAST_PATIENCE_NS (400 * NS_PER_MS)
/* Beyond this, lost patience is the server's doing, and not that of a link with many misses. */
#define SLOW_ROUND_TRIP_NS (200 * NS_PER_MS)

enum { ATTEMPTS = 2 };

typedef struct {
    Session *session;
    Remote *remote;
    RemoteEntry entry;
    const char *entry_name;
    int64_t patience_ns, saving_ns;
    Blob **outputs;
} Download;

/* Returns the patience that is left. */
static int64_t account(RemoteUse *remote_use, int lookups_change, int64_t saved_ns)
{
    LOCK(&remote_use->mutex);
    int64_t now = monotonic_ns();
    remote_use->waited_ns += remote_use->lookups_running ? now - remote_use->waiting_since_ns : 0;
    remote_use->waiting_since_ns = now;
    remote_use->lookups_running += (unsigned)lookups_change;
    remote_use->saved_ns += saved_ns;
    int64_t left = PATIENCE_NS + remote_use->saved_ns - remote_use->waited_ns;
    return left < PATIENCE_NS ? left : PATIENCE_NS;
}

static unsigned lookups_running(RemoteUse *remote_use)
{
    LOCK(&remote_use->mutex);
    return remote_use->lookups_running;
}

static void pause_lookups(const Download *download, const char *cause, const char *name,
                          int64_t within_ns)
{
    RemoteProbe probe = { .within_ns = within_ns };
    snprintf(probe.name, sizeof probe.name, "%s", name);
    if (remote_pause(download->remote, LOOKUPS, cause, &probe))
        session_warn(download->session, "linking without the remote cache %s: %s",
                     remote_endpoint(download->remote)->shown, cause);
}

static void report(const Download *download, RemoteStatus status, const char *name,
                   const Error *err)
{
    if (status == REMOTE_OK || status == REMOTE_CANCELLED)
        return;
    session_count(download->session,
                  status == REMOTE_ABSENT ? COUNTER_REMOTE_MISSES : COUNTER_REMOTE_ERRORS, 1);
    if (status == REMOTE_UNFIT)
        log_line("remote cache: %s: %s", name, err->message);
    else if (status != REMOTE_ABSENT)
        pause_lookups(download, err->message, name, PATIENCE_NS / 2);
}

static bool fetch_entry(Download *download, const Digest *key, const char *name)
{
    Session *session = download->session;
    Deadline deadline = deadline_in(download->patience_ns, 0, session->cancellation.fd);
    Error err;
    RemoteStatus status = remote_entry_fetch(download->remote, key, deadline, ATTEMPTS,
                                             session->arena, &download->entry, &err);
    uint64_t max_size = session->settings.of[SETTING_REMOTE_MAX_SIZE].number;
    if (status == REMOTE_OK && !record_fits_remote(&download->entry.record, max_size))
        status = remote_failure(&err, REMOTE_UNFIT, "the result is over remote_max_size");
    report(download, status, name, &err);
    return status == REMOTE_OK;
}

/* Leaves the action's remote key at the variant that holds, or where one for it belongs. */
static bool fetch_variant(Download *download, Action *action)
{
    Session *session = download->session;
    const char *namespace = session->settings.of[SETTING_REMOTE_NAMESPACE].text;
    Digest next = action->key;
    for (int step = 0; step < VARIANT_LIMIT; step++) {
        action->remote_key = next;
        Digest key = remote_entry_key(&action->remote_key, namespace, session->arena);
        download->entry_name = remote_entry_name(&key, session->arena);
        if (!fetch_entry(download, &key, download->entry_name))
            return false;
        VariantMatch match = variant_match(session, &download->entry.record, &next);
        if (match != VARIANT_IS_ANOTHERS)
            return match == VARIANT_HOLDS;
        download->patience_ns = account(session->remote_use, 0, 0);
        if (download->patience_ns < LEAST_PATIENCE_NS) {
            action->remote_key = next;
            return false;
        }
    }
    return false;
}

static bool fetch_blob(void *context, size_t index, Error *err)
{
    Download *download = context;
    Session *session = download->session;
    const BlobId *wanted = &download->entry.record.outputs.items[index],
                 *object = &download->entry.objects.items[index];
    int64_t left_ns = account(session->remote_use, 0, 0);
    const char *path;
    if (left_ns < LEAST_PATIENCE_NS / 2)
        return fail(err, ERR_SYSTEM, "out of time");
    AUTO_CLOSE int fd = -1;
    if (!scratch_file(&session->scratch, session->arena, &path, &fd, err))
        return false;
    Decompressor decompressor = decompressor_start(fd, wanted->size);
    /* Downloads that run side by side share the line, and so the time that they earn. */
    Deadline deadline = deadline_in(
        left_ns < download->patience_ns ? left_ns : download->patience_ns,
        download->saving_ns * lookups_running(session->remote_use), session->cancellation.fd);
    deadline.size = object->size;
    Receiver receiver = { .take = decompressor_take,
                          .context = &decompressor,
                          .limit = object->size };
    RemoteRequest request = { .name = remote_object_name(&object->digest, session->arena),
                              .receiver = &receiver,
                              .deadline = &deadline };
    RemoteStatus status = remote_send(download->remote, &request, ATTEMPTS, err);
    decompressor_end(&decompressor);
    Blob **output = &download->outputs[index];
    if (status == REMOTE_OK
        && !(blob_from_scratch(session, path, output, err)
             && digest_equal(&(*output)->id.digest, &wanted->digest)))
        status = remote_failure(err, REMOTE_UNFIT, "a blob is damaged");
    report(download, status, request.name, err);
    return status == REMOTE_OK;
}

/* The work that the result stands for earns time for its download. A failed one earns nothing. */
static bool fetch_blobs(Download *download, size_t width)
{
    Session *session = download->session;
    const Record *record = &download->entry.record;
    uint64_t cost_us = record->cost_us < UINT32_MAX ? record->cost_us : UINT32_MAX;
    download->patience_ns = account(session->remote_use, 0, 0);
    if (download->patience_ns < LEAST_PATIENCE_NS / 2)
        return false;
    download->saving_ns =
        (int64_t)cost_us * 1000 / scheduler_load(session->services->scheduler).job_limit;
    download->outputs = arena_array(session->arena, Blob *, record->outputs.count);
    account(session->remote_use, 0, download->saving_ns);
    Error err;
    bool ok = workers_run(record->outputs.count, width, fetch_blob, download, &err);
    account(session->remote_use, 0, ok ? 0 : -download->saving_ns);
    return ok;
}

static bool is_worth_asking(Session *session, Remote *remote, Action *action)
{
    if (remote_wants_probe(remote))
        uploads_add_probe(session->services->remote_service->uploads, remote);
    const char *cause = remote_pause_cause(remote, LOOKUPS, session->arena);
    if (cause)
        report_add_remark(&session->report,
                          text_format(session->arena, "The remote cache is paused: %s", cause));
    if (cause || account(session->remote_use, 0, 0) < LEAST_PATIENCE_NS)
        return false;
    return outweighs_round_trip(remote, action->kind->work == WORK_NESTED,
                                estimate_for(session, action).time_us);
}

/* This comes before the patience is counted, which a program that prints keys could use up. */
static bool has_credentials(const Download *download, const Action *action)
{
    Session *session = download->session;
    Error err;
    RemoteStatus status =
        remote_fetch_credentials(download->remote, session->cancellation.fd, &err);
    /* Any entry will do for the probe. */
    if (status != REMOTE_OK)
        report(download, status, remote_entry_name(&action->key, session->arena), &err);
    return status == REMOTE_OK;
}

bool download_result(Session *session, Action *action, size_t width)
{
    Download download = { .session = session, .remote = remote_in_use(session) };
    if (!download.remote || session->cancellation.is_set)
        return false;
    if (!is_worth_asking(session, download.remote, action)) {
        session_count(session, COUNTER_REMOTE_SKIPPED, 1);
        return false;
    }
    if (!has_credentials(&download, action))
        return false;
    int64_t started_ns = monotonic_ns();
    download.patience_ns = account(session->remote_use, 1, 0);
    bool is_hit = fetch_variant(&download, action) && fetch_blobs(&download, width);
    int64_t left_ns = account(session->remote_use, -1, 0);
    if (left_ns < LEAST_PATIENCE_NS
        && remote_round_trip_ns(download.remote, 1) > SLOW_ROUND_TRIP_NS) {
        session_count(session, COUNTER_REMOTE_ERRORS, 1);
        pause_lookups(&download, "it is too slow", download.entry_name, 2 * SLOW_ROUND_TRIP_NS);
    }
    if (!is_hit)
        return false;
    const Record *record = &download.entry.record;
    for (size_t i = 0; i < record->outputs.count; i++)
        vec_push(session->arena, &action->outputs, download.outputs[i]);
    variant_adopt(session, action, record);
    uploads_note_download(session, action);
    session_count(session, COUNTER_REMOTE_HITS, 1);
    report_add_span(&session->report, "download", action->label, started_ns);
    return true;
}
