/* Which release of clang the clang-sycl-linker shim is working for. */
#pragma once

#include "base/text.h"

/* The major version of the clang that started us, directly or through scripts. Failing that, of the
 * newest LLVM that wrote one of the bitcode files among `args`. Failing that too, 0. */
unsigned calling_clang_major(Arena *arena, const Strings *args);
