/* This walks the remote's chain of variants as a link would, but after the client has gone. All
 * that is left of its files and variables is the state of what our own result read. That is enough
 * to pass a variant which read the same things. One that read others cannot be judged, and ends the
 * walk, since no entry that may be sound is overwritten. */
#include "daemon/remote/vacancy.h"

#include "base/clock.h"
#include "cache/remote/entry.h"
#include "daemon/action/variant_key.h"
#include "daemon/action/variants.h"

enum { ATTEMPTS = 5, SILENCE_SECONDS = 10, LONGEST_SECONDS = 180 };

static Conditions conditions_of(const Record *record)
{
    return get_conditions(&(Reader){ .rest = record->facts });
}

/* A damaged entry counts as absent, so that it is replaced. */
static RemoteStatus fetch_entry(Remote *remote, const Digest *entry_key, Arena *arena,
                                RemoteEntry *entry, Error *err)
{
    Buffer encoded = { .arena = arena };
    Deadline deadline =
        deadline_in(SILENCE_SECONDS * NS_PER_SECOND, LONGEST_SECONDS * NS_PER_SECOND, -1);
    Receiver receiver = receiver_into(&encoded, REMOTE_ENTRY_LIMIT);
    RemoteRequest request = { .name = remote_entry_name(entry_key, arena),
                              .receiver = &receiver,
                              .deadline = &deadline };
    RemoteStatus status = remote_send(remote, &request, ATTEMPTS, err);
    if (status == REMOTE_UNFIT)
        return REMOTE_ABSENT;
    if (status == REMOTE_OK
        && !remote_entry_decode(buffer_bytes(&encoded), entry_key, arena, entry))
        return REMOTE_ABSENT;
    return status;
}

RemoteStatus vacancy_find(Remote *remote, const char *name_space, const Digest *key,
                          const Record *record, Digest *entry_key, Error *err)
{
    LOCAL_ARENA(arena);
    Conditions ours = conditions_of(record);
    Digest variant = *key;
    for (int step = 0; step < VARIANT_LIMIT; step++) {
        *entry_key = remote_entry_key(&variant, name_space, arena);
        RemoteEntry entry;
        RemoteStatus status = fetch_entry(remote, entry_key, arena, &entry, err);
        if (status != REMOTE_OK)
            return status;
        Conditions theirs = conditions_of(&entry.record);
        bool can_be_judged = theirs.reads.size && bytes_equal(theirs.reads, ours.reads);
        if (!can_be_judged || digest_equal(&theirs.state, &ours.state))
            return REMOTE_OK;
        variant = variant_key_after(&variant, &ours.state, arena);
    }
    return REMOTE_OK;
}
