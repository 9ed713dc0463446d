#pragma once

#include "daemon/engine/ir.h"
#include "proto/engine/summary.h"

/* Reads and verifies the whole module, so that later jobs can trust it and load it lazily. */
bool summarise_file(Ir *ir, const char *path, Summary *summary, Error *err);
