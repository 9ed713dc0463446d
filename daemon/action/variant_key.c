#include "daemon/action/variant_key.h"

#include "cache/key.h"

Digest variant_key_after(const Digest *key, const Digest *state, Arena *arena)
{
    Key next = key_start(arena, key->algorithm, "variant");
    key_digest(&next, "of", key);
    key_digest(&next, "state", state);
    return key_finish(&next);
}
