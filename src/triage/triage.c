#include "base/clock.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/text.h"
#include "explain/documents.h"
#include "ledger/folder.h"
#include "ledger/health.h"
#include "ledger/used.h"
#include "run/used_files.h"
#include "shard/parts.h"
#include "store/files.h"
#include "triage/collect.h"
#include "triage/diagnose.h"
#include "triage/explain.h"
#include "triage/label.h"
#include "triage/publish.h"
#include "triage/replay.h"

#include <unistd.h>

/* The shares of --budget by which the stages must end. The rest is for writing the results. */
static const double REPLAY_END = 0.75, GROUPING_END = 0.8, EXPLAINING_END = 0.92;

/* What the stages have returned so far. No stage sees this. */
struct triage {
    const struct triage_options *options;
    double started;
    struct engine engine;
    inputs_t inputs;
    struct replayed replayed;
    struct ledger ledger;
    groups_t groups;
    struct map joined;
    bool is_rough; /* the groups come from work that the budget cut short */

    strings_t notes;
};

/* A stage that `shares` leaves part of its time to the next, whose own share is small. */
static void set_deadline(struct triage *triage, double share, bool shares)
{
    double budget = triage->options->budget, now = clock_now(),
           end = triage->started + budget * share;
    triage->engine.deadline = !budget ? 0 : shares && end > now ? now + (end - now) * 0.7 : end;
}

/* Own code outside the executable is remembered, so that it is traced from the start next time. */
static struct error *load_libraries(struct triage *triage)
{
    AUTO_JSON json_t *libraries = NULL;
    TRY(store_get(triage->engine.store, "libraries", &libraries));
    const char *path;
    json_t *command;
    json_object_foreach (libraries, path, command)
        if (!access(path, R_OK) &&
            !strcmp(json_string_value(command) ?: "", triage->options->target.command[0]))
            vec_push(&triage->engine.crew.libraries, xstrdup(path));
    return NULL;
}

static struct error *save_libraries(struct triage *triage)
{
    AUTO_JSON json_t *libraries = json_object();
    vec_each (path, &triage->engine.crew.libraries)
        json_object_set_new(libraries, *path, json_string(triage->options->target.command[0]));
    return store_set(triage->engine.store, "libraries", libraries);
}

static struct error *open_triage(struct triage *triage)
{
    const struct triage_options *options = triage->options;
    if (options->shard_count)
        TRY(parts_open(options->folder, options->shard, options->shard_count,
                       &triage->engine.store));
    else
        TRY(store_open_folder(options->folder, STORE_CREATE, &triage->engine.store));
    if (options->parts)
        TRY(parts_import(triage->engine.store, options->parts));

    TRY(load_libraries(triage));
    return crew_init(&triage->engine.crew, &options->target, options->workers);
}

/* Before anything is added, so that a broken build leaves the folder as it was. */
static struct error *check_build(struct triage *triage, const struct findings *findings)
{
    struct engine *engine = &triage->engine;
    AUTO(ledger_free) struct ledger ledger = {0};
    bool is_known;
    TRY(ledger_load(&ledger, engine->store));
    TRY(store_hold(engine->store));
    TRY(used_adopt(engine->store, engine->crew.target, &is_known));
    if (!is_known && (ledger.bugs.count || !findings->inputs.count))
        TRY(error_wrap(health_check(&ledger, findings, engine->crew.runners[0]),
                       "%s was left as it is", triage->options->folder));
    return store_commit(engine->store);
}

static struct error *replay(struct triage *triage)
{
    AUTO_VEC u64s_t ranks = {0};
    TRY(ledger_load(&triage->ledger, triage->engine.store));
    ledger_rank_inputs(&triage->ledger, &ranks);
    TRY(replay_inputs(&triage->engine, &triage->inputs, &ranks, &triage->replayed));
    const char *problem = NULL;
    vec_each (input, &triage->inputs) {
        if (input->replay.outcome != OUTCOME_ERROR)
            return save_libraries(triage);
        problem = problem ?: input->problem;
    }
    return problem ? diagnose_failure(triage->engine.crew.target, problem) : NULL;
}

