/* Host code can tell which kernels share an image only through SYCL's kernel bundles. One that is
 * asked for by a kernel's id holds that kernel's whole image, and a program may count on finding
 * the neighbours, the rounded twin or a reduction's own kernels there. */
#pragma once

#include "base/bytes.h"

#define MANGLED_SYCL "4sycl"

/* Whether an object, or any other member of an archive, may call the runtime about kernel bundles
 * or kernel ids. True if it is code that cannot be read. */
bool may_use_kernel_bundles(Bytes object);
/* Whether an open shared library may get at the ids of the program's kernels. It cannot name their
 * types, so it must list kernels or images. The bundles that it makes of its own do not matter. */
bool library_may_list_kernels(int fd);
