#include "cache/store_notes.h"

#include "cache/store_internal.h"

static const size_t note_limits[NOTE_TOPIC_COUNT] = {
    [NOTE_FILE_DIGEST] = 100000, [NOTE_REPORT] = 500, [NOTE_REQUEST] = 500, [NOTE_COST] = 20000
};

static Bytes copy_column(Arena *arena, const Query *query, int column)
{
    Bytes found = query_bytes(query, column);
    return (Bytes){ arena_copy(arena, found.data, found.size), found.size };
}

bool store_get_note(Store *store, NoteTopic topic, Bytes name, Arena *arena, Bytes *value)
{
    if (!store)
        return false;
    LOCK_INDEX(store);
    AUTO_QUERY query =
        query_start(store->database, "SELECT value FROM notes WHERE topic = ? AND name = ?",
                    SQL_VALUES(SQL_NUMBER(topic), SQL_BYTES(name)));
    if (!query_next(&query))
        return false;
    *value = copy_column(arena, &query, 0);
    return true;
}

void store_put_note(Store *store, NoteTopic topic, Bytes name, Bytes value)
{
    if (!store)
        return;
    LOCK_INDEX(store);
    database_write(store->database,
                   "INSERT OR REPLACE INTO notes(topic, name, value) VALUES(?, ?, ?)",
                   SQL_VALUES(SQL_NUMBER(topic), SQL_BYTES(name), SQL_BYTES(value)));
    store->notes_since_pruning[topic]++;
}

typedef struct {
    int64_t id;
    Bytes name, value;
} Note;

static bool next_note(Store *store, NoteTopic topic, Arena *arena, Note *note)
{
    LOCK_INDEX(store);
    AUTO_QUERY query = query_start(
        store->database,
        "SELECT id, name, value FROM notes WHERE topic = ? AND id > ? ORDER BY id LIMIT 1",
        SQL_VALUES(SQL_NUMBER(topic), SQL_NUMBER(note->id)));
    if (!query_next(&query))
        return false;
    note->id = query_number(&query, 0);
    note->name = copy_column(arena, &query, 1);
    note->value = copy_column(arena, &query, 2);
    return true;
}

void store_each_note(Store *store, NoteTopic topic,
                     void (*visit)(void *context, Bytes name, Bytes value), void *context)
{
    if (!store)
        return;
    for (Note note = { 0 };;) {
        LOCAL_ARENA(arena);
        if (!next_note(store, topic, arena, &note))
            return;
        visit(context, note.name, note.value);
    }
}

void store_prune_notes(Store *store)
{
    for (NoteTopic topic = 0; topic < NOTE_TOPIC_COUNT; topic++) {
        /* Once after the first note of a daemon's life, then whenever a tenth is new. */
        size_t *added = &store->notes_since_pruning[topic];
        if (!*added || (store->notes_pruned[topic] && *added < note_limits[topic] / 10))
            continue;
        database_write(store->database,
                       "DELETE FROM notes WHERE topic = ?1 AND id <= (SELECT id FROM notes"
                       " WHERE topic = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
                       SQL_VALUES(SQL_NUMBER(topic), SQL_NUMBER(note_limits[topic])));
        store->notes_pruned[topic] = true;
        *added = 0;
    }
}

uint64_t store_notes_size(Store *store)
{
    return (uint64_t)database_number(store->database, "SELECT sum(bytes) FROM note_totals",
                                     SQL_NO_VALUES);
}

bool store_remove_old_note(Store *store)
{
    int64_t oldest = database_number(store->database,
                                     "SELECT min(id) FROM notes WHERE topic ="
                                     " (SELECT topic FROM note_totals ORDER BY bytes DESC LIMIT 1)",
                                     SQL_NO_VALUES);
    if (!oldest)
        return false;
    return database_write(store->database, "DELETE FROM notes WHERE id = ?",
                          SQL_VALUES(SQL_NUMBER(oldest)));
}
