#include "daemon/request/link_report.h"

#include "base/clock.h"
#include "base/lock.h"
#include "cache/digest.h"

enum { REPORT_VERSION = 1 };

const KeyInput *key_inputs_find(const KeyInputs *key_inputs, const char *kind, const char *name)
{
    vec_each (key_input, key_inputs)
        if (text_equal(key_input->kind, kind) && text_equal(key_input->name, name))
            return key_input;
    return NULL;
}

void report_start(LinkReport *report, Arena *arena)
{
    *report = (LinkReport){ .arena = arena,
                            .mutex = PTHREAD_MUTEX_INITIALIZER,
                            .started_ns = monotonic_ns(),
                            .output = "",
                            .outcome = "" };
}

void report_add_key_input(LinkReport *report, const char *kind, const char *name, const char *value)
{
    LOCK(&report->mutex);
    vec_push(report->arena, &report->key_inputs, (KeyInput){ kind, name, value });
}

void report_add_digest(LinkReport *report, const char *kind, const char *name, const char *value)
{
    Digest digest = digest_of(DIGEST_SHA256, bytes_of(value));
    report_add_key_input(report, kind, name, text_copy(report->arena, digest_hex(&digest).text));
}

void report_add_remark(LinkReport *report, const char *remark)
{
    LOCK(&report->mutex);
    strings_add_once(report->arena, &report->remarks, remark);
}

void report_add_span(LinkReport *report, const char *kind, const char *label, int64_t started_ns)
{
    LOCK(&report->mutex);
    vec_push(report->arena, &report->spans,
             (Span){ kind, label, (uint64_t)(started_ns - report->started_ns) / 1000,
                     (uint64_t)(monotonic_ns() - started_ns) / 1000 });
}

void report_count(LinkReport *report, const char *kind, bool reused)
{
    LOCK(&report->mutex);
    vec_each (tally, &report->tallies)
        if (text_equal(tally->kind, kind)) {
            ++*(reused ? &tally->reused : &tally->built);
            return;
        }
    vec_push(report->arena, &report->tallies, (Tally){ kind, !reused, reused });
}

bool report_lacks_key_inputs(const LinkReport *report)
{
    bool has_failed_at_once = text_equal(report->outcome, "error") && !report->tallies.count;
    return has_failed_at_once || text_equal(report->outcome, "uncached");
}

static Bytes encode_key_inputs(const LinkReport *report)
{
    Buffer out = { .arena = report->arena };
    vec_each (key_input, &report->key_inputs) {
        put_text(&out, key_input->kind);
        put_text(&out, key_input->name);
        put_text(&out, key_input->value);
    }
    return buffer_bytes(&out);
}

static KeyInputs decode_key_inputs(Bytes encoded, Arena *arena)
{
    KeyInputs key_inputs = { 0 };
    for (Reader in = { .rest = encoded }; in.rest.size && !in.failed;) {
        KeyInput key_input = { .kind = get_text(&in) };
        key_input.name = get_text(&in);
        key_input.value = get_text(&in);
        vec_push(arena, &key_inputs, key_input);
    }
    return key_inputs;
}

Bytes report_encode(const LinkReport *report, Bytes previous)
{
    Reader earlier = { .rest = previous };
    Buffer out = { .arena = report->arena };
    put_u32(&out, REPORT_VERSION);
    Bytes before = get_u32(&earlier) == REPORT_VERSION ? get_bytes(&earlier) : bytes_of("");
    /* The next link is compared with the last one whose key inputs are known. */
    put_bytes(&out, report_lacks_key_inputs(report) ? before : encode_key_inputs(report));
    put_bytes(&out, before);
    put_text(&out, report->output);
    put_text(&out, report->outcome);
    put_u64(&out, (uint64_t)(monotonic_ns() - report->started_ns) / 1000);
    put_strings(&out, &report->remarks);
    put_u32(&out, (uint32_t)report->tallies.count);
    vec_each (tally, &report->tallies) {
        put_text(&out, tally->kind);
        put_u32(&out, tally->built);
        put_u32(&out, tally->reused);
    }
    vec_each (span, &report->spans) {
        put_text(&out, span->kind);
        put_text(&out, span->label);
        put_u64(&out, span->start_us);
        put_u64(&out, span->duration_us);
    }
    return buffer_bytes(&out);
}

bool report_decode(Bytes encoded, Arena *arena, LinkReport *report, KeyInputs *earlier)
{
    Reader in = { .rest = encoded };
    report_start(report, arena);
    if (get_u32(&in) != REPORT_VERSION)
        return false;
    report->key_inputs = decode_key_inputs(get_bytes(&in), arena);
    *earlier = decode_key_inputs(get_bytes(&in), arena);
    report->output = get_text(&in);
    report->outcome = get_text(&in);
    report->duration_us = get_u64(&in);
    report->remarks = get_strings(&in, arena);
    for (size_t count = get_count(&in, ENCODED_TEXT_MIN); count; count--) {
        Tally tally = { .kind = get_text(&in) };
        tally.built = get_u32(&in);
        tally.reused = get_u32(&in);
        vec_push(arena, &report->tallies, tally);
    }
    while (in.rest.size && !in.failed) {
        Span span = { .kind = get_text(&in) };
        span.label = get_text(&in);
        span.start_us = get_u64(&in);
        span.duration_us = get_u64(&in);
        vec_push(arena, &report->spans, span);
    }
    return !in.failed;
}
