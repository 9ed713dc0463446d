/* An action's key cannot hold what its tool will read, since that is known only once it has run. So
 * a result is kept with its discovered inputs, and one key leads to a chain of variants: whoever
 * finds a result whose discovered inputs differ from their own goes on to the key made of that key
 * and their own state, and keeps their result at the first key that is vacant. The store and the
 * remote each have a chain. */
#pragma once

#include "cache/digest.h"
#include "cache/record.h"
#include "daemon/action/action.h"

/* The step from one variant to the next, for those who walk a chain without a request. */

/* Where to look next, when the result at `key` needs another state than the seeker's `state`. */
Digest variant_key_after(const Digest *key, const Digest *state, Arena *arena);

/* Beyond this many, the last variant is replaced. A chain grows only where the variants read
 * different things, and not merely different values. */
enum { VARIANT_LIMIT = 8 };

typedef enum { VARIANT_HOLDS, VARIANT_IS_ANOTHERS, VARIANT_UNUSABLE } VariantMatch;

/* Judges the record that was found at *key. Where it is another's, *key moves along the chain. */
VariantMatch variant_match(Session *session, const Record *record, Digest *key);
/* Takes all but the outputs from a record that holds. */
void variant_adopt(Session *session, Action *action, const Record *record);
/* The record of a finished action, whose discovered inputs are known. */
Record variant_record(Session *session, const Action *action);
