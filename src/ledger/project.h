/* A project is an output folder for several harnesses. Each has an ordinary output folder of its
 * own in harnesses/NAME, so no triage of one can touch another's inputs or bugs. The project's
 * store has only the roster: which of their groups are one bug. */
#pragma once

#include "report/report.h"
#include "report/roster.h"

/* Whether the folder is a project. One that cannot be read is none. */
bool project_exists(const char *folder);
/* Fails if the store is a project's. */
struct error *project_refuse(struct store *store, const char *folder);
/* Call before a triage into a harness's folder. Makes that, and the project, if they are new. */
struct error *project_enter(const char *folder, const char *harness);
/* Call after such triages. Joins their groups to the others', and writes report.html. */
struct error *project_update(const char *folder);

/* As in ledger/decide.h, for a project's bugs. A split with no inputs parts the harnesses. */
struct error *project_merge(const char *folder, char *const *bugs, size_t count);
struct error *project_split(const char *folder, const char *bug, char *const *inputs, size_t count);
struct error *project_ignore(const char *folder, char *const *bugs, size_t count, bool is_ignored);
struct error *project_record_patches(const char *folder, json_t *patches);
