/* A module's symbol hashes: a digest of each symbol, made from its printed IR. An image is then
 * keyed by the symbols that it takes, in place of their whole module. */
#pragma once

#include "cache/digest.h"
#include "cache/key.h"
#include "daemon/program/program.h"

/* Appends a digest for each symbol, in the summary's order, and then one for the rest. Appends
 * nothing if the module has symbols that a linker takes without a reference to them. */
void symbol_hashes_put(Buffer *out, DigestAlgorithm algorithm, Bytes text);

/* Adds the symbols at `positions`, all that they reach inside the module, and the module's rest. */
void symbol_hashes_add_to_key(const Module *module, const Positions *positions, Key *key);
