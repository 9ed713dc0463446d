#include "daemon/request/link_report.h"

#include "base/clock.h"
#include "base/lock.h"
#include "cache/digest.h"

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
                            .outcome = "",
                            .object = "" };
}

void report_add_key_input(LinkReport *report, const char *kind, const char *name, const char *value)
{
    LOCK(&report->mutex);
    vec_push(report->arena, &report->key_inputs,
             (KeyInput){ PROTOBUF_BASE(key_input), kind, name, value, report->asks_driver });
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

bool report_has_remark(const LinkReport *report, const char *start)
{
    vec_each (remark, &report->remarks)
        if (text_starts_with(*remark, start))
            return true;
    return false;
}

void report_add_span(LinkReport *report, const char *kind, const char *label, int64_t started_ns)
{
    LOCK(&report->mutex);
    vec_push(report->arena, &report->spans,
             (Span){ PROTOBUF_BASE(span), kind, label,
                     (uint64_t)(started_ns - report->started_ns) / 1000,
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
    vec_push(report->arena, &report->tallies,
             (Tally){ PROTOBUF_BASE(tally), kind, !reused, reused });
}

bool report_lacks_key_inputs(const LinkReport *report)
{
    bool has_failed_at_once = text_equal(report->outcome, "error") && !report->tallies.count;
    return has_failed_at_once || text_equal(report->outcome, "uncached");
}

Bytes report_encode(const LinkReport *report, const ReportNote *before)
{
    Arena *arena = report->arena;
    ReportNote note = { PROTOBUF_BASE(report_note),
                        .output = report->output,
                        .outcome = report->outcome,
                        .is_of_compile = report->is_of_compile,
                        .object = report->object,
                        .was_built_ahead = report->was_built_ahead,
                        .duration_us = (uint64_t)(monotonic_ns() - report->started_ns) / 1000,
                        PROTOBUF_LIST(remarks, report->remarks),
                        PROTOBUF_MESSAGES(arena, tallies, report->tallies),
                        PROTOBUF_MESSAGES(arena, spans, report->spans) };
    if (before)
        note.earlier_key_inputs = before->key_inputs;
    KeyInputList now = { PROTOBUF_BASE(key_input_list),
                         PROTOBUF_MESSAGES(arena, items, report->key_inputs) };
    /* The next link is compared with the last one whose key inputs are known. */
    note.key_inputs = report_lacks_key_inputs(report)
                        ? note.earlier_key_inputs
                        : protobuf_from_bytes(protobuf_pack(arena, &now.base));
    return protobuf_pack(arena, &note.base);
}

static KeyInputs unpack_key_inputs(Arena *arena, ProtobufCBinaryData packed)
{
    KeyInputs key_inputs = { 0 };
    const KeyInputList *list =
        protobuf_unpack(arena, &key_input_list__descriptor, protobuf_bytes(packed));
    for (size_t i = 0; list && i < list->n_items; i++)
        vec_push(arena, &key_inputs, *list->items[i]);
    return key_inputs;
}

bool report_decode(const ReportNote *note, Arena *arena, LinkReport *report, KeyInputs *earlier)
{
    report_start(report, arena);
    if (!note || !*note->output)
        return false;
    report->key_inputs = unpack_key_inputs(arena, note->key_inputs);
    *earlier = unpack_key_inputs(arena, note->earlier_key_inputs);
    report->output = note->output;
    report->outcome = note->outcome;
    report->is_of_compile = note->is_of_compile;
    report->object = note->object;
    report->was_built_ahead = note->was_built_ahead;
    report->duration_us = note->duration_us;
    report->remarks = protobuf_strings(note, remarks);
    for (size_t i = 0; i < note->n_tallies; i++)
        vec_push(arena, &report->tallies, *note->tallies[i]);
    for (size_t i = 0; i < note->n_spans; i++)
        vec_push(arena, &report->spans, *note->spans[i]);
    return true;
}
