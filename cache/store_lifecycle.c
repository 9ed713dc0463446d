/* One daemon at a time owns a store, by a flock on its lock file. That file is empty only after a
 * clean close, which tells the next daemon whether to look for blobs that the index never learnt
 * of. Nothing is ever repaired: a damaged or deleted index is replaced by an empty one, and the
 * blobs go with it. While there is no index, every lookup misses. */
#include "cache/store_lifecycle.h"

#include "base/clock.h"
#include "base/files.h"
#include "cache/store_claims.h"
#include "cache/store_counters.h"
#include "cache/store_entries.h"
#include "cache/store_internal.h"
#include "cache/store_notes.h"
#include "cache/store_packing.h"
#include "cache/store_size.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

enum { LOCK_PATIENCE_MS = 3000, LOCK_RETRY_MS = 5 };

static bool open_folder(Store *store, Error *err)
{
    if (!locations_prepare(&store->locations, err))
        return false;
    AUTO_CLOSE int folder = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Readers use the descriptor without the mutex, so its number must stay. */
    if (store->folder < 0)
        store->folder = fd_take(&folder);
    else if (folder >= 0)
        dup3(folder, store->folder, O_CLOEXEC);
    store->lock_file = openat(store->folder, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (store->lock_file < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot write in %s", store->path);
    return true;
}

static bool take_lock(Store *store, int patience_ms, Error *err)
{
    for (int waited = 0; flock(store->lock_file, LOCK_EX | LOCK_NB) != 0; waited += LOCK_RETRY_MS) {
        if (errno != EWOULDBLOCK)
            return fail_errno(err, ERR_SYSTEM, "cannot lock %s", store->path);
        if (waited >= patience_ms)
            return fail(err, ERR_SYSTEM, "another daemon is using %s", store->path);
        usleep(LOCK_RETRY_MS * 1000);
    }
    return true;
}

static bool open_index(Store *store, Error *err)
{
    /* Blobs that no index knows would never be evicted. */
    if (!file_exists(store->index_path)) {
        database_remove_files(store->index_path);
        LOCAL_ARENA(arena);
        tree_remove(path_join(arena, store->path, "blobs"));
    }
    struct stat status;
    if (!database_open(store->index_path, store->locations.on_network, store_log_limit(store),
                       &store->database, err))
        return false;
    store->index_inode = stat(store->index_path, &status) == 0 ? status.st_ino : 0;
    store->last_use =
        database_number(store->database, "SELECT max(used) FROM entries", SQL_NO_VALUES);
    return true;
}

static void close_index(Store *store)
{
    database_close(store->database);
    store->database = NULL;
    store_forget_touches(store);
    memset(store->saved_counters, 0, sizeof store->saved_counters);
}

static bool replace_index(Store *store, Error *err)
{
    close_index(store);
    unlink(store->index_path);
    store_count(store, COUNTER_STORE_ERRORS, 1);
    return open_index(store, err);
}

void store_discard_index(Store *store)
{
    LOCK(&store->mutex);
    Error err;
    if (store->database)
        replace_index(store, &err);
}

static bool attach(Store *store, int patience_ms, Error *err)
{
    if (!open_folder(store, err) || !take_lock(store, patience_ms, err))
        return false;
    if (open_index(store, err))
        return true;
    if (err->kind == ERR_STALE)
        return replace_index(store, err);
    return false;
}

bool store_open(const Locations *locations, uint64_t max_size, Store **store, Error *err)
{
    Store *opened = must_calloc(1, sizeof *opened);
    opened->arena = arena_create();
    opened->locations = *locations;
    opened->path = locations->store;
    opened->index_path = path_join(opened->arena, opened->path, "index.db");
    opened->max_size = max_size;
    opened->folder = opened->lock_file = -1;
    pthread_mutex_init(&opened->tidy_mutex, NULL);
    pthread_mutex_init(&opened->mutex, NULL);
    pthread_cond_init(&opened->claim_ended, NULL);
    TAILQ_INIT(&opened->claims);
    if (!attach(opened, LOCK_PATIENCE_MS, err)) {
        store_close(opened);
        return false;
    }
    /* The lock file is empty only after a clean close. */
    opened->was_left_open = lseek(opened->lock_file, 0, SEEK_END) > 0;
    if (ftruncate(opened->lock_file, 1) != 0)
        opened->was_left_open = true;
    store_load_counters(opened);
    store_flush(opened);
    *store = opened;
    return true;
}

static bool is_intact(const Store *store)
{
    struct stat index, lock;
    return stat(store->index_path, &index) == 0 && index.st_ino == store->index_inode
        && fstat(store->lock_file, &lock) == 0 && lock.st_nlink > 0;
}

void store_heal(Store *store)
{
    if (!store)
        return;
    LOCK(&store->mutex);
    if (store->detached || (store->database && is_intact(store)))
        return;
    close_index(store);
    fd_close(&store->lock_file);
    Error err;
    if (!attach(store, 0, &err))
        store_count(store, COUNTER_STORE_ERRORS, 1);
}

/* Writing the times of a large link's hits would hold up the next link. They only decide what is
 * evicted first, so they may wait, and a kill may lose them. */
static bool are_touches_due(const Store *store)
{
    const int64_t delay_ns = INT64_C(60) * 1000 * 1000 * 1000;
    return monotonic_ns() - store->first_touch_ns >= delay_ns;
}

static void flush(Store *store)
{
    if (!store->database)
        return;
    if (are_touches_due(store))
        store_save_touches(store);
    store_save_counters(store);
    store_prune_notes(store);
    if (!database_commit(store->database)) {
        store_count(store, COUNTER_STORE_ERRORS, 1);
        store->lost_writes = true;
        /* No counter has this value, so each is written again. */
        memset(store->saved_counters, 0xFF, sizeof store->saved_counters);
    }
    if (!database_is_damaged(store->database) || !is_intact(store))
        return;
    Error err;
    if (replace_index(store, &err)) {
        store_save_counters(store);
        database_commit(store->database);
    }
}

void store_flush(Store *store)
{
    if (!store)
        return;
    LOCK(&store->mutex);
    flush(store);
}

void store_tidy(Store *store)
{
    if (!store)
        return;
    LOCK(&store->tidy_mutex);
    store_pack(store);
    store_keep_to_limit(store);
    store_flush(store);
}

void store_detach(Store *store)
{
    if (!store)
        return;
    LOCK(&store->mutex);
    claims_await_all(store);
    store_save_touches(store);
    flush(store);
    bool is_clean = store->database && !store->lost_writes;
    if (is_clean && ftruncate(store->lock_file, 0) != 0)
        store_count(store, COUNTER_STORE_ERRORS, 1);
    close_index(store);
    fd_close(&store->lock_file);
    store->detached = true;
}

void store_close(Store *store)
{
    if (!store)
        return;
    store_detach(store);
    fd_close(&store->folder);
    for (size_t i = 0; i < HOLD_LIMIT; i++)
        free(store->holds[i].blobs);
    pthread_cond_destroy(&store->claim_ended);
    pthread_mutex_destroy(&store->mutex);
    pthread_mutex_destroy(&store->tidy_mutex);
    arena_destroy(store->arena);
    free(store);
}

/* The blobs are only moved here, since deleting them takes long. */
static void empty_index(Store *store, const char *discarded_blobs)
{
    LOCK(&store->mutex);
    claims_await_all(store);
    if (!store->database)
        return;
    store_forget_touches(store);
    database_write(store->database, "DELETE FROM entries", SQL_NO_VALUES);
    database_write(store->database, "DELETE FROM notes", SQL_NO_VALUES);
    mkdirat(store->folder, "tmp", 0700);
    if (renameat(store->folder, "blobs", AT_FDCWD, discarded_blobs) == 0)
        database_write(store->database, "DELETE FROM garbage", SQL_NO_VALUES);
}

void store_clear(Store *store)
{
    if (!store)
        return;
    LOCK(&store->tidy_mutex);
    LOCAL_ARENA(arena);
    const char *discarded_blobs = path_join(arena, store->path, "tmp/discarded");
    empty_index(store, discarded_blobs);
    tree_remove(discarded_blobs);
    store_shrink_index(store);
    store_flush(store);
}
