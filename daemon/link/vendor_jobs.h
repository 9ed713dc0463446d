/* What the vendor's jobs for a target say about it, and copies of them for one partition. */
#pragma once

#include "daemon/link/link_target.h"

/* The job that writes the object. */
const Job *vendor_jobs_last(const VendorJobs *jobs);
/* Whether the tools that read IR have only flags that we know. Another might make them keep what
 * symbol hashes leave out. */
bool vendor_jobs_have_only_known_flags(const VendorJobs *jobs);

/* Makes them the target's, and sets what they tell of it. Fails with ERR_INPUT, and a reason
 * for the user, if they cannot be run partition by partition. */
bool vendor_jobs_adopt(Session *session, const VendorJobs *jobs, LinkTarget *target, Error *err);
/* After that: has the engine do the work of all up to the wrapper. Returns why it cannot, or NULL.
 */
const char *vendor_jobs_offer_to_engine(Session *session, LinkTarget *target);

/* A graph of all the jobs, which starts by linking what is needed of `modules`. */
Graph *vendor_jobs_from_link(Session *session, const VendorJobs *jobs, const char *label,
                             const Row *modules);
/* A graph of those that wrap images. `table` is as sycl-post-link's, but has the final code. */
Graph *vendor_jobs_from_images(Session *session, const VendorJobs *jobs, const char *label,
                               Value *table);
