/* `syclink compare`: whether two files hold the same kernels and properties. */
#pragma once

#include "daemon/request/session.h"

/* As for cmp, the status is 1 if they differ, and 2 if they cannot be compared. */
bool compare_command(Session *session, Error *err);
