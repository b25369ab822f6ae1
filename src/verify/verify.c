#include "verify/verify.h"

#include "base/progress.h"
#include "explain/documents.h"
#include "ledger/absence.h"
#include "ledger/health.h"
#include "ledger/ids.h"
#include "ledger/same_bug.h"
#include "run/judge.h"
#include "run/workers.h"
#include "store/files.h"
#include "target/identity.h"
#include "verify/review.h"

enum { BUG_PASSES = 12 }; /* fresh runs, over all its inputs, before a steady bug is fixed */

struct verifier {
    struct ledger ledger;
    struct fate *fates;            /* of the inputs to run */
    struct map sizes;              /* a bug's id_number() to the number of those */
    build_list_t all_workers;      /* owned */
    const struct workers *workers; /* the one being run */
    pthread_mutex_t lock;          /* for the ledger's crashes, and `lines` */
    json_t *lines;
    bool stops_early;
    struct map shown; /* the id_number() of each bug that an input still shows; under the lock */
};

static void verifier_free(struct verifier *verifier)
{
    while (verifier->all_workers.count) {
        AUTO_FREE struct workers *workers =
            verifier->all_workers.items[--verifier->all_workers.count];
        workers_deinit(workers);
    }
    vec_free(&verifier->all_workers);
    map_free(&verifier->sizes);
    map_free(&verifier->shown);
    json_decref(verifier->lines);
    ledger_free(&verifier->ledger);
}

/* The input's bug; or its earlier one, if that is among `earlier`. */
static struct bug_id bug_of(const struct ledger *ledger, const struct verdict *verdict,
                            const json_t *earlier)
{
    const struct reported_bug *bug =
        *verdict->bug.text ? NULL : ledger_bug(ledger, verdict->settled);
    return bug && document_lists(earlier, bug->id.text) ? bug->id : verdict->bug;
}

/* A chosen bug may have lost its inputs to one that it had hidden. Its lead then stands for it. */
static struct error *list_inputs(const struct ledger *ledger, struct verification *ret)
{
    AUTO(map_free) struct map leads = {0};
    vec_each (bug, &ledger->bugs)
        if (document_lists(ret->chosen, bug->id.text) &&
            !document_lists(ret->report.groups, bug->id.text) && ledger_lead(ledger, bug))
            *map_at(&leads, ledger_lead(ledger, bug)->hash) = (uintptr_t)bug;
    vec_each (verdict, &ledger->verdicts) {
        const struct reported_bug *led = (void *)map_get(&leads, verdict->hash);
        struct bug_id id = bug_of(ledger, verdict, ret->chosen ?: ret->report.unproven);
        id = led && !document_lists(ret->chosen, id.text) ? led->id : id;
        if (!ret->chosen || document_lists(ret->chosen, id.text))
            vec_push(&ret->fates, {verdict->hash, id, FATE_ERROR});
    }
    for (size_t i = 0; i < json_array_size(ret->chosen); i++) {
        const char *id = document_string(json_array_get(ret->chosen, i), "id");
        bool has_input = false;
        vec_each (fate, &ret->fates)
            has_input |= !strcmp(fate->bug.text, id);
        if (!has_input)
            return error_create("%s has no input of its own left to verify it by", id);
    }
    return NULL;
}

static struct error *compare(struct verifier *verifier, const struct verdict *verdict,
                             const struct judgement *judgement, struct fate *ret)
{
    static const enum fate_result results[OUTCOME_COUNT] = {
        [OUTCOME_TIMEOUT] = FATE_TIMEOUT, [OUTCOME_OOM] = FATE_OOM, [OUTCOME_ERROR] = FATE_ERROR};
    const struct target *target = verifier->workers->target;
    const struct reported_bug *bug = ledger_bug(&verifier->ledger, ret->bug);
    const json_t *before;
    TRY(ledger_crash(
        &verifier->ledger,
        strcmp(verdict->bug.text, ret->bug.text) != 0 && *verdict->bug.text ? 0 : verdict->crash,
        &before));
    if (!before && bug)
        TRY(ledger_earlier_crash(&verifier->ledger, bug, verdict, &before));
    if (judgement->outcome == OUTCOME_PASSED) {
        ret->problem = before ? absence_blind_spot(before, &verifier->all_workers) : NULL;
        ret->result = ret->problem ? FATE_ERROR : FATE_FIXED;
    } else if (!outcome_is_bug(judgement->outcome)) {
        ret->result = results[judgement->outcome];
        ret->problem = ret->result == FATE_ERROR ? xstrdup(judgement->problem) : NULL;
    } else {
        AUTO_JSON json_t *after =
            same_bug_document(&judgement->crash, target->program, verifier->lines);
        bool is_same = before && same_bug(before, after, bug ? ledger_depth(bug) : 1);
        ret->result = is_same ? FATE_SAME : FATE_DIFFERENT;
        ret->title = is_same ? NULL : review_describe(after, judgement->outcome);
    }
    return NULL;
}

/* An input is fixed only if it is on every build. Takes `fate`. */
static void keep_worse(struct fate *kept, struct fate fate, bool is_first)
{
    if (is_first ||
        (fate.result != FATE_FIXED && (kept->result == FATE_FIXED || fate.result < kept->result))) {
        struct fate replaced = *kept;
        *kept = fate;
        fate = replaced;
    }
    free(fate.title);
    free(fate.problem);
}

