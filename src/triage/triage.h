/* Runs the stages in order: collect, replay, group, name, explain, publish. */
#pragma once

#include "group/cover.h"
#include "inputs/findings.h"
#include "target/target.h"

enum { DEFAULT_EFFORT = 500 };

enum method_kind { METHOD_ROOT_CAUSE, METHOD_IGOR, METHOD_COVERAGE, METHOD_STACK };

struct method {
    enum method_kind kind;
    size_t depth; /* of METHOD_STACK */
    const char *name;
};

/* `name` must outlive the method. */
struct error *method_parse(const char *name, struct method *ret);

/* Parts of the default method that the benchmark leaves out, to show their worth. */
enum omission {
    WITHOUT_CURES = 1 << WITNESS_CURE,
    WITHOUT_ORIGINS = 1 << WITNESS_ORIGIN,
    WITHOUT_CYCLES = 1 << WITNESS_CYCLE,
    WITHOUT_VIOLATIONS = WITHOUT_CYCLES << 1,
};

struct engine;
struct group;
struct report;

struct triage_options {
    const char *folder;
    struct target_options target;
    struct method method;
    uint64_t workers, seed, effort;
    double budget;               /* seconds; 0 for none */
    bool expects_quiet;          /* having no inputs is no error */
    uint64_t shard, shard_count; /* 1 to shard_count; both 0 for the whole */
    const strings_t *parts;      /* stores of shards to take in first, or NULL */
    unsigned omissions;
    words_t builds;     /* others beside the target, as NAME=PATH */
    bool counts_limits; /* hangs and out-of-memory groups are news too */
    /* Of a watch: it prints no result, the last one stands until it ends, and its news is left for
     * triage_settle(). */
    bool is_round;
    /* If `folder` is a harness's: the project's folder, and the harness's name. The triage then
     * prints no result either, and leaves its news. */
    const char *project, *harness;
    /* For the benchmark, or NULL: called once the groups are explained. */
    struct error *(*inspect)(struct engine *engine, const struct group *groups, size_t count,
                             void *context);
    void *inspect_context;
};

/* What a gate goes by. */
struct triage_news {
    size_t new_bugs, regressed_bugs; /* that are not ignored */
    size_t uncounted_bugs;  /* the same, of hangs and out of memory, if they do not count */
    size_t unseen_inputs;   /* that no triage has run */
    size_t unjudged_inputs; /* that may crash, but broke a limit or could not be run */
    bool is_rough;          /* the groups come from work that the budget cut short */
};

/* Prints the table on standard output. Drops the list of inputs from `findings` once they are
 * stored. */
struct error *triage_run(const struct triage_options *options, struct findings *findings,
                         struct triage_news *ret);
/* Sets all of *ret but `is_rough`. */
void triage_read_news(const struct report *report, bool counts_limits, struct triage_news *ret);
/* Records that the user has been told the news of a round. Until then, each triage finds it anew.
 */
struct error *triage_settle(const char *folder, const struct triage_news *news);
/* For a triage that cannot start: stores the findings for the next one, and shows no progress. */
struct error *triage_defer(const char *folder, const struct findings *findings);
