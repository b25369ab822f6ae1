/* What a triage changes in the lives of the bugs that it did not see: they are joined to another,
 * are fixed, or stay open. */
#pragma once

#include "ledger/absence.h"

/* The ledger's verdicts must be this triage's. `joined` is as in struct naming. */
struct error *life_examine(struct ledger *ledger, const struct map *joined,
                           const build_list_t *all_workers, absences_t *ret);

struct life_changes {
    const struct map *joined;
    const absences_t *absences;
    json_t *bugs;  /* gains the documents of the bugs that stay listed though they were not seen */
    json_t *notes; /* gains why a bug is neither listed nor fixed */
};

/* Stores the changes. An input that was not run keeps its open bug, in the ledger's verdicts. */
struct error *life_record(struct ledger *ledger, const struct life_changes *changes);
