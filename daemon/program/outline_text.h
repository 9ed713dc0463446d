/* Makes a module's outline from its printed IR. */
#pragma once

#include "cache/digest.h"

/* Appends a digest for each symbol, in the summary's order, and then one for the rest. Appends
 * nothing if the module has symbols that a linker takes without a reference to them. */
void outline_put(Buffer *out, DigestAlgorithm algorithm, Bytes text);
