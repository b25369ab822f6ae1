#include "report/verification.h"

#include "base/hash.h"
#include "base/text.h"
#include "explain/documents.h"

static const char *const FATE_NAMES[FATE_COUNT] = {"fixed",   "same", "different",
                                                   "timeout", "oom",  "error"};

struct tally {
    const json_t *group;
    size_t counts[FATE_COUNT], total;
    const char *other_crash, *problem; /* one example of each */
};

typedef VEC(struct tally) tallies_t; /* by group, and a last one for the inputs without */

void verification_free(struct verification *verification)
{
    vec_each (fate, &verification->fates) {
        free(fate->title);
        free(fate->problem);
    }
    vec_free(&verification->fates);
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
    tally->other_crash = tally->other_crash ?: fate->title;
    tally->problem = tally->problem ?: fate->problem;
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

static const char *status(const struct tally *tally)
{
    if (is_fixed(tally) || is_partly_fixed(tally))
        return is_fixed(tally) ? "fixed" : "partly fixed";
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
    return !verification->chosen && !verification->counts_limits && document_is_limit(tally->group);
}

bool verification_has_failures(const struct verification *verification)
{
    AUTO_VEC tallies_t tallies = {0};
    count_fates(verification, &tallies);
    vec_each (tally, &tallies)
        if (tally->counts[FATE_DIFFERENT] ||
            (tally->group && !is_fixed(tally) && (verification->chosen || !is_ignored(tally)) &&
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

static void print_group(FILE *out, const struct tally *tally)
{
    const char *id = document_string(tally->group, "id");
    fprintf(out, "%-7s %-21s %6zu  %s%s\n", id, status(tally), tally->total,
            document_string(tally->group, "title"), is_ignored(tally) ? " (ignored)" : "");
    if (is_fixed(tally) || tally->counts[FATE_SAME] == tally->total)
        return;
    fprintf(out, "%8s", "");
    print_counts(out, tally);
    if (!tally->counts[FATE_SAME] && tally->counts[FATE_DIFFERENT])
        fprintf(out,
                "%8sNone fails as it did. The fix may have uncovered another bug: a triage will "
                "tell.\n",
                "");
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
            print_group(out, tally);
            fixed += is_fixed(tally);
            uncounted += !is_fixed(tally) && !tally->counts[FATE_DIFFERENT] &&
                         is_uncounted(verification, tally);
        }
    fprintf(out, "\n%zu of %zu bug%s fixed.\n", fixed, tallies.count - 1,
            text_plural(tallies.count - 1));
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
        json_t *group =
            json_pack("{ss ss ss sb so}", "id", document_string(tally->group, "id"), "title",
                      document_string(tally->group, "title"), "status", status(tally), "ignored",
                      is_ignored(tally), "reason", document_text(tally->problem));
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
    return json_pack("{si so so}", "version", 1, "groups", groups, "inputs", inputs);
}
