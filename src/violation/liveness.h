/* Where, in one function's code, a pointer that it took can still be freed, stored or returned. */
#pragma once

#include "history/history.h"

struct liveness {
    const struct module *module;
    const struct instruction *first;
    size_t count;
    struct flow *flows; /* by instruction */
};

/* For the pointer that the site leaves in `reg`. With NO_REGISTER it is in a variable whose
 * address is taken, so that any call may use it. */
void liveness_init(struct liveness *liveness, const struct step *taking, uint8_t reg);
void liveness_free(struct liveness *liveness);
bool liveness_covers(const struct liveness *liveness, const struct step *step);
/* Whether some path from the instruction on hands the pointer to a call, stores it or returns it.
 * False for NULL, and for an instruction of another function. */
bool liveness_at(const struct liveness *liveness, const struct instruction *instruction);
