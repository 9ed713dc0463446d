/* Makes the names in a piece's SPIR-V independent of the rest of its file. */
#pragma once

#include "base/bytes.h"

/* Returns a copy, which is unchanged if `module` is not SPIR-V that we can read. */
Bytes spirv_renumber_names(Arena *arena, Bytes module);
