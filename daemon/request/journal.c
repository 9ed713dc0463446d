#include "daemon/request/journal.h"

#include "base/clock.h"
#include "base/lock.h"
#include "cache/digest.h"

enum { JOURNAL_VERSION = 1 };

const Factor *factors_find(const Factors *factors, const char *kind, const char *name)
{
    vec_each (factor, factors)
        if (text_equal(factor->kind, kind) && text_equal(factor->name, name))
            return factor;
    return NULL;
}

void journal_start(Journal *journal, Arena *arena)
{
    *journal = (Journal){ .arena = arena,
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .started_ns = monotonic_ns(),
                          .output = "",
                          .outcome = "" };
}

void journal_add_factor(Journal *journal, const char *kind, const char *name, const char *value)
{
    LOCK(&journal->mutex);
    vec_push(journal->arena, &journal->factors, (Factor){ kind, name, value });
}

void journal_add_digest(Journal *journal, const char *kind, const char *name, const char *value)
{
    Digest digest = digest_of(DIGEST_SHA256, bytes_of(value));
    journal_add_factor(journal, kind, name, text_copy(journal->arena, digest_hex(&digest).text));
}

void journal_add_remark(Journal *journal, const char *remark)
{
    LOCK(&journal->mutex);
    strings_add_once(journal->arena, &journal->remarks, remark);
}

void journal_add_span(Journal *journal, const char *kind, const char *label, int64_t started_ns)
{
    LOCK(&journal->mutex);
    vec_push(journal->arena, &journal->spans,
             (Span){ kind, label, (uint64_t)(started_ns - journal->started_ns) / 1000,
                     (uint64_t)(monotonic_ns() - started_ns) / 1000 });
}

void journal_count(Journal *journal, const char *kind, bool reused)
{
    LOCK(&journal->mutex);
    vec_each (tally, &journal->tallies)
        if (text_equal(tally->kind, kind)) {
            ++*(reused ? &tally->reused : &tally->built);
            return;
        }
    vec_push(journal->arena, &journal->tallies, (Tally){ kind, !reused, reused });
}

bool journal_lacks_factors(const Journal *journal)
{
    bool has_failed_at_once = text_equal(journal->outcome, "error") && !journal->tallies.count;
    return has_failed_at_once || text_equal(journal->outcome, "uncached");
}

static Bytes encode_factors(const Journal *journal)
{
    Buffer out = { .arena = journal->arena };
    vec_each (factor, &journal->factors) {
        put_text(&out, factor->kind);
        put_text(&out, factor->name);
        put_text(&out, factor->value);
    }
    return buffer_bytes(&out);
}

static Factors decode_factors(Bytes encoded, Arena *arena)
{
    Factors factors = { 0 };
    for (Reader in = { .rest = encoded }; in.rest.size && !in.failed;) {
        Factor factor = { .kind = get_text(&in) };
        factor.name = get_text(&in);
        factor.value = get_text(&in);
        vec_push(arena, &factors, factor);
    }
    return factors;
}

Bytes journal_encode(const Journal *journal, Bytes previous)
{
    Reader earlier = { .rest = previous };
    Buffer out = { .arena = journal->arena };
    put_u32(&out, JOURNAL_VERSION);
    Bytes before = get_u32(&earlier) == JOURNAL_VERSION ? get_bytes(&earlier) : bytes_of("");
    /* The next link is compared with the last one whose factors are known. */
    put_bytes(&out, journal_lacks_factors(journal) ? before : encode_factors(journal));
    put_bytes(&out, before);
    put_text(&out, journal->output);
    put_text(&out, journal->outcome);
    put_u64(&out, (uint64_t)(monotonic_ns() - journal->started_ns) / 1000);
    put_strings(&out, &journal->remarks);
    put_u32(&out, (uint32_t)journal->tallies.count);
    vec_each (tally, &journal->tallies) {
        put_text(&out, tally->kind);
        put_u32(&out, tally->built);
        put_u32(&out, tally->reused);
    }
    vec_each (span, &journal->spans) {
        put_text(&out, span->kind);
        put_text(&out, span->label);
        put_u64(&out, span->start_us);
        put_u64(&out, span->duration_us);
    }
    return buffer_bytes(&out);
}

bool journal_decode(Bytes encoded, Arena *arena, Journal *journal, Factors *earlier)
{
    Reader in = { .rest = encoded };
    journal_start(journal, arena);
    if (get_u32(&in) != JOURNAL_VERSION)
        return false;
    journal->factors = decode_factors(get_bytes(&in), arena);
    *earlier = decode_factors(get_bytes(&in), arena);
    journal->output = get_text(&in);
    journal->outcome = get_text(&in);
    journal->duration_us = get_u64(&in);
    journal->remarks = get_strings(&in, arena);
    for (size_t count = get_count(&in, ENCODED_TEXT_MIN); count; count--) {
        Tally tally = { .kind = get_text(&in) };
        tally.built = get_u32(&in);
        tally.reused = get_u32(&in);
        vec_push(arena, &journal->tallies, tally);
    }
    while (in.rest.size && !in.failed) {
        Span span = { .kind = get_text(&in) };
        span.label = get_text(&in);
        span.start_us = get_u64(&in);
        span.duration_us = get_u64(&in);
        vec_push(arena, &journal->spans, span);
    }
    return !in.failed;
}
