#include "daemon/engine/passes/passes.h"

static Pass *const passes[] = {
    pass_entry_points,
    pass_internalise,
    pass_dead_code,
    pass_stable_names,
};

bool image_post_link(Image *image, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        if (!passes[i](image, err))
            return false;
    return true;
}
