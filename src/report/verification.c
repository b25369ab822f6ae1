#include "report/verification.h"

#include "base/hash.h"
#include "base/text.h"
#include "explain/documents.h"

#include <inttypes.h>
#include <stdarg.h>

static const char *const FATE_NAMES[FATE_COUNT] = {"fixed",   "same", "different",
                                                   "timeout", "oom",  "error"};

static const struct {
    const char *name, *status;
} OBJECTIONS[OBJECTION_COUNT] = {
    [OBJECTION_NONE] = {NULL, "fixed"},
    [OBJECTION_CRASHES] = {"crashes"},
    [OBJECTION_REJECTS_VALID] = {"rejects-valid", "rejects valid inputs"},
    [OBJECTION_FAILS_OTHERWISE] = {"fails-otherwise", "breaks valid inputs"},
    [OBJECTION_LEAKS] = {"leaks", "leaking"},
    [OBJECTION_TOO_NARROW] = {"too-narrow", "fixed too narrowly"},
};

enum { MOST_LISTED = 8 }; /* groups or inputs in a command that the text offers */

struct tally {
    const json_t *group;
    size_t counts[FATE_COUNT], total, inputs; /* the total has unrun harnesses too */
    const char *other_crash, *problem;        /* one example of each */
    const struct fate *worst;                 /* NULL if all are fixed */
    const struct review *review;              /* or NULL */
};

typedef VEC(struct tally) tallies_t; /* by group, and a last one for the inputs without */

void review_object(struct review *review, enum objection objection, const char *format, ...)
{
    if (review->objection)
        return;
    va_list arguments;
    va_start(arguments, format);
    review->reason = xvformat(format, arguments);
    va_end(arguments);
    review->objection = objection;
}

void review_tried(struct review *review, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vec_push(&review->tried, xvformat(format, arguments));
    va_end(arguments);
}

void review_skipped(struct review *review, const char *phrase)
{
    vec_push(&review->skipped, xstrdup(phrase));
}

void verification_free(struct verification *verification)
{
    vec_each (fate, &verification->fates) {
        free(fate->title);
        free(fate->problem);
    }
    vec_free(&verification->fates);
    vec_each (review, &verification->reviews) {
        free(review->reason);
        free(review->saved);
        strings_free(&review->tried);
        strings_free(&review->skipped);
    }
    vec_free(&verification->reviews);
    json_decref(verification->chosen);
    report_deinit(&verification->report);
}

struct error *verification_choose(struct verification *verification, const char *name)
{
    json_t *bug;
    TRY(report_find_group(&verification->report, name, &bug));
    verification->chosen = verification->chosen ?: json_array();
    if (!document_lists(verification->chosen, document_string(bug, "id")))
        json_array_append(verification->chosen, bug);
    return NULL;
}

char *verification_name(const struct verification *verification, const struct fate *fate)
{
    vec_each (row, &verification->report.rows)
        if (row->hash == fate->hash)
            return text_line(row->path);
    return xformat("stored input %016" PRIx64, fate->hash);
}

/* NULL if the input is of no chosen bug. */
static const struct fate *fate_of(const struct verification *verification, const struct row *row)
{
    static const struct fate unread = {.result = FATE_ERROR};
    size_t position = vec_count_at_most(&verification->fates, row->hash);
    return position && verification->fates.items[position - 1].hash == row->hash
               ? &verification->fates.items[position - 1]
           : verification->chosen ? NULL
                                  : &unread;
}

static void count(tallies_t *tallies, const struct map *numbers, const struct fate *fate)
{
    const uint64_t *number = map_find(numbers, hash_text(0, fate->bug.text));
    struct tally *tally = number ? &tallies->items[*number] : vec_last(tallies);
    tally->counts[fate->result]++;
    tally->total++;
    tally->inputs += !fate->is_unrun;
    tally->other_crash = tally->other_crash ?: fate->title;
    tally->problem = tally->problem ?: fate->problem;
    if (fate->result != FATE_FIXED && (!tally->worst || fate->result < tally->worst->result))
        tally->worst = fate;
}

