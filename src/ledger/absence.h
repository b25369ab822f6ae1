/* An open bug that no input shows any more is fixed only if there is evidence of that. */
#pragma once

#include "ledger/ledger.h"
#include "run/workers.h"

enum absence_kind {
    ABSENCE_FIXED,
    ABSENCE_UNRUN,    /* some of its inputs were not run */
    ABSENCE_UNPROVEN, /* they were, but that shows nothing */
};

struct absence {
    struct reported_bug *bug;
    enum absence_kind kind;
    char *reason; /* why it is unproven, or NULL */
};

typedef VEC(struct absence) absences_t;

/* Examines the open bugs whose ids are not in `present`, with a few runs at most. The ledger's
 * verdicts must be those of these builds. */
struct error *absences_examine(struct ledger *ledger, const struct map *present,
                               const build_list_t *all_workers, absences_t *ret);
void absences_free(absences_t *absences);

/* Why none of the builds could show such a crash, or NULL if one could. The caller frees it. */
char *absence_blind_spot(const json_t *crash, const build_list_t *all_workers);
