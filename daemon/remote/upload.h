/* Sending one result: its blobs, and only then the entry that names them. */
#pragma once

#include "cache/record.h"
#include "cache/remote/remote.h"

/* Finds out whether a remote lacks a result that the store has. */

/* `record` is a result of the action `key`. REMOTE_ABSENT means that it belongs at *entry_key, and
 * REMOTE_OK that there is nothing to upload. */
RemoteStatus find_remote_miss(Remote *remote, const char *name_space, const Digest *key,
                              const Record *record, Digest *entry_key, Error *err);

/* `paths` are the files of the record's outputs. */
RemoteStatus upload_result(Remote *remote, const Digest *key, const Record *record,
                           const Strings *paths, Error *err);
RemoteStatus upload_object(Remote *remote, const char *name, Bytes content, Error *err);
