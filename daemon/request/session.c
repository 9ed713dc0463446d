#include "daemon/request/session.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/lock.h"
#include "base/process.h"
#include "daemon/request/log.h"

#include <ctype.h>
#include <sys/random.h>
#include <unistd.h>

enum { PRINT_BATCH = 1 << 20 };

Session *session_create(Services *services, Peer *peer)
{
    Arena *arena = arena_create();
    Session *session = arena_new(arena, Session);
    *session = (Session){ .arena = arena,
                          .services = services,
                          .policy = &services->policy,
                          .peer = peer,
                          .user = geteuid(),
                          .request = REQUEST__INIT,
                          .algorithm = services->policy.algorithm,
                          .snapshot = snapshot_empty(arena),
                          .client_directory = { .mutex = PTHREAD_MUTEX_INITIALIZER,
                                                .tools_lock = PTHREAD_RWLOCK_INITIALIZER },
                          .tokens.mutex = PTHREAD_MUTEX_INITIALIZER,
                          .lists_mutex = PTHREAD_MUTEX_INITIALIZER,
                          .accounted = { .keys.arena = arena, .prefetched.arena = arena },
                          .reply.transcript.arena = arena };
    session->request.cwd = "/";
    cancellation_init(&session->cancellation);
    quota_init(&session->quota, &session->cancellation, services->scheduler, services->cluster);
    if (peer)
        session->quota.held_up_since_ns = &peer->held_up_since_ns;
    report_start(&session->report, arena);
    settings_set_defaults(&session->settings);
    scratch_init(&session->scratch, arena, services->locations.store, getenv("TMPDIR"));
    return session;
}

Session *session_create_for_prefetch(Session *owner)
{
    Session *session = session_create(owner->services, owner->peer);
    session->owner = owner;
    session->request = owner->request;
    session->args = owner->args;
    session->env = owner->env;
    session->user = owner->user;
    session->settings = owner->settings;
    session->algorithm = owner->algorithm;
    session->report.output = owner->report.output;
    session->quota.in_background = true;
    return session;
}

static bool is_drawn(uint64_t percent)
{
    uint32_t dice;
    if (!percent || getrandom(&dice, sizeof dice, GRND_NONBLOCK) <= 0)
        return false;
    return dice % 100 < percent;
}

bool session_accept(Session *session, const Frame *frame, Error *err)
{
    const Request *request = message_unpack(frame, session->arena, &request__descriptor, err);
    if (frame->type != MSG_REQUEST || !request || !*request->build_id || !*request->cwd)
        return fail(err, ERR_INPUT, "the first message must be a well-formed request");
    session->request = *request;
    session->args = protobuf_strings(request, args);
    session->env = protobuf_strings(request, env);
    session->quota.in_background = request->is_speculative;
    if (request->has_jobserver)
        session->quota.allowance = 1;
    Strings settings = protobuf_strings(request, settings);
    if (!settings_import(&session->settings, &settings, session->arena, err))
        return false;
    policy_overrule_settings(session->policy, &session->services->settings, &session->settings);
    session->rechecks = is_drawn(session->settings.of[SETTING_RECHECK].number);
    return true;
}

void session_destroy(Session *session)
{
    if (!session)
        return;
    scratch_remove(&session->scratch);
    cancellation_destroy(&session->cancellation);
    arena_destroy(session->arena);
}

void session_start_over(Session *session)
{
    session->copies_inputs = true;
    session->report.key_inputs.count = 0;
    session->reply.transcript = (Buffer){ .arena = session->arena };
    session->snapshot = snapshot_empty(session->arena);
    session->env = protobuf_strings(&session->request, env);
    session->env_changes = (Strings){ 0 };
}

void session_cancel(Session *session)
{
    quota_cancel(&session->quota);
}

bool session_is_wanted(const Session *session, Error *err)
{
    return cancellation_check(&session->cancellation, err);
}

bool session_is_speculative(const Session *session)
{
    return session->request.is_speculative;
}

const char *session_getenv(const Session *session, const char *name)
{
    return strings_lookup(&session->env, name);
}

const char *session_tidy_path(const Session *session, const char *path)
{
    Strings parts = text_split(session->arena,
                               path_join(session->arena, session->request.cwd, path), "/"),
            kept = { 0 };
    vec_each (part, &parts)
        if (text_equal(*part, ".."))
            kept.count -= kept.count > 0;
        else if (!text_equal(*part, "."))
            vec_push(session->arena, &kept, *part);
    return text_format(session->arena, "/%s", strings_join(session->arena, &kept, "/"));
}

/* Replaces `word` only where no letter or digit touches it. */
static const char *replace_word(Arena *arena, const char *text, const char *word, const char *new)
{
    Buffer out = { .arena = arena };
    const char *copied = text;
    for (const char *at = text; (at = strstr(at, word)); at += strlen(word)) {
        const char *end = at + strlen(word);
        if ((at > text && isalnum((unsigned char)at[-1])) || isalnum((unsigned char)*end))
            continue;
        buffer_printf(&out, "%.*s%s", (int)(at - copied), copied, new);
        copied = end;
    }
    buffer_add_text(&out, copied);
    return buffer_text(&out);
}

const char *session_without_values(const Session *session, const char *message)
{
    /* A short value may be part of a word by chance. One of three bytes can be guessed. */
    enum { SHORTEST_VALUE = 4, SHORTEST_IN_A_WORD = 8 };
    Arena *arena = session->arena;
    Strings env = protobuf_strings(&session->request, env);
    vec_each (variable, &env) {
        const char *name = variable_name(arena, *variable);
        const char *value = text_after(*variable + strlen(name), "=");
        if (!value || strlen(value) < SHORTEST_VALUE || !strstr(message, value))
            continue;
        /* These two are no secret, and are common in kernels' template arguments. */
        if (text_equal(value, "true") || text_equal(value, "false"))
            continue;
        /* These are stored with the link in any case. */
        if (text_starts_with(session->request.cwd, value) || text_equal(name, "SYCLINK_MODE")
            || (*value == '-' && strings_contain(&session->args, value)))
            continue;
        const char *mention = text_format(arena, "$%s", name);
        message = strlen(value) < SHORTEST_IN_A_WORD ? replace_word(arena, message, value, mention)
                                                     : text_replace(arena, message, value, mention);
    }
    return message;
}

Strings session_service_environment(const Session *session)
{
    if (session->policy->has_own_settings)
        return environment_of_process(session->arena);
    return protobuf_strings(&session->request, env);
}

const char *session_service_directory(const Session *session)
{
    return session->policy->has_own_settings ? "/" : session->request.cwd;
}

void session_count(Session *session, Counter counter, uint64_t amount)
{
    session->counts[counter] += amount;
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
        transcript_add(&session->reply.transcript, stream,
                       (Bytes){ text.data + at, left < PRINT_BATCH ? left : PRINT_BATCH });
    }
}

void session_print_transcript(Session *session, Bytes transcript)
{
    buffer_add(&session->reply.transcript, transcript.data, transcript.size);
}

void session_warn(Session *session, const char *format, ...)
{
    Buffer text = { .arena = session->arena };
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    log_line("%s", session_without_values(session, buffer_text(&text)));
    report_add_remark(&session->report, buffer_text(&text));
    LOCK(&session->lists_mutex);
    strings_add_once(session->arena, &session->reply.warnings, buffer_text(&text));
}

bool session_flush_prints(Session *session, Error *err)
{
    Reader in = { .rest = buffer_bytes(&session->reply.transcript) };
    session->reply.transcript = (Buffer){ .arena = session->arena };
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