/* A crash that came in each of a few runs may still be flaky, so even that takes several. */
static unsigned passes_needed(const struct verifier *verifier, const struct reported_bug *bug,
                              const struct verdict *verdict)
{
    if (!bug)
        return 1;
    double rate = json_number_value(json_object_get(bug->document, "rate")) ?: 1;
    if (verdict->outcome == OUTCOME_FLAKY)
        rate = verdict->rate;
    uint64_t inputs = map_get(&verifier->sizes, id_number(bug->id));
    return rate < 1 ? MAX(judge_tries_for(rate), BUG_PASSES) : (BUG_PASSES + inputs - 1) / inputs;
}

static bool is_settled(struct verifier *verifier, struct bug_id bug)
{
    pthread_mutex_lock(&verifier->lock);
    bool is_shown = map_find(&verifier->shown, id_number(bug));
    pthread_mutex_unlock(&verifier->lock);
    return is_shown && verifier->stops_early;
}

static struct error *verify_content(void *context, size_t index, struct runner *runner)
{
    struct verifier *verifier = context;
    if (is_settled(verifier, verifier->fates[index].bug))
        return NULL;
    const struct verdict *verdict =
        verdicts_find(&verifier->ledger.verdicts, verifier->fates[index].hash);
    const struct reported_bug *bug = ledger_bug(&verifier->ledger, verifier->fates[index].bug);
    AUTO_VEC bytes_t input = {0};
    AUTO(judgement_free) struct judgement judgement = {0};
    suffix_t suffix;
    TRY(files_read(verifier->ledger.store, verdict->hash, &input));
    TRY(files_read_suffix(verifier->ledger.store, verdict->hash, suffix));
    runner_set_input(runner, &input, suffix);
    /* An input that the last triage did not see crash is taken to behave as its bug did. */
    const json_t *model = bug && !outcome_is_bug(verdict->outcome) ? bug->document : NULL;
    /* Leaks are looked for only where they were the bug: a crash may have hidden an old one. */
    struct judge_options options = {.doubts_crash = true,
                                    .finds_leaks =
                                        verdict->outcome == OUTCOME_LEAK ||
                                        !strcmp(document_string(model, "kind"), KIND_LEAK),
                                    .least_passes = passes_needed(verifier, bug, verdict),
                                    .may_hang = verdict->outcome == OUTCOME_TIMEOUT};
    TRY(judge_input(runner, &input, options, &judgement));
    pthread_mutex_lock(&verifier->lock);
    struct fate fate = {verdict->hash, verifier->fates[index].bug, FATE_ERROR};
    struct error *error = compare(verifier, verdict, &judgement, &fate);
    if (fate.result == FATE_SAME)
        map_add(&verifier->shown, id_number(fate.bug));
    pthread_mutex_unlock(&verifier->lock);
    keep_worse(&verifier->fates[index], fate, verifier->workers == verifier->all_workers.items[0]);
    return error;
}

/* The likeliest reason why a build that worked takes no input. */
static void warn_of_other_delivery(const struct target *target, const json_t *summary)
{
    const char *before = document_string(summary, "command");
    if (strstr(before, "@@") && target_reads_stdin(target))
        progress_say("warning: the triage ran '%s', but this command has no @@, so the input goes "
                     "to standard input",
                     before);
}

static struct error *start_builds(struct verifier *verifier, const struct verify_options *options)
{
    build_list_t *all_workers = &verifier->all_workers;
    struct target_options target = options->target;
    TRY(files_note_match(verifier->ledger.store, HONGGFUZZ_CRASH, &target.is_for_honggfuzz));
    vec_push(all_workers, xcalloc(1, sizeof(struct workers)));
    TRY(workers_init(all_workers->items[0], &target, options->workers));
    vec_each (build, &options->builds) {
        vec_push(all_workers, xcalloc(1, sizeof(struct workers)));
        TRY(workers_init_build(*vec_last(all_workers), all_workers->items[0], *build));
    }
    return NULL;
}

struct error *verify_run(const struct verify_options *options, struct store *store,
                         struct verification *ret)
{
    AUTO(verifier_free)
    struct verifier verifier = {.lock = PTHREAD_MUTEX_INITIALIZER,
                                .lines = json_object(),
                                .stops_early = options->stops_early};
    TRY(ledger_load(&verifier.ledger, store));
    TRY(list_inputs(&verifier.ledger, ret));
    verifier.fates = ret->fates.items;
    vec_each (fate, &ret->fates)
        ++*map_at(&verifier.sizes, id_number(fate->bug));
    TRY(start_builds(&verifier, options));
    warn_of_other_delivery(verifier.all_workers.items[0]->target, ret->report.summary);
    vec_each (workers, &verifier.all_workers) {
        verifier.workers = *workers;
        TRY(error_wrap(health_check(&verifier.ledger, NULL, (*workers)->runners[0]),
                       "not verified%s%s", verifier.all_workers.count > 1 ? " on the build " : "",
                       verifier.all_workers.count > 1 ? (*workers)->name : ""));
        TRY(workers_run(*workers, "verify", ret->fates.count, verify_content, &verifier));
        TRY(target_check_unchanged((*workers)->target));
    }
    return options->only_replays ? NULL
                                 : review_fixes(&verifier.ledger, &verifier.all_workers, ret);
}
