/* Sending one result: its blobs, and only then the entry that names them. */
#pragma once

#include "cache/record.h"
#include "cache/remote/remote.h"

/* `paths` are the files of the record's outputs. */
RemoteStatus upload_result(Remote *remote, const Digest *key, const Record *record,
                           const Strings *paths, Error *err);
RemoteStatus upload_object(Remote *remote, const char *name, Bytes content, Error *err);
