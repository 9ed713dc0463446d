/* A real store in a temporary directory. Entries and blobs are known by small numbers. */
#include "cache/blob_directory.h"
#include "cache/store_internal.h"
#include "cache/store_turns.h"
#include "cache/store_upkeep.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <sys/random.h>

/* A unit is large beside an empty store. */
enum { KEYS = 12, BLOBS = 10, BLOB_UNIT = 128 * 1024 };

/* Bit n stands for blob n, which has n + 1 units. */
typedef unsigned BlobSet;
#define BLOB(number) (1U << (number))

typedef struct {
    Arena *arena;
    Locations locations;
    BlobId ids[BLOBS];
    const char *paths[BLOBS];
    Store *store;
} Fixture;

static int set_up(void **state)
{
    Arena *arena = arena_create();
    Fixture *fixture = arena_new(arena, Fixture);
    fixture->arena = arena;
    const char *parent = getenv("TMPDIR");
    char *root = (char *)path_join(arena, parent ? parent : "/tmp", "syclink-eviction-XXXXXX");
    assert_non_null(mkdtemp(root));
    fixture->locations = (Locations){ .root = root, .store = path_join(arena, root, "store") };
    for (size_t blob = 0; blob < BLOBS; blob++) {
        size_t size = (blob + 1) * BLOB_UNIT;
        char *noise = arena_alloc(arena, 1, size);
        assert_int_equal(getrandom(noise, size, 0), size);
        Bytes content = { noise, size };
        fixture->ids[blob] = (BlobId){ digest_of(DIGEST_XXH3, content), size };
        fixture->paths[blob] = text_format(arena, "%s/%zu", root, blob);
        assert_true(file_write(fixture->paths[blob], content));
    }
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    Fixture *fixture = *state;
    store_close(fixture->store);
    tree_remove(fixture->locations.root);
    arena_destroy(fixture->arena);
    return 0;
}

static void reopen(Fixture *fixture, uint64_t max_size)
{
    Error err;
    store_close(fixture->store);
    fixture->store = NULL;
    if (!store_open(&fixture->locations, max_size, &fixture->store, &err))
        fail_msg("%s", err.message);
    store_tidy(fixture->store);
}

static Digest key_of(int entry)
{
    return digest_of(DIGEST_XXH3, (Bytes){ (const char *)&entry, sizeof entry });
}

static void put_without_tidying(Fixture *fixture, int entry, BlobSet blobs)
{
    LOCAL_ARENA(arena);
    Digest key = key_of(entry);
    Record record = { 0 };
    Strings paths = { 0 };
    for (int blob = 0; blob < BLOBS; blob++)
        if (blobs & BLOB(blob)) {
            vec_push(arena, &record.outputs, fixture->ids[blob]);
            vec_push(arena, &paths, fixture->paths[blob]);
        }
    store_put(fixture->store, &key, &record, &paths);
}

static void put(Fixture *fixture, int entry, BlobSet blobs)
{
    put_without_tidying(fixture, entry, blobs);
    store_tidy(fixture->store);
}

static bool get(Fixture *fixture, int entry)
{
    LOCAL_ARENA(arena);
    Digest key = key_of(entry);
    Record record;
    return store_get(fixture->store, &key, arena, &record);
}

static BlobSet blobs_on_disk(const Fixture *fixture)
{
    LOCAL_ARENA(arena);
    BlobSet found = 0;
    for (int blob = 0; blob < BLOBS; blob++) {
        BlobName name = blob_directory_name(&fixture->ids[blob].digest, false);
        if (file_exists(path_join(arena, fixture->locations.store, name.text)))
            found |= BLOB(blob);
    }
    return found;
}

static void a_hit_saves_an_entry(void **state)
{
    Fixture *fixture = *state;
    reopen(fixture, 11 * BLOB_UNIT);
    put(fixture, 0, BLOB(2));
    put(fixture, 1, BLOB(3));
    assert_true(get(fixture, 0));
    put(fixture, 2, BLOB(4));
    assert_true(get(fixture, 0));
    assert_false(get(fixture, 1));
    assert_int_equal(blobs_on_disk(fixture), BLOB(2) | BLOB(4));
}

static void a_shared_blob_stays_for_its_last_entry(void **state)
{
    Fixture *fixture = *state;
    reopen(fixture, 11 * BLOB_UNIT);
    put(fixture, 0, BLOB(1) | BLOB(3));
    put(fixture, 1, BLOB(1));
    put(fixture, 2, BLOB(4));
    assert_false(get(fixture, 0));
    assert_int_equal(blobs_on_disk(fixture), BLOB(1) | BLOB(4));
}

static void an_entry_that_cannot_fit_evicts_nothing(void **state)
{
    Fixture *fixture = *state;
    reopen(fixture, 11 * BLOB_UNIT);
    put(fixture, 0, BLOB(0));
    put(fixture, 1, BLOB(9));
    assert_true(get(fixture, 0));
    assert_false(get(fixture, 1));
}

static void *evict(void *fixture)
{
    store_tidy(((Fixture *)fixture)->store);
    return NULL;
}

static uint64_t evictions(Fixture *fixture)
{
    StoreStats stats;
    store_stats(fixture->store, false, &stats);
    return stats.counters[COUNTER_EVICTIONS];
}

