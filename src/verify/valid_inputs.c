/* A fuzzer's queue is full of malformed files, which a sound patch may refuse. So an input that is
 * turned away proves nothing, but nearly all of those that came to one place do. */
#include "verify/review.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"
#include "explain/sources.h"
#include "ledger/baseline.h"
#include "target/process.h"

enum {
    FEWEST_TURNED_AWAY = 2,
    FEW_LINES = 3,    /* a function may lose fewer by the optimizer alone, */
    NOISE_SHARE = 8,  /* unless they are this part of it */
    DRIFT_SHARE = 20, /* the part of its blocks that a run may lose to other inlining */
};
static const double NEARLY_ALL = 0.85;

struct error *controls_load(struct reviewer *reviewer)
{
    struct store *store = reviewer->ledger->store;
    size_t index;
    const json_t *input;
    TRY(store_get(store, BASELINE_SETTING, &reviewer->baseline));
    json_array_foreach (json_object_get(reviewer->baseline, "inputs"), index, input) {
        vec_push(&reviewer->controls, {.before = input});
        struct sample *sample = &vec_last(&reviewer->controls)->sample;
        AUTO_VEC bytes_t path = {0};
        TRY(files_read_passing(store, document_integer(input, "hash"), &sample->bytes));
        TRY(files_read_suffix(store, document_integer(input, "hash"), sample->suffix));
        TRY(files_name_passing(store, document_integer(input, "hash"), &path));
        sample->name = text_inert(path.items, path.count, TEXT_ONE_LINE);
    }
    return NULL;
}

struct control_runs {
    struct reviewer *reviewer;
    _Atomic unsigned timeouts;
};

static struct error *run_control(void *context, size_t index, struct runner *runner)
{
    enum { MOST_TIMEOUTS = 3 };
    struct control_runs *runs = context;
    struct control *control = &runs->reviewer->controls.items[index];
    control->reach.outcome = OUTCOME_ERROR;
    if (runs->timeouts >= MOST_TIMEOUTS)
        return NULL;
    runner_set_input(runner, &control->sample.bytes, control->sample.suffix);
    TRY(reach_trace(runner, &control->sample.bytes, &control->reach));
    runs->timeouts += control->reach.outcome == OUTCOME_TIMEOUT;
    return NULL;
}

struct error *controls_run(struct reviewer *reviewer)
{
    return workers_run(reviewer->workers, NULL, reviewer->controls.count, run_control,
                       &(struct control_runs){reviewer});
}

void controls_free(struct reviewer *reviewer)
{
    vec_each (control, &reviewer->controls) {
        sample_free(&control->sample);
        reach_free(&control->reach);
        vec_free(&control->lines);
    }
    vec_free(&reviewer->controls);
    json_decref(reviewer->baseline);
}

/* A sanitizer that the triage's build lacked may show what was always there. *ret is a sentence. */
static struct error *find_failure(struct reviewer *reviewer, char **ret)
{
    unsigned sanitizers = document_integer(reviewer->baseline, "sanitizers");
    vec_each (control, &reviewer->controls) {
        if (!outcome_is_finding(control->reach.outcome))
            continue;
        AUTO(judgement_free) struct judgement judgement = {0};
        TRY(sample_judge(&control->sample, reviewer->workers->runners[0], &judgement));
        if (!outcome_is_finding(judgement.outcome) || judgement.outcome == OUTCOME_FLAKY ||
            (judgement.crash.sanitizer & ~sanitizers))
            continue;
        AUTO_JSON json_t *crash =
            document_crash(&judgement.crash, reviewer->workers->target->program);
        AUTO_FREE char *what = review_describe(crash, judgement.outcome);
        *ret =
            xformat("%s passed before the patch, and now fails: %s.", control->sample.name, what);
        break;
    }
    return NULL;
}

/* One frame of a bug's stack, on the patched build. */
struct site {
    const struct target *target;
    source_files_t *files;
    const json_t *frame; /* NULL for the program as a whole */
};

enum statement { STATEMENT_UNKNOWN, STATEMENT_RAN, STATEMENT_SKIPPED };

/* Lines move with every edit, so this goes by the text. A patch may have rewritten that. */
static enum statement find_statement(const struct site *site, const struct control *control)
{
    const char *text = document_string(site->frame, "source"), *file = NULL;
    vec_each (line, &control->lines) {
        if (!(*line)->file ||
            strcmp((*line)->function, document_string(site->frame, "function")) != 0)
            continue;
        file = (*line)->file;
        AUTO_FREE char *ran = sources_line(site->files, file, (*line)->line);
        if (ran && !strcmp(ran, text))
            return STATEMENT_RAN;
    }
    if (!file || !*text)
        return STATEMENT_UNKNOWN;
    size_t size;
    const char *source = sources_text(site->files, file, 1, &size);
    return size && baseline_is_current(site->target, file) &&
                   memmem(source, size, text, strlen(text))
               ? STATEMENT_SKIPPED
               : STATEMENT_UNKNOWN;
}

/* An optimizer may give a statement no code of its own, so the counts must fall too. Another
 * compiler gives other counts, so by themselves they must fall far. */
