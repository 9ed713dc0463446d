/* The local store: an index of finished actions over a directory of blobs.
 *
 * Any thread may call any function, except those that ask for the mutex. A failure of the disk or
 * the index is counted and otherwise looks like a miss. A NULL store, or a detached one, holds
 * nothing and keeps nothing. */
#pragma once

#include "cache/store_blobs.h"
#include "cache/store_counters.h"
#include "cache/store_entries.h"
#include "cache/store_lifecycle.h"
#include "cache/store_notes.h"
#include "cache/store_packing.h"
#include "cache/store_size.h"
#include "cache/store_verify.h"
