/* The two ways to a bug's patch. */
#pragma once

#include "fix/trial.h"

/* A zeroed one has found nothing. */
struct search {
    /* NULL, or the accepted patch: {edits, summary, tried}. See patch.h and trial.h. */
    json_t *found;
    strings_t failures; /* what was tried and why it failed, or why nothing could be */
};

void search_free(struct search *search);
/* Judges a patch, and notes the outcome. The caller releases *ret_verdict. */
struct error *search_try(struct search *search, struct trials *trials, const json_t *bug,
                         const struct patch *patch, const char *summary, json_t **ret_verdict);

/* Tries igor's own proposals. */
struct error *search_proposals(struct search *search, struct trials *trials, const json_t *bug);
/* Lets a command of the user's change the sources. */
struct error *search_with(struct search *search, struct trials *trials, const json_t *bug,
                          const char *command);
