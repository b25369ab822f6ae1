/* What a target's runs have shown about the ways to make a run cheaper. The workers share it.
 *
 * A fork repeats none of the target's constructors, and a restored process repeats no fork. Either
 * may change what some targets do, so the runner checks them against fresh processes: now and then,
 * and whenever two runs of one input end differently. */
#pragma once

#include "run/run.h"

struct shortcuts;

struct shortcuts *shortcuts_create(void);
void shortcuts_destroy(struct shortcuts *shortcuts);

enum shortcut shortcuts_allowed(const struct shortcuts *shortcuts);
/* Turns this one off for good, with those that build on it. */
void shortcuts_forbid(struct shortcuts *shortcuts, enum shortcut shortcut);

/* Equal for two runs that end alike, and 0 for one that says nothing, as it broke a limit. */
uint64_t shortcuts_ending(const struct run *run);
/* Remembers how an unpatched run of the input with this hash ended, and tells whether that calls
 * for a check. */
bool shortcuts_note(struct shortcuts *shortcuts, uint64_t input, const struct run *run);
/* Whether a server's run with this number is due for one. */
bool shortcuts_are_due(uint64_t run_number);

/* A target's crash handler may recover, so it has to run. But most only print a stack, which is
 * slow, and adds their code to the trace. This is the stack at which the handler has let this very
 * input die, and so can be skipped; or 0. */
uint64_t shortcuts_fatal_stack(struct shortcuts *shortcuts, uint64_t input);
