/* Experiments on every mutant would double the time, and few mutants drift. So they are made now
 * and then, on the latest, and a search of the lineage finds the last one that had not drifted. */
#include "reduce/trial.h"

enum {
    EXPERIMENT_COST = 2,
    /* The runs between two audits are so many times the cost of one. */
    USUAL_INTERVAL = 10,
    LEAST_INTERVAL = 4,
    FEWEST_AUDITS = 3, /* in one effort, if the least interval allows */
};

enum verdict { CAUSE_AGREED = 1 << 0, CAUSE_DIFFERED = 1 << 1 };

static void prepare(struct trial *trial)
{
    struct audit *audit = &trial->audit;
    const struct specimen *original = &audit->lineage.items[0];
    audit->has_remedies = true;
    *map_at(&audit->verdicts, original->ending) = CAUSE_AGREED;
    trial->error =
        trial->error
            ?: remedies_find(&trial->same, trial->runner, &original->bytes, &audit->remedies);
}

static enum drift test(struct trial *trial, const struct specimen *specimen, bool traces_cause)
{
    struct audit *audit = &trial->audit;
    const bytes_t *input = &specimen->bytes;
    if (!audit->has_remedies)
        prepare(trial);
    if (map_get(&audit->verdicts, specimen->ending) == CAUSE_DIFFERED)
        return DRIFT_CAUSE;
    struct drift_test result = {traces_cause};
    trial->error =
        trial->error
            ?: remedies_test(&audit->remedies, &trial->same, trial->runner, input, &result);
    trial->runs += EXPERIMENT_COST + (result.traces_cause ? trial_step_cost(trial) : 0);
    if (result.traces_cause)
        *map_at(&audit->verdicts, specimen->ending) |=
            result.drift == DRIFT_CAUSE ? CAUSE_DIFFERED : CAUSE_AGREED;
    return result.drift;
}

/* The first of the lineage is known to be sound, and the last to have drifted. Where tests
 * are costly, the search settles for an earlier specimen. */
static size_t find_last_sound(struct trial *trial)
{
    const specimens_t *lineage = &trial->audit.lineage;
    size_t sound = 0;
    uint64_t limit = trial->runs + trial->options->effort;
    for (size_t drifted = lineage->count - 1; sound + 1 < drifted && trial->runs < limit;) {
        size_t middle = (sound + drifted) / 2;
        if (test(trial, &lineage->items[middle], trial->audit.worst == DRIFT_CAUSE))
            drifted = middle;
        else
            sound = middle;
    }
    return sound;
}

static void shorten(specimens_t *lineage, size_t count)
{
    while (lineage->count > count)
        specimen_free(&lineage->items[--lineage->count]);
}

bool trial_audit(struct trial *trial)
{
    struct audit *audit = &trial->audit;
    specimens_t *lineage = &audit->lineage;
    bool is_sound = true;
    /* A search by the cheaper experiments leaves the cause to be checked. */
    for (enum drift drift; lineage->count > 1 && (is_sound || audit->worst != DRIFT_CAUSE) &&
                           (drift = test(trial, vec_last(lineage), true));) {
        is_sound = false;
        audit->worst = MAX(audit->worst, drift);
        shorten(lineage, find_last_sound(trial) + 1);
        specimen_copy(&trial->last, vec_last(lineage));
    }
    shorten(lineage, 0);
    audit->time = trial->runs;
    return is_sound;
}

bool trial_audit_if_due(struct trial *trial)
{
    uint64_t cost = EXPERIMENT_COST + trial_step_cost(trial),
             interval = MIN(USUAL_INTERVAL * cost,
                            MAX(LEAST_INTERVAL * cost, trial->options->effort / FEWEST_AUDITS));
    return trial->runs < trial->audit.time + interval || trial_audit(trial);
}

static void add(specimens_t *lineage, const struct specimen *specimen)
{
    vec_push(lineage, {{0}});
    specimen_copy(vec_last(lineage), specimen);
}

bool trial_adopt(struct trial *trial, const struct specimen *specimen)
{
    struct audit *audit = &trial->audit;
    bool traces_cause =
        audit->worst == DRIFT_CAUSE && map_get(&audit->verdicts, specimen->ending) != CAUSE_AGREED;
    if (audit->worst && test(trial, specimen, traces_cause))
        return false;
    if (traces_cause) {
        shorten(&audit->lineage, 0);
    } else if (trial->same.cause.flaw) {
        if (!audit->lineage.count)
            add(&audit->lineage, &trial->last);
        add(&audit->lineage, specimen);
    }
    specimen_copy(&trial->last, specimen);
    return true;
}