/* Counts files, and the stored inputs whose file has since been replaced. */
static void count_fates(const struct verification *verification, tallies_t *ret)
{
    AUTO(map_free) struct map numbers = {0};
    AUTO(map_free) struct map counted = {0};
    AUTO(map_free) struct map with_inputs = {0};
    size_t index;
    json_t *group;
    const json_t *lists[] = {verification->chosen ?: verification->report.groups,
                             verification->chosen ? NULL : verification->report.unproven};
    vec_each (fate, &verification->fates)
        map_add(&with_inputs, hash_text(0, fate->bug.text));
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        json_array_foreach (lists[i], index, group) {
            if (!map_find(&with_inputs, hash_text(0, document_string(group, "id"))))
                continue;
            *map_at(&numbers, hash_text(0, document_string(group, "id"))) = ret->count;
            vec_push(ret, {group});
            vec_each (review, &verification->reviews)
                if (review->bug == group)
                    vec_last(ret)->review = review;
        }
    vec_push(ret, {NULL});
    vec_each (row, &verification->report.rows) {
        if (fate_of(verification, row))
            count(ret, &numbers, fate_of(verification, row));
        map_add(&counted, row->hash);
    }
    vec_each (fate, &verification->fates)
        if (!map_find(&counted, fate->hash))
            count(ret, &numbers, fate);
}

static bool is_fixed(const struct tally *tally)
{
    return tally->counts[FATE_FIXED] == tally->total;
}

void verification_open_reviews(struct verification *verification)
{
    AUTO_VEC tallies_t tallies = {0};
    count_fates(verification, &tallies);
    vec_each (tally, &tallies)
        if (tally->group && is_fixed(tally))
            vec_push(&verification->reviews, {tally->group});
}

static bool is_accepted(const struct tally *tally)
{
    return is_fixed(tally) && !(tally->review && tally->review->objection);
}

static bool is_partly_fixed(const struct tally *tally)
{
    size_t fixed = tally->counts[FATE_FIXED];
    return fixed && fixed + tally->counts[FATE_ERROR] < tally->total;
}

static bool still_breaks_limit(const struct tally *tally)
{
    const char *outcome = document_string(tally->group, "outcome");
    return (tally->counts[FATE_TIMEOUT] && !strcmp(outcome, FATE_NAMES[FATE_TIMEOUT])) ||
           (tally->counts[FATE_OOM] && !strcmp(outcome, FATE_NAMES[FATE_OOM]));
}

/* There is none to a group that could not be verified, though it is not accepted. */
static enum objection objection_to(const struct tally *tally)
{
    if (is_fixed(tally))
        return tally->review ? tally->review->objection : OBJECTION_NONE;
    return tally->counts[FATE_SAME] || still_breaks_limit(tally) ? OBJECTION_CRASHES
           : tally->worst->result == FATE_ERROR                  ? OBJECTION_NONE
                                                                 : OBJECTION_FAILS_OTHERWISE;
}

/* A sentence; NULL if the fix is accepted. */
static char *find_reason(const struct verification *verification, const struct tally *tally)
{
    if (is_fixed(tally))
        return is_accepted(tally) ? NULL : xstrdup(tally->review->reason);
    const struct fate *fate = tally->worst;
    AUTO_FREE char *name = verification_name(verification, fate);
    switch (fate->result) {
    case FATE_SAME:
        return xformat("%s still fails as it did: %s.", name,
                       document_string(tally->group, "title"));
    case FATE_DIFFERENT:
        return xformat("%s now fails in another way: %s.", name, fate->title);
    case FATE_TIMEOUT:
    case FATE_OOM:
        return xformat("%s runs out of %s.", name, fate->result == FATE_OOM ? "memory" : "time");
    default:
        return tally->problem ? xstrdup(tally->problem) : xformat("%s could not be run.", name);
    }
}

static char *list_tried(const struct tally *tally)
{
    bytes_t text = {0};
    const struct review *review = tally->review;
    text_append(&text, "Tried %zu stored input%s", tally->inputs, text_plural(tally->inputs));
    for (size_t i = 0; review && i < review->tried.count; i++)
        text_append(&text, "%s%s", i + 1 < review->tried.count ? ", " : " and ",
                    review->tried.items[i]);
    for (size_t i = 0; review && i < review->skipped.count; i++)
        text_append(&text, "; %s %s", i ? "nor" : "not", review->skipped.items[i]);
    text_append(&text, "%s.", review ? "" : ", and nothing else");
    return text_finish(&text);
}

static void begin_decision(const struct verification *verification, const char *action,
                           bytes_t *text)
{
    AUTO_FREE char *folder = text_shell_word(verification->report.folder);
    text_append(text, "igor group -o %s %s", folder, action);
}

