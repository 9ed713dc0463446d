/* What a backend_NAME.c fills in: how to drive one kind of LLVM's code generators. */
#pragma once

#include "daemon/engine/image.h"

/* `configure` and `finish` may be NULL. */
typedef struct Backend {
    LLVMCodeGenFileType file_type;
    LLVMCodeGenOptLevel level;
    bool (*configure)(Image *image, Error *err);           /* sets process-wide options */
    bool (*prepare)(Image *image, Error *err);             /* rewrites the IR for this back end */
    bool (*finish)(Image *image, Bytes *code, Error *err); /* repairs and checks the code */
} Backend;

extern const Backend spirv_backend, assembly_backend, object_backend;
