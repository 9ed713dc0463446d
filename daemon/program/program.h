/* A program as its summaries show it. Nothing in this directory loads IR.
 *
 *     summarise.h   what each module defines and uses
 *     resolve.h     which modules take part, which definitions prevail, and the roots
 *     closure.h     everything that some roots reach
 *     split.h       roots -> images, each a closure
 *     pieces.h      a large image -> small ones
 *
 * The last four work on memory alone. They leave marks in the program, so one thread at a time. */
#pragma once

#include "base/map.h"
#include "daemon/program/module.h"

typedef struct {
    /* Set by the caller. */
    Arena *arena;
    Modules modules;                         /* summarised, in the command line's order */
    Strings kept_symbols;                    /* roots that -u asks for */
    bool (*is_provided)(const char *symbol); /* by the target; NULL allows any undefined symbol */
    bool allows_duplicates;                  /* the first of two strong definitions then prevails */
    bool lowers_sycl;                        /* false when the vendor's tools can */
    bool splits_by_demands;                  /* false when they will */
    bool seeks_strong_members; /* a weak definition makes an archive's strong one take part */
    bool keeps_images_whole;   /* it parts no kernels that sycl-post-link would leave together */
    uint64_t piece_size;       /* the weight of a piece, for SPLIT_PIECES; 0 cuts nothing */

    /* Set by program_resolve. */
    Map globals;      /* a Global for each name that is not local */
    Sites roots;      /* what the images must export: as a rule, the kernels */
    bool has_aspects; /* some symbol needs one */

    /* Kept by program_closure. */
    uint32_t walks;                   /* the number of the latest walk */
    bool is_refused[CONSTRUCT_COUNT]; /* a walk has already reported the construct */
} Program;
