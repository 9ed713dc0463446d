/* Cuts a large image into pieces, so that an edit of one kernel compiles little else again. */
#pragma once

#include "daemon/program/closure.h"

/* Appends the pieces of `image`, in the order of their first roots, or else the image itself. A
 * piece weighs at most the program's piece_size, unless its kernels must stay together, or a cut
 * would not pay. */
void pieces_cut(Program *program, const Closure *image, Closures *pieces);
void pieces_set_aot_prices(Program *program);
