#include "cache/database.h"

#include "base/text.h"

#include <unistd.h>

enum { STATEMENT_LIMIT = 64 };

struct Database {
    sqlite3 *handle;
    bool damaged; /* some statement has met corruption */
    size_t statement_count;
    struct {
        const char *sql; /* compared by address */
        sqlite3_stmt *statement;
    } statements[STATEMENT_LIMIT];
};

/* Records sit apart from `entries`, so that marking one as used does not rewrite it. Triggers
 * keep the totals, and queue in `garbage` each blob that loses its last entry. */
static const char schema[] =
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

static bool check(Database *database, int code)
{
    database->damaged |= code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE;
}

static bool execute(Database *database, const char *sql)
{
    return check(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

/* The store's lock admits one daemon, so SQLite needs neither its own locks nor shared memory.
 * Nothing waits for the disk: after a power cut, checksums turn what was lost into misses. */
static bool configure(Database *database, bool on_network)
{
    return execute(database, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
                             "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA temp_store = MEMORY;"
                             "PRAGMA cache_size = -4096; PRAGMA journal_size_limit = 0;")
        && execute(database,
                   on_network ? "PRAGMA journal_mode = TRUNCATE" : "PRAGMA journal_mode = WAL");
}

static bool fail_to_open(const Database *database, const char *path, Error *err)
{
    return fail(err, database->damaged ? ERR_STALE : ERR_SYSTEM, "cannot open %s: %s", path,
                sqlite3_errmsg(database->handle));
}

static bool create_schema(Database *database)
{
    return execute(database, "BEGIN") && execute(database, schema) && database_commit(database);
}

static bool connect_to(Database *database, const char *path, bool on_network, Error *err)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    int code = sqlite3_open_v2(path, &database->handle, flags, NULL);
    if (!check(database, code) || !configure(database, on_network))
        return fail_to_open(database, path, err);
    int64_t version = database_number(database, "PRAGMA user_version", SQL_NO_VALUES);
    if (version > STORE_FORMAT_VERSION)
        return fail(err, ERR_SYSTEM,
                    "%s has format %lld, from a newer syclink; upgrade, or set another SYCLINK_DIR",
                    path, (long long)version);
    if (version == 0 && !create_schema(database))
        return fail_to_open(database, path, err);
    return true;
}

bool database_open(const char *path, bool on_network, Database **database, Error *err)
{
    *database = must_calloc(1, sizeof **database);
    if (connect_to(*database, path, on_network, err))
        return true;
    database_close(*database);
    *database = NULL;
    return false;
}

void database_close(Database *database)
{
    if (!database)
        return;
    for (size_t i = 0; i < database->statement_count; i++)
        sqlite3_finalize(database->statements[i].statement);
    sqlite3_close(database->handle);
    free(database);
}

void database_remove_files(const char *path)
{
    LOCAL_ARENA(arena);
    unlink(text_format(arena, "%s-wal", path));
    unlink(text_format(arena, "%s-journal", path));
    unlink(path);
}

static sqlite3_stmt *prepare(Database *database, const char *sql)
{
    for (size_t i = 0; i < database->statement_count; i++)
        if (database->statements[i].sql == sql)
            return database->statements[i].statement;
    if (database->statement_count == STATEMENT_LIMIT)
        abort();
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL);
    /* Our statements are fixed, so one that does not fit means that the schema is not ours. */
    if (!check(database, code == SQLITE_ERROR ? SQLITE_CORRUPT : code))
        return NULL;
    database->statements[database->statement_count].sql = sql;
    database->statements[database->statement_count].statement = statement;
    database->statement_count++;
    return statement;
}

Query query_start(Database *database, const char *sql, const SqlValue *values, size_t count)
{
    sqlite3_stmt *statement = database ? prepare(database, sql) : NULL;
    for (size_t i = 0; statement && i < count; i++)
        if (values[i].blob.data)
            sqlite3_bind_blob64(statement, (int)i + 1, values[i].blob.data, values[i].blob.size,
                                SQLITE_STATIC);
        else
            sqlite3_bind_int64(statement, (int)i + 1, values[i].number);
    return (Query){ database, statement };
}

bool query_next(Query *query)
{
    if (!query->statement)
        return false;
    int code = sqlite3_step(query->statement);
    return check(query->database, code) && code == SQLITE_ROW;
}

int64_t query_number(const Query *query, int column)
{
    return sqlite3_column_int64(query->statement, column);
}

Bytes query_bytes(const Query *query, int column)
{
    const char *data = sqlite3_column_blob(query->statement, column);
    return (Bytes){ data ? data : "", (size_t)sqlite3_column_bytes(query->statement, column) };
}

void query_end(Query *query)
{
    if (query->statement) {
        sqlite3_reset(query->statement);
        sqlite3_clear_bindings(query->statement);
    }
    query->statement = NULL;
}

int64_t database_number(Database *database, const char *sql, const SqlValue *values, size_t count)
{
    AUTO_QUERY query = query_start(database, sql, values, count);
    return query_next(&query) ? query_number(&query, 0) : 0;
}

static bool is_in_transaction(const Database *database)
{
    return !sqlite3_get_autocommit(database->handle);
}

bool database_write(Database *database, const char *sql, const SqlValue *values, size_t count)
{
    if (!database)
        return false;
    if (!is_in_transaction(database) && !execute(database, "BEGIN"))
        return false;
    AUTO_QUERY query = query_start(database, sql, values, count);
    if (!query.statement)
        return false;
    int code = sqlite3_step(query.statement);
    return check(database, code);
}

bool database_commit(Database *database)
{
    if (!database || !is_in_transaction(database))
        return true;
    if (execute(database, "COMMIT"))
        return true;
    execute(database, "ROLLBACK");
    return false;
}

void database_shrink(Database *database)
{
    if (database && database_commit(database))
        execute(database, "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)");
}

bool database_is_damaged(const Database *database)
{
    return database && database->damaged;
}
