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

/* The seconds that all the work still needs, given those of this stage; 0 if that is not known. It
 * is called on another thread. */
typedef double progress_forecast(void *context, const char *stage, double stage_left);
/* Call between stages. NULL for none. */
void progress_set_forecast(progress_forecast *forecast, void *context);

/* From now on no stage shows its progress. */
void progress_hide(void);

/* Prints "igor: " and a message, escaped, clear of the progress line. */
PRINTF_LIKE(1) void progress_say(const char *format, ...);
/* The same, but not before a time by clock_now(), and then only during a stage. It replaces any
 * message that still waits; NULL just drops that. */
void progress_say_from(double time, const char *message);