/* The command that parts the inputs that pass from the rest, by naming the fewer. NULL if there is
 * none, or if it would name more than `most`. */
static char *offer_split(const struct verification *verification, const struct tally *tally,
                         size_t most)
{
    const char *id = document_string(tally->group, "id");
    bool names_fixed = 2 * tally->counts[FATE_FIXED] <= tally->total;
    AUTO_VEC bytes_t text = {0};
    size_t count = 0;
    if (!is_partly_fixed(tally))
        return NULL;
    begin_decision(verification, "split", &text);
    text_append(&text, " %s", id);
    vec_each (row, &verification->report.rows) {
        const struct fate *fate = fate_of(verification, row);
        if (!fate || strcmp(row->bug.text, id) != 0 || (fate->result == FATE_FIXED) != names_fixed)
            continue;
        AUTO_FREE char *path = text_shell_word(row->path);
        text_append(&text, " %s", path);
        count++;
    }
    return count && count <= most ? text_finish(&text) : NULL;
}

/* The same for the command that joins the open groups that the patch has cured. */
static char *offer_merge(const struct verification *verification, const tallies_t *tallies,
                         size_t most)
{
    AUTO_VEC bytes_t text = {0};
    size_t count = 0;
    begin_decision(verification, "merge", &text);
    vec_each (tally, tallies) {
        const char *id = document_string(tally->group, "id");
        if (is_accepted(tally) && document_lists(verification->report.groups, id)) {
            text_append(&text, " %s", id);
            count++;
        }
    }
    return count > 1 && count <= most ? text_finish(&text) : NULL;
}

static const char *status(const struct tally *tally)
{
    if (is_fixed(tally) || is_partly_fixed(tally))
        return is_fixed(tally) ? OBJECTIONS[objection_to(tally)].status : "partly fixed";
    return tally->counts[FATE_SAME]        ? "still crashing"
           : tally->counts[FATE_DIFFERENT] ? "crashing differently"
           : still_breaks_limit(tally)     ? "still failing"
                                           : "not verified";
}

static bool is_ignored(const struct tally *tally)
{
    return json_is_true(json_object_get(tally->group, "ignored"));
}

static bool is_uncounted(const struct verification *verification, const struct tally *tally)
{
    return !is_fixed(tally) && !verification->chosen && !verification->counts_limits &&
           document_is_limit(tally->group);
}

bool verification_has_failures(const struct verification *verification)
{
    AUTO_VEC tallies_t tallies = {0};
    count_fates(verification, &tallies);
    vec_each (tally, &tallies)
        if (tally->counts[FATE_DIFFERENT] ||
            (tally->group && !is_accepted(tally) && (verification->chosen || !is_ignored(tally)) &&
             !is_uncounted(verification, tally)))
            return true;
    return false;
}

bool verification_has_seen_failure(const struct verification *verification)
{
    AUTO_VEC tallies_t tallies = {0};
    count_fates(verification, &tallies);
    vec_each (tally, &tallies)
        if (tally->counts[FATE_SAME] || still_breaks_limit(tally))
            return true;
    return false;
}

static void print_counts(FILE *out, const struct tally *tally)
{
    const char *separator = "";
    for (int result = 0; result < FATE_COUNT; result++)
        if (tally->counts[result]) {
            fprintf(out, "%s%zu %s", separator, tally->counts[result], FATE_NAMES[result]);
            separator = ", ";
        }
    fprintf(out, "%s%s\n", tally->other_crash ? "; now, for one: " : "", tally->other_crash ?: "");
    AUTO_FREE char *problem = text_line(tally->problem ?: "");
    if (*problem)
        fprintf(out, "%8s%s\n", "", problem);
}

static void print_review(FILE *out, const struct tally *tally)
{
    AUTO_FREE char *tried = list_tried(tally);
    if (tally->review->reason)
        fprintf(out, "%8s%s\n", "", tally->review->reason);
    fprintf(out, "%8s%s\n", "", tried);
}

