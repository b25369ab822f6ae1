#include "store/sql.h"

#include "base/clock.h"

#include <stdio.h>

static const double COMMIT_SECONDS = 1;

struct error *sql_error(const struct store *store)
{
    const char *cause = sqlite3_errmsg(store->database);
    switch (sqlite3_errcode(store->database)) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return error_create(
            "%s is damaged (%s). It was left as it is: restore it from a backup, or "
            "triage into a new folder",
            store->path, cause);
    case SQLITE_FULL:
    case SQLITE_IOERR:
        return error_create("cannot write %s: %s. If the disk is full, free some space and run the "
                            "same command again; the work saved so far is kept",
                            store->path, cause);
    default:
        return error_create("cannot use %s: %s", store->path, cause);
    }
}

struct error *sql_execute(struct store *store, const char *sql)
{
    return sqlite3_exec(store->database, sql, NULL, NULL, NULL) ? sql_error(store) : NULL;
}

static int bind(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, index, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(statement, index, value->data, value->size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, index, value->data ?: "", value->size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

static struct error *run(struct store *store, const char *sql, const struct sql_value *values,
                         sql_row *row, void *context)
{
    sqlite3_stmt *statement = (sqlite3_stmt *)map_get(&store->statements, (uintptr_t)sql);
    if (!statement && sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL))
        return sql_error(store);
    *map_at(&store->statements, (uintptr_t)sql) = (uintptr_t)statement;
    for (int i = 0; values && values[i].type; i++)
        if (bind(statement, i + 1, &values[i]))
            return sql_error(store);
    struct error *error = NULL;
    for (int status; !error && (status = sqlite3_step(statement)) != SQLITE_DONE;) {
        if (status != SQLITE_ROW)
            error = sql_error(store);
        else if (row)
            error = error_wrap(row(statement, context), "%s is damaged", store->path);
    }
    sqlite3_reset(statement);
    return error;
}

struct error *sql_read(struct store *store, const char *sql, const struct sql_value *values,
                       sql_row *row, void *context)
{
    pthread_mutex_lock(&store->lock);
    struct error *error = run(store, sql, values, row, context);
    pthread_mutex_unlock(&store->lock);
    return error;
}

static struct error *write_locked(struct store *store, const char *sql,
                                  const struct sql_value *values)
{
    if (sqlite3_get_autocommit(store->database)) {
        TRY(sql_execute(store, "BEGIN IMMEDIATE"));
        store->began = clock_now();
    }
    TRY(run(store, sql, values, NULL, NULL));
    bool is_due = !store->is_held && clock_now() - store->began > COMMIT_SECONDS;
    return is_due ? sql_execute(store, "COMMIT") : NULL;
}

struct error *sql_write(struct store *store, const char *sql, const struct sql_value *values)
{
    pthread_mutex_lock(&store->lock);
    struct error *error = write_locked(store, sql, values);
    pthread_mutex_unlock(&store->lock);
    return error;
}

struct error *sql_into_integer(sqlite3_stmt *row, void *context)
{
    *(int64_t *)context = sqlite3_column_int64(row, 0);
    return NULL;
}

struct error *sql_into_bytes(sqlite3_stmt *row, void *context)
{
    const void *data = sqlite3_column_blob(row, 0);
    vec_assign((bytes_t *)context, data, sqlite3_column_bytes(row, 0));
    return NULL;
}

struct error *sql_into_json(sqlite3_stmt *row, void *context)
{
    json_error_t problem;
    json_t *value = json_loads((const char *)sqlite3_column_text(row, 0) ?: "", 0, &problem);
    *(json_t **)context = value;
    return value ? NULL : error_create("%s", problem.text);
}

struct error *sql_append_json(sqlite3_stmt *row, void *context)
{
    json_t *value;
    TRY(sql_into_json(row, &value));
    json_array_append_new(context, value);
    return NULL;
}

char *sql_copy_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? xstrdup(text) : NULL;
}

struct bug_id sql_id(sqlite3_stmt *row, int column)
{
    struct bug_id id = {0};
    const char *text = (const char *)sqlite3_column_text(row, column) ?: "";
    snprintf(id.text, sizeof id.text, "%.*s", (int)strspn(text, "0123456789abcdef"), text);
    return id;
}
