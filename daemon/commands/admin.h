/* The small commands that report on the daemon and its store, and look after them. */
#pragma once

#include "daemon/request/session.h"

bool stats_command(Session *session, Error *err);
bool verify_command(Session *session, Error *err);
bool clean_command(Session *session, Error *err);
/* Also for `syclink start`, which shows the same. */
bool status_command(Session *session, Error *err);
/* Waits for the uploads to the remote cache. */
bool flush_command(Session *session, Error *err);

/* `links DIRECTORY`: `syclink watch` asks for the links that were made in or below a directory. */
bool links_command(Session *session, Error *err);
/* `uncached COUNTER OUTPUT REASON START_NS`: the client tells of a SYCL link that began then, and
 * went without the daemon. */
bool uncached_command(Session *session, Error *err);
