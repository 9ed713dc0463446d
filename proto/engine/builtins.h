#pragma once

#include <stdbool.h>

/* Whether a SPIR-V device provides the symbol: OpenCL and SPIR-V built-ins, printf, and what
 * DPC++'s runtime links in. */
bool spirv_provides(const char *symbol);
