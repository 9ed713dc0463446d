/* The programs that a DPC++ job list may name. A row in vendor_tools.c is all that one needs
 * to be run and cached. The rest of the launcher goes by the row's role, and reads a job's flags
 * only where it does that job itself or rearranges it, as unbundle.c and old_driver.c do. */
#pragma once

#include "daemon/action/action.h"
#include "daemon/exec/tool_kind.h"

typedef enum {
    JOB_IN_CLIENT,       /* a compile, which runs in the client as it is */
    JOB_HOST_LINK,       /* likewise */
    JOB_UNBUNDLE,        /* takes device code out of a file; we do that ourselves where we can */
    JOB_TO_IR,           /* turns SPIR-V back into IR, and is left out for what is IR already */
    JOB_LINK,            /* joins modules */
    JOB_POST_LINK,       /* splits the program into images */
    JOB_TRANSFORM,       /* rearranges a table; always done by us */
    JOB_TO_SPIRV,        /* translates one image */
    JOB_TO_GPU_CODE,     /* compiles one image to PTX, or to AMD's IR */
    JOB_AOT,             /* compiles one image for a device */
    JOB_PACK,            /* puts one compiled image into its vendor's container */
    JOB_WRAP,            /* puts the images into host IR */
    JOB_COMPILE_WRAPPER, /* makes an object of that */
    JOB_OTHER,           /* a cached step that needs nothing special */
    JOB_GATHER,          /* ours: lists the results of the jobs that another has expanded into */
} JobRole;

/* What a job reads or writes, as far as it matters whether the bytes can name other files. */
typedef enum { CONTENT_ANY, CONTENT_TABLE, CONTENT_WRAPPER_IR } Content;

typedef struct {
    const ToolKind *tool; /* its name and safe flags */
    JobRole role;
    Content inputs, outputs;
    const ActionKind *action; /* NULL when the daemon never runs it */
    bool starts_device_tools; /* of its own accord, so no list shows them */
    bool is_in_every_link;    /* so it is worth hashing before the plan is known */
} VendorTool;

/* In the order in which a link uses them, and then one with no tool. */
extern const VendorTool vendor_tools[];
/* For clang and the bundler where they work on each image. */
extern const VendorTool gpu_compile_job, gpu_bundle_job;
/* For the clang that has clang-sycl-linker do all of a target's steps. */
extern const VendorTool sycl_link_job;
/* For jobs that are no vendor's device tool. */
extern const VendorTool client_job, host_link_job, gather_job;
extern const VendorTool linker_wrapper_job; /* the new offload driver's one link job */

/* NULL when there is none. */
const VendorTool *vendor_tool_named(const char *program);
