#include "triage/publish.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"
#include "explain/severity.h"
#include "explain/sources.h"
#include "ledger/counts.h"
#include "ledger/folder.h"
#include "ledger/ids.h"
#include "ledger/life.h"
#include "report/command.h"
#include "report/provisional.h"
#include "store/files.h"
#include "target/identity.h"
#include "triage/reductions.h"
#include "triage/related.h"
#include "triage/titles.h"
#include "triage/witnesses.h"

#include <inttypes.h>
#include <unistd.h>

static void copy_members(json_t *to, const json_t *from, const char *const *names)
{
    for (; *names; names++)
        json_object_set(to, *names, json_object_get(from, *names) ?: json_null());
}

static struct error *add_reproducer(struct engine *engine, const struct triage_options *options,
                                    const struct group *group, json_t *bug)
{
    const struct input *lead = group->lead;
    AUTO_VEC bytes_t original = {0};
    TRY(files_read(engine->store, lead->hash, &original));
    const bytes_t *bytes = json_is_true(json_object_get(group->explanation, "is_reduced"))
                               ? group_reduced(group, &original)
                               : &original;
    AUTO_JSON json_t *reproducer = NULL;
    TRY(folder_write_group(options->folder, group->id, options->target.suffix ?: lead->suffix,
                           bytes, &original, document_string(group->explanation, "report"),
                           &reproducer));
    AUTO(strings_free) strings_t pieces = {0};
    target_shell_pieces(engine->workers.target, lead->replay.outcome, &pieces);
    json_t *command = json_array();
    vec_each (piece, &pieces)
        json_array_append_new(command, document_text(*piece));
    copy_members(reproducer, group->explanation,
                 (const char *const[]){"blocks", "excerpts", "deciding", "fields", NULL});
    json_object_update_new(reproducer,
                           json_pack("{so sb si}", COMMAND_PIECES, command, "confirmed",
                                     json_is_true(json_object_get(group->explanation, "confirmed")),
                                     "original_blocks", lead->replay.blocks));
    json_object_set(bug, "reproducer", reproducer);
    return NULL;
}

static struct grouping grouping_of(const struct publication *publication)
{
    return (struct grouping){publication->options->method, publication->groups};
}

/* A stray's victim is not at fault, and does not show how bad the bug is. */
static void describe_failure(const struct input *lead, const json_t *crash, json_t *bug)
{
    const struct cause *cause = input_cause(lead);
    bool is_victim = cause->stray.frame_count;
    json_object_update_new(bug,
                           document_bug(crash, lead->replay.outcome, is_victim ? 1 : cause->depth));
    if (!is_victim)
        return;
    struct severity severity = severity_of(cause->stray.kind, cause->stray.access);
    json_object_set_new(bug, "severity",
                        json_pack("{ss ss}", "level", severity.level, "reason", severity.reason));
}

static void add_guard(const struct group *group, json_t *bug)
{
    json_t *diagnosis = json_object_get(bug, "diagnosis");
    const char *norm = document_string(group->guarding, "norm");
    copy_members(bug, group->guarding, (const char *const[]){"guard", NULL});
    if (*norm && json_is_object(diagnosis))
        json_object_set_new(diagnosis, "text",
                            json_sprintf("%s %s", document_string(diagnosis, "text"), norm));
}

static struct error *add_bug(const struct publication *publication, const struct group *group,
                             json_t *bugs)
{
    static const char *const states[] = {"new", "open", "regressed"};
    const struct input *lead = group->lead;
    struct engine *engine = lead->engine;
    AUTO_JSON json_t *crash = json_incref(json_object_get(group->explanation, "crash"));
    if (!crash)
        TRY(results_get_crash(engine->store, lead->known->key, &crash));
    json_t *bug = json_pack("{ss}", "id", group->id.text);
    json_array_append_new(bugs, bug);
    describe_failure(lead, crash, bug);
    json_object_update_new(bug, json_pack("{sf sb ss so}", "rate", lead->replay.rate, "new",
                                          group->state != BUG_OPEN, "state", states[group->state],
                                          "lead", json_sprintf("%016" PRIx64, lead->hash)));
    builds_describe(publication->builds, group->lead, &group->members, bug);
    if (publication->is_provisional)
        return NULL;
    copy_members(bug, group->explanation,
                 (const char *const[]){"diagnosis", "allocation_stack", "free_stack", "suspects",
                                       "graph", NULL});
    struct grouping grouping = grouping_of(publication);
    titles_add_cause(bug, input_cause(lead), input_program(lead));
    add_guard(group, bug);
    json_object_set_new(bug, "evidence", evidence_describe(&grouping, group));
    if (publication->ledger->harness)
        json_object_set_new(bug, "witnesses", witnesses_describe(group));
    return add_reproducer(engine, publication->options, group, bug);
}

