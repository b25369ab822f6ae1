/* Progress and notes on standard error: one redrawn line on a terminal, else plain lines. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct progress;

/* `stage` must outlive the progress. */
struct progress *progress_begin(const char *stage, size_t total);
/* Any thread may call this. Both accept NULL. */
void progress_step(struct progress *progress);
void progress_end(struct progress *progress);

/* From now on no stage shows its progress. */
void progress_hide(void);

/* Prints "igor: " and a message, escaped, clear of the progress line. */
PRINTF_LIKE(1) void progress_say(const char *format, ...);
