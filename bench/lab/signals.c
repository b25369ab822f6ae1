#include "group/root_cause.h"
#include "lab.h"

#include <stdio.h>

struct evidence {
    const struct lab *lab;
    struct crash *crashes;
    struct suspect *suspects;
};

static struct error *examine(void *context, size_t index, struct runner *runner)
{
    struct evidence *evidence = context;
    struct program *program = runner_target(runner)->program;
    struct crash *crash = &evidence->crashes[index];
    AUTO_VEC bytes_t input = {0};
    const struct run *run;
    TRY(lab_run(evidence->lab, index, runner, &input, &run));
    *crash = run->crash;
    struct origin origin;
    TRY(origin_trace(runner, &input, crash, &origin));
    evidence->suspects[index] = root_cause_suspect(crash, &origin, program);
    return NULL;
}

static void print_variant(const struct evidence *evidence, const char *name,
                          struct root_cause_options options)
{
    const strings_t *names = &evidence->lab->names;
    AUTO_FREE size_t *labels = xcalloc(names->count, sizeof *labels);
    AUTO_FREE unsigned *joins = xcalloc(names->count, sizeof *joins);
    root_cause_group(evidence->suspects, names->count, options, labels, joins);
    for (size_t i = 0; i < names->count; i++)
        printf("%s\t%s\t%zu\n", name, names->items[i], labels[i]);
}

struct error *experiment_signals(struct lab *lab)
{
    /* In the order of enum signal. */
    static const char *const without[] = {"no flaw",      "no caller",  "no producer",
                                          "no source",    "no stretch", "no crowd",
                                          "no unchecked", "no object",  "no cycle"};
    _Static_assert((1 << COUNT_OF(without)) - 1 == SIGNALS_ALL, "a name for each signal");
    AUTO_FREE struct crash *crashes = xcalloc(lab->names.count, sizeof *crashes);
    AUTO_FREE struct suspect *suspects = xcalloc(lab->names.count, sizeof *suspects);
    struct evidence evidence = {lab, crashes, suspects};
    TRY(crew_prepare_steps(&lab->crew, NULL));
    TRY(crew_run(&lab->crew, NULL, lab->names.count, examine, &evidence));
    const struct root_cause_options defaults = ROOT_CAUSE_DEFAULTS;
    print_variant(&evidence, "default", defaults);
    for (size_t i = 0; i < COUNT_OF(without); i++)
        print_variant(&evidence, without[i],
                      (struct root_cause_options){SIGNALS_ALL & ~(1U << i), defaults.crowd});
    for (unsigned crowd = 2; crowd <= 16; crowd *= 2) {
        AUTO_FREE char *name = xformat("a crowd is over %u", crowd);
        if (crowd != defaults.crowd)
            print_variant(&evidence, name, (struct root_cause_options){SIGNALS_ALL, crowd});
    }
    return NULL;
}
