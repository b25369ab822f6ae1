/* Tells which files have changed since they were last taken, and are no longer being written. */
#pragma once

#include "base/map.h"

/* A zeroed one has taken nothing. Both maps go from a path's hash to its file's stamp. */
struct changes {
    struct map seen, taken;
};

enum change { CHANGE_NONE, CHANGE_UNDER_WAY, CHANGE_READY };

void changes_free(struct changes *changes);
/* A change is ready once two looks in a row agree, and nothing has the file open for writing. So
 * leave a moment between two looks. A missing file has a stamp too. */
enum change changes_look(struct changes *changes, const char *path);
/* Takes the file as it was at the last look. */
void changes_take(struct changes *changes, const char *path);
/* Whether it differs from the last look, without any wait. */
bool changes_glance(struct changes *changes, const char *path);
