/* A request's private directory for copies of its inputs, and the files of tools. It lies inside
 * the store, so that blobs move in and out as hard links, and is created on first use. Any
 * thread. */
#pragma once

#include "base/text.h"

#include <pthread.h>

typedef struct {
    Arena *arena;
    pthread_mutex_t mutex;
    Strings parents; /* tried in order */
    const char *path;
    int lock;
    unsigned next_number;
} Scratch;

/* `store` or `tmpdir` may be NULL. */
void scratch_init(Scratch *scratch, Arena *arena, const char *store, const char *tmpdir);
/* A path that nothing has yet. Fails with ERR_SYSTEM. */
bool scratch_name(Scratch *scratch, Arena *arena, const char **path, Error *err);
/* A new file, open for reading and writing. The caller closes *fd. */
bool scratch_file(Scratch *scratch, Arena *arena, const char **path, int *fd, Error *err);
bool scratch_directory(Scratch *scratch, Arena *arena, const char **path, Error *err);
/* False when the directory was deleted or its disk is full, which would make any tool fail. */
bool scratch_is_usable(Scratch *scratch, Error *err);
/* For one that lives long: lets the next use start a new directory if this one has gone. */
void scratch_forget_if_deleted(Scratch *scratch);
/* Deletes the directory; the next use starts a new one. */
void scratch_remove(Scratch *scratch);

/* Deletes what killed daemons left in a store. */
void scratch_remove_abandoned(const char *store);
