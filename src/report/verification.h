/* What became of a triage's inputs on another build. */
#pragma once

#include "report/report.h"

enum fate_result {
    FATE_FIXED,
    FATE_SAME,
    FATE_DIFFERENT,
    FATE_TIMEOUT,
    FATE_OOM,
    FATE_ERROR,
    FATE_COUNT
};

struct fate {
    uint64_t hash;
    struct bug_id bug;
    enum fate_result result;
    char *title;   /* of a different crash, or NULL */
    char *problem; /* why it is a FATE_ERROR, or NULL */
    bool is_unrun; /* it is no input, but stands for a harness that was left out */
};

enum objection {
    OBJECTION_NONE,
    OBJECTION_CRASHES,
    OBJECTION_REJECTS_VALID,
    OBJECTION_FAILS_OTHERWISE,
    OBJECTION_LEAKS,
    OBJECTION_TOO_NARROW,
    OBJECTION_COUNT
};

/* What else was asked of a patch, for a bug whose stored inputs all pass. */
struct review {
    const json_t *bug;
    enum objection objection;
    char *reason;             /* for that: a sentence */
    char *saved;              /* the path of an input that gets round the patch, or NULL */
    strings_t tried, skipped; /* phrases */
};

/* The first objection stands. */
PRINTF_LIKE(3)
void review_object(struct review *review, enum objection objection, const char *format, ...);
PRINTF_LIKE(2) void review_tried(struct review *review, const char *format, ...);
void review_skipped(struct review *review, const char *phrase);

/* A zeroed one is empty. */
struct verification {
    struct report report;
    VEC(struct fate) fates; /* one for each content, sorted by hash */
    VEC(struct review) reviews;
    json_t *chosen;     /* the only bugs to verify, whatever their state; NULL for all */
    bool counts_limits; /* a hang or out-of-memory group that is not fixed is a failure */
};

void verification_free(struct verification *verification);
/* Adds the bug with this id, or start of one, to those chosen. */
struct error *verification_choose(struct verification *verification, const char *name);
/* Adds an empty review for each bug whose inputs all pass. */
void verification_open_reviews(struct verification *verification);
/* An input's name, safe to show. The caller frees it. */
char *verification_name(const struct verification *verification, const struct fate *fate);
/* Whether an input still crashes, one of a bug's has not been shown to pass, or a review objects.
 * An ignored group counts only if it crashes differently: that may be another bug. */
bool verification_has_failures(const struct verification *verification);
/* Whether some input was seen to fail as its bug did. Another failure may come before the bug, and
 * so says nothing of it. */
bool verification_has_seen_failure(const struct verification *verification);

void verification_print_text(FILE *out, const struct verification *verification);
void verification_print_tsv(FILE *out, const struct verification *verification);
/* The caller releases it. */
json_t *verification_json(const struct verification *verification);
