/* LLVM's code generators. */
#pragma once

#include "daemon/engine/image.h"

/* How to drive one kind of them. `configure` and `finish` may be NULL. */
typedef struct Backend {
    LLVMCodeGenFileType file_type;
    LLVMCodeGenOptLevel level;
    bool (*configure)(Image *image, Error *err);           /* sets process-wide options */
    bool (*prepare)(Image *image, Error *err);             /* rewrites the IR for this back end */
    bool (*finish)(Image *image, Bytes *code, Error *err); /* repairs and checks the code */
} Backend;

extern const Backend spirv_backend;

void backends_initialise(void);
/* NULL for a triple that is no target's. */
const Backend *backend_for(const char *triple);
/* Sets the image's back end and target machine. */
bool backend_start(Image *image, Error *err);
/* Generates and checks the code of image->module. *code lasts as long as the process. */
bool backend_emit(Image *image, Bytes *code, Error *err);

/* They print some of their complaints instead of returning them. */
void stderr_capture_start(void);
/* What was printed since the last call, without its final line break. */
const char *stderr_capture_take(Arena *arena);
