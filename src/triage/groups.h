/* The fourth stage: labels become groups, to which the ledger gives ids. */
#pragma once

#include "experiment/guard.h"
#include "ledger/naming.h"
#include "triage/input.h"

struct group {
    input_list_t members;
    struct input *lead; /* the member that stands for it */
    struct bug_id id;
    enum bug_state state;
    bool is_decided;     /* the user or an earlier triage said who belongs here */
    struct guard guard;  /* if this triage has tried any */
    json_t *guarding;    /* "guard", and "norm": a sentence on how passing runs differ; or NULL */
    bytes_t reduced;     /* the lead's; see group_reduced() */
    json_t *explanation; /* NULL until it is explained */
};

typedef VEC(struct group) groups_t; /* the largest first */

/* `judged` lists every input. `is_rough` is as in struct naming. Replaces `joined` with what that
 * has under the name. */
struct error *groups_form(struct ledger *ledger, const input_list_t *judged, bool is_rough,
                          groups_t *ret, struct map *joined);
/* `original` is the lead's content, of which the group has no copy if it is huge. */
const bytes_t *group_reduced(const struct group *group, const bytes_t *original);
void groups_free(groups_t *groups);
/* As far as it is known before the group is explained. The caller frees it. */
char *group_title(const struct group *group);
