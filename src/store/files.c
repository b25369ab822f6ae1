#include "store/files.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/pool.h"
#include "inputs/findings.h"
#include "inputs/saved.h"
#include "store/sql.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#define LOST "it was removed or changed before igor could judge it"
#define IS_ABSENT \
    "hash IS NOT NULL AND hash NOT IN (SELECT hash FROM content)" \
    " AND hash NOT IN (SELECT hash FROM held)"

/* A content's row. Its bytes go in and out through a blob's handle, since a statement would make
 * copies of them. */
struct shelf {
    int64_t row, size;
    bool exists, is_held;
};

static struct error *read_shelf(sqlite3_stmt *row, void *context)
{
    *(struct shelf *)context =
        (struct shelf){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1), true,
                       sqlite3_column_int(row, 2)};
    return NULL;
}

static struct error *find_shelf(struct store *store, uint64_t hash, struct shelf *ret)
{
    *ret = (struct shelf){0};
    return sql_read(store,
                    "SELECT rowid, length(bytes), 1 FROM held WHERE hash = ?1 UNION ALL "
                    "SELECT rowid, length(bytes), 0 FROM content WHERE hash = ?1",
                    SQL_VALUES(SQL_INT(hash)), read_shelf, ret);
}

/* Needs the store's lock. */
static struct error *move_bytes(struct store *store, struct shelf shelf, uint8_t *bytes,
                                bool writes)
{
    sqlite3_blob *blob = NULL;
    int status =
        sqlite3_blob_open(store->database, shelf.is_held ? "temp" : "main",
                          shelf.is_held ? "held" : "content", "bytes", shelf.row, writes, &blob);
    if (!status && shelf.size)
        status = writes ? sqlite3_blob_write(blob, bytes, (int)shelf.size, 0)
                        : sqlite3_blob_read(blob, bytes, (int)shelf.size, 0);
    struct error *error = status ? sql_error(store) : NULL;
    return sqlite3_blob_close(blob) && !error ? sql_error(store) : error;
}

/* A held one not by sql_write(), which would lock the store's own file. */
static struct error *add_row(struct store *store, uint64_t hash, const bytes_t *bytes, bool is_held)
{
    const struct sql_value *values = SQL_VALUES(SQL_INT(hash), SQL_INT(bytes->count));
    TRY(is_held ? sql_read(store, "INSERT INTO held VALUES (?, zeroblob(?))", values, NULL, NULL)
                : sql_write(store, "INSERT INTO content VALUES (?, zeroblob(?))", values));
    struct shelf shelf = {sqlite3_last_insert_rowid(store->database), (int64_t)bytes->count, true,
                          is_held};
    return move_bytes(store, shelf, bytes->items, true);
}

/* Does nothing if the content is there, or is kept. No row is ever committed without its bytes. */
static struct error *put(struct store *store, uint64_t hash, const bytes_t *bytes, bool is_held)
{
    struct shelf shelf;
    TRY(find_shelf(store, hash, &shelf));
    if (shelf.exists && (is_held || !shelf.is_held))
        return NULL;
    store_lock(store);
    bool was_held = store->is_held;
    store->is_held = true;
    struct error *error = add_row(store, hash, bytes, is_held);
    if (error)
        error_destroy(store_roll_back(store));
    store->is_held = was_held;
    store_unlock(store);
    return error;
}

static struct error *release(struct store *store, uint64_t hash)
{
    return sql_write(store, "DELETE FROM held WHERE hash = ?", SQL_VALUES(SQL_INT(hash)));
}

static struct error *add_bytes(struct store *store, const struct stored_file *file, uint64_t *hash)
{
    const char *suffix = file->suffix ?: "";
    int64_t differs = 0;
    TRY(sql_read(store, "SELECT text != ? FROM suffix WHERE hash = ?",
                 SQL_VALUES(sql_text(suffix), SQL_INT(*hash)), sql_into_integer, &differs));
    *hash = differs ? hash_text(*hash, suffix) : *hash;
    TRY(sql_write(store, "INSERT OR IGNORE INTO suffix VALUES (?, ?)",
                  SQL_VALUES(SQL_INT(*hash), sql_text(suffix))));
    TRY(put(store, *hash, file->bytes, !file->is_kept));
    return file->is_kept ? release(store, *hash) : NULL;
}

