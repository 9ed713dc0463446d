/* One image on its way through the engine. */
#pragma once

#include "base/map.h"
#include "daemon/engine/ir.h"
#include "proto/engine/job.h"
#include "proto/engine/properties.h"

#include <llvm-c/TargetMachine.h>

typedef struct {
    Ir *ir;
    Arena *arena;
    const ImageRecipe *recipe;
    const struct Backend *backend;
    LLVMTargetMachineRef machine;
    LLVMModuleRef module;       /* as linked so far; a pass may replace it, and its context */
    LLVMModuleRef first_module; /* the first input, if it is loaded already */
    Map is_root;                /* the names that stay visible */
    bool has_jit_only_code;     /* a root is for spir64, so it has no buffer of constants */
    bool is_for_translator;     /* a root is DPC++'s, so its translator is the model to follow */
    Properties properties;      /* what the post-link steps tell the SYCL runtime */
    ImageReport report;
} Image;

/* The kernels that it defines. */
Values image_kernels(const Image *image);
/* Those that are among `functions` or call one, at any depth. If the address of one on the way is
 * taken, that is all of them. */
Values image_kernels_reaching(const Image *image, const Values *functions);

/* Fails with ERR_INPUT and `reason`. For DPC++'s code it adds the way out. */
bool image_refuse(const Image *image, const char *reason, Error *err);
