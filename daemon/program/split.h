/* Cuts a resolved program into images. */
#pragma once

#include "base/error.h"
#include "daemon/program/closure.h"

typedef enum {
    SPLIT_SOURCE,              /* an image for each source file */
    SPLIT_PIECES,              /* the same, with each large one cut as pieces.c describes */
    SPLIT_KERNEL,              /* an image for each root */
    SPLIT_NONE,                /* one image for all roots that demand the same of a device */
    SPLIT_NOT_EVEN_BY_DEMANDS, /* exactly one image */
} SplitMode;

/* Gives the empty `images` at least one; each root is in exactly one. Fails with ERR_INPUT on what
 * program_closure reports, and when roots that need different images share a mutable variable. */
bool program_split(Program *program, SplitMode mode, Closures *images, Error *err);
