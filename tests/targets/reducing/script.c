/* Runs a script whose brackets must balance. `open` then `close` then `use` is a use after free,
 * and a `use` with no `let` before it takes a way of its own there. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char script[1 << 14];
static volatile int result;

static int count(char wanted)
{
    int found = 0;
    for (const char *at = script; *at; at++)
        found += *at == wanted;
    return found;
}

int main(int argc, char **argv)
{
    static const char SIGNS[] = " \n;,(){}";
    int *volatile handle = NULL;
    int names = 0;
    fread(script, 1, sizeof script - 1, fopen(argv[1], "rb"));
    if (count('(') != count(')') || count('{') != count('}'))
        return 1;
    for (char *word = strtok(script, SIGNS); word; word = strtok(NULL, SIGNS)) {
        if (!strcmp(word, "let"))
            names++;
        else if (!strcmp(word, "open"))
            handle = calloc(1, sizeof *handle);
        else if (!strcmp(word, "close"))
            free(handle);
        if (strcmp(word, "use") != 0 || !handle)
            continue;
        if (!names)
            fputs("nothing is defined\n", stderr);
        result = *handle;
    }
    return 0;
}
