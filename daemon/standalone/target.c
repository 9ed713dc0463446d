#include "daemon/standalone/target.h"

#define X(name, ...) &name##_target,
static const Target *const targets[] = { TARGETS(X) };
#undef X

const Target *target_for_triple(const char *triple)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (text_matches_any(triple, targets[i]->triples))
            return targets[i];
    return NULL;
}

const Target *target_for_arch(const char *arch)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (targets[i]->arch_prefix && text_starts_with(arch, targets[i]->arch_prefix))
            return targets[i];
    return NULL;
}

const char *target_emit_triple(const Target *target, const char *triple)
{
    /* Only a SPIR-V version, as in spirv64v1.2, is the user's to choose. */
    const char *rest = text_after(triple, target->triples[0]);
    return rest && *rest == 'v' ? triple : target->default_triple;
}
