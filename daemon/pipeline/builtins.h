#pragma once

#include <stdbool.h>

/* Whether a SPIR-V device provides the symbol: OpenCL and SPIR-V built-ins, and printf. */
bool spirv_provides(const char *symbol);
