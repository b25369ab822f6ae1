/* The kernel as a table without a header: a row a trace, with its name and then its similarity to
 * each trace. Names are last path components if those all differ, and else whole paths. */
#pragma once

#include "base/error.h"
#include "inputs/trace_set.h"

/* `path` may also be a pipe or a device. */
struct error *kernel_report_write(const char *path, const struct trace_set *traces,
                                  unsigned workers);
/* Fails if writing to `path` would destroy something that igor did not write. */
struct error *kernel_report_check(const char *path);
