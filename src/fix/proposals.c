#include "base/text.h"
#include "fix/drafts.h"
#include "fix/exits.h"

enum { MOST_CHECKS = 4, MOST_SITES = 4 };

static void proposal_free(struct proposal *proposal)
{
    vec_each (edit, &proposal->edits) {
        free(edit->file);
        free(edit->text);
    }
    vec_free(&proposal->edits);
    free(proposal->summary);
}

void proposals_free(proposals_t *proposals)
{
    vec_each (proposal, proposals)
        proposal_free(proposal);
    vec_free(proposals);
}

void checks_free(checks_t *checks)
{
    vec_each (check, checks) {
        free(check->bad);
        free(check->good);
    }
    vec_free(checks);
}

static bool are_same(const struct proposal *a, const struct proposal *b)
{
    bool is_same = a->edits.items && b->edits.items && a->edits.count == b->edits.count;
    for (size_t i = 0; is_same && i < a->edits.count; i++)
        is_same = a->edits.items[i].start == b->edits.items[i].start &&
                  !strcmp(a->edits.items[i].text, b->edits.items[i].text);
    return is_same;
}

static bool overlaps_itself(const struct proposal *proposal)
{
    vec_each (edit, &proposal->edits)
        for (const struct edit *later = edit + 1; later <= vec_last(&proposal->edits); later++)
            if (!strcmp(edit->file, later->file) && later->start < edit->end)
                return true;
    return false;
}

void drafts_add(struct drafter *drafter, struct proposal proposal, char *summary, bool is_new)
{
    drafter->families += is_new;
    proposal.summary = summary;
    proposal.family = drafter->families;
    bool is_useless = overlaps_itself(&proposal);
    vec_each (other, drafter->proposals)
        is_useless |= are_same(other, &proposal);
    if (is_useless)
        proposal_free(&proposal);
    else
        vec_push(drafter->proposals, proposal);
}

static bool is_in_loop_test(const struct check *check)
{
    const struct node *statement = check->statement;
    return check->use && (statement->kind == NODE_LOOP || statement->kind == NODE_DO);
}

/* False if the function has no such way to give up. */
static bool add_refusal(struct proposal *proposal, const struct check *check, size_t way)
{
    AUTO(exits_free) exits_t exits = {0};
    AUTO(strings_free) strings_t lines = {0};
    exits_list(check->function, check->statement, check->is_after, &exits);
    edits_write_if(check->function, check->bad, &exits.items[MIN(way, exits.count - 1)], &lines);
    edits_surround(proposal, check->function, check->statement, check->is_after ? NULL : &lines,
                   check->is_after ? &lines : NULL);
    return way < exits.count;
}

/* A test gains a term, and any other statement is passed over. False if it cannot be. */
static bool add_avoidance(struct proposal *proposal, const struct check *check)
{
    const struct node *statement = check->statement, *test = check->use;
    if (!check->good || check->is_after)
        return false;
    if (statement->kind < NODE_BLOCK) {
        edits_make_conditional(proposal, check->function, statement, check->good);
        return true;
    }
    while (test && test->parent != statement && !node_is(test->parent, NODE_BINARY, "&&"))
        test = test->parent;
    if (!test || !test->is_spelled || node_assignment(test).target ||
        (statement->kind != NODE_IF && !is_in_loop_test(check)))
        return false;
    bool is_loose = node_is(test, NODE_BINARY, "||") || test->kind == NODE_CHOICE;
    edits_replace(proposal, check->function, test->start, test->start,
                  xformat("%s && %s", check->good, is_loose ? "(" : ""));
    edits_replace(proposal, check->function, test->end, test->end, xstrdup(is_loose ? ")" : ""));
    return true;
}

static char *summarize(const struct check *checks, size_t count, const char *verb)
{
    AUTO_FREE char *place = edits_name_place(checks->function, checks->statement->start);
    return count > 1 ? xformat("%s `%s` at %s, and the like at %zu more place%s", verb, checks->bad,
                               place, count - 1, text_plural(count - 1))
                     : xformat("%s `%s` at %s", verb, checks->bad, place);
}

/* A test before a loop would miss its later rounds. */
void drafts_add_checks(struct drafter *drafter, const struct check *checks, size_t count)
{
    drafter->families++;
    for (size_t way = 0, is_new = !is_in_loop_test(checks); is_new; way++) {
        struct proposal proposal = {0};
        is_new = false;
        for (size_t i = 0; i < count; i++)
            is_new |= add_refusal(&proposal, &checks[i], way);
        drafts_add(drafter, proposal, summarize(checks, count, "give up if"), false);
    }
    struct proposal proposal = {0};
    bool can_avoid = true;
    for (size_t i = 0; i < count; i++)
        can_avoid &= add_avoidance(&proposal, &checks[i]);
    if (can_avoid)
        drafts_add(drafter, proposal, summarize(checks, count, "skip the use if"), false);
    else
        proposal_free(&proposal);
}

