/* What a reviewer asks of a patch once a bug's stored inputs pass. Each question is a file. A check
 * adds what it tried to the bug's review, and makes an objection only for what is clear. */
#pragma once

#include "ledger/ledger.h"
#include "ledger/reach.h"
#include "report/verification.h"
#include "run/judge.h"
#include "run/workers.h"
#include "store/files.h"

/* An input, with the name that the user knows it by. */
struct sample {
    bytes_t bytes;
    suffix_t suffix;
    char *name;
};

typedef VEC(struct sample) samples_t;

/* A passing input of the baseline, on the patched build. */
struct control {
    struct sample sample;
    const json_t *before; /* see baseline.h */
    struct reach reach;
    own_frames_t lines;
    bool is_turned_away;
};

struct reviewer {
    struct ledger *ledger;
    struct verification *verification;
    struct workers *workers; /* of the build under review */
    json_t *baseline;        /* NULL if the folder has none */
    VEC(struct control) controls;
    json_t *lines;         /* for same_bug_document() */
    struct reach searched; /* all that the bugs' neighbours reached */
};

/* A bug whose stored inputs all pass. */
struct cured {
    const json_t *bug;
    struct review *review;
    samples_t samples; /* some of those inputs; first the reproducer, if `has_reproducer` */
    bool has_reproducer;
};

typedef VEC(struct cured) cured_list_t;

/* Adds a review to the verification for each such bug. */
struct error *review_fixes(struct ledger *ledger, const build_list_t *all_workers,
                           struct verification *verification);

/* These two fill the controls, which are then the same for every bug. */
struct error *controls_load(struct reviewer *reviewer);
struct error *controls_run(struct reviewer *reviewer);
void controls_free(struct reviewer *reviewer);

/* Do the passing inputs still pass, and come as far as they did? */
struct error *check_valid_inputs(struct reviewer *reviewer, const cured_list_t *all);
/* Does a block leak that the program otherwise frees? Call it after the check above. */
struct error *check_leaks(struct reviewer *reviewer, const cured_list_t *all);
/* Does an input near the stored ones still show the bug? */
struct error *check_neighbours(struct reviewer *reviewer, const cured_list_t *all);
/* Is there code that nothing comes to any more? Call it last. */
struct error *check_lost_code(struct reviewer *reviewer, const cured_list_t *all);

void sample_free(struct sample *sample);
/* As judge_input(), with a crash confirmed on the untouched binary. */
struct error *sample_judge(const struct sample *sample, struct runner *runner,
                           struct judgement *ret);
/* "KIND in PLACE" for a crash's document. The caller frees it. */
char *review_describe(const json_t *crash, enum outcome outcome);
