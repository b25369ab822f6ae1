/* For bench/parts/verifying.py: words in $FIX spoil the fixes that it turns on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline int bench_spoils(const char *word)
{
    const char *words = getenv("FIX");
    return words && strstr(words, word);
}

/* Whether the guard's comparison, which holds, counts. "learn" prints the values that it met. */
static inline int bench_stops(long long value, long long bound, int edge)
{
    char word[32];
    snprintf(word, sizeof word, "=%lld=", value);
    if (bench_spoils("learn"))
        fprintf(stderr, "guarded %s\n", word);
    return bench_spoils("edge") ? value - bound != edge
                                : !bench_spoils("value") || bench_spoils(word);
}
