/* A device link as every front end describes it, and the one pipeline that runs it:
 *
 *     summarise -> resolve -> partition -> build each partition -> AOT -> wrap
 *
 * A partition is built by the vendor's tools or by the engine. Nothing here knows the driver. */
#pragma once

#include "daemon/link/link_target.h"

typedef enum {
    FORM_OBJECTS, /* each target's `objects`; every target must have the vendor's jobs */
    FORM_IMAGES,  /* each partition's images, which the front end packs */
} OutputForm;

typedef struct {
    Session *session;
    VEC(LinkTarget *) targets;
    OutputForm form;
    /* These two are for the targets that have the vendor's jobs. */
    bool offers_to_engine; /* which then builds whatever it can */
    const char *why_whole; /* as in LinkTarget */
    /* The actions that the build has performed, in the order of their messages. */
    Actions parts;
} DeviceLink;

/* Finds each target's partitions, from summaries alone. A wrong program fails with ERR_INPUT. So
 * does one of which the vendor's tools cannot be proved to make the same code in partitions. */
bool device_link_partition(DeviceLink *link, Error *err);
/* After partitioning: makes the link's form of output. */
bool device_link_build(DeviceLink *link, Error *err);
/* After a front end has failed to describe or partition a link: whether exact mode may still do it.
 * The link report then gives the reason. */
bool device_link_falls_back(Session *session, const Error *err);
