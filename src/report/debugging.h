/* The shell command that opens a debugger on a bug's reproducer. */
#pragma once

#include "report/report.h"

/* The line to stop at before the fault, or NULL. The frame belongs to the bug. */
const json_t *debugging_cause(const json_t *bug);
/* `debugger` is a gdb, or an lldb by its name. The bug must have a reproducer. The caller frees the
 * command, which is for bash. */
char *debugging_command(const struct report *report, const json_t *bug, const char *debugger);
