/* What the files that propose each kind of change share. For this folder only. */
#pragma once

#include "fix/edits.h"

struct drafter {
    struct parser parser;
    const json_t *bug;
    proposals_t *proposals;
    size_t families;
};

/* An item of a diagnosis's "changes", found in the source. */
struct change {
    const json_t *document;
    struct position at, other; /* the second may not have been found */
    const char *name;          /* of the value that it is about, or "" */
    /* `at`, and the group's other places of the same kind. */
    VEC(struct position) sites;
};

/* A test before a statement, or after it. */
struct check {
    const struct function *function;
    const struct node *statement;
    char *bad, *good;       /* the condition, and its opposite or NULL */
    const struct node *use; /* that it protects, or NULL */
    bool is_after;
};

typedef VEC(struct check) checks_t;

void checks_free(checks_t *checks);

/* Takes the proposal, and `summary`. It joins the family of the last one unless `is_new`. */
void drafts_add(struct drafter *drafter, struct proposal proposal, char *summary, bool is_new);
/* Adds a family of proposals, each of which has all of the checks. */
void drafts_add_checks(struct drafter *drafter, const struct check *checks, size_t count);
/* Appends the checks that may serve at one site, the likeliest first. */
typedef void check_lister(const struct change *change, const struct position *site, checks_t *ret);
/* Proposes the first check of each site together, then the second, and so on. */
void drafts_add_at_sites(struct drafter *drafter, const struct change *change, check_lister *list);

typedef void proposer(struct drafter *drafter, const struct change *change);

/* checks.c */
proposer propose_guard, propose_null_check, propose_divisor_check, propose_refusal,
    propose_depth_limit;
/* bounds.c */
proposer propose_bounds_check;
/* numbers.c */
proposer propose_comparison, propose_wider_type, propose_larger_block;
/* lifetimes.c */
proposer propose_renewal, propose_clearing, propose_release, propose_initial_value;
