#include "base/clock.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/text.h"
#include "explain/documents.h"
#include "ledger/folder.h"
#include "ledger/health.h"
#include "ledger/project.h"
#include "ledger/used.h"
#include "store/files.h"
#include "target/used_files.h"
#include "triage/collect.h"
#include "triage/diagnose.h"
#include "triage/explain.h"
#include "triage/label.h"
#include "triage/parts.h"
#include "triage/passing.h"
#include "triage/preview.h"
#include "triage/publish.h"
#include "triage/shortfalls.h"

/* The shares of --budget by which the stages must end. The rest is for writing the results. */
static const double REPLAY_END = 0.75, GROUPING_END = 0.85, EXPLAINING_END = 0.95,
                    RUNNING_END = 0.98;
/* The part of a later stage's time in which its jobs may start. */
static const double STARTING_SHARE = 0.8;

/* What the stages have returned so far. No stage sees this. */
struct triage {
    const struct triage_options *options;
    double started;
    struct store *store;
    struct builds builds;
    struct ledger ledger;
    groups_t groups;
    struct map joined;
    strings_t notes;
    struct forecast forecast;
    struct preview preview;
};

static struct build *main_build(const struct triage *triage)
{
    return triage->builds.all.items[0];
}

/* 0 if there is no budget. With many inputs, writing the results needs more than its share. */
static double budget_time(const struct triage *triage, double share)
{
    enum { PREVIEWS_PER_RESULT = 2 };
    double budget = triage->options->budget;
    return budget ? triage->started + budget * share - triage->preview.seconds * PREVIEWS_PER_RESULT
                  : 0;
}

/* The builds divide what is left of a stage's time. */
static void set_deadline(const struct triage *triage, struct build **build, double end_share,
                         double starting_share)
{
    double now = clock_now(), end = budget_time(triage, end_share),
           sharers = (double)(vec_last(&triage->builds.all) - build + 1);
    work_set_deadline(&(*build)->engine, end > now ? now + (end - now) / sharers : end,
                      starting_share);
}

static void set_common_deadline(const struct triage *triage, double end)
{
    vec_each (build, &triage->builds.all)
        work_set_deadline(&(*build)->engine, end, 1);
}

static struct error *open_triage(struct triage *triage)
{
    const struct triage_options *options = triage->options;
    if (options->shard_count)
        TRY(parts_open(options->folder, options->shard, options->shard_count, &triage->store));
    else
        TRY(store_open_folder(options->folder, STORE_CREATE, &triage->store));
    TRY(project_refuse(triage->store, options->folder));
    return options->parts ? parts_import(triage->store, options->parts) : NULL;
}

/* Before any result is stored, so that a broken build changes none. */
static struct error *check_build(struct triage *triage, struct engine *engine,
                                 const struct findings *findings)
{
    AUTO(ledger_free) struct ledger ledger = {0};
    bool is_known;
    TRY(ledger_load(&ledger, engine->store));
    TRY(store_hold(engine->store));
    TRY(used_adopt(engine->store, engine->workers.target, &is_known));
    if (!is_known && (ledger.bugs.count || !findings->inputs.count)) {
        /* If the time is up, it is for the replay too, and the next triage checks again. */
        workers_begin_task(&engine->workers);
        struct error *error = health_check(&ledger, findings, engine->workers.runners[0]);
        TRY(error_wrap(workers_end_task(&engine->workers, error),
                       "the results in %s were left as they are", triage->options->folder));
    }
    return store_commit(engine->store);
}

static struct error *replay(struct triage *triage, struct build *build)
{
    AUTO_VEC u64s_t ranks = {0};
    ledger_rank_inputs(&triage->ledger, &ranks);
    build->engine.after_job = preview_if_due;
    build->engine.after_job_context = &triage->preview;
    struct error *error = replay_inputs(&build->engine, &build->inputs, &ranks, &build->replayed),
                 *unkept = collect_keep_findings(triage->store, &build->inputs);
    build->engine.after_job = NULL;
    if (error)
        error_destroy(unkept);
    TRY(error ?: unkept);
    const char *problem = NULL;
    vec_each (input, &build->inputs) {
        if (input->replay.outcome != OUTCOME_ERROR)
            return builds_save_libraries(&triage->builds);
        problem = problem ?: input->problem;
    }
    return problem ? diagnose_failure(build->engine.workers.target, problem) : NULL;
}

