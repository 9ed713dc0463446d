/* Finds the device code in an archive, an object or an offload container. It is an action, so a
 * file is only taken apart when its content is new. */
#pragma once

#include "daemon/server/action.h"
#include "daemon/server/client_files.h"

typedef struct {
    const char *member; /* its name in the archive, or "" */
    const char *bundle; /* DPC++'s name for the section, such as host-TRIPLE, or "" */
    const char *triple; /* "" when only the code itself can tell */
    bool is_bitcode;
    Blob *code;
} DeviceCode;

typedef VEC(DeviceCode) DeviceCodes;

bool unpack_applies(const ClientFile *file);
Action *unpack_action(Session *session, const ClientFile *file);
DeviceCodes unpack_result(Session *session, const Action *action);

/* Identifies the files that a thin archive names. */
bool unpack_thin_archive(Session *session, const ClientFile *archive, ClientFile **members,
                         size_t *count, Error *err);
