/* Keys an image by the symbols that it takes, in place of their whole module. The module must have
 * an outline. */
#pragma once

#include "cache/key.h"
#include "daemon/program/module.h"

/* Adds the symbols at `positions`, all that they reach inside the module, and the module's rest. */
void outline_add_to_key(const Module *module, const Positions *positions, Key *key);
