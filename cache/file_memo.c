/* Hashing every input would cost a hit most of its time, so a digest is remembered under the
 * file's version: first in a set-associative table, where the oldest of a set makes way, and then
 * in the store's notes. A version stands for the content only if any change would move the ctime.
 * So a digest is remembered only when the file system is one that we know, the clock tick of the
 * last change is over, no page is mapped for writing, and the version held while the file was read.
 *
 * A note outlives the daemon, so it names the file system by the boot id and the unique mount id.
 * A kernel that has no such id gets no notes.
 *
 * The mutex guards the tables alone, and is never held while the store is called. */
#include "cache/file_memo.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/lock.h"
#include "cache/key.h"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { SET_COUNT = 4096, WAYS = 4, BOOT_ID_SIZE = 36 };

/* The longest tick of a file system's clock, and of one whose times have fractions of a second. */
#define COARSE_TICK_NS (2 * NS_PER_SECOND)
#define FINE_TICK_NS (20 * NS_PER_MS)
/* Reading so much from a server again would take longer than waiting for a fine tick. */
#define WORTH_A_WAIT_SIZE (UINT64_C(4) << 20)

typedef struct {
    FileVersion version;
    FileMetadata metadata;
} Slot;

typedef struct {
    FileVersion version;
    int64_t monotonic_ns;
} FirstSeen;

/* Fixed tables keep the daemon's memory flat; the store's notes hold what falls out of them. */
struct FileMemo {
    Store *store;
    char boot_id[BOOT_ID_SIZE];
    bool has_boot_id;
    pthread_mutex_t mutex;
    Slot sets[SET_COUNT][WAYS];
    FirstSeen first_seen[SET_COUNT][WAYS]; /* of files on NFS */
};

FileVersion file_version_of(int fd)
{
    return (FileVersion){ file_stamp_of(fd), file_system_instance(fd) };
}

static bool file_version_equal(const FileVersion *a, const FileVersion *b)
{
    return a->file_system == b->file_system && file_stamp_equal_but_for_mount(&a->stamp, &b->stamp);
}

FileMemo *file_memo_create(Store *store)
{
    FileMemo *memo = must_calloc(1, sizeof *memo);
    memo->store = store;
    AUTO_CLOSE int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    memo->has_boot_id = fd >= 0 && read(fd, memo->boot_id, BOOT_ID_SIZE) == BOOT_ID_SIZE;
    pthread_mutex_init(&memo->mutex, NULL);
    return memo;
}

void file_memo_destroy(FileMemo *memo)
{
    if (memo)
        pthread_mutex_destroy(&memo->mutex);
    free(memo);
}

static size_t set_for(const FileVersion *version)
{
    return (version->stamp.inode + version->stamp.device * 31) % SET_COUNT;
}

static bool is_same_file(const Slot *slot, const FileStamp *stamp, int algorithm)
{
    return slot->version.stamp.inode == stamp->inode && slot->version.stamp.device == stamp->device
        && slot->metadata.id.digest.algorithm == algorithm;
}

static void keep_in_memory(FileMemo *memo, const Slot *slot)
{
    if (!slot->version.file_system)
        return;
    LOCK(&memo->mutex);
    Slot *set = memo->sets[set_for(&slot->version)];
    size_t way = 0;
    while (way < WAYS - 1
           && !is_same_file(&set[way], &slot->version.stamp, slot->metadata.id.digest.algorithm))
        way++;
    memmove(set + 1, set, way * sizeof *set);
    set[0] = *slot;
}

static bool find_in_memory(FileMemo *memo, DigestAlgorithm algorithm, Slot *slot)
{
    if (!slot->version.file_system)
        return false;
    LOCK(&memo->mutex);
    const Slot *set = memo->sets[set_for(&slot->version)];
    for (size_t way = 0; way < WAYS; way++)
        if (is_same_file(&set[way], &slot->version.stamp, (int)algorithm)
            && file_version_equal(&set[way].version, &slot->version)) {
            slot->metadata = set[way].metadata;
            return true;
        }
    return false;
}

