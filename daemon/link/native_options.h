/* For native mode: reads from a chain's jobs what the engine must do in their place. */
#pragma once

#include "daemon/link/chains.h"
#include "daemon/program/image_job.h"

/* NULL, or why the engine cannot stand in for this chain's tools. Leaves `engine` unset. */
const char *native_options_read(Arena *arena, const Chain *chain, ImageOptions *options);
