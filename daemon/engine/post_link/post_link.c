#include "daemon/engine/post_link/post_link.h"

#include "daemon/engine/post_link/steps.h"

#define X(name) step_##name,
static PostLinkStep *const steps[] = { POST_LINK_STEPS(X) };
#undef X

bool image_post_link(Image *image, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (!steps[i](image, err))
            return false;
    return true;
}
