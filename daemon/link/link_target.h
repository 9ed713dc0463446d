/* One target of a device link. A front end describes it, and the pipeline fills in the rest. */
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/program/image_job.h"
#include "daemon/program/split.h"

/* How one architecture's binaries are made from the engine's code. */
typedef struct {
    const char *name; /* "" for JIT, which has no job */
    ToolJob job;      /* complete but for the code, which is staged as `code_name` */
    const char *code_name;
} Arch;

/* How the vendor's tools make a host object of some modules. The jobs are prepared, and never run
 * themselves: each partition runs a copy. */
typedef struct {
    Job link;  /* an llvm-link, of which only the tool and the output count */
    Jobs rest; /* sycl-post-link first, and the compile of the wrapped images last */
} VendorJobs;

/* A part of the program that is linked on its own. The engine makes one image of it. */
typedef struct {
    Closure closure;
    const char *label; /* for messages */
    Strings kernels;   /* the names of its roots that are kernels */

    Action *by_vendor;   /* the vendor's jobs on it, where the target has those */
    const char *refusal; /* why that is used in place of the engine's image, or NULL */
    Action *lowered;     /* by the engine: linked and post-linked; for SPIR-V, emitted too */
    Actions emits;       /* for each architecture; for SPIR-V, each is `lowered` */
    Actions aot;         /* for each architecture; NULL for JIT */
} Partition;

/* What the ids of a work-item must fit in, as the property idQueriesRange numbers it. */
typedef enum { ID_RANGE_INT, ID_RANGE_UINT, ID_RANGE_SIZE_T } IdRange;

/* Some of a target's partitions. */
typedef VEC(Partition *) Partitions;

typedef struct {
    /* Of the program, a front end sets `modules`, `kept_symbols` and `is_provided`. */
    Program program;
    VEC(Modules) archives; /* the members of each archive that llvm-link would get as one file */
    SplitMode split;
    const char *why_whole; /* why no image may be cut, for the user; or NULL */
    bool is_aot, compresses_images;

    const VendorJobs *vendor; /* without them, what the engine refuses is an error */
    bool uses_engine;         /* the next five then say what it must make */
    ImageOptions image_options;
    VEC(Arch) archs;          /* at least one */
    bool emits_for_each_arch; /* or else all share one SPIR-V image */
    const char *named_device; /* which the runtime must find on each image; or NULL */
    IdRange id_range;

    bool weighs_cost;      /* the user has not fixed the size of a piece */
    Partitions partitions; /* none if there are no kernels */
    Row objects;           /* the host objects, where the target has vendor's jobs */
} LinkTarget;