/* Our claim stands for slow work on that file, and the eviction has to wait for it. */
static void others_go_on_while_an_eviction_waits(void **state)
{
    Fixture *fixture = *state;
    reopen(fixture, 11 * BLOB_UNIT);
    put(fixture, 0, BLOB(5));
    put_without_tidying(fixture, 1, BLOB(6));
    Claim claim = { .store = fixture->store, .blobs = &fixture->ids[5], .count = 1 };
    claim_begin(&claim);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, evict, fixture), 0);
    while (!evictions(fixture))
        sched_yield();

    assert_true(get(fixture, 1));
    put_without_tidying(fixture, 2, BLOB(0));
    assert_true(get(fixture, 2));
    assert_true(blobs_on_disk(fixture) & BLOB(5));
    claim_end(&claim);
    pthread_join(thread, NULL);
    assert_int_equal(blobs_on_disk(fixture), BLOB(0) | BLOB(6));
}

enum { ROUNDS = 100 };

/* Each put evicts something, often a blob that the other daemon is putting. */
static void *act_as_daemon(void *context)
{
    Fixture *fixture = context;
    for (int round = 0; round < ROUNDS; round++) {
        put(fixture, round, BLOB(round % BLOBS));
        store_count(fixture->store, COUNTER_LINK_MISSES, 1);
    }
    store_flush(fixture->store);
    return NULL;
}

static void daemons_take_turns(void **state)
{
    Fixture *one = *state, other = *one;
    reopen(one, 30 * BLOB_UNIT);
    put(one, 0, BLOB(0));
    reopen(&other, 30 * BLOB_UNIT);
    assert_true(get(&other, 0));
    put(&other, 1, BLOB(1));
    assert_true(get(one, 1));

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, act_as_daemon, &other), 0);
    act_as_daemon(one);
    pthread_join(thread, NULL);
    StoreFindings found;
    store_verify(one->store, &found);
    StoreStats stats;
    store_stats(one->store, false, &stats);
    store_close(other.store);
    assert_true(found.entries > 0 && found.damaged == 0 && found.orphans == 0);
    assert_int_equal(stats.counters[COUNTER_LINK_MISSES], 2 * ROUNDS);
    assert_int_equal(stats.counters[COUNTER_STORE_ERRORS], 0);
    assert_true(stats.bytes <= (uint64_t)30 * BLOB_UNIT);
}

/* The model knows the order of use, and adds up the blobs each time. The store's own rows and
 * directories take a little more, so a history is judged by bounds. */
typedef struct {
    uint64_t limit;
    struct {
        int used; /* the step of its last put or hit; 0 when it is absent */
        BlobSet blobs;
    } entries[KEYS];
} Model;

static uint64_t size_of(BlobSet blobs)
{
    uint64_t size = 0;
    for (unsigned blob = 0; blob < BLOBS; blob++)
        if (blobs & BLOB(blob))
            size += (blob + 1) * BLOB_UNIT;
    return size;
}

static BlobSet model_blobs(const Model *model)
{
    BlobSet blobs = 0;
    for (int entry = 0; entry < KEYS; entry++)
        if (model->entries[entry].used)
            blobs |= model->entries[entry].blobs;
    return blobs;
}

static int model_oldest(const Model *model)
{
    int oldest = -1;
    for (int entry = 0; entry < KEYS; entry++) {
        int used = model->entries[entry].used;
        if (used && (oldest < 0 || used < model->entries[oldest].used))
            oldest = entry;
    }
    return oldest;
}

/* Each eviction must take the oldest entry, and must have been needed. */
static void model_evict(Model *model, uint64_t count)
{
    for (; count; count--) {
        assert_true(size_of(model_blobs(model)) > model->limit * 3 / 4);
        model->entries[model_oldest(model)].used = 0;
    }
}

static void compare_with_model(Fixture *fixture, unsigned seed)
{
    unsigned random = seed;
    Model model = { .limit = (uint64_t)30 * BLOB_UNIT };
    StoreStats stats;
    uint64_t all_evictions = 0;
    reopen(fixture, model.limit);
    store_clear(fixture->store);
    store_stats(fixture->store, true, &stats);
    for (int step = 1; step <= 120; step++) {
        int entry = rand_r(&random) % KEYS;
        int percent = rand_r(&random) % 100;
        if (percent < 50) {
            BlobSet blobs = BLOB(rand_r(&random) % BLOBS);
            blobs |= BLOB(rand_r(&random) % BLOBS);
            put(fixture, entry, blobs);
            if (size_of(blobs) < model.limit * 3 / 4) {
                model.entries[entry].used = step;
                model.entries[entry].blobs = blobs;
            }
        } else if (percent < 95) {
            bool is_present = model.entries[entry].used;
            if (get(fixture, entry) != is_present)
                fail_msg("seed %u, step %d: wrong answer for entry %d", seed, step, entry);
            if (is_present)
                model.entries[entry].used = step;
        } else {
            model.limit = (uint64_t)(15 + rand_r(&random) % 35) * BLOB_UNIT;
            reopen(fixture, model.limit);
        }
        store_stats(fixture->store, true, &stats);
        model_evict(&model, stats.counters[COUNTER_EVICTIONS]);
        all_evictions += stats.counters[COUNTER_EVICTIONS];
        assert_int_equal(stats.counters[COUNTER_STORE_ERRORS], 0);
        assert_in_range(stats.bytes, size_of(model_blobs(&model)), model.limit);
        if (blobs_on_disk(fixture) != model_blobs(&model))
            fail_msg("seed %u, step %d: the store differs from the model", seed, step);
    }
    assert_true(all_evictions > 0);
}

static void random_histories_follow_the_model(void **state)
{
    for (unsigned seed = 1; seed <= 8; seed++)
        compare_with_model(*state, seed);
}

int main(void)
{
#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        WITH_STORE(a_hit_saves_an_entry),
        WITH_STORE(a_shared_blob_stays_for_its_last_entry),
        WITH_STORE(an_entry_that_cannot_fit_evicts_nothing),
        WITH_STORE(others_go_on_while_an_eviction_waits),
        WITH_STORE(daemons_take_turns),
        WITH_STORE(random_histories_follow_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
