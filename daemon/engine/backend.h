/* LLVM's code generators. */
#pragma once

#include "daemon/engine/backend_row.h"

void backends_initialise(void);
/* NULL for a triple that is no target's. */
const Backend *backend_for(const char *triple);
/* Sets the image's back end and target machine. */
bool backend_start(Image *image, Error *err);
bool backend_emit(Image *image, Bytes *code, Error *err);
