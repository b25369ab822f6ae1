#include "store/files.h"

#include "base/hash.h"
#include "store/sql.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

static struct error *add_bytes(struct store *store, const struct stored_file *file, uint64_t *hash)
{
    const char *suffix = file->suffix ?: "";
    int64_t differs = 0;
    TRY(sql_read(store, "SELECT text != ? FROM suffix WHERE hash = ?",
                 SQL_VALUES(sql_text(suffix), SQL_INT(*hash)), sql_into_integer, &differs));
    *hash = differs ? hash_text(*hash, suffix) : *hash;
    TRY(sql_write(store, "INSERT OR IGNORE INTO suffix VALUES (?, ?)",
                  SQL_VALUES(SQL_INT(*hash), sql_text(suffix))));
    return sql_write(store, "INSERT OR IGNORE INTO content VALUES (?, ?)",
                     SQL_VALUES(SQL_INT(*hash), SQL_BLOB(file->bytes->items, file->bytes->count)));
}

struct error *files_add(struct store *store, const struct stored_file *file)
{
    uint64_t hash = file->hash;
    if (file->bytes)
        TRY(add_bytes(store, file, &hash));
    return sql_write(store, "INSERT OR REPLACE INTO file VALUES (?, ?, ?, ?, ?)",
                     SQL_VALUES(sql_text(file->location), sql_text(file->path),
                                file->bytes ? SQL_INT(hash) : SQL_NULL, sql_text(file->problem),
                                file->found_after < 0 ? SQL_NULL : SQL_REAL(file->found_after)));
}

struct census {
    struct map present;         /* contents that some file still holds */
    VEC(struct map_entry) gone; /* row and content */
};

static struct error *count_file(sqlite3_stmt *row, void *context)
{
    struct census *census = context;
    uint64_t hash = sqlite3_column_int64(row, 2);
    struct stat status;
    if (!lstat((const char *)sqlite3_column_text(row, 1) ?: "", &status) || errno != ENOENT)
        map_add(&census->present, hash);
    else
        vec_push(&census->gone, {sqlite3_column_int64(row, 0), hash});
    return NULL;
}

struct error *files_drop_moved(struct store *store)
{
    struct census census = {0};
    struct error *error =
        sql_read(store,
                 "SELECT rowid, location, hash FROM file WHERE hash IS NULL OR hash IN"
                 " (SELECT hash FROM file GROUP BY hash HAVING count(*) > 1)",
                 NULL, count_file, &census);
    vec_each (file, &census.gone)
        if (!error && (!file->value || map_find(&census.present, file->value)))
            error = sql_write(store, "DELETE FROM file WHERE rowid = ?",
                              SQL_VALUES(SQL_INT(file->key)));
    map_free(&census.present);
    vec_free(&census.gone);
    return error;
}

static struct error *copy_suffix(sqlite3_stmt *row, void *context)
{
    snprintf(context, sizeof(suffix_t), "%s", (const char *)sqlite3_column_text(row, 0) ?: "");
    return NULL;
}

static struct error *add_content(sqlite3_stmt *row, void *context)
{
    contents_t *contents = context;
    vec_push(contents, {sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2)});
    return copy_suffix(row, vec_last(contents)->suffix);
}

static struct error *list(struct store *store, const char *sql, contents_t *ret)
{
    TRY(sql_read(store, sql, NULL, add_content, ret));
    vec_sort(ret, compare_u64);
    return NULL;
}

struct error *files_list_contents(struct store *store, contents_t *ret)
{
    return list(store,
                "SELECT text, hash, length(bytes) FROM content LEFT JOIN suffix USING (hash)", ret);
}

struct error *files_read(struct store *store, uint64_t hash, bytes_t *ret)
{
    ret->count = 0;
    return sql_read(store, "SELECT bytes FROM content WHERE hash = ?", SQL_VALUES(SQL_INT(hash)),
                    sql_into_bytes, ret);
}

struct error *files_read_suffix(struct store *store, uint64_t hash, suffix_t ret)
{
    *ret = '\0';
    return sql_read(store, "SELECT text FROM suffix WHERE hash = ?", SQL_VALUES(SQL_INT(hash)),
                    copy_suffix, ret);
}

struct error *files_find(struct store *store, const char *location, const char *path, uint64_t *ret)
{
    *ret = 0;
    return sql_read(store,
                    "SELECT hash FROM file WHERE location = ?1 OR path = ?2 ORDER BY location = ?1",
                    SQL_VALUES(sql_text(location), sql_text(path)), sql_into_integer, ret);
}

struct error *files_add_passing(struct store *store, uint64_t hash, const bytes_t *bytes,
                                const char *suffix)
{
    if (*suffix)
        TRY(sql_write(store, "INSERT OR IGNORE INTO suffix VALUES (?, ?)",
                      SQL_VALUES(SQL_INT(hash), sql_text(suffix))));
    return sql_write(store, "INSERT OR IGNORE INTO passing VALUES (?, ?)",
                     SQL_VALUES(SQL_INT(hash), SQL_BLOB(bytes->items, bytes->count)));
}

struct error *files_list_passing(struct store *store, contents_t *ret)
{
    return list(store,
                "SELECT text, hash, length(bytes) FROM passing LEFT JOIN suffix USING (hash)", ret);
}

struct error *files_read_passing(struct store *store, uint64_t hash, bytes_t *ret)
{
    ret->count = 0;
    return sql_read(store, "SELECT bytes FROM passing WHERE hash = ?", SQL_VALUES(SQL_INT(hash)),
                    sql_into_bytes, ret);
}
