#include "fix/search.h"

#include "base/progress.h"
#include "report/format.h"

enum { MOST_PROPOSALS = 12 };

void search_free(struct search *search)
{
    json_decref(search->found);
    strings_free(&search->failures);
}

struct error *search_try(struct search *search, struct trials *trials, const json_t *bug,
                         const struct patch *patch, const char *summary, json_t **ret_verdict)
{
    progress_say("%s: testing: %s", document_string(bug, "id"), summary);
    TRY(trial_judge_one(trials, patch, bug, ret_verdict));
    if (member_flag(*ret_verdict, "accepted"))
        search->found =
            json_pack("{so so sO*}", "edits", patch_to_json(patch), "summary",
                      document_text(summary), "tried", json_object_get(*ret_verdict, "tried"));
    else
        vec_push(&search->failures,
                 xformat("%s: %s", summary, document_string(*ret_verdict, "reason")));
    return NULL;
}

static bool leaves_bug(const json_t *verdict)
{
    const char *objection = document_string(verdict, "objection");
    return !strcmp(objection, "crashes") || !strcmp(objection, "too-narrow");
}

struct error *search_proposals(struct search *search, struct trials *trials, const json_t *bug)
{
    AUTO(proposals_free) proposals_t proposals = {0};
    AUTO(strings_free) strings_t notes = {0};
    AUTO(map_free) struct map failed_families = {0};
    AUTO(map_free) struct map tried = {0};
    TRY(workshop_reset(&trials->workshop));
    struct source_tree sources = workshop_sources(&trials->workshop);
    TRY(proposals_make(&sources, bug, &proposals, &notes));
    size_t untried = 0;
    vec_each (proposal, &proposals) {
        AUTO(patch_free) struct patch patch = {0};
        AUTO_JSON json_t *verdict = NULL;
        patch_add(&patch, proposal->edits.items, proposal->edits.count);
        if (!patch.edits.count || map_find(&failed_families, proposal->family))
            continue;
        untried += tried.count == MOST_PROPOSALS;
        if (untried || !map_add(&tried, patch_hash(&patch)))
            continue;
        TRY(search_try(search, trials, bug, &patch, proposal->summary, &verdict));
        if (search->found)
            return NULL;
        if (leaves_bug(verdict))
            map_add(&failed_families, proposal->family);
    }
    if (untried)
        vec_push(&search->failures, xformat("less likely proposals, not tried: %zu", untried));
    vec_each (note, &notes)
        vec_push(&search->failures, xstrdup(*note));
    if (!search->failures.count)
        vec_push(&search->failures,
                 xstrdup("its diagnosis calls for no change that igor can make"));
    return NULL;
}
