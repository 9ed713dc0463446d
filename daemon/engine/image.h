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
    LLVMModuleRef module;
    LLVMModuleRef first_module; /* if it is loaded already */
    Map is_root;                /* the names that stay visible */
    bool has_jit_only_code;
    Properties properties;
    ImageReport report;
} Image;

/* The kernels that it defines. */
Values image_kernels(const Image *image);