static bool may_have_note(const FileMemo *memo, const FileStamp *stamp)
{
    return memo->has_boot_id && stamp->mount;
}

static Bytes note_name(Arena *arena, DigestAlgorithm algorithm, const FileStamp *stamp)
{
    Buffer name = { .arena = arena };
    put_u64(&name, stamp->device);
    put_u64(&name, stamp->inode);
    put_u16(&name, (uint16_t)algorithm);
    return buffer_bytes(&name);
}

/* A note is a record under this key, so a changed file, another boot or damage rejects it. */
static Digest note_key(const FileMemo *memo, DigestAlgorithm algorithm, const FileStamp *stamp)
{
    LOCAL_ARENA(arena);
    Key key = key_start(arena, algorithm, "file digest");
    key_bytes(&key, "boot", (Bytes){ memo->boot_id, sizeof memo->boot_id });
    key_bytes(&key, "stamp", (Bytes){ (const char *)stamp, sizeof *stamp });
    return key_finish(&key);
}

static bool find_in_store(FileMemo *memo, DigestAlgorithm algorithm, Slot *slot)
{
    const FileStamp *stamp = &slot->version.stamp;
    if (!may_have_note(memo, stamp))
        return false;
    LOCAL_ARENA(arena);
    Digest key = note_key(memo, algorithm, stamp);
    Bytes note;
    Record record;
    if (!store_get_note(memo->store, NOTE_FILE_DIGEST, note_name(arena, algorithm, stamp), arena,
                        &note)
        || !record_decode(note, &key, arena, &record) || record.outputs.count != 1
        || record.metadata.size != FILE_HEAD_SIZE)
        return false;
    slot->metadata.id = record.outputs.items[0];
    memcpy(slot->metadata.head, record.metadata.data, FILE_HEAD_SIZE);
    keep_in_memory(memo, slot);
    return true;
}

static void remember(FileMemo *memo, DigestAlgorithm algorithm, const Slot *slot)
{
    keep_in_memory(memo, slot);
    const FileStamp *stamp = &slot->version.stamp;
    if (!may_have_note(memo, stamp))
        return;
    LOCAL_ARENA(arena);
    Digest key = note_key(memo, algorithm, stamp);
    Record record = { .metadata = { slot->metadata.head, FILE_HEAD_SIZE } };
    vec_push(arena, &record.outputs, slot->metadata.id);
    store_put_note(memo->store, NOTE_FILE_DIGEST, note_name(arena, algorithm, stamp),
                   record_encode(&record, &key, arena));
}

static int64_t first_seen_ns(FileMemo *memo, const FileVersion *version)
{
    LOCK(&memo->mutex);
    FirstSeen *set = memo->first_seen[set_for(version)];
    for (size_t way = 0; way < WAYS; way++)
        if (file_version_equal(&set[way].version, version))
            return set[way].monotonic_ns;
    memmove(set + 1, set, (WAYS - 1) * sizeof *set);
    set[0] = (FirstSeen){ *version, monotonic_ns() };
    return set[0].monotonic_ns;
}

/* A second change in the tick of the last one would get the same ctime. */
static bool is_local_tick_over(const FileStamp *stamp)
{
    return stamp->changed_ns <= wall_ns() - COARSE_TICK_NS;
}

/* A server's clock may differ from ours by any amount. But the tick of a ctime had begun when we
 * first saw that ctime, so it is over one tick later by any clock. */
static bool is_servers_tick_over(FileMemo *memo, const FileVersion *version)
{
    bool is_fine = version->stamp.changed_ns % NS_PER_SECOND != 0;
    int64_t end_ns = first_seen_ns(memo, version) + (is_fine ? FINE_TICK_NS : COARSE_TICK_NS);
    if (is_fine && version->stamp.size >= WORTH_A_WAIT_SIZE) {
        struct timespec end = timespec_of(end_ns);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
    }
    return monotonic_ns() >= end_ns;
}

