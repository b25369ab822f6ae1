/* Says where the way that a target was built leaves igor with less to go on. */
#pragma once

#include "target/target.h"
#include "triage/input.h"

/* Appends a note for each such lack of the target, and of the modules that it crashes in. A note
 * that `notes` already has is left out. */
void shortfalls_note(const struct target *target, const input_list_t *crashing, strings_t *notes);