/* The ledger has a verdict for each input, in the same order. */
static void update_verdicts(const struct publication *publication)
{
    const input_list_t *inputs = &publication->builds->judged;
    const verdicts_t *verdicts = &publication->ledger->verdicts;
    vec_each (input, inputs) {
        struct verdict *verdict = &verdicts->items[input - inputs->items];
        verdict->outcome = (*input)->replay.outcome;
        verdict->rate = (*input)->replay.rate;
        verdict->crash = (*input)->known ? (*input)->known->key : 0;
        verdict->bug = (struct bug_id){""};
    }
    vec_each (group, publication->groups)
        vec_each (member, &group->members)
            verdicts_find(verdicts, (*member)->hash)->bug = group->id;
}

static struct error *store_verdicts(struct store *store, const struct publication *publication)
{
    const input_list_t *inputs = &publication->builds->judged;
    vec_each (input, inputs) {
        TRY(results_set_verdict(store,
                                &publication->ledger->verdicts.items[input - inputs->items]));
        TRY(results_set_problem(store, (*input)->hash, (*input)->problem));
    }
    return NULL;
}

/* What a triage does not know of an input. */
enum gap { GAP_NONE, GAP_UNSEEN, GAP_UNRUN, GAP_UNJUDGED, GAP_COUNT };

/* A limit may hide the crash that an input was saved for, unless the user has accepted its group.
 */
static enum gap gap_of(const struct publication *publication, const struct verdict *verdict)
{
    const struct ledger *ledger = publication->ledger;
    const struct reported_bug *bug = ledger_bug(ledger, verdict->bug);
    bool has_run = verdict->outcome != OUTCOME_ERROR;
    bool breaks_limit =
        has_run ? outcome_is_limit(verdict->outcome) : bug && document_is_limit(bug->document);
    if (verdict->is_alleged && breaks_limit && !(bug && bug->is_ignored))
        return GAP_UNJUDGED;
    if (has_run)
        return GAP_NONE;
    if (!verdict->last_triage)
        return GAP_UNSEEN;
    return publication->builds->judged.items[verdict - ledger->verdicts.items]->problem
               ? GAP_UNJUDGED
               : GAP_UNRUN;
}

/* Inputs are counted in files, as elsewhere in a report. One whose file was replaced counts once.
 */
static struct error *add_counts(const struct publication *publication, json_t *summary)
{
    const struct ledger *ledger = publication->ledger;
    AUTO(rows_free) rows_t rows = {0};
    AUTO(map_free) struct map with_file = {0};
    TRY(results_list_rows(ledger->store, &rows));
    json_int_t gaps[GAP_COUNT] = {0}, regressed = 0;
    vec_each (group, publication->groups)
        regressed += group->state == BUG_REGRESSED;
    vec_each (row, &rows) {
        const struct verdict *verdict = verdicts_find(&ledger->verdicts, row->hash);
        gaps[verdict ? gap_of(publication, verdict) : GAP_UNSEEN]++;
        map_add(&with_file, row->hash);
    }
    vec_each (verdict, &ledger->verdicts)
        if (!map_find(&with_file, verdict->hash))
            gaps[gap_of(publication, verdict)]++;
    json_object_update_new(summary, json_pack("{sI sI sI sI}", "regressed", regressed, "unseen",
                                              gaps[GAP_UNSEEN], "unrun", gaps[GAP_UNRUN],
                                              "unjudged", gaps[GAP_UNJUDGED]));
    return NULL;
}

/* The programs and libraries whose code is the target's own. */
static void add_binaries(const struct builds *builds, json_t *summary)
{
    json_t *paths = json_array();
    double built = 0;
    vec_each (workers, &builds->all_workers) {
        const struct target *target = (*workers)->target;
        AUTO_VEC words_t own = {0};
        vec_push(&own, target->program_word ? target->options.command[target->program_word]
                                            : target->path);
        vec_each (traced, &target->traced)
            if (traced->module->tag)
                vec_push(&own, traced->module->path);
        vec_each (path, &own) {
            json_array_append_new(paths, document_text(*path));
            /* Behind a script, the binary is not known. */
            built = MAX(built, target->knows_sanitizers ? file_time(*path) : 0);
        }
    }
    json_object_update_new(summary, json_pack("{so sf sO*}", "binaries", paths, "built", built,
                                              "source_map", sources_map()));
}

