/* What a link's host code means for the way in which its device code may be cut. */
#pragma once

#include "daemon/graph/host_jobs.h"

/* Sets *why to a reason for the user if the program may be able to tell which kernels share an
 * image (see daemon/program/kernel_bundles.h), and else to NULL. */
bool host_code_may_see_images(Host *host, const char **why, Error *err);
