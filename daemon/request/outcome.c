#include "daemon/request/outcome.h"

#include "base/clock.h"
#include "base/files.h"
#include "daemon/request/activity.h"
#include "daemon/request/blob.h"

#include <inttypes.h>

const char *outcome_tidy_path(const Session *session, const char *path)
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

Bytes outcome_note_name(const Session *session, const char *output)
{
    return bytes_of(text_format(session->arena, "%u %s", (unsigned)session->user,
                                *output ? outcome_tidy_path(session, output) : ""));
}

static void add_setting(Session *session, const char *name, SettingId id)
{
    const char *value = session->settings.of[id].text;
    if (*value)
        journal_add_factor(&session->journal, "setting", name, value);
}

void outcome_begin(Session *session, const char *output)
{
    add_setting(session, "ignored_variables", SETTING_IGNORED_VARIABLES);
    add_setting(session, "ignored_paths", SETTING_IGNORED_PATHS);
    journal_add_factor(&session->journal, "setting", FACTOR_REMOTE,
                       session->algorithm == DIGEST_SHA256 ? "SHA-256" : "XXH3");
    session->journal.output = outcome_tidy_path(session, output);
    activity_publish(session, "link_started", NULL);
}

void outcome_add_input(Session *session, const char *path, const Digest *content)
{
    journal_add_factor(&session->journal, "input", path,
                       text_copy(session->arena, digest_hex(content).text));
}

void outcome_add_code(Session *session, const char *label, const BlobId *code)
{
    journal_add_factor(
        &session->journal, "code", label,
        text_format(session->arena, "%" PRIu64 " %s", code->size, digest_hex(&code->digest).text));
}

bool outcome_code_of(const Factor *factor, BlobId *code)
{
    if (!text_equal(factor->kind, "code"))
        return false;
    char *rest;
    code->size = strtoull(factor->value, &rest, 10);
    return *rest && digest_from_hex(rest + 1, &code->digest);
}

void outcome_add_rebuilt(Session *session, const Strings *kernels)
{
    enum { MOST_WORTH_NAMING = 1000 };
    if (kernels->count <= MOST_WORTH_NAMING)
        vec_each (kernel, kernels)
            journal_add_factor(&session->journal, FACTOR_REBUILT, *kernel, "");
}

/* The store should not collect passwords. `watch` supplies its own. */
static Strings without_secrets(Arena *arena, const Strings *variables)
{
    Strings kept = { 0 };
    vec_each (variable, variables)
        if (!variable_may_be_secret(*variable))
            vec_push(arena, &kept, *variable);
    return kept;
}

static void save_request(Session *session, Bytes name)
{
    Arena *arena = session->arena;
    Request request = session->request;
    request.env = without_secrets(arena, &request.env);
    request.settings = without_secrets(arena, &request.settings);
    Strings inputs = { 0 };
    vec_each (factor, &session->journal.factors)
        if (text_equal(factor->kind, "input"))
            vec_push(arena, &inputs, factor->name);
    Buffer note = { .arena = arena };
    put_bytes(&note, request_encode(&request, arena));
    put_strings(&note, &inputs);
    put_u64(&note, (uint64_t)wall_ns());
    put_strings(&note, &session->journal.archived_code);
    store_put_note(session->services->store, NOTE_REQUEST, name, buffer_bytes(&note));
}

typedef struct {
    Arena *arena;
    const char *own_prefix;
    KnownLinks links;
} LinkSearch;

static void add_if_own(void *context, Bytes name, Bytes note)
{
    LinkSearch *search = context;
    Arena *arena = search->arena;
    if (!bytes_start_with(name, search->own_prefix))
        return;
    size_t skipped = strlen(search->own_prefix);
    Reader in = { .rest = { arena_copy(arena, note.data, note.size), note.size } };
    KnownLink link = { .output = arena_copy(arena, name.data + skipped, name.size - skipped),
                       .encoded = get_bytes(&in) };
    link.inputs = get_strings(&in, arena);
    get_u64(&in);
    link.archived_code = get_strings(&in, arena);
    if (request_decode((Reader){ .rest = link.encoded }, arena, &link.request))
        vec_push(arena, &search->links, link);
}

