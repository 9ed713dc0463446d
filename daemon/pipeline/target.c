#include "daemon/pipeline/target.h"

static const Target *const targets[] = { &spirv64_target, &spirv32_target };

const Target *target_for_triple(const char *triple)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (text_matches_any(triple, targets[i]->triples))
            return targets[i];
    return NULL;
}

const Target *target_for_arch(const char *arch)
{
    (void)arch;
    return &spirv64_target;
}

const char *target_emit_triple(Arena *arena, const Target *target, const char *triple)
{
    if (!text_starts_with(triple, target->family))
        triple = target->family;
    return strchr(triple, '-') ? triple : text_format(arena, "%s-unknown-unknown", triple);
}
