#include "base/clock.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/text.h"
#include "explain/documents.h"
#include "ledger/folder.h"
#include "shard/parts.h"
#include "store/files.h"
#include "triage/diagnose.h"
#include "triage/state.h"

#include <unistd.h>

/* The shares of --budget by which the stages must end. The rest is for writing the results. */
static const double REPLAY_END = 0.75, GROUPING_END = 0.8, EXPLAINING_END = 0.92;

void triage_note(struct triage *triage, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    AUTO_FREE char *text = xvformat(format, list);
    va_end(list);
    json_array_append_new(triage->notes, document_text(text));
}

/* A stage that `shares` leaves part of its time to the next, whose own share is small. */
static void set_deadline(struct triage *triage, double share, bool shares)
{
    double budget = triage->options->budget, now = clock_now(),
           end = triage->started + budget * share;
    triage->deadline = !budget ? 0 : shares && end > now ? now + (end - now) * 0.7 : end;
}

/* Own code outside the executable is remembered, so that it is traced from the start next time. */
static struct error *load_libraries(struct triage *triage)
{
    AUTO_JSON json_t *libraries = NULL;
    TRY(store_get(triage->store, "libraries", &libraries));
    const char *path;
    json_t *command;
    json_object_foreach (libraries, path, command)
        if (!access(path, R_OK) &&
            !strcmp(json_string_value(command) ?: "", triage->options->target.command[0]))
            vec_push(&triage->crew.libraries, xstrdup(path));
    return NULL;
}

static struct error *save_libraries(struct triage *triage)
{
    AUTO_JSON json_t *libraries = json_object();
    vec_each (path, &triage->crew.libraries)
        json_object_set_new(libraries, *path, json_string(triage->options->target.command[0]));
    return store_set(triage->store, "libraries", libraries);
}

static struct error *open_triage(struct triage *triage)
{
    const struct triage_options *options = triage->options;
    if (options->shard_count)
        TRY(parts_open(options->folder, options->shard, options->shard_count, &triage->store));
    else
        TRY(store_open_folder(options->folder, STORE_CREATE, &triage->store));
    if (options->parts)
        TRY(parts_import(triage->store, options->parts));
    TRY(store_get(triage->store, "side_findings", &triage->side_findings));
    triage->side_findings = triage->side_findings ?: json_object();
    TRY(load_libraries(triage));
    return crew_init(&triage->crew, &options->target, options->workers);
}

static struct error *label(struct triage *triage)
{
    switch (triage->options->method.kind) {
    case METHOD_ROOT_CAUSE:
        return label_by_root_cause(triage);
    case METHOD_IGOR:
        return label_as_published(triage);
    case METHOD_COVERAGE:
        return label_by_coverage(triage);
    default:
        label_by_stack(triage, triage->options->method.depth);
        return NULL;
    }
}

/* Grouping by crash site costs nothing, and gives `igor report` something to show meanwhile. */
static struct error *publish_provisional(struct triage *triage)
{
    if (triage->options->shard_count || !triage->did_work || !triage->crashing.count)
        return NULL;
    label_by_stack(triage, 1);
    TRY(name_groups(triage, true));
    TRY(publish_groups(triage, true));
    groups_free(triage);
    return NULL;
}

static struct error *diagnose(struct triage *triage, const rows_t *rows)
{
    AUTO_VEC bytes_t input = {0};
    vec_each (row, rows)
        if (row->outcome == OUTCOME_PASSED)
            return files_read(triage->store, row->hash, &input)
                       ?: diagnose_no_crash(triage->crew.runners[0], &input, row->path,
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
    if (found_something || triage->is_partial)
        return NULL;
    AUTO_JSON json_t *known = NULL;
    TRY(results_list_known(triage->store, &known));
    struct error *error = diagnose(triage, rows);
    if (!json_object_size(known) || error->kind != ERROR_FAILED)
        return error;
    progress_say("%s", error->message);
    error_destroy(error);
    return NULL;
}

/* The bugs count as seen only once the user has been shown them. */
static struct error *announce(struct triage *triage, size_t *new_bugs)
{
    AUTO(report_deinit) struct report report = {0};
    TRY(report_load(triage->store, triage->options->folder, &report));
    TRY(folder_finish(&report));
    TRY(check_findings(triage, &report.rows));
    report_text(stdout, &report);
    if (fflush(stdout))
        return error_os("cannot write the result");
    size_t index;
    json_t *group;
    json_array_foreach (report.groups, index, group)
        *new_bugs += json_is_true(json_object_get(group, "new")) &&
                     !json_is_true(json_object_get(group, "ignored"));
    TRY(store_hold(triage->store));
    TRY(results_settle(triage->store));
    TRY(name_groups_settle(triage));
    if (triage->crashing.count)
        TRY(store_forget(triage->store, triage->crew.target->identity));
    return store_commit(triage->store);
}

static struct error *finish_shard(struct triage *triage)
{
    const struct triage_options *options = triage->options;
    TRY(parts_finish(triage->store, options->shard, options->shard_count));
    AUTO_FREE char *path = parts_path(options->folder, options->shard, options->shard_count),
                   *shown = text_line(path);
    printf("%s\n", shown);
    return NULL;
}

static struct error *run_stages(struct triage *triage, const struct findings *findings,
                                size_t *new_bugs)
{
    TRY(open_triage(triage));
    TRY(collect_inputs(triage, findings));
    set_deadline(triage, REPLAY_END, false);
    TRY(replay_inputs(triage));
    TRY(save_libraries(triage));
    TRY(publish_provisional(triage));
    set_deadline(triage, GROUPING_END, true);
    TRY(label(triage));
    TRY(name_groups(triage, false));
    set_deadline(triage, EXPLAINING_END, false);
    TRY(explain_groups(triage));
    crew_say_runs(&triage->crew, triage->started);
    if (triage->options->shard_count)
        return finish_shard(triage);
    TRY(publish_groups(triage, false));
    return announce(triage, new_bugs);
}

struct error *triage_run(const struct triage_options *options, const struct findings *findings,
                         size_t *new_bugs)
{
    struct triage triage = {options, .started = clock_now(), .notes = json_array(),
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    *new_bugs = 0;
    struct error *error = run_stages(&triage, findings, new_bugs);
    groups_free(&triage);
    vec_each (input, &triage.inputs)
        free(input->origin);
    map_each (entry, &triage.crashes)
        free((void *)entry->value);
    map_free(&triage.crashes);
    vec_free(&triage.inputs);
    vec_free(&triage.crashing);
    json_decref(triage.notes);
    json_decref(triage.side_findings);
    crew_deinit(&triage.crew);
    store_close(&triage.store);
    return error;
}