static bool falls_short(const struct site *site, const struct control *control)
{
    json_int_t before = (json_int_t)baseline_count_lines(control->before, site->frame), now = 0,
               lost_blocks = document_integer(control->before, "blocks") -
                             (json_int_t)control->reach.blocks.count;
    vec_each (line, &control->lines)
        now += !strcmp((*line)->function, document_string(site->frame, "function"));
    if (!control->reach.blocks.count ||
        lost_blocks < MAX(document_integer(control->before, "blocks") / DRIFT_SHARE, 2) ||
        before - now < MIN(FEW_LINES, MAX((before + NOISE_SHARE - 1) / NOISE_SHARE, 1)))
        return false;
    enum statement statement = baseline_ran_line(control->before, site->frame)
                                   ? find_statement(site, control)
                                   : STATEMENT_UNKNOWN;
    return statement == STATEMENT_UNKNOWN ? 2 * now <= before && 2 * lost_blocks >= before - now
                                          : statement == STATEMENT_SKIPPED;
}

static bool is_refused(const struct control *control)
{
    return !document_integer(control->before, "status") && control->reach.status;
}

/* Which passing inputs a tally counts. */
enum filter { AT_LINE, IN_FUNCTION, ANYWHERE };

struct tally {
    size_t came, turned_away;
    const struct control *example;
};

static struct tally count_inputs(const struct reviewer *reviewer, const struct site *site,
                                 enum filter filter)
{
    struct tally tally = {0};
    bool some_succeeded = false;
    vec_each (control, &reviewer->controls)
        some_succeeded |= !document_integer(control->before, "status");
    vec_each (control, &reviewer->controls) {
        if (control->reach.outcome != OUTCOME_PASSED ||
            (some_succeeded && document_integer(control->before, "status")) ||
            (filter == AT_LINE && !baseline_ran_line(control->before, site->frame)) ||
            (filter == IN_FUNCTION && !baseline_count_lines(control->before, site->frame)))
            continue;
        tally.came++;
        if (!is_refused(control) && (filter == ANYWHERE || !falls_short(site, control)))
            continue;
        tally.turned_away++;
        tally.example = tally.example ?: control;
        control->is_turned_away = true;
    }
    return tally;
}

static void object(struct review *review, const struct tally *tally, const char *which)
{
    const struct control *example = tally->example;
    AUTO_FREE char *status = process_describe_status(example->reach.status),
                   *how = is_refused(example)
                              ? xformat("ended with exit status 0, and now ends with %s", status)
                              : xstrdup("now stops short of that code");
    review_object(review, OBJECTION_REJECTS_VALID,
                  "The patch turns away %zu of the %zu passing inputs%s: %s, for one, %s.",
                  tally->turned_away, tally->came, which, example->sample.name, how);
}

static void check_frame(const struct reviewer *reviewer, const struct site *site,
                        struct review *review)
{
    for (enum filter filter = AT_LINE; filter <= IN_FUNCTION; filter++) {
        struct tally tally = count_inputs(reviewer, site, filter);
        if (tally.turned_away < FEWEST_TURNED_AWAY ||
            (double)tally.turned_away < NEARLY_ALL * (double)tally.came)
            continue;
        AUTO_FREE char *function = document_short_name(document_string(site->frame, "function")),
                       *which = filter == IN_FUNCTION
                                    ? xformat(" that ran %s", function)
                                    : xformat(" that ran %s:%d in %s",
                                              path_name(document_string(site->frame, "file")),
                                              (int)document_integer(site->frame, "line"), function);
        object(review, &tally, which);
    }
}

static void check_bug(const struct reviewer *reviewer, struct site site, const struct cured *cured)
{
    struct tally everywhere = count_inputs(reviewer, &site, ANYWHERE);
    const json_t *stack = json_object_get(cured->bug, "stack");
    size_t depth;
    json_array_foreach (stack, depth, site.frame)
        if (document_integer(site.frame, "line"))
            check_frame(reviewer, &site, cured->review);
    if (everywhere.turned_away >= FEWEST_TURNED_AWAY &&
        2 * everywhere.turned_away > everywhere.came)
        object(cured->review, &everywhere, "");
    site.frame = json_array_get(stack, 0);
    struct tally there = count_inputs(reviewer, &site, AT_LINE);
    AUTO_FREE char *refusals =
        there.turned_away ? xformat(", %zu now turned away", there.turned_away) : xstrdup("");
    review_tried(cured->review, "%zu passing input%s (%zu had run the failing line%s)",
                 reviewer->controls.count, text_plural(reviewer->controls.count), there.came,
                 refusals);
}

struct error *check_valid_inputs(struct reviewer *reviewer, const cured_list_t *all)
{
    const struct target *target = reviewer->workers->target;
    AUTO(line_index_free) struct line_index index = {target->program};
    AUTO(source_files_free) source_files_t files = {0};
    AUTO_FREE char *failure = NULL;
    vec_each (cured, all)
        line_index_add(&index, cured->bug);
    vec_each (control, &reviewer->controls)
        line_index_find(&index, &control->reach, &control->lines);
    TRY(find_failure(reviewer, &failure));
    vec_each (cured, all) {
        if (failure)
            review_object(cured->review, OBJECTION_FAILS_OTHERWISE, "%s", failure);
        if (reviewer->controls.count)
            check_bug(reviewer, (struct site){target, &files}, cured);
        else
            review_skipped(cured->review, reviewer->baseline
                                              ? "passing inputs, since the triage had none"
                                              : "passing inputs, until a new triage records them");
    }
    return NULL;
}
