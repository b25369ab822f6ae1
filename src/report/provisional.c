#include "report/provisional.h"

#include "base/map.h"

#define SETTING "provisional"

static json_t *describe_verdicts(const verdicts_t *verdicts)
{
    json_t *list = json_array();
    vec_each (verdict, verdicts)
        if (verdict->outcome != OUTCOME_ERROR || *verdict->bug.text)
            json_array_append_new(list,
                                  json_pack("[Iifs]", (json_int_t)verdict->hash, verdict->outcome,
                                            verdict->rate, verdict->bug.text));
    return list;
}

struct error *provisional_keep(struct store *store)
{
    AUTO(report_deinit) struct report report = {0};
    AUTO_VEC verdicts_t verdicts = {0};
    TRY(report_read_documents(store, &report));
    TRY(results_list_verdicts(store, &verdicts));
    TRY(store_roll_back(store));
    AUTO_JSON json_t *kept = json_pack("{sO sO sO sO so}", "summary", report.summary, "groups",
                                       report.groups, "fixed", report.fixed, "unproven",
                                       report.unproven, "verdicts", describe_verdicts(&verdicts));
    return store_set(store, SETTING, kept) ?: store_commit(store);
}

struct error *provisional_drop(struct store *store)
{
    return store_unset(store, SETTING);
}

static void overlay_row(const json_t *verdict, struct row *row)
{
    int outcome = OUTCOME_ERROR;
    const char *bug = "";
    json_int_t hash;
    json_unpack((json_t *)verdict, "[IiFs]", &hash, &outcome, &row->rate, &bug);
    row->outcome = MIN((unsigned)outcome, OUTCOME_ERROR);
    snprintf(row->bug.text, sizeof row->bug.text, "%.*s", (int)strspn(bug, "0123456789abcdef"),
             bug);
    if (row->outcome != OUTCOME_ERROR)
        free(TAKE(row->problem));
    else if (!row->problem)
        row->problem = xstrdup("not run on this build yet");
}

struct error *provisional_overlay(struct store *store, struct report *report)
{
    AUTO_JSON json_t *kept = NULL;
    TRY(store_get(store, SETTING, &kept));
    if (!kept)
        return NULL;
    static const char *const names[] = {"summary", "groups", "fixed", "unproven"};
    json_t **documents[] = {&report->summary, &report->groups, &report->fixed, &report->unproven};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        json_decref(*documents[i]);
        *documents[i] = json_incref(json_object_get(kept, names[i]));
    }
    AUTO(map_free) struct map verdicts = {0};
    size_t index;
    const json_t *verdict;
    json_array_foreach (json_object_get(kept, "verdicts"), index, verdict)
        *map_at(&verdicts, json_integer_value(json_array_get(verdict, 0))) = (uintptr_t)verdict;
    vec_each (row, &report->rows)
        overlay_row((const json_t *)map_get(&verdicts, row->hash), row);
    return NULL;
}
