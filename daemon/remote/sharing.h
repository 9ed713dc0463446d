/* Which results go to and from the remote cache. */
#pragma once

#include "cache/remote/remote.h"
#include "daemon/action/action.h"
#include "daemon/remote/remote_use.h"

/* A hit on a whole link never meets the images and AOT results inside it, which are what other
 * machines need after an edit. So a nested action that is built leaves a list of them in the
 * store. Any thread. */
SharedPart shared_part_of(const Action *action);

/* Notes that the request has used this shared result. */
void shared_parts_add(Session *session, const Action *action);
/* How many it has used so far. */
size_t shared_parts_count(Session *session);
/* Keeps those from number `first` on as the parts of `whole`. They include any that the request
 * used for other actions meanwhile, which other machines want no less. */
void shared_parts_save(Session *session, const Action *whole, size_t first);
/* None if the list has been evicted, or the whole was downloaded. */
SharedParts shared_parts_load(Store *store, const SharedPart *whole, Arena *arena);

bool sharing_takes(const Session *session, const ActionKind *kind);
/* A nested action always does, since it may stand for any amount of work. */
bool outweighs_round_trip(Remote *remote, bool is_nested, uint64_t cost_us);
/* `max_size` is the setting remote_max_size. */
bool record_fits_remote(const Record *record, uint64_t max_size);
