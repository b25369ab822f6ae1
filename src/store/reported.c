#include "store/reported.h"

#include "store/sql.h"

static const char *const STATE_NAMES[] = {"open", "fixed", "retired"};

static struct error *add_bug(sqlite3_stmt *row, void *context)
{
    struct reported_bug bug = {sql_id(row, 1), .successor = sql_id(row, 3),
                               .is_ignored = sqlite3_column_int(row, 4),
                               .crash = sqlite3_column_int64(row, 5)};
    TRY(sql_into_json(row, &bug.document));
    for (size_t i = 0; i < COUNT_OF(STATE_NAMES); i++)
        if (!strcmp(STATE_NAMES[i], (const char *)sqlite3_column_text(row, 2) ?: ""))
            bug.state = i;
    vec_push((reported_t *)context, bug);
    return NULL;
}

struct error *reported_list(struct store *store, reported_t *ret)
{
    return sql_read(store,
                    "SELECT reported.document, id, state, successor, is_ignored, crash"
                    " FROM reported JOIN bug USING (id) ORDER BY id",
                    NULL, add_bug, ret);
}

void reported_free(reported_t *reported)
{
    vec_each (bug, reported)
        json_decref(bug->document);
    vec_free(reported);
}

struct error *reported_update(struct store *store, const struct reported_bug *bug)
{
    AUTO_FREE char *text = json_dumps(bug->document, JSON_COMPACT | JSON_REAL_PRECISION(6));
    struct sql_value successor = sql_text(*bug->successor.text ? bug->successor.text : NULL);
    return sql_write(store,
                     "UPDATE reported SET state = ?, successor = ?, document = ? WHERE id = ?",
                     SQL_VALUES(sql_text(STATE_NAMES[bug->state]), successor, sql_text(text),
                                sql_text(bug->id.text)));
}

/* A bug that is listed only because its inputs were not run keeps its record. */
static struct error *settle_bugs(struct store *store)
{
    TRY(sql_write(store, "UPDATE bug SET is_known = 1 WHERE position IS NOT NULL", NULL));
    return sql_write(
        store,
        "WITH lead AS MATERIALIZED (SELECT id, json_extract(document, '$.lead') AS name FROM bug"
        "  WHERE position IS NOT NULL AND NOT ifnull(json_extract(document, '$.unverified'), 0))"
        " INSERT OR REPLACE INTO reported SELECT id, document, crash, 'open', NULL"
        " FROM lead JOIN bug USING (id)"
        " LEFT JOIN (SELECT crash, printf('%016x', hash) AS name FROM verdict"
        "            WHERE printf('%016x', hash) IN (SELECT name FROM lead)) USING (name)",
        NULL);
}

struct error *reported_settle(struct store *store, bool is_partial)
{
    TRY(sql_write(store,
                  "UPDATE verdict SET settled_bug = bug WHERE bug IS NOT NULL"
                  " AND bug IS NOT settled_bug AND (NOT ? OR settled_bug IS NOT NULL OR bug IN"
                  " (SELECT id FROM bug WHERE json_extract(document, '$.state') = 'new'))",
                  SQL_VALUES(SQL_INT(is_partial))));
    int64_t number = 0;
    TRY(sql_read(store, "SELECT ifnull(max(triage), 0) + 1 FROM seen", NULL, sql_into_integer,
                 &number));
    TRY(sql_write(store,
                  "INSERT INTO seen SELECT hash, ?1, iif(bug = settled_bug, crash, NULL)"
                  " FROM verdict WHERE outcome != ?2 ON CONFLICT (hash) DO UPDATE"
                  " SET triage = ?1, crash = ifnull(excluded.crash, crash)",
                  SQL_VALUES(SQL_INT(number), SQL_INT(OUTCOME_ERROR))));
    return settle_bugs(store);
}

struct error *reported_settle_decision(struct store *store)
{
    TRY(sql_write(store, "UPDATE verdict SET settled_bug = bug WHERE bug = pinned_bug", NULL));
    return settle_bugs(store);
}