static struct error *label(struct triage *triage)
{
    const struct triage_options *options = triage->options;
    const input_list_t *crashing = &triage->replayed.crashing;
    vec_each (input, crashing)
        (*input)->label = 0;
    switch (options->method.kind) {
    case METHOD_ROOT_CAUSE:
        return label_by_root_cause(&triage->engine, crashing, options->omissions);
    case METHOD_IGOR:
        return label_as_published(&triage->engine, crashing, options->shard_count, options->parts);
    case METHOD_COVERAGE:
        return label_by_coverage(&triage->engine, crashing);
    default:
        label_by_stack(engine_program(&triage->engine), crashing, options->method.depth);
        return NULL;
    }
}

static struct error *form_groups(struct triage *triage, bool is_rough)
{
    groups_free(&triage->groups);
    triage->is_rough = is_rough;
    return groups_form(&triage->ledger, engine_program(&triage->engine), &triage->replayed.crashing,
                       is_rough, &triage->groups, &triage->joined);
}

static struct error *publish(struct triage *triage, bool is_provisional)
{
    return publish_groups(&triage->engine,
                          &(struct publication){triage->options, &triage->ledger, &triage->inputs,
                                                &triage->groups, &triage->joined, &triage->notes,
                                                is_provisional});
}

static void add_notes(struct triage *triage, const struct findings *findings)
{
    size_t hangs = findings->hang_count, disagreements = triage->replayed.disagreements;
    const char *untraced = triage->engine.crew.target->untraced_reason;
    if (hangs)
        vec_push(&triage->notes,
                 xformat("%zu file%s in hangs/ left out; name that folder to replay them too",
                         hangs, hangs == 1 ? " was" : "s were"));
    if (disagreements)
        vec_push(&triage->notes,
                 xformat("for %zu input%s, igor's instrumented copy and a plain run disagreed; the "
                         "plain run's result stands, without a trace",
                         disagreements, text_plural(disagreements)));
    if (used_files_has_unseen(triage->engine.crew.target->used_files))
        vec_push(&triage->notes,
                 xstrdup("this system does not let igor see which files the target uses; triage "
                         "into a new folder after changing its configuration or plugins"));
    if (untraced)
        vec_push(&triage->notes, xformat("crashes are grouped by their stack, or else by their "
                                         "signal, because the target cannot be traced: %s",
                                         untraced));
}

/* Grouping by crash site costs nothing, and gives `igor report` something to show meanwhile. */
static struct error *publish_provisional(struct triage *triage)
{
    if (triage->options->shard_count || !triage->engine.did_work ||
        !triage->replayed.crashing.count)
        return NULL;
    label_by_stack(engine_program(&triage->engine), &triage->replayed.crashing, 1);
    TRY(form_groups(triage, true));
    return publish(triage, true);
}

static struct error *diagnose(struct triage *triage, const rows_t *rows)
{
    AUTO_VEC bytes_t input = {0};
    vec_each (row, rows)
        if (row->outcome == OUTCOME_PASSED)
            return files_read(triage->engine.store, row->hash, &input)
                       ?: diagnose_no_crash(triage->engine.crew.runners[0], &input, row->path,
                                            rows->count);
    return error_create("no input could be run: %s", rows->count && rows->items->problem
                                                         ? rows->items->problem
                                                         : "there is none");
}

/* Inputs that all pass mean a wrong command, unless they are known to have crashed before. */
static struct error *check_findings(struct triage *triage, const rows_t *rows)
{
    bool found_something = !triage->inputs.count && triage->options->expects_quiet;
    vec_each (input, &triage->inputs)
        found_something |= input->replay.outcome < OUTCOME_PASSED;
    if (found_something || triage->engine.is_partial)
        return NULL;
    if (triage->ledger.bugs.count)
        return NULL;
    /* The user may well mend something that igor cannot see, such as a variable. */
    TRY(store_forget_build(triage->engine.store, triage->engine.crew.target->identity));
    TRY(store_commit(triage->engine.store));
    return diagnose(triage, rows);
}

