/* The patches that `igor fix` has recorded. They are kept apart from the bugs' documents, which
 * each triage writes anew. */
#pragma once

#include "report/report.h"

/* The store's setting: by a bug's id, {path, summary, tried, cures, joined}. */
#define PATCHES_SETTING "patches"

/* A value of that setting, from what `igor fix` knows of a patch. Takes `joined`. */
json_t *patches_record(const char *id, const json_t *patch, json_t *joined);
/* Gives each bug its `patch`, while that file is there, and `cured_by`. */
struct error *patches_attach(struct store *store, struct report *report);
/* Sentences on a bug's patch and what else it cured, or NULL. The caller frees it. */
char *patches_describe(const struct report *report, const json_t *bug);
/* The same for the groups that its patch has joined to it. */
char *patches_explain_join(const json_t *bug);
