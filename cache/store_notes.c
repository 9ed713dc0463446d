#include "cache/store_notes.h"

#include "cache/store_internal.h"

static const size_t note_limits[NOTE_TOPIC_COUNT] = {
    [NOTE_FILE_DIGEST] = 100000, [NOTE_JOURNAL] = 500, [NOTE_REQUEST] = 500, [NOTE_COST] = 20000
};

bool store_get_note(Store *store, NoteTopic topic, Bytes name, Arena *arena, Bytes *value)
{
    if (!store)
        return false;
    LOCK(&store->mutex);
    AUTO_QUERY query =
        query_start(store->database, "SELECT value FROM notes WHERE topic = ? AND name = ?",
                    SQL_VALUES(SQL_NUMBER(topic), SQL_BYTES(name)));
    if (!query_next(&query))
        return false;
    Bytes found = query_bytes(&query, 0);
    *value = (Bytes){ arena_copy(arena, found.data, found.size), found.size };
    return true;
}

void store_put_note(Store *store, NoteTopic topic, Bytes name, Bytes value)
{
    if (!store)
        return;
    LOCK(&store->mutex);
    database_write(store->database,
                   "INSERT OR REPLACE INTO notes(topic, name, value) VALUES(?, ?, ?)",
                   SQL_VALUES(SQL_NUMBER(topic), SQL_BYTES(name), SQL_BYTES(value)));
    store->notes_since_pruning[topic]++;
}

void store_each_note(Store *store, NoteTopic topic,
                     void (*visit)(void *context, Bytes name, Bytes value), void *context)
{
    if (!store)
        return;
    LOCK(&store->mutex);
    AUTO_QUERY query = query_start(store->database, "SELECT name, value FROM notes WHERE topic = ?",
                                   SQL_VALUES(SQL_NUMBER(topic)));
    while (query_next(&query))
        visit(context, query_bytes(&query, 0), query_bytes(&query, 1));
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
