/* What the stages of a triage share, and the stages themselves. For this folder only. */
#pragma once

#include "graph/sketch.h"
#include "reduce/reduce.h"
#include "run/crew.h"
#include "store/results.h"
#include "triage/triage.h"

/* What is kept of an input's runs. Plain data. */
struct replay {
    enum outcome outcome;
    enum run_mode mode; /* the kind of run that shows its crash */
    bool disagreed;     /* the copy and the untouched binary did */
    uint32_t blocks;    /* distinct ones */
    uint32_t cost;      /* the number of binary digits in the length of its trace */
    double rate;
    uint64_t crash, graph, tail; /* hashes */
    struct sketch sketch;
};

/* One for all the inputs with the same crash_hash(). */
struct known_crash {
    uint64_t key;         /* in the store */
    uint64_t site, stack; /* crash_stack_hash() of the top frame, and of all */
    struct crash crash;   /* allocated only as far as its frames go, so never copy it whole */
};

/* One distinct content. */
struct input {
    uint64_t hash, size;
    struct replay replay;
    const struct known_crash *known; /* NULL unless it shows a bug */
    struct origin *origin;           /* NULL unless it was sampled for one */
    uint64_t label;                  /* equal within a group */
    unsigned joins;                  /* the signals that joined it to others */
};

struct group {
    sizes_t members;
    size_t lead; /* the member that stands for it */
    struct bug_id id;
    bool is_new;
    bytes_t reduced; /* the lead's */
    json_t *dossier; /* NULL until it is explained */
};

struct triage {
    const struct triage_options *options;
    struct store *store;
    struct crew crew;
    double started, deadline; /* the latter is the current stage's; 0 for none */
    _Atomic bool is_partial;  /* the budget has cut some work short */
    bool did_work;            /* something was run that the store did not have */
    VEC(struct input) inputs; /* sorted by hash */
    sizes_t crashing;         /* the indexes of those that show a bug */
    VEC(struct group) groups;
    bool has_all_steps;
    json_t *notes;
    pthread_mutex_t lock; /* for the two below */
    struct map crashes;   /* a crash's hash to its known_crash */
    json_t *side_findings;
};

static inline struct program *triage_program(const struct triage *triage)
{
    return triage->crew.target->program;
}

PRINTF_LIKE(2) void triage_note(struct triage *triage, const char *format, ...);

/* collect.c: stores the files, and lists the inputs of this and all earlier triages. */
struct error *collect_inputs(struct triage *triage, const struct findings *findings);
/* replay.c: gives each input its outcome and crash. */
struct error *replay_inputs(struct triage *triage);

/* Each of these gives every crashing input a label. */
struct error *label_by_root_cause(struct triage *triage);
struct error *label_as_published(struct triage *triage);
struct error *label_by_coverage(struct triage *triage);
void label_by_stack(struct triage *triage, size_t depth);

/* naming.c: turns labels into groups with ids, minding earlier triages and the user's decisions. */
struct error *name_groups(struct triage *triage, bool is_provisional);
/* Records how the groups that the user has now seen were made, for the next name_groups(). */
struct error *name_groups_settle(struct triage *triage);
void groups_free(struct triage *triage);
/* explain.c: reduces each group's lead, and compiles its dossier. */
struct error *explain_groups(struct triage *triage);
/* evidence.c: why a group's inputs belong together, and how like others. The caller releases. */
json_t *evidence_describe(const struct triage *triage, const struct group *group);
json_t *evidence_similarities(const struct triage *triage);
/* publish.c: writes the verdicts, the bugs' documents and the summary to the store. */
struct error *publish_groups(struct triage *triage, bool is_provisional);
