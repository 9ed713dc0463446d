/* Where a target names one device, as intel_gpu_pvc and spir64_x86_64 do, sycl-post-link does two
 * more things. It marks each image with that name, by which the runtime chooses among them, and it
 * leaves out the images that need what the device lacks. Native mode must do as much. */
#pragma once

#include "daemon/link/chains.h"
#include "daemon/program/closure.h"

/* NULL if the chain's target names none. */
const char *named_device_of(Arena *arena, const Chain *chain);
/* An image's properties with the mark. `device` may be NULL. */
const char *named_device_mark(Arena *arena, const char *device, const char *properties);
/* NULL, or why only sycl-post-link can tell whether the device gets this code. */
const char *named_device_obstacle(Arena *arena, const char *device, const Closure *closure);