struct error *files_add(struct store *store, const struct stored_file *file)
{
    uint64_t hash = file->hash;
    if (file->bytes)
        TRY(add_bytes(store, file, &hash));
    if (file->bytes && (saved_as_crash(file->path) || saved_as_crash(file->location)))
        TRY(sql_write(store, "INSERT OR IGNORE INTO alleged VALUES (?)",
                      SQL_VALUES(SQL_INT(hash))));
    /* The row of a file that was replaced before it was judged is all that is left of it. */
    TRY(sql_write(store,
                  "UPDATE OR REPLACE file SET location = location || ' (replaced)'"
                  " WHERE location = ? AND hash != ? AND hash NOT IN dismissed AND " IS_ABSENT,
                  SQL_VALUES(sql_text(file->location), SQL_INT(hash))));
    return sql_write(store, "INSERT OR REPLACE INTO file VALUES (?, ?, ?, ?, ?)",
                     SQL_VALUES(sql_text(file->location), sql_text(file->path),
                                file->bytes ? SQL_INT(hash) : SQL_NULL, sql_text(file->problem),
                                file->found_after < 0 ? SQL_NULL : SQL_REAL(file->found_after)));
}

struct error *files_keep(struct store *store, uint64_t hash)
{
    struct shelf shelf;
    AUTO_VEC bytes_t bytes = {0};
    TRY(find_shelf(store, hash, &shelf));
    if (!shelf.is_held)
        return NULL;
    return files_read(store, hash, &bytes) ?: put(store, hash, &bytes, false) ?: release(store, hash);
}

struct absentee {
    uint64_t hash;
    char *location;
};

typedef VEC(struct absentee) absentees_t;

static struct error *add_absentee(sqlite3_stmt *row, void *context)
{
    vec_push((absentees_t *)context, {sqlite3_column_int64(row, 0), sql_copy_text(row, 1)});
    return NULL;
}

static struct error *hold_again(struct store *store, const struct absentee *file)
{
    AUTO_VEC bytes_t bytes = {0};
    suffix_t suffix;
    TRY(files_read_suffix(store, file->hash, suffix));
    struct error *unread = file_read(file->location ?: "", MAX_INPUT_SIZE, &bytes);
    uint64_t hash = hash_bytes(0, bytes.items, bytes.count);
    bool is_same = !unread && (hash == file->hash || hash_text(hash, suffix) == file->hash);
    error_destroy(unread);
    return is_same ? put(store, file->hash, &bytes, true) : NULL;
}

struct error *files_hold_again(struct store *store)
{
    AUTO_VEC absentees_t files = {0};
    struct error *error = sql_read(store, "SELECT hash, location FROM file WHERE " IS_ABSENT, NULL,
                                   add_absentee, &files);
    vec_each (file, &files) {
        error = error ?: hold_again(store, file);
        free(file->location);
    }
    return error;
}

struct error *files_note_lost(struct store *store)
{
    TRY(sql_write(store, "DELETE FROM file WHERE hash IN dismissed AND " IS_ABSENT, NULL));
    TRY(sql_write(store, "UPDATE file SET problem = NULL WHERE problem = '" LOST "'", NULL));
    TRY(sql_write(store, "UPDATE file SET problem = '" LOST "' WHERE " IS_ABSENT, NULL));
    return sql_write(store, "DELETE FROM verdict WHERE " IS_ABSENT, NULL);
}

struct error *files_dismiss(struct store *store, uint64_t hash)
{
    return sql_write(store, "INSERT OR IGNORE INTO dismissed SELECT hash FROM held WHERE hash = ?",
                     SQL_VALUES(SQL_INT(hash)));
}

struct error *files_dismiss_lost(struct store *store)
{
    return sql_write(
        store, "INSERT OR IGNORE INTO dismissed SELECT hash FROM file WHERE problem = '" LOST "'",
        NULL);
}

struct presence {
    struct map present;         /* contents that some file still holds */
    VEC(struct map_entry) gone; /* row and content */
};

static struct error *count_file(sqlite3_stmt *row, void *context)
{
    struct presence *presence = context;
    uint64_t hash = sqlite3_column_int64(row, 2);
    struct stat status;
    if (!lstat((const char *)sqlite3_column_text(row, 1) ?: "", &status) || errno != ENOENT)
        map_add(&presence->present, hash);
    else
        vec_push(&presence->gone, {sqlite3_column_int64(row, 0), hash});
    return NULL;
}

struct error *files_drop_moved(struct store *store)
{
    struct presence presence = {0};
    struct error *error =
        sql_read(store,
                 "SELECT rowid, location, hash FROM file WHERE hash IS NULL OR hash IN"
                 " (SELECT hash FROM file GROUP BY hash HAVING count(*) > 1)",
                 NULL, count_file, &presence);
    vec_each (file, &presence.gone)
        if (!error && (!file->value || map_find(&presence.present, file->value)))
            error = sql_write(store, "DELETE FROM file WHERE rowid = ?",
                              SQL_VALUES(SQL_INT(file->key)));
    map_free(&presence.present);
    vec_free(&presence.gone);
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
    return list(store, "SELECT text, hash, size FROM at_hand LEFT JOIN suffix USING (hash)", ret);
}

