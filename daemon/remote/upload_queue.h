/* The threads that talk to remote caches where no link waits for them. Any thread. */
#pragma once

#include "daemon/request/session.h"

typedef struct UploadQueue UploadQueue;
typedef struct UploadTask UploadTask;

/* Does a task's work, and frees its `details`. */
typedef void UploadWork(UploadTask *task, void *details);

UploadQueue *upload_queue_create(void);
/* Waits for all that are queued. */
void upload_queue_destroy(UploadQueue *queue);

/* `parent` is the running task that this one follows from, or NULL. Whoever waits for the parent
 * waits for this one too. */
void upload_queue_add(UploadQueue *queue, UploadTask *parent, UploadWork *work, void *details);
size_t upload_queue_length(UploadQueue *queue);
/* Waits for the tasks that were queued before this call. Fails if the session is cancelled. */
bool upload_queue_wait(UploadQueue *queue, const Session *session, Error *err);
