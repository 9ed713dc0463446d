/* Device code shrinks to about a fifth with zstd, but a hit should not have to unpack it. So a blob
 * arrives plain, and stays so while the latest link of some output holds it. Once an edit has
 * replaced it, it is packed. A link that goes back to it unpacks it on the way, and holds it again.
 * A reader finds either form, so the index's note of the form only serves to add up the sizes. */
#include "cache/store_packing.h"

#include "base/clock.h"
#include "base/files.h"
#include "cache/blob_directory.h"
#include "cache/compression.h"
#include "cache/store_blobs.h"
#include "cache/store_claims.h"
#include "cache/store_internal.h"

/* A daemon that stops has to finish the blob that it is packing. */
enum { LARGEST_PACKED_BLOB = 512 << 20 };

static int by_digest(const void *left, const void *right)
{
    return memcmp(&((const BlobId *)left)->digest, &((const BlobId *)right)->digest,
                  sizeof(Digest));
}

static Hold hold_create(Bytes owner, const BlobIds *blobs)
{
    Hold hold = { .owner = digest_of(DIGEST_XXH3, owner),
                  .blobs = must_calloc(blobs->count + 1, sizeof(BlobId)) };
    vec_each (blob, blobs)
        if (blob->size >= SMALLEST_PACKED_BLOB)
            hold.blobs[hold.count++] = *blob;
    qsort(hold.blobs, hold.count, sizeof(BlobId), by_digest);
    return hold;
}

static bool holds_equal(const Hold *a, const Hold *b)
{
    if (!digest_equal(&a->owner, &b->owner) || a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!digest_equal(&a->blobs[i].digest, &b->blobs[i].digest))
            return false;
    return true;
}

void store_hold(Store *store, Bytes owner, const BlobIds *blobs)
{
    if (!store)
        return;
    Hold hold = hold_create(owner, blobs);
    LOCK(&store->mutex);
    size_t place = 0;
    while (place < HOLD_LIMIT - 1 && !digest_equal(&store->holds[place].owner, &hold.owner))
        place++;
    if (!holds_equal(&store->holds[place], &hold))
        store->needs_packing = true;
    free(store->holds[place].blobs);
    memmove(store->holds + 1, store->holds, place * sizeof hold);
    store->holds[0] = hold;
}

static bool is_held(Store *store, const BlobId *blob)
{
    LOCK(&store->mutex);
    for (const Hold *hold = store->holds; hold < store->holds + HOLD_LIMIT; hold++)
        if (hold->count && bsearch(blob, hold->blobs, hold->count, sizeof *blob, by_digest))
            return true;
    return false;
}

static bool has_form(Store *store, const BlobId *blob, BlobForm form)
{
    LOCK_INDEX(store);
    return database_number(store->database, "SELECT 1 FROM blobs WHERE digest = ? AND form = ?",
                           SQL_VALUES(SQL_BYTES(digest_bytes(&blob->digest)), SQL_NUMBER(form)));
}

static void note_form(Store *store, const BlobId *blob, BlobForm form, uint64_t file_size)
{
    LOCK_INDEX(store);
    database_write(store->database, "UPDATE blobs SET form = ?2, file_size = ?3 WHERE digest = ?1",
                   SQL_VALUES(SQL_BYTES(digest_bytes(&blob->digest)), SQL_NUMBER(form),
                              SQL_NUMBER(file_size)));
}

static uint64_t size_of_file(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* True if the frame saves an eighth. */
static bool try_packing(Store *store, const BlobId *blob, int plain, Arena *arena, TempFile *frame)
{
    Error ignored;
    return blob->size <= LARGEST_PACKED_BLOB && store_temp_file(store, arena, frame, &ignored)
        && compress_file(plain, blob->size, frame->fd, &ignored)
        && size_of_file(frame->fd) <= blob->size - blob->size / 8;
}

static void pack(Store *store, const BlobId *blob)
{
    LOCAL_ARENA(arena);
    TEMP_FILE(frame);
    bool was_packed = false; /* by a daemon that was killed before it could note that */
    AUTO_CLOSE int stored = blob_directory_open(store->directory, &blob->digest, &was_packed);
    bool pays = stored >= 0 && !was_packed && try_packing(store, blob, stored, arena, &frame);
    if (is_held(store, blob))
        return;
    CLAIM(store, blob, 1);
    if (!has_form(store, blob, BLOB_PLAIN))
        return;
    if (was_packed)
        note_form(store, blob, BLOB_PACKED, size_of_file(stored));
    else if (pays && blob_directory_add_packed(store->directory, &blob->digest, frame.path))
        note_form(store, blob, BLOB_PACKED, size_of_file(frame.fd));
    else
        note_form(store, blob, BLOB_NOT_WORTH_PACKING, blob->size);
}

static void unpack(Store *store, const BlobId *blob)
{
    LOCAL_ARENA(arena);
    TEMP_FILE(plain);
    bool is_packed = false;
    AUTO_CLOSE int stored = blob_directory_open(store->directory, &blob->digest, &is_packed);
    Error ignored;
    if (stored < 0 || !is_packed || !store_temp_file(store, arena, &plain, &ignored)
        || !decompress_file(stored, blob->size, plain.fd, &ignored))
        return;
    CLAIM(store, blob, 1);
    if (has_form(store, blob, BLOB_PACKED)
        && blob_directory_add(store->directory, &blob->digest, plain.path))
        note_form(store, blob, BLOB_PLAIN, blob->size);
}

static BlobIds held_blobs(Store *store, Arena *arena)
{
    LOCK(&store->mutex);
    BlobIds held = { 0 };
    for (const Hold *hold = store->holds; hold < store->holds + HOLD_LIMIT; hold++)
        for (size_t i = 0; i < hold->count; i++)
            vec_push(arena, &held, hold->blobs[i]);
    return held;
}

static bool next_plain_blob(Store *store, BlobId *blob)
{
    LOCK_INDEX(store);
    Digest after = blob->digest;
    AUTO_QUERY query =
        query_start(store->database,
                    "SELECT digest, size FROM blobs INDEXED BY blobs_to_pack"
                    " WHERE " IS_TO_BE_PACKED " AND digest > ? ORDER BY digest LIMIT 1",
                    SQL_VALUES(SQL_BYTES(digest_bytes(&after))));
    if (!query_next(&query))
        return false;
    blob->size = (uint64_t)query_number(&query, 1);
    return digest_from_bytes(query_bytes(&query, 0), &blob->digest);
}

bool store_needs_packing(const Store *store)
{
    return store && store->needs_packing;
}

void store_pack(Store *store)
{
    if (!atomic_exchange(&store->needs_packing, false))
        return;
    LOCAL_ARENA(arena);
    int64_t deadline_ns = monotonic_ns() + NS_PER_SECOND;
    BlobIds held = held_blobs(store, arena);
    vec_each (blob, &held)
        if (has_form(store, blob, BLOB_PACKED))
            unpack(store, blob);
    for (BlobId blob = { 0 }; next_plain_blob(store, &blob);) {
        if (monotonic_ns() > deadline_ns) {
            store->needs_packing = true;
            return;
        }
        if (!is_held(store, &blob))
            pack(store, &blob);
    }
}
