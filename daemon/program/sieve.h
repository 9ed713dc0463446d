/* A large input is mostly host code, which is not worth a copy. */
#pragma once

#include "daemon/request/blob.h"

/* Makes a private copy of a client's archive or object, without the ELF objects that have nothing
 * to do with SYCL. If none is left, the copy is an empty archive. Fails with ERR_STALE if the file
 * has changed. */
bool sieve_host_objects(Session *session, Blob *file, const char **copy, Error *err);
