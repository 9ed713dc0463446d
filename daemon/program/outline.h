/* Keys an image by the function bodies that it takes, in place of their whole modules. */
#pragma once

#include "cache/key.h"
#include "daemon/program/module.h"
#include "proto/engine/job.h"

/* Appends the digests of the outline of a module whose printed IR is `text`. */
void outline_put(Buffer *out, DigestAlgorithm algorithm, Bytes text);
/* Adds what an image takes from `module`, which must have an outline. */
void outline_add_to_key(const Module *module, const ModuleChoices *chosen, Key *key);
