#include "daemon/action/variants.h"

#include "cache/cipher.h"
#include "cache/key.h"
#include "cache/scrub.h"
#include "daemon/request/snapshot.h"

Digest variant_key_after(const Digest *key, const Digest *state, Arena *arena)
{
    Key next = key_start(arena, key->algorithm, "variant");
    key_digest(&next, "of", key);
    key_digest(&next, "state", state);
    return key_finish(&next);
}

VariantMatch variant_match(Session *session, const Record *record, Digest *key)
{
    Reader in = { .rest = record->metadata };
    DiscoveredInputs discovered = get_discovered_inputs(&in);
    if (in.failed)
        return VARIANT_UNUSABLE;
    if (!discovered.reads.size)
        return VARIANT_HOLDS;
    Digest state;
    Error ignored;
    if (!snapshot_state(session, discovered.reads, &state, &ignored))
        return VARIANT_UNUSABLE;
    Digest concealed = scrub_conceal_state(&state);
    if (digest_equal(&state, &discovered.state) || digest_equal(&concealed, &discovered.state))
        return VARIANT_HOLDS;
    *key = variant_key_after(key, &state, session->arena);
    return VARIANT_IS_ANOTHERS;
}

void variant_adopt(Session *session, Action *action, const Record *record)
{
    Reader in = { .rest = record->metadata };
    action->discovered = get_discovered_inputs(&in);
    action->metadata = get_bytes(&in);
    action->transcript = record->transcript;
    action->cost_us = record->cost_us;
    Digest state, secret;
    Error ignored;
    if (!in.rest.size || !snapshot_state(session, action->discovered.reads, &state, &ignored))
        return;
    /* Only a result of an older store holds another state than the one that matched. */
    if (digest_equal(&state, &action->discovered.state))
        snapshot_variables_digest(session, action->discovered.reads, &secret);
    else
        secret = scrub_secret(&state);
    action->discovered.state = state;
    cipher_decrypt(&secret, get_bytes(&in), session->arena, &action->transcript);
}

Record variant_record(Session *session, const Action *action)
{
    Buffer metadata = { .arena = session->arena };
    put_discovered_inputs(&metadata, &action->discovered);
    put_bytes(&metadata, action->metadata);
    Record record = { .cost_us = action->cost_us };
    /* A tool may print a variable that it has read, as clang does CCC_OVERRIDE_OPTIONS. Whoever
     * can use the result has the same values, so they are the key to its messages. */
    Digest secret;
    Bytes encrypted;
    if (!action->transcript.size
        || !snapshot_variables_digest(session, action->discovered.reads, &secret))
        record.transcript = action->transcript;
    else if (cipher_encrypt(&secret, action->transcript, session->arena, &encrypted))
        put_bytes(&metadata, encrypted);
    record.metadata = buffer_bytes(&metadata);
    vec_each (output, &action->outputs)
        vec_push(session->arena, &record.outputs, (*output)->id);
    return record;
}
