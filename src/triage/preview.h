/* Early results: the crashes so far, grouped by their site. They are stored beside the results of
 * the last triage, and nothing but a report reads them. */
#pragma once

#include "triage/forecast.h"

struct preview {
    const struct triage_options *options;
    struct builds *builds;
    struct forecast *forecast; /* is kept up to date too */
    double started;            /* the triage, by clock_now() */
    double due;                /* the next preview; under the engine's lock, like the rest */
    double seconds;            /* that the last one took */
    size_t shown;              /* groups, on standard error */
};

/* Does nothing until the next one is due. For an engine's `after_job`; the context is a preview. */
struct error *preview_if_due(void *context);
struct error *preview_publish(struct preview *preview);
