#include "ledger/absence.h"

#include "explain/documents.h"
#include "ledger/ids.h"
#include "ledger/same_bug.h"
#include "run/judge.h"
#include "store/files.h"

static unsigned sanitizer_of(const json_t *crash)
{
    return json_integer_value(json_object_get(crash, "sanitizer"));
}

/* The build to look for such a crash on: one that could show it, by that name if there is one. */
static const struct workers *find_witness(const json_t *crash, const build_list_t *all_workers,
                                          const char *name)
{
    unsigned sanitizer = sanitizer_of(crash);
    const struct workers *witness = NULL;
    vec_each (workers, all_workers) {
        const struct target *target = (*workers)->target;
        bool sees = !sanitizer_name(sanitizer) || !target->knows_sanitizers ||
                    target->sanitizers & sanitizer;
        if (sees && (!witness || !strcmp((*workers)->name, name)))
            witness = *workers;
    }
    return witness;
}

char *absence_blind_spot(const json_t *crash, const build_list_t *all_workers)
{
    if (find_witness(crash, all_workers, ""))
        return NULL;
    return xformat("%s found it, and %s without that", sanitizer_name(sanitizer_of(crash)),
                   all_workers->count > 1 ? "these builds run" : "this build runs");
}

static struct error *run_input(struct ledger *ledger, const struct verdict *verdict, unsigned tries,
                               struct runner *runner, const struct run **ret)
{
    AUTO_VEC bytes_t input = {0};
    suffix_t suffix;
    TRY(files_read(ledger->store, verdict->hash, &input));
    TRY(files_read_suffix(ledger->store, verdict->hash, suffix));
    runner_set_input(runner, &input, suffix);
    /* Only fresh processes can show that an input passes. */
    struct run_request request = {&input, RUN_TRACED};
    if (verdict->outcome == OUTCOME_PASSED || verdict->outcome == OUTCOME_LEAK)
        request =
            (struct run_request){&input, RUN_PLAIN, judge_plain_timeout(runner_target(runner))};
    return judge_until_bug(runner, &request, tries, ret);
}

static bool runs_function(const struct run *run, struct program *program, const char *function)
{
    AUTO_VEC u64s_t blocks = {0};
    graph_blocks(&run->graph, &blocks);
    vec_each (block, &blocks) {
        const source_frames_t *frames =
            program_source(program, program_block_place(program, *block));
        vec_each (frame, frames)
            if (!strcmp(frame->function, function))
                return true;
    }
    return false;
}

/* Whether a run that now crashes elsewhere first came through where it used to crash. */
static bool comes_past(const struct run *run, struct program *program, const json_t *before,
                       const json_t *now)
{
    const json_t *site = json_array_get(json_object_get(before, "stack"), 0);
    const char *function = document_string(site, "function");
    AUTO_VEC own_frames_t frames = crash_own_frames(&run->crash, program, SIZE_MAX);
    vec_each (frame, &frames)
        if (!strcmp((*frame)->function, function))
            return same_bug_is_below(before, frame == frames.items ? now : NULL, (*frame)->line);
    return runs_function(run, program, function);
}

/* What became of a bug's inputs. */
struct remains {
    const struct verdict *by_outcome[OUTCOME_COUNT]; /* one of each */
};

static struct error *find_doubt(struct ledger *ledger, const struct reported_bug *bug,
                                const struct remains *remains, const build_list_t *all_workers,
                                char **ret)
{
    const struct verdict *const *found = remains->by_outcome;
    const struct verdict *passing = found[OUTCOME_PASSED] ?: found[OUTCOME_LEAK],
                         *crashing = found[OUTCOME_CRASH] ?: found[OUTCOME_FLAKY];
    const json_t *before;
    const struct run *run;
    TRY(ledger_earlier_crash(ledger, bug, passing ?: crashing, &before));
    double rate = json_number_value(json_object_get(bug->document, "rate"));
    if ((*ret = absence_blind_spot(before, all_workers)))
        return NULL;
    struct runner *runner =
        find_witness(before, all_workers, document_string(bug->document, "build"))->runners[0];
    if (found[OUTCOME_TIMEOUT] || found[OUTCOME_OOM]) {
        *ret = xstrdup("its inputs now time out or run out of memory");
    } else if (passing && rate < 1) {
        TRY(run_input(ledger, passing, judge_tries_for(rate), runner, &run));
        *ret = run->outcome == OUTCOME_PASSED
                   ? NULL
                   : xstrdup(run->outcome == OUTCOME_CRASH ? "it still crashes, though rarely"
                                                           : "it does not always pass");
    } else if (!passing && crashing) {
        TRY(run_input(ledger, crashing, judge_tries_for(crashing->rate), runner, &run));
        const json_t *now;
        TRY(ledger_crash(ledger, crashing->crash, &now));
        if (!comes_past(run, runner_target(runner)->program, before, now))
            *ret = xformat("its inputs now crash in %s before they get there", crashing->bug.text);
    } else if (!passing) {
        *ret = xstrdup("none of its inputs is left");
    }
    return NULL;
}

struct error *absences_examine(struct ledger *ledger, const struct map *present,
                               const build_list_t *all_workers, absences_t *ret)
{
    AUTO_FREE struct remains *remains = xcalloc(ledger->bugs.count, sizeof *remains);
    vec_each (verdict, &ledger->verdicts) {
        const struct reported_bug *bug = ledger_bug(ledger, verdict->settled);
        if (bug)
            remains[bug - ledger->bugs.items].by_outcome[verdict->outcome] = verdict;
    }
    vec_each (bug, &ledger->bugs) {
        if (bug->state != REPORTED_OPEN || map_find(present, id_number(bug->id)))
            continue;
        struct remains *own = &remains[bug - ledger->bugs.items];
        bool is_unrun = own->by_outcome[OUTCOME_ERROR];
        const struct verdict *lead = ledger_lead(ledger, bug); /* it may be another bug's by now */
        if (lead)
            own->by_outcome[lead->outcome] = lead;
        char *reason = NULL;
        if (!is_unrun && own->by_outcome[OUTCOME_ERROR])
            reason = xstrdup("its input was not run");
        else if (!is_unrun)
            TRY(find_doubt(ledger, bug, own, all_workers, &reason));
        vec_push(ret, {bug,
                       is_unrun ? ABSENCE_UNRUN
                       : reason ? ABSENCE_UNPROVEN
                                : ABSENCE_FIXED,
                       reason});
    }
    return NULL;
}

void absences_free(absences_t *absences)
{
    vec_each (absence, absences)
        free(absence->reason);
    vec_free(absences);
}
