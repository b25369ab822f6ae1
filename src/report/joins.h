/* Which groups of different harnesses are one bug. A join lasts: an edit moves the source's lines,
 * and the harnesses are not all triaged again at one moment. roster.h describes the roster. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Enters new groups, and joins those that share a witness. `groups` is from view_list_groups(). */
void joins_update(json_t *roster, const json_t *groups);
/* The id of the first group of the same bug; `id` itself if the roster lacks it. */
const char *joins_bug(const json_t *roster, const char *id);
/* Tells whether the two were apart. */
bool joins_link(json_t *roster, const char *a, const char *b, const char *witness);
/* Makes each group of this one's bug a bug of its own, for good. */
void joins_part(json_t *roster, const char *id);
/* What a witness says, as the end of a sentence; or NULL. */
const char *joins_explain(const char *witness);
