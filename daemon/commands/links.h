/* `syclink watch` asks for the links that were made in or below a folder. */
#pragma once

#include "daemon/request/session.h"

bool links_command(Session *session, Error *err);
