/* Finds out whether a remote lacks a result that the store has. */
#pragma once

#include "cache/record.h"
#include "cache/remote/remote.h"

/* `record` is a result of the action `key`. REMOTE_ABSENT means that it belongs at *entry_key, and
 * REMOTE_OK that there is nothing to upload. */
RemoteStatus vacancy_find(Remote *remote, const char *name_space, const Digest *key,
                          const Record *record, Digest *entry_key, Error *err);
