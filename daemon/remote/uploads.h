/* Sends results to remote caches in the background. Any thread. */
#pragma once

#include "daemon/remote/remote_use.h"

typedef struct Uploads Uploads;

/* `store_directory` holds the files that wait. */
Uploads *uploads_create(Arena *arena, Store *store, const char *store_directory);
/* Waits for all that are queued. */
void uploads_destroy(Uploads *uploads);

/* Queues a finished action, whose outputs are pinned, if it is one to share. */
void uploads_add(Session *session, const Action *action, const Record *record);
/* Has an action that was found in the store uploaded, with its parts, where the remote lacks them.
 * It sends nothing and reads no result itself. */
void uploads_add_found(Session *session, const Action *action);
/* Later hits on a result that came from the remote need not ask for it. */
void uploads_note_download(Session *session, const Action *action);
/* Has remote_probe run where no link waits for it. */
void uploads_add_probe(Uploads *uploads, Remote *remote);
size_t uploads_pending(Uploads *uploads);

/* Waits for the uploads that were queued before this call. *losses describes those that were lost
 * since the last call, or is NULL. */
bool uploads_flush(Session *session, const char **losses, Error *err);

/* Sends one object at once, with the retries and the patience of an upload. */
RemoteStatus upload_object(Remote *remote, const char *name, Bytes content, Error *err);
