/* The user's objects and archives, and the device code in them. Each is looked at once. */
#pragma once

#include "base/map.h"
#include "daemon/program/unpack.h"

typedef struct {
    const ClientFile *file;
    DeviceCodes codes;
    bool is_thin;
    Strings member_paths; /* of a thin archive */
    bool is_understood;   /* ELF, or an archive of nothing else: `codes` then names every bundle */
    bool uses_kernel_bundles; /* SYCL's: its host code may ask the runtime for one */
    bool is_noted;            /* as an input of the link, for `explain` and `watch` */
} Bundle;

typedef struct {
    Session *session;
    Map by_path;
    Strings paths;    /* of those, in the order of their loading */
    Map replacements; /* by the digest of some device code: the Blob that is used in its place */
} Bundles;

Bundles bundles_create(Session *session);
/* A missing file has no codes. A damaged one fails with ERR_PASSTHROUGH. */
bool bundles_load(Bundles *bundles, const Strings *paths, Error *err);
/* From now on the device code of `object` is replaced by that of `replacement`, wherever it turns
 * up. */
bool bundles_replace(Bundles *bundles, const char *object, const char *replacement, Error *err);
/* Has each file looked at anew. */
void bundles_forget(Bundles *bundles);
/* The path must have been loaded. */
Bundle *bundles_get(const Bundles *bundles, const char *path);
