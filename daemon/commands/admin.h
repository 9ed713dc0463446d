/* The commands that report on the daemon and its store. */
#pragma once

#include "daemon/request/session.h"

bool stats_command(Session *session, Error *err);
bool status_command(Session *session, Error *err);
bool doctor_command(Session *session, Error *err);
bool verify_command(Session *session, Error *err);
bool clean_command(Session *session, Error *err);
