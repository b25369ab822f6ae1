#include "base/progress.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static const double TERMINAL_PERIOD = 0.1, PLAIN_PERIOD = 5; /* seconds between updates */

/* A thread of its own shows it, since one task may take minutes. */
struct progress {
    const char *stage;
    _Atomic size_t done;
    size_t total;
    double started;
    bool terminal, has_thread;
    pthread_t thread;
    sem_t ended;
};

static bool is_hidden;
static progress_forecast *forecaster;
static void *forecast_context;
static char *_Atomic waiting_message;
static _Atomic double message_time;

void progress_set_forecast(progress_forecast *forecast, void *context)
{
    forecaster = forecast;
    forecast_context = context;
}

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
            (size_t)progress->done, progress->total, time, suffix,
            final || !progress->terminal ? "\n" : "");
}

static void show_time_left(const struct progress *progress, size_t done)
{
    double each = (clock_now() - progress->started) / (double)done,
           left = each * (double)(progress->total - done),
           in_all = forecaster ? forecaster(forecast_context, progress->stage, left) : 0;
    AUTO_FREE char *time = text_duration(MAX(in_all, 0)),
                   *suffix = in_all > 0 ? xformat(" left; about %s until the end", time) : NULL;
    show(progress, suffix ? MIN(left, in_all) : left, suffix ?: " left", false);
}

static void say_if_due(void)
{
    AUTO_FREE char *message =
        clock_now() < message_time ? NULL : atomic_exchange(&waiting_message, NULL);
    if (message)
        progress_say("%s", message);
}

static bool await_end(struct progress *progress)
{
    double until = clock_now() + TERMINAL_PERIOD;
    struct timespec time = {(time_t)until, (long)((until - (double)(time_t)until) * 1e9)};
    return !sem_clockwait(&progress->ended, CLOCK_MONOTONIC, &time);
}

static void *keep_showing(void *argument)
{
    struct progress *progress = argument;
    double shown = progress->started;
    for (size_t shown_done = 0; !await_end(progress);) {
        say_if_due();
        size_t done = progress->done;
        if (done == shown_done || (!progress->terminal && clock_now() - shown < PLAIN_PERIOD))
            continue;
        show_time_left(progress, done);
        shown = clock_now();
        shown_done = done;
    }
    return NULL;
}

struct progress *progress_begin(const char *stage, size_t total)
{
    if (is_hidden)
        return NULL;
    struct progress *progress = xcalloc(1, sizeof *progress);
    *progress = (struct progress){
        .stage = stage, .total = total, .started = clock_now(), .terminal = can_redraw()};
    if (progress->terminal)
        fprintf(stderr, ERASE_LINE "%-9s 0/%zu", stage, total);
    sem_init(&progress->ended, 0, 0);
    progress->has_thread = !pthread_create(&progress->thread, NULL, keep_showing, progress);
    return progress;
}

void progress_step(struct progress *progress)
{
    if (progress)
        progress->done++;
}

void progress_end(struct progress *progress)
{
    if (!progress)
        return;
    sem_post(&progress->ended);
    if (progress->has_thread)
        pthread_join(progress->thread, NULL);
    show(progress, clock_now() - progress->started, "", true);
    sem_destroy(&progress->ended);
    free(progress);
}

void progress_say_from(double time, const char *message)
{
    message_time = time;
    free(atomic_exchange(&waiting_message, message ? xstrdup(message) : NULL));
    say_if_due();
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
