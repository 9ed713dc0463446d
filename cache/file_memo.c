/* Hashing every input would cost a hit most of its time, so a digest is remembered under the
 * file's stamp: first in a set-associative table, where the oldest of a set makes way, and then in
 * the store's notes. A stamp stands for the content only if any change would move it. So a digest
 * is remembered only when the file is not fresh, has no writer, and kept its stamp while it was
 * read. The mutex guards the table alone, and is never held while the store is called. */
#include "cache/file_memo.h"

#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { SET_COUNT = 4096, WAYS = 4 };

typedef struct {
    FileStamp stamp;
    FileFacts facts;
} Slot;

/* A fixed table keeps the daemon's memory flat; the store's notes hold what falls out of it. */
struct FileMemo {
    Store *store;
    pthread_mutex_t mutex;
    Slot sets[SET_COUNT][WAYS];
};

FileMemo *file_memo_create(Store *store)
{
    FileMemo *memo = must_calloc(1, sizeof *memo);
    memo->store = store;
    pthread_mutex_init(&memo->mutex, NULL);
    return memo;
}

void file_memo_destroy(FileMemo *memo)
{
    if (memo)
        pthread_mutex_destroy(&memo->mutex);
    free(memo);
}

static Slot *set_for(FileMemo *memo, const FileStamp *stamp)
{
    return memo->sets[(stamp->inode + stamp->device * 31) % SET_COUNT];
}

static bool is_same_file(const Slot *slot, const FileStamp *stamp, int algorithm)
{
    return slot->stamp.inode == stamp->inode && slot->stamp.device == stamp->device
        && slot->facts.id.digest.algorithm == algorithm;
}

static void keep_in_memory(FileMemo *memo, const Slot *slot)
{
    LOCK(&memo->mutex);
    Slot *set = set_for(memo, &slot->stamp);
    size_t way = 0;
    while (way < WAYS - 1
           && !is_same_file(&set[way], &slot->stamp, slot->facts.id.digest.algorithm))
        way++;
    memmove(set + 1, set, way * sizeof *set);
    set[0] = *slot;
}

static bool find_in_memory(FileMemo *memo, DigestAlgorithm algorithm, Slot *slot)
{
    LOCK(&memo->mutex);
    const Slot *set = set_for(memo, &slot->stamp);
    for (size_t way = 0; way < WAYS; way++)
        if (is_same_file(&set[way], &slot->stamp, (int)algorithm)
            && file_stamp_equal(&set[way].stamp, &slot->stamp)) {
            slot->facts = set[way].facts;
            return true;
        }
    return false;
}

static Bytes note_name(Arena *arena, DigestAlgorithm algorithm, const FileStamp *stamp)
{
    Buffer name = { .arena = arena };
    put_u64(&name, stamp->device);
    put_u64(&name, stamp->inode);
    put_u16(&name, (uint16_t)algorithm);
    return buffer_bytes(&name);
}

/* A note is a record under the digest of the stamp, so a changed file or damage rejects it. */
static Digest note_key(DigestAlgorithm algorithm, const FileStamp *stamp)
{
    return digest_of(algorithm, (Bytes){ (const char *)stamp, sizeof *stamp });
}

static bool find_in_store(FileMemo *memo, DigestAlgorithm algorithm, Slot *slot)
{
    LOCAL_ARENA(arena);
    Digest key = note_key(algorithm, &slot->stamp);
    Bytes note;
    Record record;
    if (!store_get_note(memo->store, NOTE_FILE_DIGEST, note_name(arena, algorithm, &slot->stamp),
                        arena, &note)
        || !record_decode(note, &key, arena, &record) || record.outputs.count != 1
        || record.facts.size != FILE_HEAD_SIZE)
        return false;
    slot->facts.id = record.outputs.items[0];
    memcpy(slot->facts.head, record.facts.data, FILE_HEAD_SIZE);
    keep_in_memory(memo, slot);
    return true;
}

static void remember(FileMemo *memo, DigestAlgorithm algorithm, const Slot *slot)
{
    keep_in_memory(memo, slot);
    LOCAL_ARENA(arena);
    Digest key = note_key(algorithm, &slot->stamp);
    Record record = { .facts = { slot->facts.head, FILE_HEAD_SIZE } };
    vec_push(arena, &record.outputs, slot->facts.id);
    store_put_note(memo->store, NOTE_FILE_DIGEST, note_name(arena, algorithm, &slot->stamp),
                   record_encode(&record, &key, arena));
}

/* A writer with the file mapped can change it without moving its times. A read lease is refused
 * while any writer has the file open. The process must ignore SIGIO. */
static bool has_writer(int fd)
{
    if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return false;
}

static bool read_facts(FileMemo *memo, DigestAlgorithm algorithm, int fd, int copy_to, Slot *slot)
{
    bool trusted = !file_stamp_is_fresh(&slot->stamp) && !has_writer(fd);
    struct stat after;
    if (!digest_of_file(algorithm, fd, copy_to, &slot->facts.id)
        || pread(copy_to >= 0 ? copy_to : fd, slot->facts.head, FILE_HEAD_SIZE, 0) < 0
        || fstat(fd, &after) != 0)
        return false;
    FileStamp stamp_after = file_stamp_of(&after);
    if (!trusted || !file_stamp_equal(&slot->stamp, &stamp_after))
        return true;
    Slot known = { .stamp = slot->stamp };
    if (!find_in_memory(memo, algorithm, &known)
        || !digest_equal(&known.facts.id.digest, &slot->facts.id.digest))
        remember(memo, algorithm, slot);
    return true;
}

bool file_memo_identify(FileMemo *memo, DigestAlgorithm algorithm, int fd,
                        const struct stat *status, FileFacts *facts)
{
    Slot slot = { .stamp = file_stamp_of(status) };
    bool ok = find_in_memory(memo, algorithm, &slot);
    if (!ok && !file_stamp_is_fresh(&slot.stamp))
        ok = find_in_store(memo, algorithm, &slot);
    if (!ok)
        ok = read_facts(memo, algorithm, fd, -1, &slot);
    *facts = slot.facts;
    return ok;
}

bool file_memo_snapshot(FileMemo *memo, DigestAlgorithm algorithm, int fd, int copy_to,
                        FileFacts *facts)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    Slot slot = { .stamp = file_stamp_of(&status) };
    bool ok = read_facts(memo, algorithm, fd, copy_to, &slot);
    *facts = slot.facts;
    return ok;
}
