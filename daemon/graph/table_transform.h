/* file-table-tform's job, done on values. */
#pragma once

#include "daemon/graph/value.h"

/* `args` are the tool's, of which the options count. Fails with ERR_PASSTHROUGH. */
bool table_transform(Arena *arena, const Strings *args, const Row *inputs, Value **result,
                     Error *err);
