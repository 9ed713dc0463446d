/* LLVM's SPIR-V back end does not take everything that DPC++ emits. Each rewrite here replaces
 * one such construct by one of the same meaning. */
#include "daemon/engine/spirv_prepare.h"

#include "daemon/engine/spirv_allocas.h"
#include "daemon/engine/spirv_atomics.h"
#include "daemon/engine/spirv_expansions.h"
#include "daemon/engine/spirv_floats.h"
#include "daemon/engine/spirv_integers.h"
#include "daemon/engine/spirv_intrinsics.h"
#include "daemon/engine/spirv_loops.h"
#include "daemon/engine/spirv_printf.h"
#include "daemon/engine/spirv_variables.h"

void spirv_prepare(Image *image)
{
    spirv_prepare_variables(image);
    spirv_expand_operations(image);
    spirv_widen_integers(image);
    spirv_replace_atomic_accesses(image);
    ir_each_function (function, image->module)
        spirv_mend_memory_orders(image->arena, function);
    spirv_replace_intrinsics(image);
    spirv_printf_prepare(image);
    spirv_floats_prepare(image);
    spirv_loops_prepare(image);
    spirv_allocas_prepare(image);
}
