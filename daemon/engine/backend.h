/* LLVM's code generators. */
#pragma once

#include "daemon/engine/backend_row.h"

void backends_initialise(void);
/* NULL for a triple that is no target's. */
const Backend *backend_for(const char *triple);
/* Sets the image's back end and target machine. */
bool backend_start(Image *image, Error *err);
/* Generates and checks the code of image->module. *code lasts as long as the process. */
bool backend_emit(Image *image, Bytes *code, Error *err);
