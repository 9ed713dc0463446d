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

/* Links, lowers and emits. The process cannot build a second image. `first_module` is the first
 * of the files, loaded lazily, or NULL. */
bool image_build(Ir *ir, const ImageRecipe *recipe, const ImageFiles *files,
                 LLVMModuleRef first_module, ImageReport *report, Error *err);

/* The steps of image_build. */
bool image_link(Image *image, const Strings *paths, Error *err);
bool image_post_link(Image *image, Error *err);

Values image_kernels(const Image *image);

/* Moves what `source` defines visibly, and all that this needs, into a new module for the image's
 * target. Consumes `source`. */
bool image_import(Image *image, LLVMModuleRef source, LLVMModuleRef *imported, Error *err);
