/* The default method: groups crashes by where their bad value went wrong. */
#pragma once

#include "origin/origin.h"

/* The kinds of evidence, as bits. */
enum signal {
    SIGNAL_FLAW = 1 << 0,      /* splits a site by what is wrong with the value */
    SIGNAL_CALLER = 1 << 1,    /* splits a shared routine by who handed it the value */
    SIGNAL_PRODUCER = 1 << 2,  /* splits one stack by where the value was produced */
    SIGNAL_SOURCE = 1 << 3,    /* joins sites whose value went wrong at one point */
    SIGNAL_STRETCH = 1 << 4,   /* joins reads in one straight run of code */
    SIGNAL_CROWD = 1 << 5,     /* joins a routine's callers when too many to be separate bugs */
    SIGNAL_UNCHECKED = 1 << 6, /* moves a crash to an earlier failure that was still pending */
    SIGNAL_OBJECT = 1 << 7,    /* joins overruns of one allocation */
    SIGNAL_CYCLE = 1 << 8,     /* joins stack overflows whose cycles share a call */
    SIGNALS_ALL = (1 << 9) - 1,
};

struct suspect {
    const struct crash *crash;
    struct origin origin;
    uint64_t site;    /* a hash of the stack's top frame, or of the test that failed */
    uint64_t context; /* a hash of that, and of the frames down to origin.depth */
};

struct root_cause_options {
    unsigned signals;
    unsigned crowd; /* more separate causes than this at one site are taken for one */
};

#define ROOT_CAUSE_DEFAULTS ((struct root_cause_options){SIGNALS_ALL, 8})

/* The suspect borrows the crash. */
struct suspect root_cause_suspect(const struct crash *crash, const struct origin *origin,
                                  struct program *program);
/* Equal for suspects that the evidence does not tell apart. */
uint64_t root_cause_signature(const struct suspect *suspect);
/* Gives each suspect a label below `count`, and in `joins` the signals that joined it to others. */
void root_cause_group(const struct suspect *suspects, size_t count,
                      struct root_cause_options options, size_t *labels, unsigned *joins);