static void read_news(const struct report *report, struct triage_news *ret)
{
    size_t index;
    json_t *group;
    json_array_foreach (report->groups, index, group)
        if (!json_is_true(json_object_get(group, "ignored"))) {
            ret->new_bugs += !strcmp(document_string(group, "state"), "new");
            ret->regressed_bugs += !strcmp(document_string(group, "state"), "regressed");
        }
    ret->unseen_inputs = json_integer_value(json_object_get(report->summary, "unseen"));
}

static struct error *announce(struct triage *triage, struct triage_news *ret)
{
    struct engine *engine = &triage->engine;
    AUTO(report_deinit) struct report report = {0};
    TRY(report_load(engine->store, triage->options->folder, &report));
    TRY(folder_finish(&report));
    TRY(check_findings(triage, &report.rows));
    if (!engine->is_partial)
        TRY(health_record(engine->store, engine->crew.runners[0]));
    if (triage->replayed.crashing.count)
        TRY(used_forget_others(engine->store, engine->crew.target));
    report_text(stdout, &report);
    read_news(&report, ret);
    return fflush(stdout) ? error_os("cannot write the result") : NULL;
}

/* The bugs count as seen only once the user has been shown them. This comes last of all, so that a
 * triage that is killed has not used up its news. */
static struct error *settle(struct triage *triage)
{
    TRY(store_hold(triage->engine.store));
    TRY(reported_settle(triage->engine.store, triage->is_rough));
    return store_commit(triage->engine.store);
}

static struct error *finish_shard(struct triage *triage)
{
    const struct triage_options *options = triage->options;
    TRY(parts_finish(triage->engine.store, options->shard, options->shard_count));
    AUTO_FREE char *path = parts_path(options->folder, options->shard, options->shard_count),
                   *shown = text_line(path);
    printf("%s\n", shown);
    return NULL;
}

static struct error *run_stages(struct triage *triage, const struct findings *findings,
                                struct triage_news *ret)
{
    TRY(open_triage(triage));
    TRY(check_build(triage, findings));
    const struct triage_options *options = triage->options;
    TRY(collect_inputs(
        triage->engine.store, findings,
        (struct collect_options){options->workers, options->shard, options->shard_count},
        &triage->inputs));
    set_deadline(triage, REPLAY_END, false);
    TRY(replay(triage));
    add_notes(triage, findings);
    TRY(publish_provisional(triage));
    set_deadline(triage, GROUPING_END, true);
    TRY(label(triage));
    TRY(form_groups(triage, triage->engine.is_partial));
    set_deadline(triage, EXPLAINING_END, false);
    TRY(explain_groups(&triage->engine, &triage->groups));
    if (options->inspect)
        TRY(options->inspect(&triage->engine, triage->groups.items, triage->groups.count,
                             options->inspect_context));
    crew_say_runs(&triage->engine.crew, triage->started);
    if (triage->options->shard_count)
        return finish_shard(triage);
    TRY(publish(triage, false));
    return announce(triage, ret);
}

struct error *triage_run(const struct triage_options *options, const struct findings *findings,
                         struct triage_news *ret)
{
    struct triage triage = {
        options,
        clock_now(),
        {.effort = options->effort, .seed = options->seed, .lock = PTHREAD_MUTEX_INITIALIZER}};

    struct error *error = run_stages(&triage, findings, ret);
    groups_free(&triage.groups);
    replayed_free(&triage.replayed);
    inputs_free(&triage.inputs);
    strings_free(&triage.notes);
    map_free(&triage.joined);
    ledger_free(&triage.ledger);
    crew_deinit(&triage.engine.crew);
    if (!error && !options->shard_count)
        error = settle(&triage);
    store_close(&triage.engine.store);
    return error;
}
