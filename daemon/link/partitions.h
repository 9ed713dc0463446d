/* Cuts one target's program into partitions: each is a file's kernels, or a piece of them, and what
 * they reach. It works on summaries in memory. */
#pragma once

#include "daemon/link/link_target.h"

/* How the remark starts that says why there are no pieces. */
#define IMAGES_ARE_WHOLE "No image was cut into pieces: "

/* Sets the program's piece size. Returns a remark for the link report, or NULL. */
const char *partitions_choose_size(LinkTarget *target, const Settings *settings);
/* After that: whether one file's kernels may go to many partitions. */
bool target_cuts_files(const LinkTarget *target);
/* The modules must be summarised. Fails as device_link_partition does. */
bool partitions_find(LinkTarget *target, Error *err);
