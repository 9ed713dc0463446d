#include "daemon/action/variants.h"

#include "daemon/request/view.h"

VariantMatch variant_match(Session *session, const Record *record, Digest *key)
{
    Reader in = { .rest = record->facts };
    Conditions conditions = get_conditions(&in);
    if (in.failed)
        return VARIANT_UNUSABLE;
    if (!conditions.reads.size)
        return VARIANT_HOLDS;
    Digest state;
    Error ignored;
    if (!view_state(session, conditions.reads, &state, &ignored))
        return VARIANT_UNUSABLE;
    if (digest_equal(&state, &conditions.state))
        return VARIANT_HOLDS;
    Key next = key_start(session->arena, session->algorithm, "variant");
    key_digest(&next, "of", key);
    key_digest(&next, "state", &state);
    *key = key_finish(&next);
    return VARIANT_IS_ANOTHERS;
}

void variant_adopt(Action *action, const Record *record)
{
    Reader in = { .rest = record->facts };
    action->conditions = get_conditions(&in);
    action->facts = get_bytes(&in);
    action->transcript = record->transcript;
    action->cost_us = record->cost_us;
}

Record variant_record(Session *session, const Action *action)
{
    Buffer facts = { .arena = session->arena };
    put_conditions(&facts, &action->conditions);
    put_bytes(&facts, action->facts);
    Record record = { .facts = buffer_bytes(&facts),
                      .transcript = action->transcript,
                      .cost_us = action->cost_us };
    vec_each (output, &action->outputs)
        vec_push(session->arena, &record.outputs, (*output)->id);
    return record;
}
