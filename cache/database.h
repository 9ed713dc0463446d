/* The SQLite index: opening it, and statements with bound values. One thread at a time.
 * Writes collect in a transaction until database_commit. */
#pragma once

#include "base/bytes.h"

#include <sqlite3.h>
#include <stdint.h>

typedef struct Database Database;

/* Brings an index of an earlier format up to date. Its write-ahead log is emptied whenever a commit
 * leaves `log_limit` bytes in it. Fails with ERR_STALE when the file is damaged, and with
 * ERR_SYSTEM otherwise. */
bool database_open(const char *path, bool on_network, uint64_t log_limit, Database **database,
                   Error *err);
void database_close(Database *database);
void database_remove_files(const char *path);

typedef struct {
    Bytes blob; /* a number when blob.data is NULL */
    int64_t number;
} SqlValue;

#define SQL_NUMBER(value) ((SqlValue){ .number = (int64_t)(value) })
#define SQL_BYTES(value) ((SqlValue){ .blob = (value) })
#define SQL_VALUES(...)                                                                            \
    (const SqlValue[]){ __VA_ARGS__ }, sizeof((SqlValue[]){ __VA_ARGS__ }) / sizeof(SqlValue)
#define SQL_NO_VALUES NULL, 0

typedef struct {
    Database *database;
    sqlite3_stmt *statement;
} Query;

/* `sql` must be a literal: its address finds the prepared statement again. */
Query query_start(Database *database, const char *sql, const SqlValue *values, size_t count);
/* Moves to the next row; false at the end or on an error. */
bool query_next(Query *query);
int64_t query_number(const Query *query, int column);
/* Valid until the next row. */
Bytes query_bytes(const Query *query, int column);
void query_end(Query *query);
#define AUTO_QUERY __attribute__((cleanup(query_end))) Query

/* The first column of the first row, or 0. */
int64_t database_number(Database *database, const char *sql, const SqlValue *values, size_t count);
bool database_write(Database *database, const char *sql, const SqlValue *values, size_t count);
bool database_commit(Database *database);
/* The size of the file once it is committed, and how much of that deleted rows have left free. */
uint64_t database_size(Database *database);
uint64_t database_free_space(Database *database);
/* Gives a little of that back to the file system. False once there is no more to do. */
bool database_shrink(Database *database);
/* Whether any statement so far has met corruption. */
bool database_is_damaged(const Database *database);
