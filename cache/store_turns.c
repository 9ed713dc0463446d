/* Several daemons may use one store, and take turns. The one whose turn it is holds a flock on the
 * lock file, and has the index open. Another asks for a turn by creating the file "wanted". A
 * thread looks for that file, and ends the turn: it waits for the claims, commits, and closes the
 * index. It also ends a turn that is not being used, so that a daemon whose job has been suspended
 * or killed while idle is in nobody's way. Blobs can be read at any time.
 *
 * The lock file is empty only after a turn has ended cleanly, which tells the next daemon whether
 * to look for blobs that the index never learnt of. Nothing is ever repaired: a damaged or deleted
 * index is replaced by an empty one, and the blobs go with it. While there is no index, every
 * lookup misses. */
#include "cache/store_turns.h"

#include "base/clock.h"
#include "base/files.h"
#include "cache/store_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define WANTED_FILE "wanted"

enum { LOCK_PATIENCE_MS = 5000, LOCK_RETRY_MS = 1, SHORTEST_TURN_MS = 10, IDLE_TURN_MS = 1000 };

static bool open_directory(Store *store, Error *err)
{
    if (!locations_prepare(&store->locations, err))
        return false;
    AUTO_CLOSE int directory = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Readers use the descriptor without the mutex, so its number must stay. */
    if (store->directory < 0)
        store->directory = fd_take(&directory);
    else if (directory >= 0)
        dup3(directory, store->directory, O_CLOEXEC);
    store->lock_file = openat(store->directory, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (store->lock_file < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot write in %s", store->path);
    return true;
}

static bool is_wanted(const Store *store)
{
    return faccessat(store->directory, WANTED_FILE, F_OK, 0) == 0;
}

static void ask_for_turn(const Store *store)
{
    int fd = openat(store->directory, WANTED_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    fd_close(&fd);
}

static bool fail_locked_out(const Store *store, Error *err)
{
    return fail(err, ERR_SYSTEM, "another daemon holds on to %s; is its job suspended?",
                store->path);
}

static bool take_lock(Store *store, Error *err)
{
    int patience_ms = store->is_locked_out ? 3 * SHORTEST_TURN_MS : LOCK_PATIENCE_MS;
    int64_t deadline_ns = monotonic_ns() + patience_ms * NS_PER_MS;
    store->is_locked_out = false;
    /* A daemon that already waits goes first, unless it has died. */
    for (int waited = 0; waited < SHORTEST_TURN_MS && is_wanted(store); waited += LOCK_RETRY_MS)
        usleep(LOCK_RETRY_MS * 1000);
    while (flock(store->lock_file, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return fail_errno(err, ERR_SYSTEM, "cannot lock %s", store->path);
        store->is_locked_out = ms_until(deadline_ns) == 0;
        if (store->is_locked_out)
            return fail_locked_out(store, err);
        ask_for_turn(store);
        usleep(LOCK_RETRY_MS * 1000);
    }
    unlinkat(store->directory, WANTED_FILE, 0);
    if (lseek(store->lock_file, 0, SEEK_END) > 0 || ftruncate(store->lock_file, 1) != 0)
        store->may_have_orphans = true;
    return true;
}

static bool open_index(Store *store, Error *err)
{
    /* Blobs that no index knows would never be evicted. */
    if (!file_exists(store->index_path)) {
        database_remove_files(store->index_path);
        LOCAL_ARENA(arena);
        tree_remove(path_join(arena, store->path, "blobs"));
        memset(store->saved_counters, 0, sizeof store->saved_counters);
    }
    struct stat status;
    if (!database_open(store->index_path, store->locations.on_network, store_log_limit(store),
                       &store->database, err))
        return false;
    store->index_inode = stat(store->index_path, &status) == 0 ? status.st_ino : 0;
    store->last_use =
        database_number(store->database, "SELECT max(used) FROM entries", SQL_NO_VALUES);
    store_load_counters(store);
    return true;
}

static void close_index(Store *store)
{
    database_close(store->database);
    store->database = NULL;
    store_forget_touches(store);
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
    LOCK_INDEX(store);
    Error err;
    if (store->database)
        replace_index(store, &err);
}

static bool open_or_replace_index(Store *store, Error *err)
{
    if (open_index(store, err))
        return true;
    if (err->kind == ERR_STALE)
        return replace_index(store, err);
    return false;
}

static bool begin_turn(Store *store, Error *err)
{
    store->is_between_turns = false;
    if (!open_directory(store, err) || !take_lock(store, err)
        || !open_or_replace_index(store, err)) {
        fd_close(&store->lock_file);
        return false;
    }
    store->used_ns = monotonic_ns();
    pthread_cond_broadcast(&store->changed);
    return true;
}

void store_take_turn(Store *store)
{
    Error err;
    if (store->is_between_turns && !begin_turn(store, &err))
        store_count(store, COUNTER_STORE_ERRORS, 1);
    store->used_ns = monotonic_ns();
}

static bool is_intact(const Store *store)
{
    struct stat index, lock;
    return stat(store->index_path, &index) == 0 && index.st_ino == store->index_inode
        && fstat(store->lock_file, &lock) == 0 && lock.st_nlink > 0;
}

bool store_heal(Store *store, Error *err)
{
    if (!store)
        return true;
    LOCK(&store->mutex);
    if (store->detached || (store->database && is_intact(store)))
        return true;
    close_index(store);
    fd_close(&store->lock_file);
    store->is_between_turns = true;
    store_take_turn(store);
    return !store->is_locked_out || fail_locked_out(store, err);
}

/* Writing the times of a large link's hits would hold up the next link. They only decide what is
 * evicted first, so they may wait, and a kill may lose them. */
static bool are_touches_due(const Store *store)
{
    const int64_t delay_ns = 60 * NS_PER_SECOND;
    return monotonic_ns() - store->first_touch_ns >= delay_ns;
}

static void flush(Store *store)
{
    if (store->is_between_turns && store_has_unsaved_counts(store))
        store_take_turn(store);
    if (!store->database)
        return;
    if (are_touches_due(store))
        store_save_touches(store);
    store_prune_notes(store);
    if (!store_commit_with_counters(store)) {
        store_count(store, COUNTER_STORE_ERRORS, 1);
        store->may_have_orphans = true;
    }
    if (!database_is_damaged(store->database) || !is_intact(store))
        return;
    Error err;
    if (replace_index(store, &err))
        store_commit_with_counters(store);
}

void store_flush(Store *store)
{
    if (!store)
        return;
    LOCK(&store->mutex);
    flush(store);
}

static void end_turn(Store *store)
{
    store->is_ending_turn = true;
    claims_await_all(store);
    store_save_touches(store);
    flush(store);
    bool is_clean = store->database && !store->may_have_orphans;
    if (is_clean && ftruncate(store->lock_file, 0) != 0)
        store_count(store, COUNTER_STORE_ERRORS, 1);
    close_index(store);
    fd_close(&store->lock_file);
    store->is_between_turns = !store->detached;
    store->is_ending_turn = false;
    pthread_cond_broadcast(&store->changed);
}

/* Waits for a turn to begin. False once the store is detached. */
static bool await_turn(Store *store)
{
    LOCK(&store->mutex);
    while (store->lock_file < 0 && !store->detached)
        pthread_cond_wait(&store->changed, &store->mutex);
    return !store->detached;
}

static void *end_turns(void *argument)
{
    Store *store = argument;
    while (await_turn(store)) {
        usleep(SHORTEST_TURN_MS * 1000);
        bool is_asked_for = is_wanted(store);
        LOCK(&store->mutex);
        bool is_idle = monotonic_ns() - store->used_ns > IDLE_TURN_MS * NS_PER_MS;
        if (store->lock_file >= 0 && (is_asked_for || is_idle))
            end_turn(store);
    }
    return NULL;
}

static bool start_turn_ender(Store *store, Error *err)
{
    errno = pthread_create(&store->turn_ender, NULL, end_turns, store);
    store->has_turn_ender = errno == 0;
    return store->has_turn_ender || fail_errno(err, ERR_SYSTEM, "cannot start a thread");
}

bool store_open(const Locations *locations, uint64_t max_size, Store **store, Error *err)
{
    Store *opened = must_calloc(1, sizeof *opened);
    opened->arena = arena_create();
    opened->locations = *locations;
    opened->path = locations->store;
    opened->index_path = path_join(opened->arena, opened->path, "index.db");
    opened->max_size = max_size;
    opened->directory = opened->lock_file = -1;
    pthread_mutex_init(&opened->tidy_mutex, NULL);
    pthread_mutex_init(&opened->mutex, NULL);
    pthread_cond_init(&opened->changed, NULL);
    TAILQ_INIT(&opened->claims);
    if (!begin_turn(opened, err) || !start_turn_ender(opened, err)) {
        store_close(opened);
        return false;
    }
    store_flush(opened);
    *store = opened;
    return true;
}

void store_detach(Store *store)
{
    if (!store)
        return;
    LOCK(&store->mutex);
    store->detached = true;
    end_turn(store);
}

void store_close(Store *store)
{
    if (!store)
        return;
    store_detach(store);
    if (store->has_turn_ender)
        pthread_join(store->turn_ender, NULL);
    fd_close(&store->directory);
    for (size_t i = 0; i < HOLD_LIMIT; i++)
        free(store->holds[i].blobs);
    pthread_cond_destroy(&store->changed);
    pthread_mutex_destroy(&store->mutex);
    pthread_mutex_destroy(&store->tidy_mutex);
    arena_destroy(store->arena);
    free(store);
}
