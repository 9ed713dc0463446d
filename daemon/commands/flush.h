/* The command that waits for the uploads to the remote cache. */
#pragma once

#include "daemon/request/session.h"

bool flush_command(Session *session, Error *err);
