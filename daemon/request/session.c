#include "daemon/request/session.h"

#include "base/files.h"
#include "base/lock.h"
#include "base/process.h"
#include "daemon/request/log.h"
#include "daemon/request/view.h"
#include "daemon/schedule/scheduler.h"

#include <limits.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

enum { PRINT_BATCH = 1 << 20 };

Session *session_create(Services *services, Peer *peer)
{
    Arena *arena = arena_create();
    Session *session = arena_new(arena, Session);
    *session = (Session){ .arena = arena,
                          .services = services,
                          .peer = peer,
                          .user = geteuid(),
                          .job_allowance = UINT_MAX,
                          .request = { .build_id = "", .command = "", .cwd = "/" },
                          .algorithm = services->is_shared ? DIGEST_SHA256 : DIGEST_XXH3,
                          .farm.mutex = PTHREAD_MUTEX_INITIALIZER,
                          .demand_mutex = PTHREAD_MUTEX_INITIALIZER,
                          .client_folder_mutex = PTHREAD_MUTEX_INITIALIZER,
                          .warnings_mutex = PTHREAD_MUTEX_INITIALIZER,
                          .view = view_create(arena),
                          .transcript = { .arena = arena },
                          .cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
    journal_start(&session->journal, arena);
    settings_set_defaults(&session->settings);
    scratch_init(&session->scratch, arena, services->locations.store, getenv("TMPDIR"));
    return session;
}

bool session_accept(Session *session, const Frame *frame, Error *err)
{
    Reader in = { .rest = { arena_copy(session->arena, frame->payload, frame->size),
                            frame->size } };
    if (frame->type != MSG_REQUEST || !request_decode(in, session->arena, &session->request))
        return fail(err, ERR_INPUT, "the first message must be a well-formed request");
    session->env = session->request.env;
    session->in_background = session_is_rehearsal(session);
    if (session->request.flags & REQUEST_JOBSERVER)
        session->job_allowance = 1;
    if (!settings_import(&session->settings, &session->request.settings, session->arena, err))
        return false;
    farm_begin(session);
    uint64_t percent = session->settings.of[SETTING_RECHECK].number;
    uint32_t dice = 0;
    session->rechecks =
        percent && getrandom(&dice, sizeof dice, GRND_NONBLOCK) > 0 && dice % 100 < percent;
    return true;
}

void session_destroy(Session *session)
{
    if (!session)
        return;
    farm_end(session);
    scratch_remove(&session->scratch);
    fd_close(&session->cancel_fd);
    arena_destroy(session->arena);
}

void session_start_over(Session *session)
{
    session->careful = true;
    session->journal.factors.count = 0;
    session->transcript = (Buffer){ .arena = session->arena };
    session->view = view_create(session->arena);
    view_change_environment(session, &(Strings){ 0 });
}

void session_cancel(Session *session)
{
    if (atomic_exchange(&session->cancelled, true))
        return;
    eventfd_write(session->cancel_fd, 1);
    scheduler_reconsider(session->services->scheduler);
    scheduler_reconsider(session->services->cluster);
}

bool session_is_wanted(const Session *session, Error *err)
{
    return !session->cancelled || fail(err, ERR_CANCELLED, "cancelled");
}

bool session_is_rehearsal(const Session *session)
{
    return session->request.flags & REQUEST_REHEARSAL;
}

const char *session_getenv(const Session *session, const char *name)
{
    return strings_lookup(&session->env, name);
}

void session_count(Session *session, Counter counter, uint64_t amount)
{
    store_count(session->services->store, counter, amount);
}

void session_print(Session *session, int stream, const char *format, ...)
{
    Buffer text = { .arena = session->arena };
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    for (size_t at = 0; at < text.size; at += PRINT_BATCH) {
        size_t left = text.size - at;
        transcript_add(&session->transcript, stream,
                       (Bytes){ text.data + at, left < PRINT_BATCH ? left : PRINT_BATCH });
    }
}

void session_print_transcript(Session *session, Bytes transcript)
{
    buffer_add(&session->transcript, transcript.data, transcript.size);
}

void session_warn(Session *session, const char *format, ...)
{
    Buffer text = { .arena = session->arena };
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    log_line("%s", buffer_text(&text));
    journal_add_remark(&session->journal, buffer_text(&text));
    LOCK(&session->warnings_mutex);
    vec_push(session->arena, &session->warnings, buffer_text(&text));
}

void session_print_warnings(Session *session)
{
    vec_each (warning, &session->warnings)
        session_print(session, STDERR_FILENO, "syclink: warning: %s\n", *warning);
}

bool session_flush_prints(Session *session, Error *err)
{
    Reader in = { .rest = buffer_bytes(&session->transcript) };
    session->transcript = (Buffer){ .arena = session->arena };
    while (in.rest.size && !in.failed) {
        const char *start = in.rest.data;
        while (in.rest.size && !in.failed && in.rest.data - start < PRINT_BATCH) {
            get_u32(&in);
            get_bytes(&in);
        }
        Bytes batch = { start, (size_t)(in.rest.data - start) };
        if (session->peer
            && !peer_send(session->peer, (Message){ .type = MSG_PRINT, .payload = batch }, err))
            return false;
    }
    return true;
}

bool error_decline(Error *err, Counter reason, const char *format, ...)
{
    LOCAL_ARENA(arena);
    Buffer message = { .arena = arena };
    va_list args;
    va_start(args, format);
    buffer_vprintf(&message, format, args);
    va_end(args);
    error_set(err, ERR_DECLINED, "%s", buffer_text(&message));
    err->status = (int)reason;
    return false;
}