KnownLinks outcome_known_links(Session *session)
{
    LinkSearch search = { .arena = session->arena,
                          .own_prefix = outcome_note_name(session, "").data };
    store_each_note(session->services->store, NOTE_REQUEST, add_if_own, &search);
    return search.links;
}

bool outcome_is_recorded_since(Session *session, const char *output, int64_t since_ns)
{
    Reader note = { 0 };
    Store *store = session->services->store;
    if (!store
        || !store_get_note(store, NOTE_REQUEST, outcome_note_name(session, output), session->arena,
                           &note.rest))
        return false;
    get_bytes(&note);
    get_strings(&note, session->arena);
    int64_t recorded_ns = (int64_t)get_u64(&note);
    return !note.failed && recorded_ns >= since_ns && recorded_ns <= wall_ns();
}

static void save_journal(Session *session)
{
    Store *store = session->services->store;
    Bytes name = outcome_note_name(session, session->journal.output), previous = bytes_of("");
    store_get_note(store, NOTE_JOURNAL, name, session->arena, &previous);
    store_put_note(store, NOTE_JOURNAL, name, journal_encode(&session->journal, previous));
    store_put_note(store, NOTE_JOURNAL, outcome_note_name(session, ""),
                   bytes_of(session->journal.output));
    save_request(session, name);
}

typedef struct {
    const char *name;
    Counter counter;
} Verdict;

static Verdict verdict_of(const Session *session, bool ok, const Error *err)
{
    if (ok && session->did_device_work)
        return (Verdict){ "miss", COUNTER_LINK_MISSES };
    if (ok)
        return (Verdict){ "hit", COUNTER_LINK_HITS };
    if (err->kind == ERR_INPUT || err->kind == ERR_TOOL)
        return (Verdict){ "error", COUNTER_LINK_ERRORS };
    /* One that runs uncached is counted under its reason, when the client is told. */
    return (Verdict){ err->kind == ERR_CANCELLED ? "cancelled" : "uncached", COUNTER_NONE };
}

/* NULL unless the request ends in a device link that runs uncached. */
static const char *way_out_of(const Error *err)
{
    if (err->kind == ERR_DECLINED)
        return counter_way_out((Counter)err->decline_reason);
    if (err->kind == ERR_SYSTEM || err->kind == ERR_STALE)
        return counter_way_out(COUNTER_PASS_FAULT);
    return NULL;
}

/* Adds the cause to the journal, and turns an uncached link into an error where that is asked. */
static void explain_failure(Session *session, Error *err)
{
    const char *way_out = way_out_of(err);
    bool is_refused = way_out && session->settings.of[SETTING_REQUIRE].number;
    if (is_refused)
        error_set(err, ERR_INPUT, REQUIRE_REFUSAL "%s\n  %s", err->message, way_out);
    if (*err->message)
        journal_add_remark(&session->journal, text_copy(session->arena, err->message));
    if (way_out && !is_refused)
        journal_add_remark(&session->journal,
                           text_format(session->arena, "To have it cached, %s.", way_out));
}

bool outcome_record(Session *session, bool ok, Error *err)
{
    bool will_start_over = !ok && err->kind == ERR_STALE && !session->careful;
    if (will_start_over)
        return false;
    if (!ok)
        explain_failure(session, err);
    Verdict verdict = verdict_of(session, ok, err);
    Journal *journal = &session->journal;
    journal->outcome = verdict.name;
    if (*journal->output)
        activity_publish(session, "link_finished", json_pack("{ss}", "outcome", journal->outcome));
    if (ok)
        blobs_keep_at_hand(session);
    if (session_is_rehearsal(session))
        return ok;
    session_count(session, verdict.counter, 1);
    if (*journal->output && session->services->store)
        save_journal(session);
    return ok;
}

bool outcome_record_uncached(Session *session, Error *err)
{
    outcome_record(session, false, err);
    if (err->kind == ERR_DECLINED) {
        session_count(session, (Counter)err->decline_reason, 1);
        return true;
    }
    vec_push(session->arena, &session->reply.spoiled_outputs, session->journal.output);
    return false;
}