static struct error *label(const struct triage_options *options, struct build *build)
{
    struct engine *engine = &build->engine;
    const input_list_t *crashing = &build->replayed.crashing;
    vec_each (input, crashing)
        (*input)->label = 0;
    switch (options->method.kind) {
    case METHOD_ROOT_CAUSE:
        return label_by_root_cause(engine, crashing, options->omissions);
    case METHOD_IGOR:
        return label_as_published(engine, crashing, options->shard_count, options->parts);
    case METHOD_COVERAGE:
        return label_by_coverage(engine, crashing);
    default:
        label_by_stack(engine_program(engine), crashing, options->method.depth);
        return NULL;
    }
}

static void add_notes(struct triage *triage, const struct findings *findings)
{
    size_t hangs = findings->hang_count, disagreements = 0;
    const char *untraced = NULL;
    vec_each (build, &triage->builds.all) {
        disagreements += (*build)->replayed.disagreements;
        untraced = untraced ?: (*build)->engine.workers.target->untraced_reason;
    }
    if (hangs)
        vec_push(&triage->notes,
                 xformat("%zu file%s in hangs/ %s left out; name that folder to replay them too",
                         hangs, text_plural(hangs), hangs == 1 ? "was" : "were"));
    if (disagreements)
        vec_push(&triage->notes,
                 xformat("for %zu input%s, igor's instrumented copy and a plain run disagreed; the "
                         "plain run's result stands, without a trace",
                         disagreements, text_plural(disagreements)));
    if (used_files_has_unseen(main_build(triage)->engine.workers.target->used_files))
        vec_push(&triage->notes,
                 xstrdup("this system does not let igor see which files the target uses, so stored "
                         "results are not reused: every triage runs every input"));
    if (untraced)
        vec_push(&triage->notes, xformat("crashes are grouped by their stack, or else by their "
                                         "signal, because the target cannot be traced: %s",
                                         untraced));
    vec_each (build, &triage->builds.all)
        shortfalls_note((*build)->engine.workers.target, &(*build)->replayed.crashing,
                        &triage->notes);
}

static void note_skipped_reduction(struct triage *triage)
{
    const struct plan *plan = &main_build(triage)->engine.plan;
    if (plan->effort && !plan_share(plan, triage->groups.count))
        vec_push(&triage->notes, xstrdup("the target's runs are slow, so the reproducers were not "
                                         "reduced; a higher --effort does that"));
}

/* The rest of the work changes no group, and can take the longest. */
static void say_groups(const struct triage *triage)
{
    static const double NO_WAIT = 2; /* seconds, within which the full result is near too */
    const groups_t *groups = &triage->groups;
    if (clock_now() - triage->started < NO_WAIT || !groups->count || triage->options->shard_count ||
        triage->options->is_round || !groups->items->lead->engine->did_work)
        return;
    bytes_t lines = {0};
    vec_each (group, groups) {
        AUTO_FREE char *title = group_title(group);
        text_append(&lines, "\n  %s %6zu  %s", group->id.text, group->members.count, title);
    }
    AUTO_FREE char *text = text_finish(&lines);
    progress_say("the inputs fall into %zu group%s; reproducers and diagnoses follow%s",
                 groups->count, text_plural(groups->count), text);
}

static struct error *diagnose(struct triage *triage, const rows_t *rows)
{
    AUTO_VEC bytes_t input = {0};
    vec_each (row, rows)
        if (row->outcome == OUTCOME_PASSED)
            return files_read(triage->store, row->hash, &input)
                       ?: diagnose_no_crash(main_build(triage)->engine.workers.runners[0], &input,
                                            row->path, rows->count);
    return error_create("no input could be run: %s", rows->count && rows->items->problem
                                                         ? rows->items->problem
                                                         : "there is none");
}

