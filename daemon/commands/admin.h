/* The commands that report on the store, and look after it. */
#pragma once

#include "daemon/request/session.h"

bool stats_command(Session *session, Error *err);
bool verify_command(Session *session, Error *err);
bool clean_command(Session *session, Error *err);
