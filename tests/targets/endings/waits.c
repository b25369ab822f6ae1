/* Crashes late (s), at once (c) or elsewhere (e). Any other input polls for ever. argv[2] is a log.
 */
#include <stdio.h>
#include <time.h>

static int *volatile nowhere, *volatile elsewhere;

static void nap(long milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (nanosleep(&left, &left))
        continue;
}

static void note(const char *path, const char *event)
{
    FILE *log = fopen(path, "a");
    if (log) {
        fprintf(log, "%s\n", event);
        fclose(log);
    }
}

/* Says when it has gone round for 0.4 s. */
static void poll_for_ever(const char *log)
{
    for (int round = 1;; round++) {
        nap(20);
        if (round == 20)
            note(log, "long");
    }
}

int main(int argc, char **argv)
{
    int letter = fgetc(fopen(argv[1], "r"));
    if (letter != 's' && letter != 'c' && letter != 'e')
        poll_for_ever(argv[2]);
    if (letter == 's')
        nap(900);
    if (letter == 'e')
        return *elsewhere;
    return *nowhere;
}
