/* A guess at the work that an AOT compiler has with a function, from its IR alone. */
#pragma once

#include "daemon/engine/ir.h"

/* Roughly in instructions outside any loop. The functions that it calls are not counted. */
uint32_t weight_of_function(LLVMValueRef function);
