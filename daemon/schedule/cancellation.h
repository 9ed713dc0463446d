/* The signal that nobody wants a piece of work any more. It is set once, from any thread. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    atomic_bool is_set;
    int fd; /* readable once it is set, for poll(); -1 when no descriptor could be had */
} Cancellation;

void cancellation_init(Cancellation *cancellation);
void cancellation_destroy(Cancellation *cancellation);
/* False when it was set already. Waits for a slot end only through quota_cancel. */
bool cancellation_set(Cancellation *cancellation);
/* Fails with ERR_CANCELLED once it is set. */
bool cancellation_check(const Cancellation *cancellation, Error *err);
