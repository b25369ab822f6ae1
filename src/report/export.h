/* A regression corpus: one reproducer for each bug, fixed or not. */
#pragma once

#include "report/report.h"

/* Writes ID-TITLE files into `folder`, and prints the path of each. It removes and replaces
 * nothing, and leaves a bug's earlier file in place of a new one with the same content. */
struct error *export_reproducers(const struct report *report, const char *folder, FILE *out);