static json_t *describe_triage(const struct publication *publication)
{
    const struct triage_options *options = publication->options;
    json_t *notes = json_array();
    vec_each (note, publication->notes)
        json_array_append_new(notes, document_text(*note));
    AUTO_FREE char *command = text_shell_command(options->target.command),
                   *directory = getcwd(NULL, 0);
    return json_pack("{ss so so so sI sI sf so so ss so}", "igor", IGOR_VERSION, "command",
                     document_text(command), "directory", document_text(directory), "method",
                     document_text(options->method.name), "seed", (json_int_t)options->seed,
                     "effort", (json_int_t)options->effort, "timeout", options->target.timeout,
                     "suffix", document_text(options->target.suffix), "input_file",
                     document_text(options->target.input_file), "state",
                     publication->is_provisional               ? "provisional"
                     : builds_are_partial(publication->builds) ? "partial"
                                                               : "final",
                     "notes", notes);
}

/* The matrix of similarities is in the order in which the groups are shown, which goes by files. */
static struct error *order_as_stored(struct engine *engine, const struct publication *publication)
{
    AUTO_JSON json_t *stored = NULL;
    TRY(results_list_bugs(engine->store, BUGS_CURRENT, &stored));
    struct group *groups = publication->groups->items;
    for (size_t i = 0; groups && i < MIN(json_array_size(stored), publication->groups->count); i++)
        for (size_t j = i; j < publication->groups->count; j++)
            if (!strcmp(groups[j].id.text, document_string(json_array_get(stored, i), "id"))) {
                struct group moved = groups[i];
                groups[i] = groups[j];
                groups[j] = moved;
                break;
            }
    return NULL;
}

static struct error *store_results(const struct publication *publication,
                                   const absences_t *absences, json_t *bugs, json_t *summary)
{
    struct engine *engine = &publication->builds->all.items[0]->engine;
    TRY(life_record(publication->ledger,
                    &(struct life_changes){publication->joined, absences, bugs,
                                           json_object_get(summary, "notes")}));
    titles_make_distinct(bugs);
    TRY(store_verdicts(engine->store, publication));
    TRY(add_counts(publication, summary));
    add_binaries(publication->builds, summary);
    TRY(counts_store_bugs(engine->store, bugs));
    TRY(order_as_stored(engine, publication));
    struct grouping grouping = grouping_of(publication);
    /* The matrix has no row for a bug that is listed without having been seen. */
    if (json_array_size(bugs) == publication->groups->count)
        json_object_set_new(summary, "similarity", related_similarities(&grouping));
    return store_set(engine->store, "summary", summary);
}

struct error *publish_groups(const struct publication *publication)
{
    struct build *main = publication->builds->all.items[0];
    struct engine *engine = &main->engine;
    AUTO_JSON json_t *bugs = json_array();
    AUTO_JSON json_t *side_findings = NULL;
    vec_each (group, publication->groups)
        TRY(add_bug(publication, group, bugs));
    if (publication->is_provisional)
        side_findings = json_array();
    else
        TRY(reductions_publish_side(engine, &main->inputs, publication->options->folder,
                                    &side_findings));
    sources_quote(side_findings);
    update_verdicts(publication);
    AUTO(absences_free) absences_t absences = {0};
    if (!publication->is_provisional) {
        /* A bug that there is no time to examine is left open. */
        workers_begin_task(&engine->workers);
        TRY(workers_end_task(&engine->workers,
                             life_examine(publication->ledger, publication->joined,
                                          &publication->builds->all_workers, &absences)));
    }
    AUTO_JSON json_t *summary = describe_triage(publication);
    json_object_set(summary, "side_findings", side_findings);
    vec_each (workers, &publication->builds->all_workers)
        TRY(target_check_unchanged((*workers)->target));
    TRY(store_hold(engine->store));
    struct error *error = store_results(publication, &absences, bugs, summary);
    if (error) {
        error_destroy(store_roll_back(engine->store));
        return error;
    }
    return publication->is_provisional ? provisional_keep(engine->store)
        : provisional_drop(engine->store) ?: store_commit(engine->store);
}
