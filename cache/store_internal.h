/* The state that store.c, store_turns.c and store_upkeep.c share.
 *
 * Its mutex is a leaf: while it is held, no other lock is taken but an arena's own. Every hit takes
 * it, so it is held only for a few statements on the index, and never while a blob's file is read,
 * written or deleted. Whoever changes such files holds a claim on them instead. */
#pragma once

#include "base/list.h"
#include "base/locations.h"
#include "base/lock.h"
#include "cache/counters.h"
#include "cache/database.h"
#include "cache/digest.h"
#include "cache/note_topics.h"
#include "cache/schema.h"

#include <stdatomic.h>
#include <sys/stat.h>

enum { TOUCH_SLOTS = 8192, HOLD_LIMIT = 64, LONGEST_LOG = 4 << 20 };

typedef struct Store Store;

/* A hit that the index does not know of yet. */
typedef struct {
    int64_t id;  /* the entry's row; 0 in a free slot */
    int64_t use; /* its number among all uses of the store */
} Touch;

/* The blobs that the latest link of one output has read. */
typedef struct {
    Digest owner;
    BlobId *blobs; /* sorted, from malloc */
    size_t count;
} Hold;

struct Store {
    Arena *arena;
    Locations locations;
    const char *path, *index_path;
    uint64_t max_size;            /* 0 for no limit */
    int directory;                /* keeps its number when the directory is made anew */
    atomic_bool may_have_orphans; /* a daemon was killed, or failed to commit, during its turn */
    atomic_uint_fast64_t counters[COUNTER_COUNT];
    atomic_bool has_counted[COUNTER_COUNT]; /* this daemon, and not only another */
    atomic_bool needs_packing;              /* some blob may be in the wrong form */
    pthread_mutex_t tidy_mutex; /* admits one thread to store_tidy; taken before `mutex` */

    pthread_mutex_t mutex; /* guards the rest */
    TAILQ_HEAD(, Claim) claims;
    pthread_cond_t changed; /* a claim has ended, or a turn has begun or ended */
    pthread_t turn_ender;   /* runs until the store is detached */
    bool has_turn_ender;
    bool is_locked_out;    /* the last wait for a turn was in vain, so the next is short */
    bool is_ending_turn;   /* so no claim may begin */
    bool is_between_turns; /* the index is closed, and its next use opens it */
    int64_t used_ns;       /* when the index was last used */
    bool detached;         /* given up for good, so it is not healed */
    int lock_file;         /* its flock keeps other daemons out; -1 unless it is our turn */
    Database *database;    /* NULL while the store cannot be used */
    ino_t index_inode;     /* tells whether someone has deleted or replaced the index */
    uint64_t saved_counters[COUNTER_COUNT]; /* as the index has them */
    size_t notes_since_pruning[NOTE_TOPIC_COUNT];
    bool notes_pruned[NOTE_TOPIC_COUNT]; /* at least once by this daemon */
    int64_t last_use;                    /* uses are numbered, since a clock can be set back */
    int64_t first_touch_ns; /* when the first of these was noted; 0 while there is none */
    Touch touches[TOUCH_SLOTS];
    Hold holds[HOLD_LIMIT]; /* the latest first */
};

/* Opens the index if it is closed between turns, after waiting for another daemon to end its turn.
 * The caller holds the mutex. */
void store_take_turn(Store *store);

/* Holds the mutex until the end of the block, for statements on the index. */
#define LOCK_INDEX(store)                                                                          \
    LOCK(&(store)->mutex);                                                                         \
    store_take_turn(store)

/* A claim is the sole right to change the files of some blobs, and their rows in the index. It lets
 * that work go on without the store's mutex, so only those who want the same blob wait for it.
 * This daemon's turn at the store lasts until its claims have ended. Readers need none. A thread
 * has one claim at a time, and does not hold the mutex. */
typedef struct Claim {
    Store *store;
    const BlobId *blobs;
    size_t count;
    TAILQ_ENTRY(Claim) place;
} Claim;

void claim_begin(Claim *claim);
void claim_end(Claim *claim);

/* Holds a claim until the end of the block. */
#define CLAIM(of_store, of_blobs, of_count)                                                        \
    __attribute__((cleanup(claim_end))) Claim held_claim = { .store = (of_store),                  \
                                                             .blobs = (of_blobs),                  \
                                                             .count = (of_count) };                \
    claim_begin(&held_claim)

/* A file in the store's tmp/, which is closed and deleted at the end of its block. */
typedef struct {
    const char *path;
    int fd;
} TempFile;

#define TEMP_FILE(name) __attribute__((cleanup(temp_file_discard))) TempFile name = { NULL, -1 }
bool store_temp_file(Store *store, Arena *arena, TempFile *file, Error *err);
void temp_file_discard(TempFile *file);

/* How long each of the two logs may grow: the daemon's, and the index's. */
uint64_t store_log_limit(const Store *store);
/* Replaces the index by an empty one, and deletes every blob. */
void store_discard_index(Store *store);

/* For the rest, the caller holds the mutex. */

/* Returns when there is no claim. The mutex is released meanwhile. */
void claims_await_all(Store *store);
bool store_lists_blob(Store *store, const Digest *digest);
/* Drops the hits that the index does not know of yet, because their entries are gone. */
void store_forget_touches(Store *store);
/* Removes the entry that was used longest ago, and leaves its blobs as garbage. False if there is
 * none. */
bool store_remove_oldest_entry(Store *store);
/* Adds what clients counted while no daemon ran. */
void store_take_pending_counts(Store *store);
/* Adds what other daemons have saved in the index, and what clients counted while no daemon ran. */
void store_load_counters(Store *store);
bool store_has_unsaved_counts(const Store *store);
/* Writes those that have changed, and commits the index. */
bool store_commit_with_counters(Store *store);
/* Writes the latest hits to the index. */
void store_save_touches(Store *store);
/* Drops the oldest notes of each topic that has too many. */
void store_prune_notes(Store *store);