void drafts_add_at_sites(struct drafter *drafter, const struct change *change, check_lister *list)
{
    checks_t lists[MOST_SITES] = {0};
    for (size_t i = 0; i < change->sites.count; i++)
        list(change, &change->sites.items[i], &lists[i]);
    for (size_t rank = 0; rank < MIN(lists->count, MOST_CHECKS); rank++) {
        struct check checks[MOST_SITES];
        size_t count = 0;
        for (const checks_t *own = lists; own < lists + MOST_SITES; own++)
            if (own->count && (own == lists || own->items->statement != lists->items->statement))
                checks[count++] = own->items[MIN(rank, own->count - 1)];
        drafts_add_checks(drafter, checks, count);
    }
    for (size_t i = 0; i < MOST_SITES; i++)
        checks_free(&lists[i]);
}

struct error *proposals_check_parser(void)
{
    return libclang_load();
}

static struct error *find_change(struct drafter *drafter, const json_t *document,
                                 struct change *ret)
{
    *ret = (struct change){document,
                           .name = json_string_value(json_object_get(document, "name")) ?: ""};
    TRY(parser_find(&drafter->parser, json_object_get(document, "frame"), &ret->at));
    if (!ret->at.function)
        return NULL;
    TRY(parser_find(&drafter->parser, json_object_get(document, "other"), &ret->other));
    vec_push(&ret->sites, ret->at);
    const json_t *sites = json_object_get(drafter->bug, "sites");
    bool is_at_site = json_is_true(json_object_get(document, "at_site"));
    for (size_t i = 0; is_at_site && i < json_array_size(sites) && ret->sites.count < MOST_SITES;
         i++) {
        struct position site;
        TRY(parser_find(&drafter->parser, json_object_get(json_array_get(sites, i), "frame"),
                        &site));
        if (site.function && (site.function != ret->at.function || site.line != ret->at.line))
            vec_push(&ret->sites, site);
    }
    return NULL;
}

static struct error *propose(struct drafter *drafter, const char *kind, const json_t *document)
{
    static const struct {
        const char *kind;
        proposer *propose;
    } kinds[] = {{"guard", propose_guard},
                 {"test-null", propose_null_check},
                 {"test-zero", propose_divisor_check},
                 {"test-bounds", propose_bounds_check},
                 {"test-asserted", propose_refusal},
                 {"limit-depth", propose_depth_limit},
                 {"mend-test", propose_comparison},
                 {"widen", propose_wider_type},
                 {"enlarge", propose_larger_block},
                 {"renew", propose_renewal},
                 {"clear", propose_clearing},
                 {"release", propose_release},
                 {"initialize", propose_initial_value}};
    struct change change;
    struct error *error = find_change(drafter, document, &change);
    for (size_t i = 0; !error && change.at.function && i < COUNT_OF(kinds); i++)
        if (!strcmp(kind, kinds[i].kind))
            kinds[i].propose(drafter, &change);
    vec_free(&change.sites);
    return error;
}

/* A guard has been tried on the bug's inputs, so it comes before other checks; but a limit that is
 * only learnt from the runs is a last resort. */
static struct error *propose_all(struct drafter *drafter)
{
    const json_t *guard = json_object_get(drafter->bug, "guard"), *change,
                 *changes = json_object_get(json_object_get(drafter->bug, "diagnosis"), "changes");
    bool is_learnt = json_is_true(json_object_get(guard, "learnt"));
    size_t index;
    if (!changes)
        vec_push(drafter->parser.notes, xstrdup("its diagnosis names no change; triage it again"));
    json_array_foreach (changes, index, change) {
        const char *kind = json_string_value(json_object_get(change, "kind")) ?: "";
        if (!is_learnt && text_starts(kind, "test-"))
            TRY(propose(drafter, "guard", TAKE(guard)));
        TRY(propose(drafter, kind, change));
    }
    return propose(drafter, "guard", guard);
}

struct error *proposals_make(const struct source_tree *tree, const json_t *bug, proposals_t *ret,
                             strings_t *notes)
{
    TRY(libclang_load());
    struct drafter drafter = {{tree, notes}, bug, ret};
    struct error *error = propose_all(&drafter);
    parser_free(&drafter.parser);
    return error;
}