/* A write through mmap moves the times only when it faults, and a dirty page does not fault again
 * until it has been written back. A read lease shows that nobody has the file open for writing,
 * which saves the write-back. Only the owner can get one. The process must ignore SIGIO. */
static bool protect_mapped_pages(int fd)
{
    if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
        return fdatasync(fd) == 0;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return true;
}

/* overlayfs hides the writers of the file beneath, and its type. FIEMAP reaches that file, writes
 * it back, and fails on tmpfs. A file from before the boot is neither on tmpfs nor dirty. */
static bool protect_mapped_pages_in_overlay(int fd, const FileStamp *stamp)
{
    struct fiemap request = { .fm_length = 1, .fm_flags = FIEMAP_FLAG_SYNC };
    return stamp->changed_ns < wall_ns() - clock_ns(CLOCK_BOOTTIME)
        || ioctl(fd, FS_IOC_FIEMAP, &request) == 0;
}

bool file_memo_trusts(FileMemo *memo, int fd, const FileVersion *version)
{
    const FileStamp *stamp = &version->stamp;
    struct stat status;
    struct statfs file_system;
    if (!version->file_system || !stamp->inode || fstat(fd, &status) != 0
        || fstatfs(fd, &file_system) != 0)
        return false;
    bool is_directory = S_ISDIR(status.st_mode);
    switch (file_system_kind(&file_system)) {
    case FILE_SYSTEM_IMAGE:
        return true;
    case FILE_SYSTEM_DISK:
        return is_local_tick_over(stamp) && (is_directory || protect_mapped_pages(fd));
    case FILE_SYSTEM_OVERLAY:
        return is_local_tick_over(stamp)
            && (is_directory || protect_mapped_pages_in_overlay(fd, stamp));
    case FILE_SYSTEM_NFS:
        return is_servers_tick_over(memo, version) && (is_directory || protect_mapped_pages(fd));
    case FILE_SYSTEM_MEMORY:
        return is_local_tick_over(stamp) && is_directory;
    case FILE_SYSTEM_UNKNOWN:
        break;
    }
    return false;
}

static bool read_metadata(FileMemo *memo, DigestAlgorithm algorithm, int fd, int copy_to,
                          Slot *slot)
{
    bool is_trusted = file_memo_trusts(memo, fd, &slot->version);
    if (!digest_of_file(algorithm, fd, copy_to, &slot->metadata.id)
        || pread(copy_to >= 0 ? copy_to : fd, slot->metadata.head, FILE_HEAD_SIZE, 0) < 0)
        return false;
    if (!is_trusted)
        return true;
    FileStamp after = file_stamp_of(fd);
    if (!file_stamp_equal(&slot->version.stamp, &after))
        return true;
    Slot known = { .version = slot->version };
    if (!find_in_memory(memo, algorithm, &known)
        || !digest_equal(&known.metadata.id.digest, &slot->metadata.id.digest))
        remember(memo, algorithm, slot);
    return true;
}

bool file_memo_identify(FileMemo *memo, DigestAlgorithm algorithm, int fd, FileMetadata *metadata)
{
    Slot slot = { .version = file_version_of(fd) };
    bool ok = find_in_memory(memo, algorithm, &slot) || find_in_store(memo, algorithm, &slot)
           || read_metadata(memo, algorithm, fd, -1, &slot);
    *metadata = slot.metadata;
    return ok;
}

bool file_memo_copy(FileMemo *memo, DigestAlgorithm algorithm, int fd, int copy_to,
                    FileMetadata *metadata)
{
    Slot slot = { .version = file_version_of(fd) };
    bool ok = read_metadata(memo, algorithm, fd, copy_to, &slot);
    *metadata = slot.metadata;
    return ok;
}
