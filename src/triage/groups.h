/* The fourth stage: labels become groups, to which the ledger gives ids. */
#pragma once

#include "ledger/naming.h"
#include "triage/input.h"

struct group {
    input_list_t members;
    struct input *lead; /* the member that stands for it */
    struct bug_id id;
    bool is_new;
    bool is_decided; /* the user or an earlier triage said who belongs here */
    bytes_t reduced; /* the lead's */
    json_t *dossier; /* NULL until it is explained */
};

typedef VEC(struct group) groups_t; /* the largest first */

struct error *groups_form(struct store *store, struct program *program,
                          const input_list_t *crashing, struct naming_options options,
                          groups_t *ret);
void groups_free(groups_t *groups);
