#include "store/upgrade.h"

#include "base/file.h"
#include "inputs/saved.h"
#include "store/files.h"
#include "store/results.h"
#include "store/sql.h"

#include <fnmatch.h>

static const char *text_of(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name)) ?: "";
}

/* Version 1 did not name a crash's sanitizer, but the kind mostly does. */
static void upgrade_crash(json_t *crash)
{
    static const struct {
        const char *kinds;
        unsigned sanitizer;
    } signs[] = {
        {"@(*buffer-*flow|*use-after-*|negative-size-param|*-overlap|*-mismatch)",
         SANITIZER_ADDRESS},
        {"use-of-uninitialized-value", SANITIZER_MEMORY},
        {"data-race", SANITIZER_THREAD},
        {KIND_LEAK, SANITIZER_LEAK},
        {"undefined-behavior", SANITIZER_UNDEFINED},
    };
    if (json_object_get(crash, "sanitizer") || json_integer_value(json_object_get(crash, "signal")))
        return;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (!fnmatch(signs[i].kinds, text_of(crash, "kind"), FNM_EXTMATCH))
            json_object_set_new(crash, "sanitizer", json_integer(signs[i].sanitizer));
}

/* Version 1 kept a whole command, in which a word ends with the absolute path of `inner`. */
static json_t *cut_command(const char *command, const char *inner)
{
    json_t *pieces = json_array();
    const char *reopening = "";
    for (const char *found; *inner && (found = strstr(command, inner));) {
        const char *end = found + strlen(inner), *start = found;
        const char *quote = end[strcspn(end, " '")] == '\'' ? "'" : "";
        while (start > command && start[-1] != (*quote ?: ' '))
            start--;
        start += strcspn(start, "/");
        if (start >= found)
            break;
        json_array_append_new(
            pieces, json_sprintf("%s%.*s%s", reopening, (int)(start - command), command, quote));
        reopening = quote;
        command = end;
    }
    json_array_append_new(pieces, json_sprintf("%s%s", reopening, command));
    return pieces;
}

static void upgrade_bug(json_t *bug)
{
    json_t *reproducer = json_object_get(bug, "reproducer"),
           *evidence = json_object_get(bug, "evidence");
    if (!json_object_get(bug, "state"))
        json_object_set_new(
            bug, "state", json_string(json_is_true(json_object_get(bug, "new")) ? "new" : "open"));
    if (*text_of(reproducer, "command") && !json_object_get(reproducer, COMMAND_PIECES))
        json_object_set_new(
            reproducer, COMMAND_PIECES,
            cut_command(text_of(reproducer, "command"), text_of(reproducer, "path")));
    /* The confidence of version 1 did not rest on trials. */
    if (evidence && !json_object_get(evidence, "trial"))
        json_object_set_new(evidence, "basis", json_string(text_of(evidence, "reason")));
}

/* An SQL function of a document. Its user data is upgrade_crash() or upgrade_bug(). */
static void call_upgrade(sqlite3_context *call, int count, sqlite3_value **values)
{
    AUTO_JSON json_t *document =
        json_loads((const char *)sqlite3_value_text(*values) ?: "", 0, NULL);
    if (!json_is_object(document)) {
        sqlite3_result_error_code(call, SQLITE_CORRUPT);
        return;
    }
    ((void (*)(json_t *))sqlite3_user_data(call))(document);
    sqlite3_result_text(call, json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(6)), -1,
                        free);
}

typedef void sql_function(sqlite3_context *call, int count, sqlite3_value **values);

static struct error *define(struct store *store, const char *name, sql_function *function,
                            void *data)
{
    return sqlite3_create_function(store->database, name, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, data,
                                   function, NULL, NULL)
               ? sql_error(store)
               : NULL;
}

struct error *upgrade_documents(struct store *store)
{
    TRY(define(store, "upgraded_crash", call_upgrade, (void *)upgrade_crash));
    TRY(define(store, "upgraded_bug", call_upgrade, (void *)upgrade_bug));
    /* A bug of version 1 has no crash of its own. It gets one, under a key that is no hash. */
    return sql_execute(store, "INSERT OR IGNORE INTO crash SELECT rowid, document FROM reported"
                              " WHERE crash IS NULL;"
                              "UPDATE reported SET crash = rowid WHERE crash IS NULL;"
                              "UPDATE crash SET document = upgraded_crash(document)"
                              " WHERE json_type(document, '$.sanitizer') IS NULL;"
                              "UPDATE bug SET document = upgraded_bug(document);"
                              "UPDATE reported SET document = upgraded_bug(document)");
}

