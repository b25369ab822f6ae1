/* Finds out what kind of build a target is: for which fuzzer, and with which sanitizers. */
#pragma once

#include "agent/protocol.h"
#include "target/target.h"

/* Fills in what the command and the executable tell. */
void build_recognize(struct target *target);
/* Adds what one of the target's modules tells. */
void build_add_module(struct target *target, const struct module *module);
enum runtime { RUNTIME_RUST, RUNTIME_GO, RUNTIME_INTERPRETER };

/* Whether the target has this runtime, as any may that is behind a script. It searches the binary.
 */
bool build_may_have(const struct target *target, enum runtime runtime);
/* Whether the module only runs the extensions under test, as Python and Atheris do. */
bool build_is_host(const struct target *target, const struct module *module);
/* Whether ASan is linked into an executable, with no symbol left to tell it from own code. */
bool build_hides_asan(const struct image *image);
/* Finds AGENT_HOOKS in an executable, which need not export them. 0 for one that it lacks. */
void build_find_hooks(const struct image *image, uint64_t ret[AGENT_HOOK_COUNT]);
