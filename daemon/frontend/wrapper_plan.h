/* A link of the new offload driver, described as the old one would list it: for each target its
 * modules and the vendor's jobs, and then the host link. */
#pragma once

#include "daemon/graph/client_side.h"
#include "daemon/link/link_target.h"

typedef struct {
    Modules modules;
    VEC(const DeviceCode *) codes; /* of each module; the first gives the target its options */
    Jobs jobs;                     /* not yet prepared: an llvm-link, and then VendorJobs.rest */
    size_t wrapping;               /* which of them is clang-offload-wrapper */
} WrapperTarget;

typedef struct {
    VEC(WrapperTarget) targets;
    Strings own_options; /* the wrapper's, which the linker is not given */
    Strings code_files;  /* the objects and archives that it reads */
    const char *warnings;
    Job host_link; /* it reads the output of each target's last job */
} WrapperPlan;

/* Fails with ERR_INPUT, and a reason for the user, where the wrapper would do more than that. */
bool wrapper_plan_get(ClientSide *client, const Job *wrapper, WrapperPlan *plan, Error *err);
