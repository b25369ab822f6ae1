/* The JSON report of the published clustering script, for tools that read it. */
#pragma once

#include "base/error.h"
#include "report/cluster_report.h"

/* Writes report_<Unix time in milliseconds> into a folder that exists. */
struct error *published_report_write(const char *folder, const struct clustering *clustering);
