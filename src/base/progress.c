#include "base/progress.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static const double TERMINAL_PERIOD = 0.1, PLAIN_PERIOD = 5; /* seconds between updates */

struct progress {
    const char *stage;
    size_t done, total;
    double started, shown;
    bool terminal;
    pthread_mutex_t lock;
};

static bool is_hidden;

void progress_hide(void)
{
    is_hidden = true;
}

static bool can_redraw(void)
{
    const char *term = getenv("TERM");
    return isatty(STDERR_FILENO) && !(term && !strcmp(term, "dumb"));
}

static void show(const struct progress *progress, double seconds, const char *suffix, bool final)
{
    AUTO_FREE char *time = text_duration(seconds);
    fprintf(stderr, "%s%-9s %zu/%zu, %s%s%s", progress->terminal ? ERASE_LINE : "", progress->stage,
            progress->done, progress->total, time, suffix,
            final || !progress->terminal ? "\n" : "");
}

struct progress *progress_begin(const char *stage, size_t total)
{
    if (is_hidden)
        return NULL;
    struct progress *progress = xcalloc(1, sizeof *progress);
    *progress = (struct progress){.stage = stage, .total = total, .terminal = can_redraw()};
    progress->started = progress->shown = clock_now();
    pthread_mutex_init(&progress->lock, NULL);
    if (progress->terminal)
        fprintf(stderr, ERASE_LINE "%-9s 0/%zu", stage, total);
    return progress;
}

void progress_step(struct progress *progress)
{
    if (!progress)
        return;
    pthread_mutex_lock(&progress->lock);
    progress->done++;
    double now = clock_now();
    if (now - progress->shown >= (progress->terminal ? TERMINAL_PERIOD : PLAIN_PERIOD)) {
        double each = (now - progress->started) / (double)progress->done;
        show(progress, each * (double)(progress->total - progress->done), " left", false);
        progress->shown = now;
    }
    pthread_mutex_unlock(&progress->lock);
}

void progress_end(struct progress *progress)
{
    if (!progress)
        return;
    show(progress, clock_now() - progress->started, "", true);
    pthread_mutex_destroy(&progress->lock);
    free(progress);
}

void progress_say(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    AUTO_FREE char *message = xvformat(format, list);
    va_end(list);
    AUTO_FREE char *inert = text_inert(message, strlen(message), TEXT_LINES);
    fprintf(stderr, "%sigor: %s\n", can_redraw() ? ERASE_LINE : "", inert);
}
