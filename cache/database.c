#include "cache/database.h"

#include "base/files.h"
#include "base/locations.h"
#include "cache/schema.h"
#include "cache/scrub.h"

#include <fcntl.h>
#include <unistd.h>

enum { STATEMENT_LIMIT = 64, PAGE_BYTES = 4096 };

struct Database {
    sqlite3 *handle;
    bool damaged; /* some statement has met corruption */
    uint64_t log_limit;
    size_t statement_count;
    struct {
        const char *sql; /* compared by address */
        sqlite3_stmt *statement;
    } statements[STATEMENT_LIMIT];
};

static bool check(Database *database, int code)
{
    database->damaged |= code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE;
}

/* Our statements are fixed, so one that does not fit means that the schema is not ours. */
static bool check_own_sql(Database *database, int code)
{
    return check(database, code == SQLITE_ERROR ? SQLITE_CORRUPT : code);
}

static bool execute(Database *database, const char *sql)
{
    return check(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

static int limit_log(void *context, sqlite3 *handle, const char *name, int pages)
{
    const Database *database = context;
    if ((uint64_t)pages * PAGE_BYTES >= database->log_limit)
        sqlite3_wal_checkpoint_v2(handle, name, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    return SQLITE_OK;
}

/* The store's lock admits one daemon, so SQLite needs neither its own locks nor shared memory.
 * Nothing waits for the disk: after a power cut, checksums turn what was lost into misses. */
static bool configure(Database *database, bool on_network)
{
    sqlite3_wal_hook(database->handle, limit_log, database);
    /* Without recursive triggers, the totals would miss a note that another replaces. */
    return execute(database, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
                             "PRAGMA page_size = 4096; PRAGMA recursive_triggers = ON;"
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

/* In one transaction, so that a failure leaves the old format as it was. */
static bool upgrade(Database *database, int64_t version)
{
    database->damaged |= version < 0;
    if (database->damaged || !check(database, scrub_add_functions(database->handle))
        || !execute(database, "BEGIN"))
        return false;
    for (int64_t step = version; step < STORE_FORMAT_VERSION; step++)
        if (!check_own_sql(database,
                           sqlite3_exec(database->handle, schema_steps[step], NULL, NULL, NULL)))
            return false;
    return execute(database, "COMMIT");
}

/* Rewrites the index without its free space, and empties both logs. The mark goes last, so the next
 * daemon finishes what a killed one has begun. */
static bool purge_if_marked(Database *database, const char *path)
{
    if (!database_number(database, "SELECT 1 FROM sqlite_master WHERE name = '" PURGE_MARK "'",
                         SQL_NO_VALUES))
        return true;
    LOCAL_ARENA(arena);
    /* In place, since a daemon whose index was replaced has the file open. */
    const char *log = path_join(arena, path_directory(arena, path), DAEMON_LOG_FILE);
    AUTO_CLOSE int emptied __attribute__((unused)) = open(log, O_WRONLY | O_TRUNC | O_CLOEXEC);
    return execute(database, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE); DROP TABLE " PURGE_MARK);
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
    if (version < STORE_FORMAT_VERSION && !upgrade(database, version))
        return fail_to_open(database, path, err);
    return purge_if_marked(database, path) || fail_to_open(database, path, err);
}

bool database_open(const char *path, bool on_network, uint64_t log_limit, Database **database,
                   Error *err)
{
    *database = must_calloc(1, sizeof **database);
    (*database)->log_limit = log_limit;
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
    if (!check_own_sql(database, code))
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

uint64_t database_size(Database *database)
{
    return PAGE_BYTES * (uint64_t)database_number(database, "PRAGMA page_count", SQL_NO_VALUES);
}

uint64_t database_free_space(Database *database)
{
    return PAGE_BYTES * (uint64_t)database_number(database, "PRAGMA freelist_count", SQL_NO_VALUES);
}

bool database_shrink(Database *database)
{
    if (!database || !database_commit(database))
        return false;
    if (database_free_space(database))
        return execute(database, "PRAGMA incremental_vacuum(16)");
    execute(database, "PRAGMA wal_checkpoint(TRUNCATE)");
    return false;
}

bool database_is_damaged(const Database *database)
{
    return database && database->damaged;
}
