#include "verify/review.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"
#include "inputs/findings.h"
#include "report/format.h"
#include "run/scout.h"

enum { MOST_SAMPLES = 16 }; /* of one bug */

void sample_free(struct sample *sample)
{
    vec_free(&sample->bytes);
    free(sample->name);
}

struct error *sample_judge(const struct sample *sample, struct runner *runner,
                           struct judgement *ret)
{
    runner_set_input(runner, &sample->bytes, sample->suffix);
    return judge_input(runner, &sample->bytes, (struct judge_options){.doubts_crash = true}, ret);
}

char *review_describe(const json_t *crash, enum outcome outcome)
{
    AUTO_JSON json_t *bug = document_bug(crash, outcome, 1);
    AUTO_FREE char *kind = group_kind(bug), *place = group_place(bug);
    return xformat("%s in %s", kind, place);
}

static void cured_list_free(cured_list_t *all)
{
    vec_each (cured, all) {
        vec_each (sample, &cured->samples)
            sample_free(sample);
        vec_free(&cured->samples);
    }
    vec_free(all);
}

static void reviewer_free(struct reviewer *reviewer)
{
    controls_free(reviewer);
    json_decref(reviewer->lines);
    reach_free(&reviewer->searched);
}

/* The user may have removed the file; the stored inputs then do without it. */
static void add_reproducer(const struct report *report, struct cured *cured)
{
    AUTO_FREE char *path = group_file(report, cured->bug, "path");
    struct sample sample = {0};
    if (!path)
        return;
    struct error *unread = file_read(path, MAX_INPUT_SIZE, &sample.bytes);
    if ((cured->has_reproducer = !unread)) {
        snprintf(sample.suffix, sizeof sample.suffix, "%s", strchrnul(path_name(path), '.'));
        sample.name = text_line(path);
        vec_push(&cured->samples, sample);
    } else {
        sample_free(&sample);
    }
    error_destroy(unread);
}

static struct error *add_samples(const struct reviewer *reviewer, struct cured *cured)
{
    add_reproducer(&reviewer->verification->report, cured);
    vec_each (fate, &reviewer->verification->fates) {
        if (cured->samples.count == MOST_SAMPLES ||
            strcmp(fate->bug.text, document_string(cured->bug, "id")) != 0)
            continue;
        vec_push(&cured->samples, {.name = verification_name(reviewer->verification, fate)});
        struct sample *sample = vec_last(&cured->samples);
        TRY(files_read(reviewer->ledger->store, fate->hash, &sample->bytes));
        TRY(files_read_suffix(reviewer->ledger->store, fate->hash, sample->suffix));
    }
    return NULL;
}

typedef VEC(const struct sample *) sample_list_t;

static struct error *scout_sample(void *context, size_t index, struct runner *runner)
{
    const struct sample *sample = ((sample_list_t *)context)->items[index];
    AUTO(reach_free) struct reach reach = {0};
    runner_set_input(runner, &sample->bytes, sample->suffix);
    return reach_trace(runner, &sample->bytes, &reach);
}

/* Of a large program, only the functions that are known to run are traced. */
static struct error *scout(const struct reviewer *reviewer, const cured_list_t *all)
{
    AUTO_VEC sample_list_t samples = {0};
    bool has_changed;
    if (!scout_is_needed(reviewer->workers->target))
        return NULL;
    vec_each (control, &reviewer->controls)
        vec_push(&samples, &control->sample);
    vec_each (cured, all)
        vec_each (sample, &cured->samples)
            vec_push(&samples, sample);
    return scout_run(reviewer->workers, samples.count, scout_sample, &samples, &has_changed);
}

/* The baseline is of the main build, so the others are only searched. */
static struct error *review_on(struct reviewer *reviewer, const cured_list_t *all, bool is_main)
{
    if (is_main) {
        TRY(controls_load(reviewer));
        TRY(scout(reviewer, all));
        TRY(controls_run(reviewer));
        TRY(check_valid_inputs(reviewer, all));
        TRY(check_leaks(reviewer, all));
    }
    TRY(check_neighbours(reviewer, all));
    return is_main ? check_lost_code(reviewer, all) : NULL;
}

struct error *review_fixes(struct ledger *ledger, const build_list_t *all_workers,
                           struct verification *verification)
{
    AUTO(cured_list_free) cured_list_t all = {0};
    verification_open_reviews(verification);
    vec_each (review, &verification->reviews) {
        vec_push(&all, {review->bug, review});
        TRY(add_samples(&(struct reviewer){ledger, verification}, vec_last(&all)));
    }
    for (size_t i = 0; all.count && i < all_workers->count; i++) {
        AUTO(reviewer_free)
        struct reviewer reviewer = {ledger, verification, all_workers->items[i],
                                    .lines = json_object()};
        TRY(review_on(&reviewer, &all, !i));
    }
    return NULL;
}
