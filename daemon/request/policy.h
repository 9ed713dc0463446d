/* What a shared daemon lets its clients do; docs/service.md has the trust model. A private daemon
 * serves only its own user, and allows everything. Refusals are ERR_DECLINED. */
#pragma once

#include "daemon/request/session.h"

bool policy_admits(const Services *services, int socket, uid_t *user);
/* Whether the client may stop the daemon or change its store. */
bool policy_is_administrator(const Session *session);
/* Fails with ERR_INPUT for anyone else. */
bool policy_require_administrator(const Session *session, Error *err);

/* The path with its folder's links resolved, if it lies in a listed toolchain; else NULL. */
const char *policy_listed_path(const Session *session, const char *path);
/* A tool may only be given words that are known to name no file and load no code. */
bool policy_check_arguments(const Session *session, const Strings *args, Error *err);
/* A tool may only be given files that cannot make it open others. */
bool policy_check_input(const Session *session, const char *tool, const char *path, Error *err);
