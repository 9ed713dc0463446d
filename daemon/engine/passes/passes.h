/* The post-link passes. post_link.c lists them in the order in which they run. */
#pragma once

#include "daemon/engine/image.h"

typedef bool Pass(Image *image, Error *err);

Pass pass_entry_points, pass_internalise, pass_dead_code, pass_stable_names;
