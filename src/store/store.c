#include "store/store.h"

#include "base/file.h"
#include "store/sql.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

/* A change to the schema or a stored document needs a new version, and a migration in check(). */
enum { STORE_VERSION = 1, APPLICATION_ID = 0x49474f52 /* "IGOR" */, BUSY_MS = 60000 };

static const char SCHEMA[] =
    "CREATE TABLE setting (name TEXT PRIMARY KEY, value TEXT NOT NULL);"
    "CREATE TABLE content (hash INTEGER NOT NULL UNIQUE, bytes BLOB NOT NULL);"
    "CREATE TABLE passing (hash INTEGER NOT NULL UNIQUE, bytes BLOB NOT NULL);"
    "CREATE TABLE file (location TEXT PRIMARY KEY, path TEXT NOT NULL, hash INTEGER, problem TEXT,"
    "                   found_after REAL);"
    "CREATE TABLE crash (key INTEGER PRIMARY KEY, document TEXT NOT NULL);"
    "CREATE TABLE verdict (hash INTEGER PRIMARY KEY, outcome INTEGER NOT NULL, rate REAL,"
    "                      crash INTEGER, bug TEXT, settled_bug TEXT, pinned_bug TEXT);"
    "CREATE TABLE bug (id TEXT PRIMARY KEY, position INTEGER, document TEXT NOT NULL,"
    "                  is_known INTEGER NOT NULL DEFAULT 0, is_ignored INTEGER NOT NULL DEFAULT 0);"
    "CREATE TABLE work (key INTEGER NOT NULL UNIQUE, build INTEGER NOT NULL, "
    "                   result BLOB NOT NULL);";

static struct error *create_schema(struct store *store)
{
    AUTO_FREE char *sql =
        xformat("BEGIN IMMEDIATE; %s PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                SCHEMA, APPLICATION_ID, STORE_VERSION);
    return sql_execute(store, sql);
}

static struct error *check_integrity(struct store *store)
{
    AUTO_VEC bytes_t answer = {0};
    TRY(sql_read(store, "PRAGMA quick_check(1)", NULL, sql_into_bytes, &answer));
    if (answer.count == 2 && !memcmp(answer.items, "ok", 2))
        return NULL;
    return error_create("%s is damaged. It was left as it is: restore it from a backup, or triage "
                        "into a new folder",
                        store->path);
}

static struct error *check(struct store *store, enum store_mode mode)
{
    int64_t application = 0, version = 0, tables = 0;
    TRY(sql_read(store, "PRAGMA application_id", NULL, sql_into_integer, &application));
    TRY(sql_read(store, "PRAGMA user_version", NULL, sql_into_integer, &version));
    if (version > STORE_VERSION)
        return error_create("%s was written by a newer igor (store version %" PRId64
                            "; this one reads up to %d). Upgrade igor, or use another folder",
                            store->path, version, STORE_VERSION);
    TRY(sql_read(store, "SELECT count(*) FROM sqlite_master", NULL, sql_into_integer, &tables));
    if (!tables && mode == STORE_CREATE)
        return create_schema(store);
    if (application != APPLICATION_ID || version < 1)
        return error_create(
            tables ? "%s is not igor's store" : "%s is empty; run igor triage again", store->path);
    return mode == STORE_READ ? NULL : check_integrity(store);
}

/* Not on the store itself: on NFS, flock() would collide with SQLite's own locks. */
static struct error *lock(struct store *store)
{
    const char *name = path_name(store->path);
    AUTO_FREE char *path = xformat("%.*s.%s.lock", (int)(name - store->path), store->path, name);
    store->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (store->lock_fd >= 0 && !flock(store->lock_fd, LOCK_EX | LOCK_NB))
        return NULL;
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
    TRY(check(store, mode));
    return sql_execute(store, "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16384");
}

struct error *store_open(const char *path, enum store_mode mode, struct store **ret)
{
    struct store *store = xcalloc(1, sizeof *store);
    *store = (struct store){xstrdup(path), .lock_fd = -1};
    pthread_mutex_init(&store->lock, NULL);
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

struct error *store_import(struct store *store, const char *path)
{
    AUTO_FREE char *name = path_join(path[0] == '/' ? "" : ".", path);
    TRY(store_commit(store));
    TRY(sql_read(store, "ATTACH ? AS part", SQL_VALUES(sql_text(name)), NULL, NULL));
    return sql_execute(store, "BEGIN;"
                              "INSERT OR IGNORE INTO content SELECT * FROM part.content;"
                              "INSERT OR IGNORE INTO passing SELECT * FROM part.passing;"
                              "INSERT OR REPLACE INTO file SELECT * FROM part.file;"
                              "INSERT OR IGNORE INTO crash SELECT * FROM part.crash;"
                              "INSERT OR IGNORE INTO work SELECT * FROM part.work;"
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

struct error *store_forget(struct store *store, uint64_t latest_build)
{
    return sql_write(store, "DELETE FROM work WHERE build != ?", SQL_VALUES(SQL_INT(latest_build)));
}
