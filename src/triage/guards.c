#include "triage/guards.h"

#include "base/hash.h"
#include "explain/diagnosis.h"
#include "explain/documents.h"
#include "reduce/mutate.h"

#include <inttypes.h>

/* Inputs of the group and passing ones; and mutants of the lead, where the passing ones are few. */
enum { MAX_INPUTS = 64, MAX_PASSING = 128, FEW_PASSING = 16, MUTANTS = 96, TRIAL_INPUTS = 4 };

struct search {
    struct engine *engine;
    contents_t passing;
    VEC(struct group *) pending;
};

static size_t count_passing(const struct search *search)
{
    return MIN(search->passing.count, MAX_PASSING);
}

static uint64_t key_of(const struct search *search, const struct group *group)
{
    uint64_t key = hash_number(hash_text(search->engine->seed, "guard"), group->lead->hash);
    for (size_t i = 0; i < MIN(group->members.count, MAX_INPUTS); i++)
        key = hash_number(key, group->members.items[i]->hash);
    for (size_t i = 0; i < count_passing(search); i++)
        key = hash_number(key, search->passing.items[i].hash);
    return key;
}

static struct error *observe_mutants(const struct search *search, const struct input *lead,
                                     struct runner *runner, guard_runs_t *passing)
{
    AUTO_VEC bytes_t original = {0};
    AUTO_VEC bytes_t mutant = {0};
    struct random random = {hash_number(search->engine->seed, lead->hash)};
    TRY(files_read(search->engine->store, lead->hash, &original));
    runner_set_suffix(runner, lead->suffix);
    for (int i = 0; i < MUTANTS && !work_is_late(search->engine); i++) {
        vec_assign(&mutant, original.items, original.count);
        mutate_randomly(&mutant, &random);
        TRY(guard_observe(runner, lead->cause, &mutant, NULL, passing));
    }
    return NULL;
}

static struct error *find_guard(void *context, size_t index, struct runner *runner)
{
    struct search *search = context;
    struct engine *engine = search->engine;
    struct group *group = search->pending.items[index];
    const struct cause *cause = group->lead->cause;
    AUTO_VEC guard_runs_t crashing = {0};
    AUTO_VEC guard_runs_t passing = {0};
    AUTO_VEC bytes_t bytes = {0};
    for (size_t i = 0; i < count_passing(search) && !work_is_late(engine); i++) {
        TRY(files_read_passing(engine->store, search->passing.items[i].hash, &bytes));
        runner_set_suffix(runner, search->passing.items[i].suffix);
        TRY(guard_observe(runner, cause, &bytes, NULL, &passing));
    }
    if (passing.count < FEW_PASSING)
        TRY(observe_mutants(search, group->lead, runner, &passing));
    for (size_t i = 0; i < MIN(group->members.count, MAX_INPUTS) && !work_is_late(engine); i++) {
        TRY(files_read(engine->store, group->members.items[i]->hash, &bytes));
        runner_set_suffix(runner, group->members.items[i]->suffix);
        TRY(guard_observe(runner, cause, &bytes, &crashing, NULL));
        if (crashing.count == TRIAL_INPUTS && !guard_choose(cause, &crashing, &passing).test)
            break;
    }
    if (work_is_late(engine))
        return NULL;
    group->guard = guard_choose(cause, &crashing, &passing);
    return work_remember(engine, key_of(search, group), &group->guard, sizeof group->guard);
}

static struct error *find_all(struct search *search, groups_t *groups)
{
    struct engine *engine = search->engine;
    AUTO_VEC bytes_t stored = {0};
    AUTO_VEC input_list_t leads = {0};
    TRY(files_list_passing(engine->store, &search->passing));
    vec_each (group, groups) {
        enum flaw flaw = input_cause(group->lead)->flaw;
        if (!flaw || flaw == FLAW_FREED) /* no one value tells a stale pointer */
            continue;
        TRY(work_recall(engine, key_of(search, group), &stored));
        if (stored.count == sizeof group->guard) {
            memcpy(&group->guard, stored.items, stored.count);
        } else {
            vec_push(&search->pending, group);
            vec_push(&leads, group->lead);
        }
    }
    if (!leads.count)
        return NULL;
    TRY(work_prepare_steps(engine, &leads));
    return crew_run(&engine->crew, "guard", leads.count, find_guard, search);
}

struct error *guards_find(struct engine *engine, groups_t *groups)
{
    struct search search = {engine};
    struct error *error = engine->effort ? find_all(&search, groups) : NULL;
    vec_free(&search.passing);
    vec_free(&search.pending);
    return error;
}

/* The guarded value, as someone who reads the line of `frame` would know it. */
static char *name_subject(const struct link *link, const json_t *frame, struct program *program)
{
    const struct source_frame *own = program_own_frame(program, link->point.place);
    const char *verb = link->kind == LINK_WRAPPED ? "computed" : diagnosis_verb(link);
    if (own && strcmp(own->function, document_string(frame, "function")) != 0)
        return xformat("(the value %s in this call, in %s)", verb, own->function);
    return diagnosis_name(link, program) ?: xformat("(the value %s here)", verb);
}

static char *write_condition(const struct guard *guard, const struct link *link,
                             const char *subject)
{
    if (guard->test == GUARD_ZERO)
        return xformat("%s == %s", subject, link->side == SIDE_POINTER ? "NULL" : "0");
    if (guard->test == GUARD_ABOVE)
        return xformat("%s > %" PRId64, subject, guard->limit);
    return xformat("(int%d_t)%s < %" PRId64, 8 * link->point.size, subject, guard->limit);
}

json_t *guards_describe(const struct group *group, struct program *program)
{
    const struct guard *guard = &group->guard;
    if (!guard->test)
        return NULL;
    const struct cause *cause = group->lead->cause;
    const struct link *link = &cause->links[guard->link % CAUSE_LINKS];
    json_t *frame = diagnosis_frame(link->point.caller ?: link->point.place, cause,
                                    &group->lead->known->crash, program);
    if (!frame)
        return NULL;
    AUTO_FREE char *subject = name_subject(link, frame, program);
    AUTO_FREE char *condition = write_condition(guard, link, subject);
    return json_pack("{so so si si si si si}", "frame", frame, "condition",
                     document_text(condition), "inputs", guard->inputs, "stopped", guard->inputs,
                     "passing", guard->passing, "passing_stopped", 0, "passing_reached",
                     guard->reached);
}
