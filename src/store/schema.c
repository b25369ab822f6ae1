#include "store/schema.h"

#include "store/sql.h"
#include "store/upgrade.h"

#include <inttypes.h>

enum { APPLICATION_ID = 0x49474f52 /* "IGOR" */ };

static const char VERSION_1[] =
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

/* Later versions only add tables, so a reader can lay temporary ones beside the old. */
static const char *const VERSION_2[] = {
    "suffix (hash INTEGER PRIMARY KEY, text TEXT NOT NULL)",
    "problem (hash INTEGER PRIMARY KEY, text TEXT NOT NULL)",
    "seen (hash INTEGER PRIMARY KEY, triage INTEGER NOT NULL, crash INTEGER)",
    ("reported (id TEXT PRIMARY KEY, document TEXT NOT NULL, crash INTEGER, state TEXT NOT NULL,"
     " successor TEXT)"),
    NULL,
};

static const char *const VERSION_3[] = {
    "origin (hash INTEGER PRIMARY KEY, location TEXT NOT NULL, path TEXT NOT NULL)",
    "dismissed (hash INTEGER PRIMARY KEY)",
    "alleged (hash INTEGER PRIMARY KEY)",
    NULL,
};

/* What a process knows for its own life only. SQLite keeps it in a file that has no name. */
static const char TEMPORARY[] =
    "CREATE TEMP TABLE held (hash INTEGER NOT NULL UNIQUE, bytes BLOB NOT NULL);"
    "CREATE TEMP TABLE admitted (hash INTEGER PRIMARY KEY);"
    "CREATE TEMP VIEW at_hand AS SELECT hash, length(bytes) AS size FROM content"
    " UNION ALL SELECT hash, length(bytes) FROM held;";

/* Version 1 kept the bugs that had lost their inputs, but neither their files nor the reason. */
static const char FILL_VERSION_2[] =
    "INSERT INTO seen SELECT hash, 1, iif(bug = settled_bug, crash, NULL) FROM verdict"
    " WHERE outcome != 6 OR settled_bug IS NOT NULL;"
    "INSERT INTO reported SELECT id,"
    "  iif(position IS NULL, json_remove(document, '$.reproducer'), document), NULL,"
    "  CASE WHEN position IS NOT NULL THEN 'open' WHEN passes IS NULL THEN 'retired'"
    "       WHEN passes THEN 'fixed' ELSE 'open' END,"
    "  iif(position IS NULL AND passes IS NULL, (SELECT pinned_bug FROM verdict"
    "      WHERE printf('%016x', hash) = json_extract(document, '$.lead')), NULL)"
    " FROM bug LEFT JOIN (SELECT settled_bug AS id, min(outcome = 5) AS passes FROM verdict"
    "                     GROUP BY settled_bug) USING (id)"
    " WHERE is_known OR is_ignored;";

/* For a reader, upgrade_documents() changes these copies, which hide the file's own tables. */
static const char COPY_UPGRADED[] =
    "CREATE TEMP TABLE bug AS SELECT * FROM bug;"
    "CREATE TEMP TABLE IF NOT EXISTS reported AS SELECT * FROM reported;"
    "CREATE TEMP TABLE crash AS SELECT * FROM crash;"
    "CREATE UNIQUE INDEX temp.crash_by_key ON crash (key);";

static struct error *create_tables(struct store *store, const char *const *tables,
                                   bool is_temporary)
{
    for (; *tables; tables++) {
        AUTO_FREE char *sql = xformat("CREATE %s TABLE %s", is_temporary ? "TEMP" : "", *tables);
        TRY(sql_execute(store, sql));
    }
    return NULL;
}

/* One transaction, so a migration that is killed leaves the old store. */
static struct error *migrate(struct store *store, int64_t version, bool is_temporary)
{
    TRY(sql_execute(store, is_temporary ? "PRAGMA temp_store = MEMORY; BEGIN"
                                        : "PRAGMA secure_delete = ON; BEGIN IMMEDIATE"));
    TRY(sql_execute(store, TEMPORARY));
    if (version < 1)
        TRY(sql_execute(store, VERSION_1));
    if (version < 2)
        TRY(create_tables(store, VERSION_2, is_temporary) ?: sql_execute(store, FILL_VERSION_2));
    TRY(create_tables(store, VERSION_3, is_temporary));
    if (is_temporary)
        return sql_execute(store, COPY_UPGRADED) ?: upgrade_documents(store) ?: sql_execute(store, "COMMIT");
    TRY(upgrade_documents(store));
    TRY(upgrade_folder(store));
    AUTO_FREE char *stamp = xformat("PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                                    APPLICATION_ID, STORE_VERSION);
    return sql_execute(store, stamp);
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

struct error *schema_prepare(struct store *store, enum store_mode mode)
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
        return migrate(store, 0, false);
    if (application != APPLICATION_ID || version < 1)
        return error_create(
            tables ? "%s is not igor's store" : "%s is empty; run igor triage again", store->path);
    if (mode != STORE_READ)
        TRY(check_integrity(store));
    return version < STORE_VERSION ? migrate(store, version, mode == STORE_READ)
                                   : sql_execute(store, TEMPORARY);
}
