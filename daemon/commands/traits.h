/* What a file's device code tells the SYCL runtime, in a form that does not depend on which kernels
 * share an image. */
#pragma once

#include "daemon/program/found_image.h"

/* A kernel itself is a trait too: it has no property, and its value counts the images that hold it.
 */
typedef struct {
    const char *target;
    const char *kernel;   /* mangled; "" for a trait of the whole program */
    const char *property; /* "set/name", or "" */
    const char *value;
} Trait;

typedef VEC(Trait) Traits;

/* Sorted by traits_order, in which no two are equal. Without `by_target`, every target is "". */
Traits traits_of(Arena *arena, const FoundImages *images, bool by_target);
/* By target, kernel and property. */
int traits_order(const Trait *a, const Trait *b);
