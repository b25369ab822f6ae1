/* Titles tell bugs apart in a list. */
#pragma once

#include "violation/cause.h"

#include <jansson.h>

/* Adds the function where the likeliest fix goes to the bug's title, or else the one that freed the
 * block, unless the title names it. */
void titles_add_cause(json_t *bug, const struct cause *cause, struct program *program);
/* Adds the line at fault, and then a number, to the titles that several bugs of an array share. */
void titles_make_distinct(json_t *bugs);
