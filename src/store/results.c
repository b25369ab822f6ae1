#include "store/results.h"

#include "store/sql.h"

static struct sql_value id_value(const struct bug_id *id)
{
    return sql_text(*id->text ? id->text : NULL);
}

static enum outcome outcome_column(sqlite3_stmt *row, int column)
{
    unsigned outcome = sqlite3_column_int(row, column);
    return sqlite3_column_type(row, column) == SQLITE_NULL ? OUTCOME_ERROR
                                                           : MIN(outcome, OUTCOME_ERROR);
}

static struct error *add_verdict(sqlite3_stmt *row, void *context)
{
    vec_push((verdicts_t *)context,
             {sqlite3_column_int64(row, 0), outcome_column(row, 1), sqlite3_column_double(row, 2),
              sqlite3_column_int64(row, 3), sql_id(row, 4), sql_id(row, 5), sql_id(row, 6),
              sqlite3_column_int64(row, 7), sqlite3_column_int64(row, 8),
              sqlite3_column_int(row, 9)});
    return NULL;
}

struct verdict *verdicts_find(const verdicts_t *verdicts, uint64_t hash)
{
    size_t position = vec_count_at_most(verdicts, hash);
    return position && verdicts->items[position - 1].hash == hash ? &verdicts->items[position - 1]
                                                                  : NULL;
}

struct error *results_list_verdicts(struct store *store, verdicts_t *ret)
{
    TRY(sql_read(store,
                 "SELECT hash, outcome, rate, verdict.crash, bug, settled_bug, pinned_bug, "
                 "seen.crash, triage, hash IN alleged"
                 " FROM at_hand LEFT JOIN verdict USING (hash) LEFT JOIN seen USING (hash)",
                 NULL, add_verdict, ret));
    vec_sort(ret, compare_u64);
    return NULL;
}

struct error *results_set_verdict(struct store *store, const struct verdict *verdict)
{
    return sql_write(
        store,
        "INSERT INTO verdict VALUES (?1, ?2, ?3, ?4, ?5, NULL, ?6) ON CONFLICT (hash) DO UPDATE SET"
        " outcome = ?2, rate = ?3, crash = ?4, bug = ?5, pinned_bug = ifnull(?6, pinned_bug)",
        SQL_VALUES(SQL_INT(verdict->hash), SQL_INT(verdict->outcome), SQL_REAL(verdict->rate),
                   SQL_INT(verdict->crash), id_value(&verdict->bug), id_value(&verdict->pinned)));
}

struct error *results_set_problem(struct store *store, uint64_t hash, const char *problem)
{
    return problem
               ? sql_write(store, "INSERT OR REPLACE INTO problem VALUES (?, ?)",
                           SQL_VALUES(SQL_INT(hash), sql_text(problem)))
               : sql_write(store, "DELETE FROM problem WHERE hash = ?", SQL_VALUES(SQL_INT(hash)));
}

static struct error *add_row(sqlite3_stmt *row, void *context)
{
    vec_push((rows_t *)context,
             {sql_copy_text(row, 0) ?: xstrdup(""), sql_copy_text(row, 1),
              sqlite3_column_int64(row, 2), outcome_column(row, 3), sqlite3_column_double(row, 4),
              sqlite3_column_double(row, 5), sql_id(row, 6)});
    return NULL;
}

static int compare_rows(const void *a, const void *b)
{
    const struct row *x = a, *y = b;
    return strcmp(x->path, y->path) ?: COMPARE(x->hash, y->hash);
}

struct error *results_list_rows(struct store *store, rows_t *ret)
{
    TRY(sql_read(store,
                 "SELECT path, coalesce(file.problem, text, iif(ifnull(outcome, ?1) != ?1, NULL,"
                 "  iif(triage, 'not run on this build yet', 'not run yet'))),"
                 " hash, outcome, rate, ifnull(found_after, -1), bug FROM file"
                 " LEFT JOIN verdict USING (hash) LEFT JOIN problem USING (hash) LEFT JOIN seen "
                 "USING (hash)",
                 SQL_VALUES(SQL_INT(OUTCOME_ERROR)), add_row, ret));
    vec_sort(ret, compare_rows);
    return NULL;
}

void rows_free(rows_t *rows)
{
    vec_each (row, rows) {
        free(row->path);
        free(row->problem);
    }
    vec_free(rows);
}

struct error *results_add_crash(struct store *store, uint64_t key, const json_t *document)
{
    AUTO_FREE char *text = json_dumps(document, JSON_COMPACT);
    return sql_write(store, "INSERT OR IGNORE INTO crash VALUES (?, ?)",
                     SQL_VALUES(SQL_INT(key), sql_text(text)));
}

struct error *results_get_crash(struct store *store, uint64_t key, json_t **ret)
{
    *ret = NULL;
    return sql_read(store, "SELECT document FROM crash WHERE key = ?", SQL_VALUES(SQL_INT(key)),
                    sql_into_json, ret);
}

struct error *results_clear_bugs(struct store *store)
{
    TRY(sql_write(store, "DELETE FROM bug WHERE NOT is_known AND NOT is_ignored", NULL));
    return sql_write(store, "UPDATE bug SET position = NULL", NULL);
}

struct error *results_set_bug(struct store *store, const json_t *document, size_t position)
{
    AUTO_FREE char *text = json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(6));
    return sql_write(store,
                     "INSERT INTO bug (id, position, document) VALUES (?1, ?2, ?3)"
                     " ON CONFLICT (id) DO UPDATE SET position = ?2, document = ?3",
                     SQL_VALUES(sql_text(json_string_value(json_object_get(document, "id"))),
                                SQL_INT(position), sql_text(text)));
}

#define WITH_DECISIONS(document) \
    "json_set(" document ", '$.ignored', json(iif(is_ignored, 'true', 'false')), '$.aliases'," \
    " json((SELECT json_group_array(alias.id) FROM reported alias WHERE successor = bug.id)))"

struct error *results_list_bugs(struct store *store, enum bug_list list, json_t **ret)
{
    *ret = json_array();
    if (list == BUGS_CURRENT)
        return sql_read(store,
                        "SELECT " WITH_DECISIONS(
                            "document") " FROM bug WHERE position IS NOT NULL ORDER BY position",
                        NULL, sql_append_json, *ret);
    return sql_read(
        store,
        "SELECT json_set(" WITH_DECISIONS(
            "reported.document") ", '$.state', ?1, '$.new', json('false'), '$.unverified', "
                                 "json(iif(?1 = 'open', 'true', 'false')))"
                                 " FROM reported JOIN bug USING (id) WHERE state = ?1 AND position "
                                 "IS NULL ORDER BY id",
        SQL_VALUES(sql_text(list == BUGS_FIXED ? "fixed" : "open")), sql_append_json, *ret);
}

struct error *results_set_ignored(struct store *store, const char *id, bool is_ignored)
{
    return sql_write(store, "UPDATE bug SET is_ignored = ? WHERE id = ?",
                     SQL_VALUES(SQL_INT(is_ignored), sql_text(id)));
}