/* Inputs that all pass mean a wrong command, unless they are known to have crashed before. */
static struct error *check_findings(struct triage *triage, const rows_t *rows)
{
    bool found_something = !triage->builds.judged.count && triage->options->expects_quiet;
    vec_each (input, &triage->builds.judged)
        found_something |= (*input)->replay.outcome < OUTCOME_PASSED;
    if (found_something || builds_are_partial(&triage->builds))
        return NULL;
    if (triage->ledger.bugs.count)
        return NULL;
    /* The user may well mend something that igor cannot see, such as a variable. */
    vec_each (workers, &triage->builds.all_workers)
        TRY(store_forget_build(triage->store, (*workers)->target->identity));
    TRY(store_commit(triage->store));
    set_common_deadline(triage, 0);
    return diagnose(triage, rows);
}

void triage_read_news(const struct report *report, bool counts_limits, struct triage_news *ret)
{
    size_t index;
    json_t *group;
    *ret = (struct triage_news){.is_rough = ret->is_rough};
    json_array_foreach (report->groups, index, group) {
        bool is_new = !strcmp(document_string(group, "state"), "new"),
             is_back = !strcmp(document_string(group, "state"), "regressed");
        if (json_is_true(json_object_get(group, "ignored")))
            continue;
        if (counts_limits || !document_is_limit(group)) {
            ret->new_bugs += is_new;
            ret->regressed_bugs += is_back;
        } else {
            ret->uncounted_bugs += is_new || is_back;
        }
    }
    ret->unseen_inputs = json_integer_value(json_object_get(report->summary, "unseen"));
    ret->unjudged_inputs = json_integer_value(json_object_get(report->summary, "unjudged"));
}

static struct error *announce(struct triage *triage, struct triage_news *ret)
{
    AUTO(report_deinit) struct report report = {0};
    TRY(report_load(triage->store, triage->options->folder, &report));
    TRY(folder_finish(&report));
    TRY(check_findings(triage, &report.rows));
    TRY(collect_dismiss_passed(triage->store, &triage->builds.judged));
    if (!builds_are_partial(&triage->builds)) {
        struct workers *workers = &main_build(triage)->engine.workers;
        workers_begin_task(workers);
        TRY(workers_end_task(workers, health_record(triage->store, workers->runners[0])));
    }
    if (triage->groups.count)
        TRY(used_forget_others(triage->store, &triage->builds.all_workers));
    if (!triage->options->is_round && !triage->options->project)
        report_text(stdout, &report);
    triage_read_news(&report, triage->options->counts_limits, ret);
    return fflush(stdout) ? error_os("cannot write the result") : NULL;
}

/* The bugs count as seen only once the user has been shown them. This comes last of all, so that a
 * triage that is killed has not used up its news. */
static struct error *settle(struct store *store, const struct triage_news *news)
{
    TRY(store_hold(store));
    TRY(reported_settle(store, news->is_rough));
    TRY(files_dismiss_lost(store));
    return store_commit(store);
}

struct error *triage_settle(const char *folder, const struct triage_news *news)
{
    AUTO(store_close) struct store *store = NULL;
    TRY(store_open_folder(folder, STORE_WRITE, &store));
    return settle(store, news);
}

struct error *triage_defer(const char *folder, const struct findings *findings)
{
    AUTO(store_close) struct store *store = NULL;
    progress_hide();
    TRY(folder_check(folder));
    TRY(store_open_folder(folder, STORE_CREATE, &store));
    TRY(project_refuse(store, folder));
    return collect_files(store, findings, (struct collect_options){1});
}

static struct error *finish_shard(struct triage *triage)
{
    const struct triage_options *options = triage->options;
    TRY(collect_dismiss_passed(triage->store, &triage->builds.judged));
    TRY(parts_finish(triage->store, options->shard, options->shard_count));
    AUTO_FREE char *path = parts_path(options->folder, options->shard, options->shard_count),
                   *shown = text_line(path);
    printf("%s\n", shown);
    return NULL;
}

