#include "verify/verdicts.h"

#include "report/format.h"
#include "report/view.h"

struct error *verdicts_choose(const struct verification *whole, const char *harness,
                              struct verification *own, bool *ret)
{
    size_t index, at;
    const json_t *bug, *part;
    json_array_foreach (whole->chosen, index, bug)
        json_array_foreach (json_object_get(bug, "harnesses"), at, part)
            if (!strcmp(document_string(part, "name"), harness))
                TRY(verification_choose(own, document_string(part, "id")));
    *ret = !whole->chosen || own->chosen;
    return NULL;
}

/* NULL for an input without a group. */
static const json_t *bug_of(const struct verification *whole, const char *id)
{
    json_t *bug = NULL;
    error_destroy(report_find_group(&whole->report, id, &bug));
    return bug;
}

static struct review *review_of(struct verification *whole, const json_t *bug)
{
    vec_each (review, &whole->reviews)
        if (review->bug == bug)
            return review;
    vec_push(&whole->reviews, {bug});
    return vec_last(&whole->reviews);
}

static void take_review(struct review *review, const char *harness, struct review *own)
{
    if (own->objection && !review->objection) {
        review_object(review, own->objection, "On %s: %s", harness, own->reason);
        review->saved = TAKE(own->saved);
    }
    vec_each (phrase, &own->tried)
        review_tried(review, "%s on %s", *phrase, harness);
    vec_each (phrase, &own->skipped)
        if (!strings_contain(&review->skipped, *phrase))
            review_skipped(review, *phrase);
}

static void set_bug(struct fate *fate, const json_t *bug)
{
    snprintf(fate->bug.text, sizeof fate->bug.text, "%s", document_string(bug, "id"));
}

void verdicts_take(struct verification *whole, const char *harness, struct verification *own)
{
    vec_each (fate, &own->fates) {
        fate->hash = view_hash(fate->hash, harness);
        set_bug(fate, bug_of(whole, fate->bug.text));
        vec_append(&whole->fates, fate, 1);
    }
    own->fates.count = 0;
    vec_each (review, &own->reviews)
        take_review(review_of(whole, bug_of(whole, document_string(review->bug, "id"))), harness,
                    review);
}

static bool has_fate(const struct verification *whole, const json_t *bug)
{
    vec_each (fate, &whole->fates)
        if (!strcmp(fate->bug.text, document_string(bug, "id")))
            return true;
    return false;
}

static void add_unrun(struct verification *whole, const json_t *bug, const strings_t *run)
{
    size_t index;
    const json_t *part;
    json_array_foreach (json_object_get(bug, "harnesses"), index, part) {
        const char *name = document_string(part, "name");
        if (!view_is_open(part) || strings_contain(run, name))
            continue;
        vec_push(&whole->fates,
                 {hash_text(0, document_string(part, "id")), .result = FATE_ERROR, .is_unrun = true,
                  .problem = xformat("The harness %s has this bug too, and was not run. Add "
                                     "--harness %s=PATH, or triage it on its new build.",
                                     name, name)});
        set_bug(vec_last(&whole->fates), bug);
    }
}

static void drop_rows(rows_t *rows, const strings_t *run)
{
    AUTO(rows_free) rows_t dropped = {0};
    size_t kept = 0;
    vec_each (row, rows)
        if (strings_contain(run, row->harness))
            rows->items[kept++] = *row;
        else
            vec_append(&dropped, row, 1);
    rows->count = kept;
}

void verdicts_finish(struct verification *whole, const strings_t *run, bool needs_all)
{
    AUTO_JSON json_t *bugs = json_incref(whole->chosen) ?: format_all_bugs(&whole->report);
    size_t index;
    const json_t *bug;
    json_array_foreach (bugs, index, bug)
        if (has_fate(whole, bug) ? needs_all : whole->chosen != NULL)
            add_unrun(whole, bug, run);
    drop_rows(&whole->report.rows, run);
    vec_sort(&whole->fates, compare_u64);
}
