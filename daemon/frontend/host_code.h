/* Whether a link's host code may be able to tell which kernels share an image. */
#pragma once

#include "daemon/graph/client_side.h"

/* Sets *why to a reason for the user if it may (see daemon/program/kernel_bundles.h), and else to
 * NULL. `code_files` are the user's files that the device code is taken from. */
bool host_code_may_see_images(ClientSide *client, const Job *linker, const Strings *code_files,
                              const char **why, Error *err);