/* The files are stored first, so that they outlive a target that does not start. */
static struct error *start(struct triage *triage, struct findings *findings)
{
    enum { TRIED_PASSING = 4 };
    const struct triage_options *options = triage->options;
    TRY(open_triage(triage));
    TRY(collect_files(
        triage->store, findings,
        (struct collect_options){options->workers, options->shard, options->shard_count}));
    TRY(builds_start(&triage->builds, triage->store, options));
    /* A build is tried only on passing inputs that will be vetted, lest a crash go unrecorded. */
    strings_free(&findings->passing);
    TRY(files_locate_candidates(triage->store, TRIED_PASSING, &findings->passing));
    set_common_deadline(triage, budget_time(triage, REPLAY_END));
    vec_each (build, &triage->builds.all)
        TRY(check_build(triage, &(*build)->engine, findings));
    findings_drop_inputs(findings);
    return NULL;
}

static struct error *replay_stored(struct triage *triage)
{
    AUTO(inputs_free) inputs_t inputs = {0};
    ledger_free(&triage->ledger);
    triage->ledger = (struct ledger){0};
    TRY(ledger_load(&triage->ledger, triage->store));
    TRY(collect_inputs(triage->store, &inputs));
    builds_set_inputs(&triage->builds, &inputs);
    vec_each (build, &triage->builds.all) {
        set_deadline(triage, build, REPLAY_END, 1);
        TRY(replay(triage, *build));
    }
    return NULL;
}

static struct error *run_stages(struct triage *triage, struct findings *findings,
                                struct triage_news *ret)
{
    const struct triage_options *options = triage->options;
    struct builds *builds = &triage->builds;
    TRY(start(triage, findings));
    for (bool has_more = true; has_more;) {
        TRY(replay_stored(triage));
        set_common_deadline(triage, budget_time(triage, REPLAY_END));
        TRY(passing_vet(builds, &has_more));
    }
    add_notes(triage, findings);
    TRY(preview_publish(&triage->preview));
    triage->forecast.replayed = clock_now();
    vec_each (build, &builds->all) {
        set_deadline(triage, build, GROUPING_END, STARTING_SHARE);
        TRY(label(options, *build));
    }
    ret->is_rough = builds_are_partial(builds);
    builds_join(builds);
    TRY(groups_form(&triage->ledger, &builds->judged, ret->is_rough, &triage->groups,
                    &triage->joined));
    progress_say_from(0, NULL);
    say_groups(triage);
    note_skipped_reduction(triage);
    vec_each (build, &builds->all) {
        set_deadline(triage, build, EXPLAINING_END, STARTING_SHARE);
        TRY(explain_groups(&(*build)->engine, &triage->groups));
    }
    if (options->inspect)
        TRY(options->inspect(&main_build(triage)->engine, triage->groups.items,
                             triage->groups.count, options->inspect_context));
    vec_each (workers, &builds->all_workers)
        if (!options->is_round)
            workers_say_runs(*workers, triage->started);
    if (options->shard_count)
        return finish_shard(triage);
    confinement_add_notes(&main_build(triage)->engine.workers.target->confinement, &triage->notes);
    set_common_deadline(triage, budget_time(triage, RUNNING_END));
    TRY(publish_groups(&(struct publication){options, &triage->ledger, builds, &triage->groups,
                                             &triage->joined, &triage->notes}));
    return announce(triage, ret);
}

struct error *triage_run(const struct triage_options *options, struct findings *findings,
                         struct triage_news *ret)
{
    struct triage triage = {options, clock_now()};
    triage.preview = (struct preview){options, &triage.builds, &triage.forecast, triage.started};
    triage.forecast.end = budget_time(&triage, 1);
    progress_set_forecast(forecast_time_left, &triage.forecast);
    struct error *error = run_stages(&triage, findings, ret);
    progress_set_forecast(NULL, NULL);
    groups_free(&triage.groups);
    strings_free(&triage.notes);
    map_free(&triage.joined);
    ledger_free(&triage.ledger);
    builds_free(&triage.builds);
    if (!error && !options->shard_count && !options->is_round && !options->project)
        error = settle(triage.store, ret);
    store_close(&triage.store);
    return error;
}
