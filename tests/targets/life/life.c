/* A program whose bugs come and go. An input's first letter picks a bug, and -DBUGS='"abc"' says
 * which bugs the build has. Bug x lies on the way to bug a, and so takes a's inputs too. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef BUGS
#define BUGS "abcde"
#endif

static int *volatile name, *volatile sum, *volatile header;
static volatile int zero, sink;

static void read_name(void)
{
    sink = *name;
}

static void scale(int by)
{
    sink = by / zero;
}

static void check_sum(void)
{
    abort();
}

static void store_total(int total)
{
    *sum = total;
}

static void pick_codec(void)
{
    __builtin_trap();
}

static void clear_header(void)
{
    header[2] = 0;
}

static bool has(int bug)
{
    return strchr(BUGS, bug) != NULL;
}

void witness(const char *input);

int main(int argc, char **argv)
{
#ifdef REFUSAL /* a build that gives up before it takes the input */
    fputs(REFUSAL "\n", stderr);
    return REFUSAL_STATUS;
#endif
    FILE *in = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!in)
        return 2;
    char text[32] = "";
    int letter = fgets(text, sizeof text, in) ? *text : 0;
    fclose(in);
#ifdef WITNESS
    witness(text);
#endif
    if ((letter == 'x' || letter == 'a') && has('x'))
        clear_header();
    if (letter == 'a' && has('a'))
        read_name();
    if (letter == 'b' && has('b'))
        scale(letter);
    if (letter == 'c' && has('c'))
        check_sum();
    if (letter == 'd' && has('d'))
        store_total(letter);
    if (letter == 'e' && has('e'))
        pick_codec();
    return 0;
}
