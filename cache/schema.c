#include "cache/schema.h"

/* Records sit apart from `entries`, so that marking one as used does not rewrite it. Triggers
 * keep the totals, and queue in `garbage` each blob that loses its last entry. */
static const char entries_and_notes[] =
    "CREATE TABLE entries(id INTEGER PRIMARY KEY, key BLOB UNIQUE, used INT, size INT);"
    "CREATE INDEX entries_by_use ON entries(used);"
    "CREATE TABLE records(id INTEGER PRIMARY KEY, data BLOB);"
    "CREATE TABLE blobs(digest BLOB PRIMARY KEY, size INT) WITHOUT ROWID;"
    "CREATE TABLE uses(entry INT, digest BLOB, PRIMARY KEY(entry, digest)) WITHOUT ROWID;"
    "CREATE INDEX uses_by_blob ON uses(digest);"
    "CREATE TABLE garbage(digest BLOB PRIMARY KEY) WITHOUT ROWID;"
    "CREATE TABLE counters(name BLOB PRIMARY KEY, value INT) WITHOUT ROWID;"
    "CREATE TABLE notes(id INTEGER PRIMARY KEY, topic INT, name BLOB, value BLOB,"
    "  UNIQUE(topic, name));"
    "CREATE INDEX notes_by_age ON notes(topic, id);"
    "CREATE TABLE totals(bytes INT, entries INT);"
    "INSERT INTO totals VALUES(0, 0);"
    "CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN"
    "  UPDATE totals SET bytes = bytes + new.size, entries = entries + 1; END;"
    "CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN"
    "  UPDATE totals SET bytes = bytes - old.size, entries = entries - 1;"
    "  DELETE FROM records WHERE id = old.id; DELETE FROM uses WHERE entry = old.id; END;"
    "CREATE TRIGGER use_removed AFTER DELETE ON uses"
    "  WHEN NOT EXISTS(SELECT 1 FROM uses WHERE digest = old.digest) BEGIN"
    "  DELETE FROM blobs WHERE digest = old.digest; END;"
    "CREATE TRIGGER blob_added AFTER INSERT ON blobs BEGIN"
    "  UPDATE totals SET bytes = bytes + new.size;"
    "  DELETE FROM garbage WHERE digest = new.digest; END;"
    "CREATE TRIGGER blob_removed AFTER DELETE ON blobs BEGIN"
    "  UPDATE totals SET bytes = bytes - old.size;"
    "  INSERT OR IGNORE INTO garbage VALUES(old.digest); END;"
    "PRAGMA user_version = 1;";

/* What a blob of this size takes: whole blocks, and its name in a directory. */
#define ON_DISK(size) "((" size " + 4095) / 4096 * 4096 + 96)"
#define NOTE_SIZE(row) "(2 * length(" row ".name) + length(" row ".value) + 48)"

/* `totals.bytes` stays the size of the content. These add what it takes on the disk, where a blob
 * has a BlobForm, and a file of `file_size` bytes. */
/* clang-format off */
static const char sizes_on_disk[] =
    "ALTER TABLE blobs ADD COLUMN form INT DEFAULT 0;"
    "ALTER TABLE blobs ADD COLUMN file_size INT;"
    "UPDATE blobs SET file_size = size;"
    "CREATE INDEX blobs_to_pack ON blobs(digest) WHERE " IS_TO_BE_PACKED ";"
    "ALTER TABLE totals ADD COLUMN blob_count INT;"
    "ALTER TABLE totals ADD COLUMN blob_space INT;"
    "UPDATE totals SET (blob_count, blob_space) ="
    "  (SELECT count(*), coalesce(sum(" ON_DISK("file_size") "), 0) FROM blobs);"
    "CREATE TRIGGER space_taken AFTER INSERT ON blobs BEGIN"
    "  UPDATE totals SET blob_count = blob_count + 1,"
    "    blob_space = blob_space + " ON_DISK("new.file_size") "; END;"
    "CREATE TRIGGER space_freed AFTER DELETE ON blobs BEGIN"
    "  UPDATE totals SET blob_count = blob_count - 1,"
    "    blob_space = blob_space - " ON_DISK("old.file_size") "; END;"
    "CREATE TRIGGER space_changed AFTER UPDATE ON blobs BEGIN"
    "  UPDATE totals SET blob_space = blob_space"
    "    + " ON_DISK("new.file_size") " - " ON_DISK("old.file_size") "; END;"
    "CREATE TABLE note_totals(topic INTEGER PRIMARY KEY, bytes INT);"
    "INSERT INTO note_totals SELECT topic, sum(" NOTE_SIZE("notes") ") FROM notes GROUP BY topic;"
    "CREATE TRIGGER note_added AFTER INSERT ON notes BEGIN"
    "  INSERT INTO note_totals VALUES(new.topic, " NOTE_SIZE("new") ")"
    "    ON CONFLICT(topic) DO UPDATE SET bytes = bytes + excluded.bytes; END;"
    "CREATE TRIGGER note_removed AFTER DELETE ON notes BEGIN"
    "  UPDATE note_totals SET bytes = bytes - " NOTE_SIZE("old") " WHERE topic = old.topic; END;"
    "PRAGMA user_version = 2;";
/* clang-format on */

/* Formats 1 and 2 held the values of variables: in each link's request (topic 2), in its report
 * (topic 1), and in the driver's job lists. Those are the records that name clang and have neither
 * a cost nor an output, and no other build can use them. Other records could quote a value in a
 * message or a path. */
static const char without_variables[] =
    "UPDATE records SET data = record_without_values(data,"
    "  (SELECT key FROM entries WHERE entries.id = records.id),"
    "  (SELECT paths_in_variables(value) FROM notes WHERE topic = 2));"
    "INSERT OR REPLACE INTO notes"
    "  SELECT id, topic, name, report_without_values(value) FROM notes WHERE topic = 1;"
    "INSERT OR REPLACE INTO notes"
    "  SELECT id, topic, name, request_without_values(value) FROM notes WHERE topic = 2;"
    "DELETE FROM entries WHERE id IN (SELECT id FROM entries JOIN records USING(id)"
    "  WHERE substr(data, length(key) + 10, 12) = zeroblob(12)"
    "    AND instr(data, CAST('clang' AS BLOB)));"
    "CREATE TABLE " PURGE_MARK "(unused);"
    "PRAGMA user_version = 3;";

const char *const schema_steps[STORE_FORMAT_VERSION] = { entries_and_notes, sizes_on_disk,
                                                         without_variables };