static void print_group(FILE *out, const struct verification *verification,
                        const struct tally *tally)
{
    const char *id = document_string(tally->group, "id");
    fprintf(out, "%-7s %-21s %6zu  %s%s\n", id, status(tally), tally->inputs,
            document_string(tally->group, "title"), is_ignored(tally) ? " (ignored)" : "");
    AUTO_FREE char *split = offer_split(verification, tally, MOST_LISTED);
    if (tally->review)
        print_review(out, tally);
    if (is_fixed(tally) || tally->counts[FATE_SAME] == tally->total)
        return;
    fprintf(out, "%8s", "");
    print_counts(out, tally);
    if (!tally->counts[FATE_SAME] && tally->counts[FATE_DIFFERENT])
        fprintf(out,
                "%8sNone fails as it did. The fix may have uncovered another bug: a triage will "
                "tell.\n",
                "");
    else if (split)
        fprintf(out,
                "%8sA partial fix is evidence of two bugs, or of an incomplete fix. If they are "
                "two:\n%10s%s\n",
                "", "", split);
    else if (is_partly_fixed(tally))
        fprintf(out,
                "%8sA partial fix is evidence of two bugs, or of an incomplete fix: see 'igor "
                "group split'.\n",
                "");
}

void verification_print_text(FILE *out, const struct verification *verification)
{
    AUTO_VEC tallies_t tallies = {0};
    count_fates(verification, &tallies);
    size_t fixed = 0, uncounted = 0;
    fprintf(out, "%-7s %-21s %6s  %s\n", "group", "status", "inputs", "bug");
    vec_each (tally, &tallies)
        if (tally->group) {
            print_group(out, verification, tally);
            fixed += is_accepted(tally);
            uncounted += !tally->counts[FATE_DIFFERENT] && is_uncounted(verification, tally);
        }
    fprintf(out, "\n%zu of %zu bug%s fixed.\n", fixed, tallies.count - 1,
            text_plural(tallies.count - 1));
    AUTO_FREE char *merge = offer_merge(verification, &tallies, MOST_LISTED);
    if (merge)
        fprintf(out, "If one change cured them, they are one bug: %s\n", merge);
    if (uncounted)
        fprintf(out, "%zu group%s of hangs or out of memory not counted; see --count-limits.\n",
                uncounted, text_plural(uncounted));
    if (!is_fixed(vec_last(&tallies))) {
        fputs("Inputs that had no group: ", out);
        print_counts(out, vec_last(&tallies));
    }
}

void verification_print_tsv(FILE *out, const struct verification *verification)
{
    fputs("input\tgroup\toutcome\n", out);
    vec_each (row, &verification->report.rows) {
        const struct fate *fate = fate_of(verification, row);
        if (!fate)
            continue;
        text_put_tsv(out, row->path);
        fprintf(out, "\t%s\t%s\n", (verification->chosen ? &fate->bug : &row->bug)->text,
                FATE_NAMES[fate->result]);
    }
}

json_t *verification_json(const struct verification *verification)
{
    AUTO_VEC tallies_t tallies = {0};
    count_fates(verification, &tallies);
    json_t *groups = json_array(), *inputs = json_array();
    vec_each (tally, &tallies) {
        if (!tally->group)
            continue;
        AUTO_FREE char *reason = find_reason(verification, tally), *tried = list_tried(tally),
                       *split = offer_split(verification, tally, SIZE_MAX);
        json_t *group =
            json_pack("{ss ss ss sb sb ss? so so so so}", "id", document_string(tally->group, "id"),
                      "title", document_string(tally->group, "title"), "status", status(tally),
                      "ignored", is_ignored(tally), "accepted", is_accepted(tally), "objection",
                      OBJECTIONS[objection_to(tally)].name, "reason", document_text(reason),
                      "tried", document_text(tried), "saved",
                      document_text(tally->review ? tally->review->saved : NULL), "split",
                      document_text(split));
        for (int result = 0; result < FATE_COUNT; result++)
            json_object_set_new(group, FATE_NAMES[result],
                                json_integer((json_int_t)tally->counts[result]));
        json_array_append_new(groups, group);
    }
    vec_each (row, &verification->report.rows) {
        const struct fate *fate = fate_of(verification, row);
        if (!fate)
            continue;
        const char *id = (verification->chosen ? &fate->bug : &row->bug)->text;
        json_array_append_new(inputs,
                              json_pack("{so ss? ss}", "path",
                                        json_string(row->path) ?: document_text(row->path), "group",
                                        *id ? id : NULL, "outcome", FATE_NAMES[fate->result]));
    }
    AUTO_FREE char *merge = offer_merge(verification, &tallies, SIZE_MAX);
    return json_pack("{si sb so so so}", "version", 1, "accepted",
                     !verification_has_failures(verification), "merge", document_text(merge),
                     "groups", groups, "inputs", inputs);
}