static struct error *add_if_ending(sqlite3_stmt *row, void *context)
{
    if (saved_after_ending((const char *)sqlite3_column_text(row, 1) ?: ""))
        map_add(context, sqlite3_column_int64(row, 0));
    return NULL;
}

struct error *files_list_ending(struct store *store, struct map *ret)
{
    return sql_read(store, "SELECT hash, path FROM file", NULL, add_if_ending, ret);
}

struct error *files_read(struct store *store, uint64_t hash, bytes_t *ret)
{
    enum { LARGE = 16 << 20 };
    struct shelf shelf;
    ret->count = 0;
    TRY(find_shelf(store, hash, &shelf));
    if (!shelf.exists)
        return NULL;
    if (shelf.size > LARGE) /* or each worker might have a copy */
        pool_claim(hash);
    vec_reserve(ret, (size_t)shelf.size);
    store_lock(store);
    struct error *error = move_bytes(store, shelf, ret->items, false);
    store_unlock(store);
    ret->count = error ? 0 : shelf.size;
    return error;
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

struct error *files_note_match(struct store *store, const char *glob, bool *ret)
{
    int64_t found = 0;
    TRY(sql_read(store, "SELECT 1 FROM file WHERE path GLOB ? LIMIT 1", SQL_VALUES(sql_text(glob)),
                 sql_into_integer, &found));
    *ret |= found;
    return NULL;
}

struct error *files_add_passing(struct store *store, const struct stored_file *file)
{
    if (*file->suffix)
        TRY(sql_write(store, "INSERT OR IGNORE INTO suffix VALUES (?, ?)",
                      SQL_VALUES(SQL_INT(file->hash), sql_text(file->suffix))));
    TRY(sql_write(store, "INSERT OR REPLACE INTO origin VALUES (?, ?, ?)",
                  SQL_VALUES(SQL_INT(file->hash), sql_text(file->location), sql_text(file->path))));
    return sql_write(
        store, "INSERT OR IGNORE INTO passing VALUES (?, ?)",
        SQL_VALUES(SQL_INT(file->hash), SQL_BLOB(file->bytes->items, file->bytes->count)));
}

struct error *files_list_candidates(struct store *store, contents_t *ret)
{
    return list(store,
                "SELECT text, hash, length(bytes) FROM passing LEFT JOIN suffix USING (hash)", ret);
}

static struct error *add_location(sqlite3_stmt *row, void *context)
{
    vec_push((strings_t *)context, sql_copy_text(row, 0) ?: xstrdup(""));
    return NULL;
}

struct error *files_locate_candidates(struct store *store, size_t count, strings_t *ret)
{
    return sql_read(store,
                    "SELECT location FROM origin WHERE hash IN"
                    " (SELECT hash FROM passing ORDER BY hash < 0, hash LIMIT ?)",
                    SQL_VALUES(SQL_INT(count)), add_location, ret);
}

struct error *files_admit_passing(struct store *store, uint64_t hash)
{
    return sql_write(store, "INSERT OR IGNORE INTO admitted VALUES (?)", SQL_VALUES(SQL_INT(hash)));
}

struct error *files_demote_passing(struct store *store, uint64_t hash)
{
    TRY(sql_write(
        store,
        "INSERT OR REPLACE INTO file SELECT ifnull(location, name), ifnull(path, name),"
        " hash, NULL, NULL FROM (SELECT ?1 AS hash, printf('passing input %016x', ?1) AS name)"
        " LEFT JOIN origin USING (hash)",
        SQL_VALUES(SQL_INT(hash))));
    return sql_write(store, "INSERT OR IGNORE INTO content SELECT * FROM passing WHERE hash = ?",
                     SQL_VALUES(SQL_INT(hash)));
}

struct error *files_list_passing(struct store *store, contents_t *ret)
{
    return list(store,
                "SELECT text, hash, length(bytes) FROM admitted JOIN passing USING (hash)"
                " LEFT JOIN suffix USING (hash)",
                ret);
}

struct error *files_read_passing(struct store *store, uint64_t hash, bytes_t *ret)
{
    ret->count = 0;
    return sql_read(store, "SELECT bytes FROM passing WHERE hash = ?", SQL_VALUES(SQL_INT(hash)),
                    sql_into_bytes, ret);
}

struct error *files_name_passing(struct store *store, uint64_t hash, bytes_t *ret)
{
    ret->count = 0;
    return sql_read(store,
                    "SELECT ifnull((SELECT path FROM origin WHERE hash = ?1),"
                    " printf('passing input %016x', ?1))",
                    SQL_VALUES(SQL_INT(hash)), sql_into_bytes, ret);
}
