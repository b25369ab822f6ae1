/* Scores in percent, under the same names in every format. */
#pragma once

#include "group/scores.h"

#include <jansson.h>
#include <stdio.h>

/* A line for each score. */
void score_report_text(FILE *out, const struct scores *scores);
/* A header and one row. */
void score_report_tsv(FILE *out, const struct scores *scores);
/* The caller releases the object. */
json_t *score_report_json(const struct scores *scores);
