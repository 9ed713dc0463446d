/* The steps around LLVM's SPIR-V back end, each from a spirv_NAME.c. Some rewrite the IR before it
 * runs, and some then repair what it wrote. */
#pragma once

#include "base/spirv.h"
#include "daemon/engine/image.h"

/* Runs every step that comes before the back end. */
void spirv_prepare(Image *image);

/* Before the back end runs: rewrites the accesses that are known to mislead it, and notes each
 * alloca's size in its name. */
void spirv_allocas_prepare(const Image *image);
/* After it: removes those names and mends alignments. Fails with ERR_INPUT if a variable has
 * shrunk. */
bool spirv_allocas_finish(const Image *image, SpirvModule *module, Error *err);

/* Before the back end: forbids contraction only in the kernels that need that. */
void spirv_floats_prepare(Image *image);
/* After it: corrects each FPFastMathMode decoration. */
void spirv_floats_repair(const Image *image, SpirvModule *module);

/* Rewrites arithmetic on integers of odd widths in wider ones, where it can. */
void spirv_widen_integers(const Image *image);

/* Spells out in simpler ones the operations that the back end gets wrong, or drivers refuse. */
void spirv_expand_operations(const Image *image);
/* Replaces an intrinsic by a function of OpenCL's, where LLVM's back end cannot select it, or
 * would choose another than DPC++'s translator does. */
void spirv_replace_intrinsics(const Image *image);

/* Whether the hints on a loop's branch back ask for that, wholly or in part. */
bool spirv_loop_asks_to_unroll(LLVMValueRef branch);
/* Before the back end runs. Removes every loop's hints, and notes them for spirv_loops_mark() if
 * the image is DPC++'s and may use the extension. */
void spirv_loops_prepare(const Image *image);
/* After it. */
void spirv_loops_mark(Arena *arena, SpirvModule *module);

/* Before the back end runs. */
void spirv_printf_prepare(const Image *image);
/* After it. LLVM asks for PRINTF_EXTENSION even where no format needs it, so it must always be
 * allowed that. This removes it again, or fails if it is needed and the recipe forbids it. */
bool spirv_printf_finish(const Image *image, SpirvModule *module, Error *err);
