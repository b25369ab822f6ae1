#include "store/store.h"

#include "base/file.h"
#include "store/schema.h"
#include "store/sql.h"

#include <errno.h>
#include <fcntl.h>

#include <sys/file.h>
#include <unistd.h>

enum { BUSY_MS = 60000, LOCK_TRIES = 25, LOCK_PAUSE_US = 20000 };

/* Not the store itself: on NFS, flock() would collide with SQLite's own locks. */
static char *lock_path(const struct store *store)
{
    const char *name = path_name(store->path);
    return xformat("%.*s.%s.lock", (int)(name - store->path), store->path, name);
}

/* A writer that starts just now tries for long enough to get past this look. */
bool store_has_writer(const struct store *store)
{
    AUTO_FREE char *path = lock_path(store);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
}

static struct error *lock(struct store *store)
{
    AUTO_FREE char *path = lock_path(store);
    store->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    /* A child of an igor that was just killed may hold the lock a moment longer. */
    for (int tries = 0; store->lock_fd >= 0 && tries < LOCK_TRIES; tries++) {
        if (tries)
            usleep(LOCK_PAUSE_US);
        if (!flock(store->lock_fd, LOCK_EX | LOCK_NB))
            return NULL;
    }
    if (errno == EWOULDBLOCK)
        return error_create("another igor is already using %s. Wait for it, or use another folder",
                            store->path);
    return error_os("cannot lock %s", store->path);
}

static struct error *connect_to(struct store *store, enum store_mode mode)
{
    if (mode != STORE_CREATE && access(store->path, F_OK))
        return error_os("no results here; 'igor triage -o DIR' makes them. %s", store->path);
    if (mode != STORE_READ)
        TRY(lock(store));
    /* Even a reader may have to roll back what a killed writer left. */
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX |
                (mode == STORE_CREATE ? SQLITE_OPEN_CREATE : 0);
    /* Debian's SQLite would take a name that starts with "file:" for a URI. */
    AUTO_FREE char *name = path_join(store->path[0] == '/' ? "" : ".", store->path);
    if (sqlite3_open_v2(name, &store->database, flags, NULL))
        return sql_error(store);
    sqlite3_busy_timeout(store->database, BUSY_MS);
    TRY(schema_prepare(store, mode));
    return sql_execute(store, "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16384");
}

struct error *store_open(const char *path, enum store_mode mode, struct store **ret)
{
    struct store *store = xcalloc(1, sizeof *store);
    *store = (struct store){xstrdup(path), .lock_fd = -1,
                            .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
    struct error *error = connect_to(store, mode);
    if (error)
        store_close(&store);
    *ret = store;
    return error;
}

struct error *store_open_folder(const char *folder, enum store_mode mode, struct store **ret)
{
    if (mode == STORE_CREATE)
        TRY(folder_create(folder));
    AUTO_FREE char *path = path_join(folder, STORE_FILE);
    return store_open(path, mode, ret);
}

void store_close(struct store **store)
{
    AUTO_FREE struct store *closing = TAKE(*store);
    if (!closing)
        return;
    map_each (entry, &closing->statements)
        sqlite3_finalize((sqlite3_stmt *)entry->value);
    map_free(&closing->statements);
    sqlite3_close(closing->database);
    file_close(&closing->lock_fd);
    pthread_mutex_destroy(&closing->lock);
    free(closing->path);
}

struct error *store_commit(struct store *store)
{
    store->is_held = false;
    return sqlite3_get_autocommit(store->database) ? NULL : sql_execute(store, "COMMIT");
}

struct error *store_hold(struct store *store)
{
    TRY(store_commit(store));
    store->is_held = true;
    return sql_execute(store, "BEGIN");
}

struct error *store_roll_back(struct store *store)
{
    store->is_held = false;
    return sql_execute(store, "ROLLBACK");
}

void store_lock(struct store *store)
{
    pthread_mutex_lock(&store->lock);
}

void store_unlock(struct store *store)
{
    pthread_mutex_unlock(&store->lock);
}

struct error *store_import(struct store *store, const char *path)
{
    AUTO_FREE char *name = path_join(path[0] == '/' ? "" : ".", path);
    TRY(store_commit(store));
    TRY(sql_read(store, "ATTACH ? AS part", SQL_VALUES(sql_text(name)), NULL, NULL));
    int64_t version = 0;
    TRY(sql_read(store, "PRAGMA part.user_version", NULL, sql_into_integer, &version));
    TRY(sql_execute(store, "BEGIN"));
    if (version > 1)
        TRY(sql_execute(store, "INSERT OR IGNORE INTO suffix SELECT * FROM part.suffix"));
    if (version == STORE_VERSION)
        TRY(sql_execute(store, "INSERT OR IGNORE INTO origin SELECT * FROM part.origin;"
                               "INSERT OR IGNORE INTO dismissed SELECT * FROM part.dismissed;"
                               "INSERT OR IGNORE INTO alleged SELECT * FROM part.alleged;"
                               "INSERT OR IGNORE INTO crash SELECT * FROM part.crash;"
                               "INSERT OR IGNORE INTO work SELECT * FROM part.work"));
    return sql_execute(store, "INSERT OR IGNORE INTO content SELECT * FROM part.content;"
                              "INSERT OR IGNORE INTO passing SELECT * FROM part.passing;"
                              "INSERT OR REPLACE INTO file SELECT * FROM part.file;"
                              "COMMIT; DETACH part");
}

struct error *store_get(struct store *store, const char *name, json_t **ret)
{
    *ret = NULL;
    return sql_read(store, "SELECT value FROM setting WHERE name = ?", SQL_VALUES(sql_text(name)),
                    sql_into_json, ret);
}

struct error *store_set(struct store *store, const char *name, const json_t *value)
{
    AUTO_FREE char *text = json_dumps(value, JSON_COMPACT);
    return sql_write(store, "INSERT OR REPLACE INTO setting VALUES (?, ?)",
                     SQL_VALUES(sql_text(name), sql_text(text)));
}

struct error *store_unset(struct store *store, const char *name)
{
    return sql_write(store, "DELETE FROM setting WHERE name = ?", SQL_VALUES(sql_text(name)));
}

struct error *store_recall(struct store *store, uint64_t key, bytes_t *ret)
{
    ret->count = 0;
    return sql_read(store, "SELECT result FROM work WHERE key = ?", SQL_VALUES(SQL_INT(key)),
                    sql_into_bytes, ret);
}

struct error *store_remember(struct store *store, uint64_t build, uint64_t key, const void *data,
                             size_t size)
{
    return sql_write(store, "INSERT OR REPLACE INTO work VALUES (?, ?, ?)",
                     SQL_VALUES(SQL_INT(key), SQL_INT(build), SQL_BLOB(data, size)));
}

struct error *store_forget(struct store *store, const u64s_t *latest_builds)
{
    AUTO_JSON json_t *builds = json_array();
    vec_each (build, latest_builds)
        json_array_append_new(builds, json_integer((json_int_t)*build));
    AUTO_FREE char *list = json_dumps(builds, JSON_COMPACT);
    return sql_write(store, "DELETE FROM work WHERE build NOT IN (SELECT value FROM json_each(?))",
                     SQL_VALUES(sql_text(list)));
}

struct error *store_forget_build(struct store *store, uint64_t build)
{
    return sql_write(store, "DELETE FROM work WHERE build = ?", SQL_VALUES(SQL_INT(build)));
}
