/* Which compiles and links belong to one build.
 *
 * Under a build command such as `syclink make`, they are all that it has run. Otherwise syclink
 * sees only single commands, and a build is a link with the compiles that came shortly before it.
 */
#pragma once

#include "daemon/request/session.h"

typedef VEC(CommandNote) Build; /* in the order in which they ended */

/* For a session whose report has its outcome. This also tells it whether it was built ahead. */
void builds_add_command(Session *session);
/* For a speculative link, as it begins. */
void builds_add_link_ahead(Session *session);

/* The last of the session's user; it is empty if there is none. */
Build build_last(Session *session);
/* The one that the session's client runs under. */
Build build_of_client(Session *session);
