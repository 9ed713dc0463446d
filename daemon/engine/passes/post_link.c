#include "daemon/engine/passes/post_link.h"

#include "daemon/engine/passes/passes.h"

#define X(name) pass_##name,
static Pass *const passes[] = { PASSES(X) };
#undef X

bool image_post_link(Image *image, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        if (!passes[i](image, err))
            return false;
    return true;
}
