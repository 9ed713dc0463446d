/* Finds the device code in any file that a build makes. */
#pragma once

#include "daemon/program/wrapped_images.h"
#include "daemon/request/session.h"

/* Reads one of the client's files: a program, a library, an object, an archive, or an output of
 * `syclink link`. The images point into *mapped, which the caller releases with file_unmap. *mode
 * is the one whose note it has, or else exact. Fails with ERR_INPUT, and names the file. */
bool device_code_read(Session *session, const char *path, Bytes *mapped, FileImages *images,
                      LinkMode *mode, Error *err);
