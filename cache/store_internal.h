/* Shared by the files that implement store.h. */
#pragma once

#include "base/locations.h"
#include "base/lock.h"
#include "cache/counters.h"
#include "cache/database.h"
#include "cache/note_topics.h"

#include <stdatomic.h>
#include <sys/stat.h>

enum { TOUCH_LIMIT = 8192 };

struct Store {
    Arena *arena;
    Locations locations;
    const char *path, *index_path;
    uint64_t max_size;
    int folder;
    bool was_left_open; /* by a daemon that did not close it */
    atomic_uint_fast64_t counters[COUNTER_COUNT];

    pthread_mutex_t mutex; /* guards the rest */
    bool detached, lost_writes;
    int lock_file;
    Database *database; /* NULL while the store cannot be used */
    ino_t index_inode;
    uint64_t saved_counters[COUNTER_COUNT];
    size_t notes_since_pruning[NOTE_TOPIC_COUNT];
    bool notes_pruned[NOTE_TOPIC_COUNT];
    size_t touch_count;
    struct {
        int64_t id, time;
    } touches[TOUCH_LIMIT];
};
