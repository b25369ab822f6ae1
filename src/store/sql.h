/* Statements on a store. For the files of this folder only. */
#pragma once

#include "store/results.h"

#include <pthread.h>
#include <sqlite3.h>

#include "base/map.h"

struct store {
    char *path;
    sqlite3 *database;
    int lock_fd;
    pthread_mutex_t lock;
    struct map statements; /* by the address of their text */
    double began;          /* when the open transaction did */
    bool is_held;
};

struct sql_value {
    int type; /* SQLITE_INTEGER and so on; 0 ends a list */
    int64_t integer;
    double real;
    const void *data;
    size_t size;
};

#define SQL_NULL ((struct sql_value){SQLITE_NULL})
#define SQL_INT(value) ((struct sql_value){SQLITE_INTEGER, .integer = (int64_t)(value)})
#define SQL_REAL(value) ((struct sql_value){SQLITE_FLOAT, .real = (value)})
#define SQL_BLOB(bytes, count) ((struct sql_value){SQLITE_BLOB, .data = (bytes), .size = (count)})
#define SQL_VALUES(...) ((const struct sql_value[]){__VA_ARGS__, {0}})

/* NULL gives SQL's NULL. */
static inline struct sql_value sql_text(const char *text)
{
    return text ? (struct sql_value){SQLITE_TEXT, .data = text, .size = strlen(text)} : SQL_NULL;
}

/* Runs with the store locked, so it must not use the store. */
typedef struct error *sql_row(sqlite3_stmt *row, void *context);

/* `sql` must be a string literal. `values` and `row` may be NULL. */
struct error *sql_read(struct store *store, const char *sql, const struct sql_value *values,
                       sql_row *row, void *context);
struct error *sql_write(struct store *store, const char *sql, const struct sql_value *values);
/* Runs statements as they are, outside the handling of transactions. */
struct error *sql_execute(struct store *store, const char *sql);
/* Says what the last failure means for the user. */
MAKES_ERROR struct error *sql_error(const struct store *store);

/* Row readers for the first column, whose context is the type that they name. */
sql_row sql_into_integer; /* int64_t */
sql_row sql_into_bytes;   /* bytes_t */
sql_row sql_into_json;    /* json_t * */
sql_row sql_append_json;  /* a JSON array */
/* A copy of a text column, or NULL. */
char *sql_copy_text(sqlite3_stmt *row, int column);
/* A bug's id, as far as it is well formed: it becomes part of paths. */
struct bug_id sql_id(sqlite3_stmt *row, int column);
