/* The groups of a triage that has not ended. They are one setting in the store, so that they change
 * nothing that a later triage, a gate or a decision goes by. */
#pragma once

#include "report/report.h"

/* Ends a held transaction: the results that it wrote become the provisional ones, and are undone.
 */
struct error *provisional_keep(struct store *store);
struct error *provisional_drop(struct store *store);
/* If there are provisional results, puts them in place of those that the report has read. */
struct error *provisional_overlay(struct store *store, struct report *report);
