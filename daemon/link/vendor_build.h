/* Building a partition with the vendor's tools, from llvm-link to the wrapped object. */
#pragma once

#include "daemon/link/link_target.h"

/* What the manual and the counters call a group. */
extern const ActionKind partition_kind;

/* Gives each partition its `by_vendor`, of which graph_action_results gives the object. */
void vendor_build_add_actions(Session *session, LinkTarget *target);
/* This only puts the heaviest first. The partition's own jobs are what takes memory. */
Estimate partition_estimate(uint64_t weight);
