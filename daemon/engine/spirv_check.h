/* The back end sometimes writes invalid SPIR-V without a word, so every image is checked. */
#pragma once

#include "base/spirv.h"

/* Rewrites each integer OpConstantNull as OpConstant 0. Older validators and drivers refuse the
 * former as a struct index, and all refuse it in debug info. */
void spirv_spell_out_zeros(Arena *arena, SpirvModule *module);

/* Fails with ERR_INPUT on an invalid module. One that uses something newer than the validator
 * passes, with *unvalidated set. */
bool spirv_validate(Bytes module, bool *unvalidated, Error *err);

/* What the user can do about a complaint of LLVM or of the validator, as a further line of the
 * message; or "". */
const char *spirv_advice(const char *complaint);

/* The back end takes a `__spirv_` function that it does not know for an ordinary import, which no
 * driver need supply. This fails with ERR_INPUT, and names the first. */
bool spirv_refuse_unlowered_builtins(const SpirvModule *module, Error *err);
