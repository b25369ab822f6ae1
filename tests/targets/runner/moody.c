/* Crashes that do not come in every run. */
#include "cases.h"

#include <stdio.h>
#include <stdlib.h>

static int *volatile nowhere;

/* The file that $TALLY names grows by a byte a run. */
KEPT void every_other_time(void)
{
    FILE *tally = fopen(getenv("TALLY"), "a");
    fputc('.', tally);
    long runs = ftell(tally);
    fclose(tally);
    if (runs % 2)
        *nowhere = 1;
}

/* igor sets this variable for its fork servers only. */
KEPT void only_with_agent(void)
{
    if (getenv("LD_BIND_NOW"))
        *nowhere = 2;
}

KEPT void only_without_agent(void)
{
    if (!getenv("LD_BIND_NOW"))
        *nowhere = 3;
}

void run_input(const uint8_t *data, size_t size)
{
    CASE(every_other_time);
    CASE(only_with_agent);
    CASE(only_without_agent);
}
