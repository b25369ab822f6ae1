#pragma once

#include "report/report.h"

/* One bug in full, to paste into a tracker. */
void report_show_markdown(FILE *out, const struct report *report, const json_t *group);
/* A fenced block, which nothing in the text can end. */
void markdown_put_code(FILE *out, const char *language, const char *text);
