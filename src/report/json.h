#pragma once

#include "report/report.h"

/* One item of report_json()'s "groups", with the format's version. */
void report_show_json(FILE *out, const struct report *report, const json_t *group);
