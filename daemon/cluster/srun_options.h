/* The `srun` in an executor's prefix, made to run one task whose streams it leaves alone. */
#pragma once

#include "base/text.h"

typedef struct {
    bool is_present;
    Strings before;      /* up to and with `srun`; without one, the whole prefix */
    Strings options;     /* the user's, less those that change the streams */
    Strings after;       /* a command that srun is to run ours with */
    const char *exports; /* the value of --export, which is not among the options; or NULL */
    bool sets_memory, names_job, picks_nodes;
} SrunPrefix;

SrunPrefix srun_prefix_read(Arena *arena, const Strings *words);
/* All the words again. `node` is a position in the allocation, or NULL to let Slurm choose. */
Strings srun_prefix_write(Arena *arena, const SrunPrefix *prefix, uint64_t megabytes,
                          const size_t *node);