/* Version 1 deleted the files of a bug that had lost its inputs. Its lead takes their place. */
static struct error *restore_files(struct store *store, const json_t *bug)
{
    static const char NO_REPORT[] = "This bug's report was not kept.\n";
    static const char *const members[] = {"path", "original", "report"}, *const names[] = {
                                                                             "reproducer",
                                                                             "original",
                                                                             "report.txt"};
    AUTO_VEC bytes_t lead = {0};
    TRY(files_read(store, strtoull(text_of(bug, "lead"), NULL, 16), &lead));
    const bytes_t contents[] = {lead, lead, {(uint8_t *)NO_REPORT, strlen(NO_REPORT)}};
    AUTO_JSON json_t *reproducer = json_pack("{sI sI}", "size", (json_int_t)lead.count,
                                             "original_size", (json_int_t)lead.count);
    AUTO_FREE char *inner = xformat("groups/%s", text_of(bug, "id")),
                   *outer = xformat("%.*s%s", (int)(path_name(store->path) - store->path),
                                    store->path, inner);
    TRY(folder_create(outer));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *path = path_join(outer, names[i]);
        if (!file_time(path))
            TRY(file_write(path, contents[i].items, contents[i].count));
        json_object_set_new(reproducer, members[i], json_sprintf("%s/%s", inner, names[i]));
    }
    AUTO_FREE char *text = json_dumps(reproducer, JSON_COMPACT);
    return sql_read(store,
                    "UPDATE reported SET document = json_set(document, '$.reproducer', json(?))"
                    " WHERE id = ?",
                    SQL_VALUES(sql_text(text), sql_text(text_of(bug, "id"))), NULL, NULL);
}

/* The SQL function is_spare(location, path, bytes): no fuzzer saved the file, and it is still there
 * to be read again. */
static void call_is_spare(sqlite3_context *call, int count, sqlite3_value **values)
{
    const char *location = (const char *)sqlite3_value_text(values[0]) ?: "",
               *path = (const char *)sqlite3_value_text(values[1]) ?: "";
    const void *stored = sqlite3_value_blob(values[2]);
    size_t size = sqlite3_value_bytes(values[2]);
    AUTO_VEC bytes_t bytes = {0};
    struct error *unread = file_read(location, size, &bytes);
    sqlite3_result_int(call, !unread && !saved_as_finding(location) && !saved_as_finding(path) &&
                                 bytes.count == size && size && !memcmp(bytes.items, stored, size));
    error_destroy(unread);
}

/* Versions 1 and 2 kept a copy of every file that lay among the inputs. */
static struct error *drop_bystanders(struct store *store)
{
    TRY(define(store, "is_spare", call_is_spare, NULL));
    return sql_execute(store,
                       "INSERT INTO dismissed SELECT hash FROM file JOIN verdict USING (hash)"
                       " JOIN content USING (hash) WHERE outcome = 5 AND settled_bug IS NULL"
                       " AND pinned_bug IS NULL AND printf('%016x', hash) NOT IN"
                       " (SELECT ifnull(json_extract(document, '$.lead'), '') FROM bug)"
                       " GROUP BY hash HAVING min(is_spare(location, path, bytes));"
                       "DELETE FROM content WHERE hash IN dismissed");
}

static void call_saved_as_crash(sqlite3_context *call, int count, sqlite3_value **values)
{
    sqlite3_result_int(call, saved_as_crash((const char *)sqlite3_value_text(*values) ?: ""));
}

static struct error *list_alleged(struct store *store)
{
    TRY(define(store, "saved_as_crash", call_saved_as_crash, NULL));
    return sql_execute(store,
                       "INSERT OR IGNORE INTO alleged SELECT hash FROM file WHERE hash IS NOT NULL"
                       " AND (saved_as_crash(path) OR saved_as_crash(location))");
}

struct error *upgrade_folder(struct store *store)
{
    AUTO_JSON json_t *bare = json_array();
    TRY(sql_read(store,
                 "SELECT json_set(document, '$.id', id) FROM reported WHERE state != 'retired'"
                 " AND json_type(document, '$.reproducer') IS NULL AND id NOT GLOB '*[^0-9a-f]*'"
                 " AND json_extract(document, '$.lead') IN"
                 " (SELECT printf('%016x', hash) FROM content)",
                 NULL, sql_append_json, bare));
    for (size_t i = 0; i < json_array_size(bare); i++)
        TRY(restore_files(store, json_array_get(bare, i)));
    TRY(sql_execute(store, "DELETE FROM work"));
    TRY(list_alleged(store));
    return drop_bystanders(store);
}
