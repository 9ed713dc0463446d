#include "daemon/link/named_device.h"

#include "proto/engine/properties.h"

/* The output is given as DEVICE,FILE. */
const char *named_device_of(Arena *arena, const Chain *chain)
{
    vec_each (arg, &chain_job(chain, JOB_POST_LINK)->args) {
        const char *end = strstr(*arg, "," TEMP_OPEN);
        if (end && **arg != '-')
            return arena_copy(arena, *arg, (size_t)(end - *arg));
    }
    return NULL;
}

const char *named_device_mark(Arena *arena, const char *device, const char *properties)
{
    Properties marked = { .arena = arena };
    if (!device || !properties_parse(properties, &marked))
        return properties;
    properties_add_bytes(&marked, SET_REQUIREMENTS, PROPERTY_COMPILE_TARGET, bytes_of(device));
    return properties_format(&marked);
}

const char *named_device_obstacle(Arena *arena, const char *device, const Closure *closure)
{
    /* The aspects fp16, fp64 and atomic64 show in the code, as a sub-group size does. An AOT
     * compiler fails on those that its device lacks, which brings in the vendor's tools as well. */
    static const char *const in_the_code[] = { "5", "6", "28", NULL };
    vec_each (aspect, &closure->aspects)
        if (device && !text_matches_any(*aspect, in_the_code))
            return text_format(arena, "only they know whether %s has aspect %s", device, *aspect);
    return NULL;
}
