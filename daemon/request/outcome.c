#include "daemon/request/outcome.h"

#include "daemon/request/activity.h"
#include "daemon/request/blob.h"
#include "daemon/request/builds.h"
#include "daemon/request/known_links.h"

#include <inttypes.h>

static void add_setting(Session *session, const char *name, SettingId id)
{
    const char *value = session->settings.of[id].text;
    if (*value)
        report_add_digest(&session->report, "setting", name, value);
}

void outcome_begin(Session *session, const char *output)
{
    add_setting(session, "ignored_variables", SETTING_IGNORED_VARIABLES);
    add_setting(session, "ignored_paths", SETTING_IGNORED_PATHS);
    report_add_key_input(&session->report, "setting", KEY_INPUT_REMOTE,
                         session->algorithm == DIGEST_SHA256 ? "SHA-256" : "XXH3");
    session->report.output = session_tidy_path(session, output);
    activity_publish(session, "link_started", NULL);
    if (session_is_speculative(session))
        builds_add_link_ahead(session);
}

void outcome_add_input(Session *session, const char *path, const Digest *content)
{
    report_add_key_input(&session->report, "input", path,
                         text_copy(session->arena, digest_hex(content).text));
}

void outcome_add_code(Session *session, const char *label, const BlobId *code)
{
    report_add_key_input(
        &session->report, "code", label,
        text_format(session->arena, "%" PRIu64 " %s", code->size, digest_hex(&code->digest).text));
}

bool outcome_code_of(const KeyInput *key_input, BlobId *code)
{
    if (!text_equal(key_input->kind, "code"))
        return false;
    char *rest;
    code->size = strtoull(key_input->value, &rest, 10);
    return *rest && digest_from_hex(rest + 1, &code->digest);
}

void outcome_add_rebuilt(Session *session, const Strings *kernels)
{
    enum { MOST_WORTH_NAMING = 1000 };
    if (kernels->count <= MOST_WORTH_NAMING)
        vec_each (kernel, kernels)
            report_add_key_input(&session->report, KEY_INPUT_REBUILT, *kernel, "");
}

static void save_report(Session *session)
{
    LinkReport *report = &session->report;
    builds_add_command(session);
    vec_each (remark, &report->remarks)
        *remark = session_without_values(session, *remark);
    Bytes packed = report_encode(report, output_note(session, NOTE_REPORT, report->output));
    store_put_note(session->services->store, NOTE_REPORT, known_link_name(session, report->output),
                   packed);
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
    if (err->kind == ERR_PASSTHROUGH)
        return counter_way_out((Counter)err->passthrough_reason);
    if (err->kind == ERR_SYSTEM || err->kind == ERR_STALE)
        return counter_way_out(COUNTER_PASSTHROUGH_FAULT);
    return NULL;
}

/* Adds the cause to the link report, and turns an uncached link into an error where that is
 * asked. */
static void explain_failure(Session *session, Error *err)
{
    const char *way_out = way_out_of(err);
    bool is_refused = way_out && session->settings.of[SETTING_REQUIRE].number;
    if (is_refused)
        error_set(err, ERR_INPUT, REQUIRE_REFUSAL "%s\n  %s", err->message, way_out);
    if (*err->message)
        report_add_remark(&session->report, text_copy(session->arena, err->message));
    if (way_out && !is_refused)
        report_add_remark(&session->report,
                          text_format(session->arena, "To have it cached, %s.", way_out));
}

bool outcome_record(Session *session, bool ok, Error *err)
{
    bool will_start_over = !ok && err->kind == ERR_STALE && !session->copies_inputs;
    if (will_start_over)
        return false;
    if (!ok)
        explain_failure(session, err);
    Verdict verdict = verdict_of(session, ok, err);
    LinkReport *report = &session->report;
    report->outcome = verdict.name;
    if (*report->output)
        activity_publish(session, "link_finished", json_pack("{ss}", "outcome", report->outcome));
    if (ok)
        blobs_keep_at_hand(session);
    if (session_is_speculative(session))
        return ok;
    session_count(session, verdict.counter, 1);
    if (*report->output && session->services->store) {
        save_report(session);
        known_link_save(session);
    }
    return ok;
}

bool outcome_record_uncached(Session *session, Error *err)
{
    outcome_record(session, false, err);
    if (err->kind == ERR_PASSTHROUGH) {
        session_count(session, (Counter)err->passthrough_reason, 1);
        return true;
    }
    vec_push(session->arena, &session->reply.outputs_to_remove, session->report.output);
    return false;
}

/* A compile reads hundreds of the toolchain's headers, and its report would be larger than its
 * object. The compiler's own key input tells of an upgrade. */
static KeyInputs without_system_headers(Session *session, const KeyInputs *key_inputs)
{
    KeyInputs kept = { 0 };
    vec_each (key_input, key_inputs) {
        const char *name = key_input->name;
        bool is_systems = text_starts_with(name, "/usr/") || strstr(name, "/compiler/../")
                       || strstr(name, "/lib/clang/");
        if (!text_equal(key_input->kind, "file") || !is_systems)
            vec_push(session->arena, &kept, *key_input);
    }
    return kept;
}

bool outcome_record_compile(Session *session, bool ok, const Error *err)
{
    LinkReport *report = &session->report;
    if (!ok) {
        report->outcome = verdict_of(session, ok, err).name;
        /* It has no key inputs to compare the next with. */
        report->tallies.count = 0;
        if (*err->message)
            report_add_remark(report, text_copy(session->arena, err->message));
    }
    report->is_of_compile = true;
    report->key_inputs = without_system_headers(session, &report->key_inputs);
    if (*report->output)
        save_report(session);
    return ok;
}
